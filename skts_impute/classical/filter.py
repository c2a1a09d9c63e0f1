"""A vector autoregression's fills from the past and the present alone."""

import numpy as np

from ..panel import Panel
from .regression import Stage, times
from .smoother import assign_stages

_BATCH_CELLS = 4_000_000


def run_filter(
    stages: list[Stage], panel: Panel, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Forecast each row from those completed before it, then correct by the row's own readings.

    A Kalman filter that tracks only each feature's own doubt, which keeps the surprise at a
    feature's return from being passed on to the others. With ``rng``, the fills are draws.
    """
    missing = np.ascontiguousarray(panel.missing)
    y = np.ascontiguousarray(np.nan_to_num(panel.values), dtype=float)
    doubt = np.zeros_like(y)
    models = [_Model(stage) for stage in stages]
    chosen = assign_stages(stages, panel)
    rows = np.flatnonzero(missing.any(axis=1))
    rows = rows[np.argsort(panel.position[rows], kind="stable")]
    # All series advance together, in batches of rows at one position.
    is_full = np.arange(len(rows)) % max(_BATCH_CELLS // panel.n_features**2, 1) == 0
    starts = np.flatnonzero((np.diff(panel.position[rows], prepend=-1) > 0) | is_full)
    for batch in np.split(rows, starts)[1:]:
        model = models[chosen[batch[0]]]
        forecast = np.zeros((len(batch), panel.n_features))
        for lag, weight in model.weights.items():
            forecast += times(weight, y[batch - lag].T).T
        if rng is not None:
            forecast += rng.standard_normal(forecast.shape) @ model.root.T
        carried = model.memory * doubt[batch - 1]
        gaps = missing[batch]
        correction = model.correct(y[batch] - forecast, carried, gaps)
        y[batch] = np.where(gaps, forecast + correction, y[batch])
        doubt[batch] = gaps * (carried + model.own_variance)
    return y.astype(np.float32)


class _Model:
    def __init__(self, stage: Stage) -> None:
        self.weights = {lag: weight.astype(float) for lag, weight in stage.weights.items()}
        self.covariance = np.linalg.inv(stage.precision)
        self.root = np.linalg.cholesky(self.covariance)
        self.own_variance = 1 / np.diag(stage.precision)
        self.eye = np.eye(len(self.root))
        recent = sum(np.diag(times(w, self.eye)) for lag, w in self.weights.items() if lag <= 3)
        self.memory = np.clip(recent, 0, 1) ** 2

    def correct(self, surprise: np.ndarray, carried: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """What the observed features' surprises imply for the others."""
        seen = ~gaps
        system = self.covariance * (seen[:, :, None] & seen[:, None, :])
        system += (carried + gaps)[:, :, None] * self.eye
        return np.linalg.solve(system, (surprise * seen)[..., None])[..., 0] @ self.covariance

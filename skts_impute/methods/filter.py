"""A vector autoregression's fills from the past and the present alone."""

import numpy as np

from ..panel import Panel
from ..panel.neighbours import last_reading
from .regression import Stage
from .smoother import assign_stages

_BATCH_CELLS = 400_000


def run_filter(
    stages: list[Stage], panel: Panel, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Forecast each row from those completed before it, then correct by the row's own readings.

    A Kalman filter that tracks only each feature's own variance, which keeps the surprise at a
    feature's return from being passed on to the others. With ``rng``, the fills are draws.
    """
    y = np.ascontiguousarray(np.nan_to_num(panel.values), dtype=float)
    # How many of its own cells in a row were missing just before each.
    since = np.arange(panel.n_rows)[:, None] - last_reading(panel.missing, panel.position) - 1
    absences = np.minimum(since, panel.position[:, None])
    chosen, has_gaps = assign_stages(stages, panel), panel.missing.any(axis=1)
    size = max(_BATCH_CELLS // panel.n_features**2, 1)
    for number, stage in enumerate(stages):
        rows = np.flatnonzero(has_gaps & (chosen == number))
        rows, model = rows[np.argsort(panel.position[rows], kind="stable")], _Model(stage)
        for start in range(0, len(rows), size):
            batch = rows[start : start + size]
            model.advance(y, batch, panel, absences[batch], rng)
    return y.astype(np.float32)


class _Model:
    def __init__(self, stage: Stage) -> None:
        self.covariance = np.linalg.inv(stage.precision)
        self.root = np.linalg.cholesky(self.covariance)
        self.own_variance = 1 / np.diag(stage.precision)
        self.eye = np.eye(len(self.root))
        self.lags, self.weights = stage.stacked()
        own = np.einsum("kdd->kd", self.weights.reshape(-1, *self.eye.shape))
        recent = own[self.lags <= 3].sum(axis=0)
        self.memory = np.clip(recent, 0, 1 - 1e-9) ** 2

    def advance(
        self,
        y: np.ndarray,
        rows: np.ndarray,
        panel: Panel,
        absences: np.ndarray,
        rng: np.random.Generator | None,
    ) -> None:
        """Complete these rows of y, which come in order of their position in their series."""
        gaps, readings, pasts = panel.missing[rows], y[rows], rows[:, None] - self.lags
        seen = ~gaps
        variances = (
            self.own_variance * self.memory * (1 - self.memory**absences) / (1 - self.memory)
        )
        systems = self.covariance * (seen[:, :, None] & seen[:, None, :])
        systems += (variances + gaps)[:, :, None] * self.eye
        noise = (
            np.zeros(gaps.shape) if rng is None else rng.standard_normal(gaps.shape) @ self.root.T
        )
        # All series advance together, a position at a time.
        starts = np.flatnonzero(np.diff(panel.position[rows], prepend=-1)).tolist()
        for now in map(slice, starts, [*starts[1:], len(rows)]):
            past = y.take(pasts[now], axis=0)
            forecast = past.reshape(len(past), -1) @ self.weights + noise[now]
            surprise = (readings[now] - forecast) * seen[now]
            forecast += np.linalg.solve(systems[now], surprise[..., None])[..., 0] @ self.covariance
            y[rows[now]] = np.where(gaps[now], forecast, readings[now])

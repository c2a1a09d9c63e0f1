"""Fill by explaining all features with a few hidden series."""

from dataclasses import dataclass

import numpy as np

from ..panel import Panel
from ..utils.progress import track
from .base import Model
from .factors import Factorization
from .low_rank import TRAINING_CELLS, LowRank
from .period import resolve_period

_AUTOMATIC_RANK = 30


@dataclass(frozen=True, kw_only=True)
class MatrixFactorization(LowRank):
    """Minimise ``|observed * (Y - W @ F)|^2 + alpha * (|W|^2 + R(F))``.

    For ``"mf"``, ``R(F) = |F|^2``. For ``"trmf"`` it is the squared residuals of an autoregression
    of each row of F, plus a small ridge on F and one on the autoregression's coefficients.
    """

    method: str = "trmf"

    def fit(self, panel: Panel, rng: np.random.Generator) -> "MatrixModel":
        period = resolve_period(self.period, panel) if self.method == "trmf" else None
        panel = panel.subsample(TRAINING_CELLS, rng, period or 1)
        lags = sorted({1, 2, period or 1}) if self.method == "trmf" else []
        factorization, objectives = Factorization.fit(
            panel.values.T,
            panel.position,
            rank=min(
                _AUTOMATIC_RANK if isinstance(self.rank, str) else self.rank, panel.n_features
            ),
            lags=[lag for lag in lags if lag < panel.lengths.max()],
            alpha=_noise_threshold(panel) if isinstance(self.alpha, str) else self.alpha,
            sweeps=track(range(self.max_iter)),
            tol=self.tol,
            rng=rng,
        )
        return MatrixModel(factorization, objectives, len(objectives), period)


@dataclass(eq=False)
class MatrixModel(Model):
    factorization: Factorization
    objectives: list[float]
    n_iter: int
    period: int | None

    def fill(self, panel: Panel) -> np.ndarray:
        return self.factorization.complete(panel.values.T, panel.position).T


def _noise_threshold(panel: Panel) -> float:
    """A share of the singular values that noise the size of the data's jitter would have."""
    jumps = np.diff(panel.values, axis=0)[panel.position[1:] > 0]
    jumps = jumps[~np.isnan(jumps)]
    jitter = max(float(np.abs(jumps).mean()), 1e-3) if len(jumps) else 0.3
    return 0.35 * jitter * float(np.sqrt(max(panel.values.shape) * (1 - panel.missing.mean())))

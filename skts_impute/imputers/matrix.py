"""The imputer around matrix factorization."""

from dataclasses import dataclass

import numpy as np

from ..methods.factors import Factorization
from ..methods.season import resolve_period
from ..panel import Panel
from ..utils.parameters import check_choice
from .low_rank import LowRankImputer

_TRAINING_CELLS = 1_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class MatrixFactorizationImputer(LowRankImputer):
    """Explain all features by a few hidden series.

    ``fit`` learns each feature's loadings, and ``transform`` solves for the hidden series of the
    rows at hand.

    Parameters
    ----------
    method : {"trmf", "mf"}, default="trmf"
        In ``"trmf"`` (Yu et al. 2016) each hidden series follows an autoregression on lags 1, 2
        and the period, so that it can bridge rows with no readings. ``"mf"`` ignores time.
    rank : int or "auto", default="auto"
        The number of hidden series; ``"auto"`` is the number of features, up to 30.
    alpha : float or "auto", default="auto"
        The weight of every penalty; ``"auto"`` follows the noise and the size of the data.
    period : int, "auto" or None, default="auto"
        Steps in a cycle.
    standardize : bool, default=True
        Centre and scale each feature. The paper does not, on counts that share a unit.
    max_iter : int, default=40
        The most sweeps.
    tol : float, default=1e-4
        Stop once a sweep lowers the objective by less than this share.
    {classical parameters}

    Attributes
    ----------
    period_ : int or None
    objectives_ : list of float
        The objective after each sweep.
    """

    method: str = "trmf"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("method", self.method, ("trmf", "mf"))

    def _fit(self, panel: Panel, rng: np.random.Generator) -> None:
        self.period_ = resolve_period(self.period, panel) if self.method == "trmf" else None
        panel = panel.subsample(_TRAINING_CELLS, rng, self._cycle)
        lags = sorted({1, 2, self._cycle}) if self.method == "trmf" else []
        lags = [lag for lag in lags if lag < panel.lengths.max()]
        rank = min(30 if isinstance(self.rank, str) else self.rank, panel.n_features)
        alpha = _noise_threshold(panel) if isinstance(self.alpha, str) else self.alpha
        sweeps = self._track(range(self.max_iter))
        self.model_, self.objectives_ = Factorization.fit(
            panel.values.T, panel.position, rank, lags, alpha, sweeps, self.tol, rng
        )
        self.n_iter_ = len(self.objectives_)

    def _fill(self, panel: Panel) -> np.ndarray:
        return self.model_.complete(panel.values.T, panel.position).T


def _noise_threshold(panel: Panel) -> float:
    """A share of the singular values that noise the size of the data's jitter would have."""
    jumps = np.diff(panel.values, axis=0)[panel.position[1:] > 0]
    jumps = jumps[~np.isnan(jumps)]
    jitter = max(float(np.abs(jumps).mean()), 1e-3) if len(jumps) else 0.3
    return 0.35 * jitter * float(np.sqrt(max(panel.values.shape) * (1 - panel.missing.mean())))

"""The distribution of a vector autoregression's missing cells, given all the others."""

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ..panel import Cells, Panel
from .regression import Stage, apply_weight
from .solvers import Groups, Operator, conjugate_gradients

_BAND = 3
#: The intercept is constant over this many rows.
_DRIFT_ROWS = 16
#: It follows the residuals' mean over about this many rows either side, and a prior of 0 counts as
#: this many rows of each series. Both were chosen on tasks cut from the corpus's training sets.
_DRIFT_REACH, _DRIFT_PRIOR_ROWS = 250, 40


def assign_stages(stages: list[Stage], panel: Panel) -> np.ndarray:
    """For each row, the deepest stage that its history allows."""
    return np.searchsorted([stage.depth for stage in stages], panel.position, side="right") - 1


class Smoother:
    """The fills minimise the whitened residuals: ``sum(e[t]' precision e[t])``.

    With ``drifts``, each series has an intercept that wanders slowly, and e is what that leaves.
    The fills then return to the level and trend around a gap, not to those seen in ``fit``.
    Arrays here are shaped (n_features, n_rows).
    """

    def __init__(self, stages: list[Stage], panel: Panel, drifts: bool = False) -> None:
        chosen = assign_stages(stages, panel)
        has_gap = np.asarray(panel.missing.any(axis=1))
        self.terms = [
            _Term(stage, chosen == number, panel, drifts and stage.depth > 1)
            for number, stage in enumerate(stages)
            if _bears_on_a_gap(chosen == number, panel, has_gap)
        ]
        cells = Cells.where(panel.missing)
        self.gaps = cells.features * panel.n_rows + cells.rows
        self.groups = Groups(panel.series[cells.rows])
        # A series' own deepest stage, so that the other series have no say in its result.
        deepest = chosen[panel.offsets[1:] - 1][panel.series[cells.rows]]
        self.precondition = _banded_preconditioner(stages, deepest, cells, panel)

    def solve(
        self,
        start: np.ndarray,
        max_iter: int,
        rng: np.random.Generator | None = None,
        tol: float = 1e-3,
    ) -> np.ndarray:
        """The conditional mean, or with ``rng`` a draw, from a first guess at the completion."""
        buffer = np.zeros(start.shape, dtype=np.float32)

        def hessian(direction: np.ndarray) -> np.ndarray:
            buffer.ravel()[self.gaps] = direction
            return self._gradient(buffer, None)

        gradient = self._gradient(start, rng)
        completed = start.copy()
        completed.ravel()[self.gaps] += conjugate_gradients(
            hessian, gradient, self.precondition, self.groups, max_iter, tol
        )
        return completed

    def _gradient(self, y: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        gradient = np.zeros(y.shape, dtype=np.float32)
        for term in self.terms:
            term.add_gradient(y, gradient, rng)
        return gradient.ravel()[self.gaps]


def surprises(stages: list[Stage], panel: Panel, y: np.ndarray, causal: bool) -> np.ndarray:
    """Each cell of a completion y, less its mean given all other cells, or all that are no later.

    That is the gradient of the smoother's objective over its curvature.
    """
    chosen, gradient = assign_stages(stages, panel), np.zeros_like(y)
    curvatures = np.ones((len(y), len(stages)), dtype=np.float32)
    for number in np.flatnonzero(np.bincount(chosen)):
        stage = stages[number]
        term = _Term(stage, chosen == number, panel, drifts=stage.depth > 1 and not causal)
        if causal:
            gradient[:, term.at[0]] += term.weighted_residuals(y)
        else:
            term.add_gradient(y, gradient)
        curvatures[:, number] = np.diag(stage.precision) if causal else _own_band(stage)[:, 0]
    if not causal:
        # A series' first rows are pinned down mostly by the deeper stages that follow them.
        chosen = np.maximum(chosen, np.minimum(chosen[panel.offsets[1:] - 1], 2)[panel.series])
    return gradient / curvatures.take(chosen, axis=1)


def _bears_on_a_gap(applies: np.ndarray, panel: Panel, has_gap: np.ndarray) -> bool:
    """The first stages apply to a few rows only, and cost as many calls as the last."""
    deepest = panel.position[applies].max(initial=-1)
    return bool(has_gap[panel.position <= deepest].any())


class _Term:
    """One stage's share of the sum, over its rows."""

    def __init__(self, stage: Stage, applies: np.ndarray, panel: Panel, drifts: bool) -> None:
        self.stage = stage
        self.precision = stage.precision.astype(np.float32)
        lags, depth = [0, *stage.weights], stage.depth
        self.at: dict[int, slice | np.ndarray]
        if applies.mean() > 0.3:  # slices are worth some wasted rows
            self.at = {lag: slice(depth - lag, len(applies) - lag) for lag in lags}
            self.unused = np.flatnonzero(~applies[depth:])
        else:
            self.at = {lag: np.flatnonzero(applies) - lag for lag in lags}
            self.unused = np.empty(0, dtype=int)
        rows = self.at[0]
        self.drift = _Drift(panel.position[rows], applies[rows], depth) if drifts else None

    def weighted_residuals(
        self, y: np.ndarray, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        residuals = y[:, self.at[0]].copy()
        for lag, weight in self.stage.weights.items():
            residuals -= apply_weight(weight, y[:, self.at[lag]])
        weighted = self.precision @ residuals
        if rng is not None:
            # Noise of covariance `precision` here turns the minimiser into an exact draw.
            root = np.linalg.cholesky(self.stage.precision).astype(np.float32)
            weighted += root @ rng.standard_normal(weighted.shape, dtype=np.float32)
        weighted[:, self.unused] = 0
        if self.drift:
            weighted -= self.drift.intercepts(weighted)
            weighted[:, self.unused] = 0
        return weighted

    def add_gradient(
        self, y: np.ndarray, gradient: np.ndarray, rng: np.random.Generator | None = None
    ) -> None:
        weighted = self.weighted_residuals(y, rng)
        gradient[:, self.at[0]] += weighted
        for lag, weight in self.stage.weights.items():
            gradient[:, self.at[lag]] -= apply_weight(weight, weighted, transpose=True)


class _Drift:
    """The intercepts c that minimise ``|e - c|^2 + stiffness |diff(c)|^2 + prior c[0]^2``."""

    def __init__(self, position: np.ndarray, used: np.ndarray, depth: int) -> None:
        self.starts = np.flatnonzero(used & ((position - depth) % _DRIFT_ROWS == 0))
        self.starts[0] = 0
        self.sizes = np.diff(self.starts, append=len(used))
        opens = position[self.starts] <= depth
        opens[0] = True
        links = np.append(~opens[1:], False) * _DRIFT_REACH**2 / _DRIFT_ROWS
        counts = np.add.reduceat(used, self.starts, dtype=float)
        diagonal = counts + links + np.roll(links, 1) + opens * _DRIFT_PRIOR_ROWS
        self.factor = linalg.cholesky_banded([diagonal, -links], lower=True, check_finite=False)

    def intercepts(self, residuals: np.ndarray) -> np.ndarray:
        sums = np.add.reduceat(residuals, self.starts, axis=1)
        found = lapack.dpbtrs(self.factor, sums.T, lower=True)[0]
        return np.repeat(found.T.astype(np.float32), self.sizes, axis=1)


def _banded_preconditioner(
    stages: list[Stage], stage_of_cell: np.ndarray, cells: Cells, panel: Panel
) -> Operator:
    """Solve exactly along time within each feature, which is where long gaps are stiff."""
    bands = np.zeros((len(stages), panel.n_features, _BAND + 2))
    for number in np.flatnonzero(np.bincount(stage_of_cell)):
        bands[number, :, :-1] = _own_band(stages[number])
    entries = bands.ravel()
    base = (stage_of_cell * panel.n_features + cells.features) * (_BAND + 2)
    # A number line on which other series and features lie beyond the band.
    places = cells.rows + (_BAND + 1) * panel.series[cells.rows]
    places += cells.features * (panel.n_rows + (_BAND + 1) * (panel.n_series + 1))
    matrix = np.zeros((_BAND + 1, len(places)), order="F")
    matrix[0] = entries[base] * (1 + 1e-9)
    for k in range(1, _BAND + 1):
        matrix[k, :-k] = entries[base[:-k] + np.minimum(places[k:] - places[:-k], _BAND + 1)]
    if not len(places):
        return np.copy
    factor = linalg.cholesky_banded(matrix, lower=True, overwrite_ab=True, check_finite=False)
    return lambda residual: lapack.dpbtrs(factor, residual, lower=True)[0].astype(np.float32)


def _own_band(stage: Stage) -> np.ndarray:
    """The Hessian between a feature's cells 0 to 3 steps apart.

    Each cluster of adjacent lags adds a positive definite term of its own, so the sum is one too.
    """
    n_features = len(stage.precision)
    full = {0: np.eye(n_features)} | {
        lag: -(np.diag(weight[:, 0]) if weight.shape[1] == 1 else weight).astype(float)
        for lag, weight in stage.weights.items()
    }
    lags = sorted(full)
    band = np.zeros((n_features, _BAND + 1))
    while lags:
        cluster = [lag for lag in lags if lag <= lags[0] + _BAND]
        lags = lags[len(cluster) :]
        for lag in cluster:
            weighted = stage.precision @ full[lag]
            for earlier in cluster[: cluster.index(lag) + 1]:
                band[:, lag - earlier] += (full[earlier] * weighted).sum(axis=0)
    return band

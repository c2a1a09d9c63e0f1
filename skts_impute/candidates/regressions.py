"""Estimates of every cell from the other features at the same step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..methods.regression import fit_stage
from ..panel import Panel
from ..panel.log_transform import LogTransform
from .local import local_echoes

_TRAINING_ROWS = 10_000
_WIDEST = 400


@dataclass(frozen=True, eq=False)
class CrossRegressions:
    """Regressions of each feature on others.

    One uses its few partners, and finds exact relations. Two more, if a ``warp`` is given, use all
    features: one is fitted to warped levels and holds through long gaps, the other to moves.
    With ``local``, each of the three is also refined on the series at hand.
    """

    of_partners: np.ndarray | None = None
    of_levels: np.ndarray | None = None
    of_moves: np.ndarray | None = None
    warp: LogTransform | None = None
    local_partners: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        panel: Panel,
        completed: np.ndarray,
        partners: np.ndarray,
        warp: LogTransform | None = None,
        local: bool = False,
    ) -> Self:
        rows = np.flatnonzero(panel.position > 0)
        if panel.n_features == 1:
            return cls()
        of_partners = _regress_on_partners(completed, ~panel.missing, partners)
        if warp is None or panel.n_features > _WIDEST or len(rows) < 10:
            return cls(of_partners)
        rows = rows[:: len(rows) // _TRAINING_ROWS + 1]
        observed, now = ~panel.missing[rows].T, completed[rows]
        levels = warp.apply(Panel.from_array(now)).values.T.clip(-8, 8)
        moves = (now.clip(-8, 8) - 0.8 * completed[rows - 1].clip(-8, 8)).T
        return cls(
            of_partners,
            _regress(levels, observed),
            _regress(moves, observed),
            warp,
            partners if local else None,
        )

    def apply(self, panel: Panel, completed: np.ndarray) -> list[np.ndarray]:
        if self.of_partners is None:
            return []
        y = completed.T.clip(-8, 8)
        echoes = [(self.of_partners[:, :-1] @ y + self.of_partners[:, -1:]).T]
        if self.warp is not None:
            levels = self.warp.apply(panel.with_values(completed)).values.T.clip(-8, 8)
            echoes += [self.warp.invert((self.of_levels @ levels).T), (self.of_moves @ y).T]
        if self.local_partners is not None:
            echoes += local_echoes(panel, completed, echoes, self.local_partners)
        return echoes


def _regress_on_partners(y: np.ndarray, observed: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Least absolute deviations, where the closest two are observed; the intercept comes last."""
    n_features = y.shape[1]
    weights = np.zeros((n_features, n_features + 1), dtype=np.float32)
    for feature, others in enumerate(partners.T):
        rows = np.flatnonzero(observed[:, [feature, *others[:2]]].all(axis=1))
        if len(rows) < 20:
            continue
        rows = rows[:: len(rows) // 3000 + 1]
        design = np.vstack([y.T[others[:, None], rows].clip(-8, 8), np.ones(len(rows))])
        target, weighted = y[rows, feature].clip(-8, 8), design
        for _ in range(5):
            found = np.linalg.solve(weighted @ design.T + np.eye(len(design)), weighted @ target)
            weighted = design / (np.abs(target - found @ design) + 0.01)
        weights[feature, [*others, -1]] = found
    return weights


def _regress(y: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Once as it is, and again with turbulent rows weighed down."""
    for _ in range(2):
        precision = fit_stage(y, observed, np.arange(y.shape[1]), []).precision
        weights = (np.eye(len(y)) - precision / np.diag(precision)[:, None]).astype(np.float32)
        misses = np.abs(y - weights @ y)
        y = y / np.sqrt((misses / (misses.mean(axis=1, keepdims=True) + 1e-9)).mean(axis=0) + 0.2)
    return weights

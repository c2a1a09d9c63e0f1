"""Estimates of every cell from the other features at the same step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..methods.regression import fit_stage
from ..methods.related import changes
from ..panel import Panel
from ..panel.log_transform import LogTransform
from .local import BOUND, refine_locally

_TRAINING_ROWS = 10_000
_WIDEST = 400


@dataclass(frozen=True, eq=False)
class CrossRegressions:
    """Regressions of each feature on others.

    One uses its few related features, and finds exact relations. With a ``log`` transform, two
    more use all features: one is fitted to log levels and holds through long gaps, the other to
    changes. If ``is_local``, those two are also refined on the series at hand.
    """

    on_related: np.ndarray | None = None
    on_levels: np.ndarray | None = None
    on_changes: np.ndarray | None = None
    log: LogTransform | None = None
    is_local: bool = False

    @classmethod
    def fit(
        cls,
        panel: Panel,
        completed: np.ndarray,
        related: np.ndarray,
        log: LogTransform | None = None,
        local: bool = False,
    ) -> Self:
        rows = np.flatnonzero(panel.position > 0)
        if panel.n_features == 1:
            return cls()
        on_related = _regress_on_related(completed, ~panel.missing, related)
        if log is None or panel.n_features > _WIDEST or len(rows) < 10:
            return cls(on_related)
        rows = rows[:: len(rows) // _TRAINING_ROWS + 1]
        observed, now = ~panel.missing[rows].T, completed[rows]
        levels = log.apply(Panel.from_array(now)).values.T.clip(-BOUND, BOUND)
        moves = (changes(now.clip(-BOUND, BOUND), completed[rows - 1].clip(-BOUND, BOUND))).T
        return cls(
            on_related,
            _regress(levels, observed),
            _regress(moves, observed),
            log,
            local,
        )

    def apply(self, panel: Panel, completed: np.ndarray) -> dict[str, np.ndarray]:
        if self.on_related is None:
            return {}
        y = completed.T.clip(-BOUND, BOUND)
        estimates = {"on related": (self.on_related[:, :-1] @ y + self.on_related[:, -1:]).T}
        if self.log is not None:
            logs = self.log.apply(panel.with_values(completed)).values.T.clip(-BOUND, BOUND)
            on_levels, on_changes = (
                self.log.invert((self.on_levels @ logs).T),
                (self.on_changes @ y).T,
            )
            estimates |= {"on levels": on_levels, "on changes": on_changes}
            if self.is_local:
                estimates |= refine_locally(panel, completed, on_levels, on_changes)
        return estimates


def _regress_on_related(y: np.ndarray, observed: np.ndarray, related: np.ndarray) -> np.ndarray:
    """Least absolute deviations, where the closest two are observed; the intercept comes last."""
    n_features = y.shape[1]
    weights = np.zeros((n_features, n_features + 1), dtype=np.float32)
    for feature, others in enumerate(related.T):
        rows = np.flatnonzero(observed[:, [feature, *others[:2]]].all(axis=1))
        if len(rows) < 20:
            continue
        rows = rows[:: len(rows) // 3000 + 1]
        design = np.vstack([y.T[others[:, None], rows].clip(-BOUND, BOUND), np.ones(len(rows))])
        target, weighted = y[rows, feature].clip(-BOUND, BOUND), design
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
        residuals = np.abs(y - weights @ y)
        y = y / np.sqrt(
            (residuals / (residuals.mean(axis=1, keepdims=True) + 1e-9)).mean(axis=0) + 0.2
        )
    return weights

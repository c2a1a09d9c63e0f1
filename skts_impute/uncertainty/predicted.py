"""Adjust the quantiles that a model predicts for itself, by its errors on held-out cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from ..panel import Cells, Panel
from ..panel.holdout import LEVELS, Validation
from ..panel.neighbours import Neighbours
from .calibration import beyond_readings, log_distance

_INNER, _OUTER = special.ndtri(LEVELS[2:])
#: Scores are tabulated here. A wilder one counts as the last.
_SCORES = np.linspace(-7, 7, 281)
#: Beyond the outer quantiles, real errors' tails are this much heavier than a normal's.
_TAIL_GROWTH = 0.3
#: The prediction counts as this many held-out gaps: of all features, and of each one.
_PRIOR_GAPS, _PRIOR_OWN_GAPS = 60, 80
#: Widths gain these powers of the ratio by which a cell is nearer to a reading than any that was
#: held out, or farther than this share of them. Without, intervals covered 73% of gaps five times
#: as long as those in ``fit``.
_NEARER_POWER, _FARTHER_POWER, _CHECKED_SHARE = 0.25, 0.3, 0.8


def errors_at(offsets: np.ndarray, scores: np.ndarray | float) -> np.ndarray:
    """The errors at given normal scores: straight between the quantiles, and on beyond them.

    >>> errors_at(np.array([[-4.0, -1.0, 2.0, 3.0]]), special.ndtri(0.05))
    array([-4.])
    """
    inner, outer = _sizes_on_side(offsets, np.asarray(scores) > 0)
    size = np.abs(scores)
    beyond = (outer - inner) * np.maximum(size - _INNER, 0) / (_OUTER - _INNER)
    return np.sign(scores) * (inner * np.minimum(size / _INNER, 1) + beyond)


def scores_of(offsets: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The inverse of `errors_at`."""
    inner, outer = _sizes_on_side(offsets, errors > 0)
    size = np.abs(errors)
    beyond = (_OUTER - _INNER) * np.maximum(size - inner, 0) / (outer - inner + 1e-30)
    return np.sign(errors) * (_INNER * np.minimum(size / (inner + 1e-30), 1) + beyond)


def _sizes_on_side(offsets: np.ndarray, is_above: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lowest, low, high, highest = offsets.astype(float).T
    return np.where(is_above, high, -low), np.where(is_above, highest, -lowest)


@dataclass(frozen=True, eq=False)
class Adjustment:
    """For each feature, the share of errors whose score is at most each of `_SCORES`.

    It is a mixture of the feature's own held-out scores and of the predicted distribution. The
    other features only widen or narrow the latter, so that none passes its tails on. ``nearest``,
    for each feature, and ``farthest`` bound the log distances to a reading that were checked.
    """

    shares: np.ndarray
    nearest: np.ndarray
    farthest: float
    causal: bool

    @classmethod
    def fit(cls, validations: Sequence[Validation], causal: bool) -> Self:
        n_features = validations[0].holdout.visible.n_features
        parts = []
        for each in validations:
            assert each.offsets is not None
            scores = scores_of(each.offsets, each.holdout.truth - each.fills)
            # The cells of one gap err together, so they are less evidence than their number.
            gaps = each.holdout.gaps
            worth, cells = np.bincount(gaps)[gaps] ** -0.75, each.holdout.cells
            distances = log_distance(Neighbours(each.holdout.visible).around(cells), causal)
            parts.append((scores, cells.features, worth, distances))
        scores, features, worth, distances = map(np.concatenate, zip(*parts, strict=True))
        bins = np.searchsorted(_SCORES, scores).clip(1, len(_SCORES) - 1)
        counts = np.bincount(features * len(_SCORES) + bins, worth, n_features * len(_SCORES))
        own = counts.reshape(n_features, -1).cumsum(axis=1)
        pooled = own.sum(axis=0) + _PRIOR_GAPS * _predicted_shares(1.0)
        low, high = np.interp([LEVELS[0], LEVELS[-1]], pooled / pooled[-1], _SCORES)
        mixed = own + _PRIOR_OWN_GAPS * _predicted_shares(max((high - low) / (2 * _OUTER), 0.3))
        farthest = max(np.quantile(distances, _CHECKED_SHARE) if len(distances) else 0.0, np.log(2))
        nearest = np.full(n_features, farthest)
        np.minimum.at(nearest, features, distances)
        return cls(mixed / mixed[:, -1:], nearest, farthest, causal)

    def errors(
        self, panel: Panel, cells: Cells, offsets: np.ndarray
    ) -> Callable[[np.ndarray | float], np.ndarray]:
        """The quantile function of some cells' errors: from levels to the truth less the fill."""
        features, near = cells.features, Neighbours(panel).around(cells)
        distances = log_distance(near, self.causal)
        unchecked = _NEARER_POWER * (self.nearest[features] - distances).clip(0, 1)
        unchecked += _FARTHER_POWER * (distances - self.farthest).clip(0, 3)
        factors = np.exp(unchecked) * (1 if self.causal else beyond_readings(near))
        offsets = offsets * factors[:, None]
        # The features' tables lie end to end, two levels apart, so that one call reads them all.
        axis = (self.shares + 2 * np.arange(len(self.shares))[:, None]).ravel()
        table = np.tile(_SCORES, len(self.shares))

        def at_level(level: np.ndarray | float) -> np.ndarray:
            scores = np.interp(level + 2 * features, axis, table)
            # The fill stays the centre, and so within every interval.
            return errors_at(offsets, np.where(level < 0.5, scores.clip(max=0), scores.clip(0)))

        return at_level


def _predicted_shares(stretch: float) -> np.ndarray:
    normal = np.linspace(-6, 6, 241)
    scores = normal + np.sign(normal) * _TAIL_GROWTH * (np.abs(normal) - _OUTER).clip(0) ** 2
    shares = special.ndtr(np.interp(_SCORES, stretch * scores, normal))
    return (shares - shares[0]) / (shares[-1] - shares[0])

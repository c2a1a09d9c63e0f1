"""Quantities above zero that change by ratios: populations, prices, panels of mixed sizes."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..panel import Panel
from ..panel.interpolation import interpolate
from .base import Kind
from .column import Column

_FEWEST_JUMPS = 20
#: The ratio of high to low levels, and the power of the level by which jumps grow, from which
#: logarithms lowered the errors on the pretraining sets.
_LEAST_SPAN, _LEAST_POWER = 10.0, 0.7
#: No fill, draw or interval goes this many times beyond all the readings that bear on it.
_MOST_GROWTH = 100.0
_LEAST_GAIN = 0.05
_MOST_JUDGED = 48
_BLOCK_ROWS = 16


@dataclass(frozen=True, eq=False)
class Positive(Kind):
    """Modelled as logarithms. If the readings are ``whole``, no fill can round to 0."""

    lowest: float
    highest: float
    whole: bool

    name: ClassVar[str] = "positive"

    @classmethod
    def recognise(cls, column: Column, lowest: float, highest: float) -> Self | None:
        if lowest <= 0 or highest < _LEAST_SPAN * lowest:
            return None
        (earlier, later), sizes = column.pairs, np.abs(column.jumps)
        if np.count_nonzero(sizes) < _FEWEST_JUMPS:
            return None
        levels = (np.log(earlier) + np.log(later)) / 2
        thirds = np.array_split(np.argsort(levels), 3)[::2]
        span = np.diff(np.quantile(levels, [0.02, 0.98])).item()
        rise = np.diff([levels[third].mean() for third in thirds]).item()
        small, large = (
            np.exp(np.log(sizes[t] + 0.1 * sizes[t].mean() + 1e-300).mean()) for t in thirds
        )
        is_ratio = (
            span >= np.log(_LEAST_SPAN) and np.log(large) - np.log(small) >= _LEAST_POWER * rise
        )
        return cls(lowest, highest, column.is_whole) if is_ratio else None

    @classmethod
    def doubted(cls, sample: Panel, numbers: list[int]) -> list[int]:
        """All of them, if held-out readings are predicted better without the logarithms.

        Logarithms hide sums, such as NOx = NO + NO2. Series of mixed sizes need them regardless.
        """
        numbers = [n for n in numbers if not _has_mixed_sizes(Column(sample.feature(n)))]
        if not numbers or sample.n_features == 1:
            return []
        others = np.setdiff1d(
            np.flatnonzero(sample.moments.lowest < sample.moments.highest), numbers
        )
        judged = sample.select(np.append(numbers, others)[:_MOST_JUDGED].astype(int))
        plain, logged = (_held_out_error(judged, n_logged) for n_logged in (0, len(numbers)))
        # Beside columns that stay as they are, a near tie hides a loss in long gaps.
        return (
            numbers if logged > plain * (1 - _LEAST_GAIN * len(others) / sample.n_features) else []
        )

    @classmethod
    def declare(cls, column: Column) -> Self:
        if (column.readings <= 0).any():
            raise ValueError(f"it has a reading of {column.readings.min():g}")
        return cls(column.readings.min(), column.readings.max(), column.is_whole)

    def violations(self, column: Column) -> np.ndarray:
        return column.values <= 0

    def encode(self, column: Column) -> np.ndarray:
        values = column.panel.values.astype(float)
        return np.log(np.where(values <= 0, self.lowest, values))

    def restore(self, features: np.ndarray) -> np.ndarray:
        return np.exp(features[:, 0].astype(float).clip(-700, 700))

    def fill(self, features: np.ndarray, column: Column) -> np.ndarray:
        nearest = np.where(column.nearest > 0, column.nearest, np.nan)
        least = np.maximum(
            np.fmin(self.lowest, nearest) / _MOST_GROWTH, self.whole & ~(nearest < 1)
        )
        return self.restore(features).clip(least, np.fmax(self.highest, nearest) * _MOST_GROWTH)


def _has_mixed_sizes(column: Column) -> bool:
    series = column.panel.series[column.rows]
    counts = np.bincount(series)
    sizes = np.bincount(series, np.log(column.readings))[counts > 0] / counts[counts > 0]
    return not column.panel.is_excerpt and len(sizes) > 0 and np.ptp(sizes) >= np.log(_LEAST_SPAN)


def _held_out_error(panel: Panel, n_logged: int) -> float:
    """Of a regression of each reading on the rest of its row and the rows either side.

    The first ``n_logged`` features are taken as logarithms, and errors are in standard deviations.
    """
    values = panel.values.astype(float)
    values[:, :n_logged] = np.log(values[:, :n_logged])
    encoded = panel.with_values(values)
    mean, scale = encoded.moments[:2]
    filled = (interpolate(encoded, mean) - mean) / scale
    rows = np.flatnonzero((panel.position > 0) & (panel.remaining > 0))
    # A filled cell would blur an exact relation, so complete rows are preferred.
    is_complete = ~panel.missing[rows].any(axis=1)
    rows = rows[is_complete] if is_complete.sum() > 10 * panel.n_features else rows
    design = np.hstack(
        [filled[rows], (filled[rows - 1] + filled[rows + 1]) / 2, np.ones((len(rows), 1))]
    )
    is_held = np.arange(len(rows)) // _BLOCK_ROWS % 2 == 1
    precision = np.linalg.inv(
        design[~is_held].T @ design[~is_held] + 1e-3 * np.eye(design.shape[1])
    )
    residuals = (design[is_held] @ (precision / np.diag(precision)))[:, : panel.n_features]
    estimates = (filled[rows[is_held]] - residuals) * scale + mean
    estimates[:, :n_logged] = np.exp(np.minimum(estimates, encoded.moments.highest)[:, :n_logged])
    return float(np.nansum(np.abs(estimates - panel.values[rows[is_held]]) / panel.moments.scale))

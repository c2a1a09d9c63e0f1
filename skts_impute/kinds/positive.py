"""Quantities above zero that change by ratios: populations, prices, panels of mixed sizes."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from .base import Kind
from .column import Column

_FEWEST_JUMPS = 20
#: The ratio of high to low levels, and the power of the level by which jumps grow, from which
#: logarithms lowered the errors on the pretraining sets.
_LEAST_SPAN, _LEAST_POWER = 10.0, 0.7
#: No fill, draw or interval goes this many times beyond all the readings that bear on it.
_MOST_GROWTH = 100.0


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

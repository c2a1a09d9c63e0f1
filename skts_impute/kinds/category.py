"""Levels: booleans, text, categoricals, and numbers that are codes."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from .base import Kind, Quantile
from .column import Column

#: Rarer levels get no indicator, and are only ever copied from the nearest reading.
MOST_LEVELS = 50
_MOST_CODES = 20
_FEWEST_READINGS = 8
#: Of the changes of code, the share that must skip another code, as a measurement seldom does.
_LEAST_SKIPS = 0.3
#: Codes that fill less of the whole numbers between them than this are no count.
_MOST_DENSITY = 1 / 3


@dataclass(frozen=True, eq=False)
class Category(Kind):
    """Modelled as one indicator for each of the ``levels``, commonest first, or one for two."""

    levels: np.ndarray

    name: ClassVar[str] = "category"
    changes_interpolation: ClassVar[bool] = True
    is_monotone: ClassVar[bool] = False
    needs_all_rows: ClassVar[bool] = True
    may_spike: ClassVar[bool] = False
    moves_freely: ClassVar[bool] = False

    @classmethod
    def recognise(cls, column: Column, lowest: float, highest: float) -> Self | None:
        n_readings = len(column.readings)
        if n_readings < _FEWEST_READINGS or not column.is_whole or highest - lowest > 2**53:
            return None
        codes, counts = column.tally
        if not 2 <= len(codes) <= min(_MOST_CODES, n_readings / 2) or not len(column.jumps):
            return None
        if len(codes) == 2:
            is_flag = lowest == 0 and highest == 1
            return cls.declare(column) if is_flag or counts.min() >= 3 else None
        earlier, later = (np.searchsorted(codes, each) for each in column.pairs)
        # A sparse count stays at 0 for long too, but not at its other values.
        is_rare = earlier != counts.argmax()
        has_runs = is_rare.any() and np.mean(earlier[is_rare] == later[is_rare]) >= 0.5
        changes = np.abs(later - earlier)[later != earlier]
        skips = len(changes) > 0 and np.mean(changes > 1) >= _LEAST_SKIPS
        steps = np.diff(codes).astype(np.int64)
        density = len(steps) / (steps.sum() / np.gcd.reduce(steps))
        is_sparse = density < _MOST_DENSITY and np.median(counts) >= 3 and counts.min() >= 2
        return cls.declare(column) if (has_runs and skips) or is_sparse else None

    @classmethod
    def declare(cls, column: Column) -> Self:
        levels, counts = column.tally
        commonest = levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
        return cls(commonest if len(levels) else np.zeros(1))

    @property
    def width(self) -> int:
        return len(self.levels) if len(self.levels) > 2 else 1

    def violations(self, column: Column) -> np.ndarray:
        """A new code is one more level, but a fraction among whole codes is a measurement."""
        return (column.values % 1 > 0) & (self.levels % 1 == 0).all()

    def encode(self, column: Column) -> np.ndarray:
        values = column.panel.values
        return np.where(column.panel.missing, np.nan, values == self.levels[: self.width])

    def restore(self, features: np.ndarray) -> np.ndarray:
        chosen = self.levels[self._scores(features, features).argmax(axis=1)]
        return np.where(np.isnan(features[:, 0]), np.nan, chosen)

    def fill(self, features: np.ndarray, column: Column) -> np.ndarray:
        # No method knows of a level that has no indicator, so it is copied across.
        is_unknown = ~np.isin(column.nearest, self.levels) & ~np.isnan(column.nearest)
        return np.where(is_unknown, column.nearest, self.restore(features))

    def quantile(self, quantile: Quantile, centre: np.ndarray, column: Column) -> np.ndarray:
        """The first or the last, in the levels' own order, of those that are plausible."""
        is_low = quantile.level < 0.5
        low, high = (quantile.features, quantile.opposite)[:: 1 if is_low else -1]
        plausible = np.where(self._scores(high, low) >= 0.5, self.levels, np.nan)
        extreme = np.fmin if is_low else np.fmax
        return extreme(extreme.reduce(plausible, axis=1), self.fill(centre, column))

    def errors(self, fills: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """1 for a wrong level."""
        return (np.abs(fills - truth) >= np.diff(np.sort(self.levels)).min(initial=1) / 2).astype(
            float
        )

    def error_unit(self, standard_deviation: float) -> float:
        return 1.0

    def _scores(self, features: np.ndarray, complement: np.ndarray) -> np.ndarray:
        """One for each level. The second of two has no indicator, and is what the first is not."""
        return np.hstack([features, 1 - complement]) if len(self.levels) == 2 else features

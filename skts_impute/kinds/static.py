"""What does not change within a series: a patient's sex, a station's height."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from .base import Kind, Quantile
from .category import Category
from .column import Column

_FEWEST_REPEATS = 5
_FEWEST_READ_ONCE = 5
#: The share of series that may hold a correction or a slip of the pen.
_MOST_CHANGING = 0.02
_LEVELS = np.linspace(0, 1, 201)


@dataclass(frozen=True, eq=False)
class Static(Kind):
    """Encoded as its ``base`` kind. ``quantiles`` are of the series' values in ``fit``."""

    quantiles: np.ndarray
    base: Kind = field(default_factory=Kind)

    name: ClassVar[str] = "static"
    changes_interpolation: ClassVar[bool] = True
    is_monotone: ClassVar[bool] = False
    needs_all_rows: ClassVar[bool] = True
    may_spike: ClassVar[bool] = False
    moves_freely: ClassVar[bool] = False

    @classmethod
    def recognise(cls, column: Column, lowest: float, highest: float) -> Self | None:
        panel, changes = column.panel, column.jumps != 0
        n_read = len(column.readings) - len(changes)
        if n_read < 2 or lowest == highest or np.count_nonzero(changes) > len(changes) / 2:
            return None
        n_changing = len(np.unique(panel.series[column.rows[1:]][column.follows][changes]))
        is_constant = len(changes) >= _FEWEST_REPEATS and n_changing <= _MOST_CHANGING * n_read
        is_read_once = not len(changes) and n_read >= max(_FEWEST_READ_ONCE, panel.n_series / 2)
        if not is_constant and not (is_read_once and panel.typical_length > 1):
            return None
        kind = cls.declare(column)
        # A rare event is 0 throughout in most series, and in the others it comes and goes.
        counts = np.unique(kind.quantiles, return_counts=True)[1]
        return kind if not n_changing or counts.max() < 0.9 * len(_LEVELS) else None

    @classmethod
    def declare(cls, column: Column) -> Self:
        firsts = column.readings[np.append(True, ~column.follows)]
        quantiles = np.quantile(firsts, _LEVELS, method="inverted_cdf")
        is_code = column.is_whole and len(column.tally[0]) <= min(10, len(firsts) / 2)
        return cls(quantiles, Category.declare(column) if is_code else Kind())

    @property
    def width(self) -> int:
        return self.base.width

    def violations(self, column: Column) -> np.ndarray:
        return np.abs(column.values - column.at(column.before)) > 0

    def encode(self, column: Column) -> np.ndarray:
        spread = np.where(column.missing, column.nearest, column.values)
        return self.base.encode(Column(column.panel.with_values(spread[:, None])))

    def restore(self, features: np.ndarray) -> np.ndarray:
        return self.base.restore(features)

    def fill(self, features: np.ndarray, column: Column) -> np.ndarray:
        panel, starts = column.panel, column.panel.offsets[:-1]
        means = (
            features[starts]
            if column.causal
            else np.add.reduceat(features, starts) / panel.lengths[:, None]
        )
        guesses = self.restore(means).clip(self.quantiles[0], self.quantiles[-1])
        return self._own_or(guesses[panel.series], column)

    def quantile(self, quantile: Quantile, centre: np.ndarray, column: Column) -> np.ndarray:
        """A series with no reading may be like any other series."""
        found = self._own_or(self._at(quantile.level), column)
        return (np.minimum if quantile.level < 0.5 else np.maximum)(
            found, self.fill(centre, column)
        )

    def draws(
        self,
        draws: Sequence[np.ndarray],
        centre: np.ndarray,
        column: Column,
        rng: np.random.Generator,
    ) -> list[np.ndarray]:
        return [self._own_or(self._at(column.random_by_gap(rng)), column) for _ in draws]

    def errors(self, fills: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return self.base.errors(fills, truth)

    def error_unit(self, standard_deviation: float) -> float:
        return self.base.error_unit(standard_deviation)

    def _at(self, levels: np.ndarray | float) -> np.ndarray:
        return self.quantiles[np.rint(levels * (len(_LEVELS) - 1)).astype(int)]

    def _own_or(self, otherwise: np.ndarray, column: Column) -> np.ndarray:
        return np.where(np.isnan(column.nearest), otherwise, column.nearest)

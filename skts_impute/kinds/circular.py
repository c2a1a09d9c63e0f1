"""Angles, such as the direction of the wind."""

import numbers
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .base import Kind, Quantile
from .column import Column

_DEGREES = 360.0
#: Readings may pass an end of the circle by this share of it, as a rounded 6.2832 does.
_ROUNDING = 0.002
_FEWEST_CROSSINGS = 2


@dataclass(frozen=True, eq=False)
class Circular(Kind):
    """Values from ``start`` to ``start + period``, modelled as a sine and a cosine."""

    start: float
    period: float

    name: ClassVar[str] = "circular"
    changes_interpolation: ClassVar[bool] = True
    is_monotone: ClassVar[bool] = False
    may_spike: ClassVar[bool] = False
    moves_freely: ClassVar[bool] = False

    @classmethod
    def recognise(cls, column: Column, lowest: float, highest: float) -> Self | None:
        period = 2 * np.pi if highest - lowest < 7 else _DEGREES
        kind = cls(0.0 if lowest >= -_ROUNDING * period else -period / 2, period)
        if highest - lowest < 0.85 * period or kind._is_outside(np.array([lowest, highest])).any():
            return None
        # An exact 0 often means calm, or closed, and then lies beside any other reading.
        turns = np.abs(column.jumps[(column.pairs[0] != 0) & (column.pairs[1] != 0)]) / period
        crossings, ordinary = 1 - turns[turns > 0.75], turns[turns < 0.5]
        if len(crossings) < _FEWEST_CROSSINGS or not len(ordinary):
            return None
        # On a line, the longer a jump the rarer it is. On a circle, half a turn is the rarest.
        passes_the_ends = len(crossings) > np.count_nonzero((turns > 0.5) & (turns <= 0.75))
        is_like_any_step = np.median(crossings) <= 3 * np.quantile(ordinary, 0.9)
        return kind if passes_the_ends and is_like_any_step else None

    @classmethod
    def declare(cls, column: Column, period: Any = None) -> Self:
        if period is None:
            is_radians = np.abs(column.readings).max() < 2.01 * np.pi and not column.is_whole
            period = 2 * np.pi if is_radians else _DEGREES
        if not isinstance(period, numbers.Real) or not float(period) > 0:
            raise ValueError(f"its period {period!r} is not a positive number")
        return cls(0.0 if column.readings.min() >= 0 else -float(period) / 2, float(period))

    @property
    def label(self) -> Any:
        return self.name if self.period == _DEGREES else (self.name, self.period)

    @property
    def width(self) -> int:
        return 2

    def violations(self, column: Column) -> np.ndarray:
        return self._is_outside(column.values)

    def encode(self, column: Column) -> np.ndarray:
        angles = column.values.astype(float) * (2 * np.pi / self.period)
        return np.column_stack([np.sin(angles), np.cos(angles)])

    def restore(self, features: np.ndarray) -> np.ndarray:
        return self._wrap(np.arctan2(*features.T.astype(float)) * (self.period / (2 * np.pi)))

    def quantile(self, quantile: Quantile, centre: np.ndarray, column: Column) -> np.ndarray:
        """The fill, turned by the angle whose chord is as long as the features' own reach."""
        chord = np.hypot(*(quantile.features - quantile.opposite).T) / 2
        # Just short of half a turn, so that the ends of the widest interval stay apart.
        turn = np.arcsin(np.minimum(chord / 2, 0.9999)) * (self.period / np.pi)
        return self._wrap(self.restore(centre) + np.sign(quantile.level - 0.5) * turn)

    def errors(self, fills: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return np.abs((fills - truth + self.period / 2) % self.period - self.period / 2)

    def _wrap(self, values: np.ndarray) -> np.ndarray:
        return (values - self.start) % self.period + self.start

    def _is_outside(self, values: np.ndarray) -> np.ndarray:
        return np.abs((values - self.start) / self.period - 0.5) > 0.5 + _ROUNDING

"""Runs of equal readings in a column that otherwise moves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .column import Column

#: A stuck run is this many times as long as a long ordinary one, and of at least so many readings.
#: Half of these took the calm nights of coarse thermometers for faults.
_TIMES_RUN, _SHORTEST = 8, 12
_FEWEST_RUNS = 30


@dataclass(frozen=True)
class StuckTest:
    """The least ``length`` of a stuck run. One at ``low`` or ``high`` is at a floor or a cap."""

    length: int
    low: float
    high: float

    @classmethod
    def fit(cls, column: Column) -> Self | None:
        """None if the column often stands still."""
        low, high = column.quantiles([0.02, 0.98])
        starts = np.flatnonzero(~_are_repeats(column))
        is_inner = (column.readings[starts] > low) & (column.readings[starts] < high)
        lengths = np.diff(starts, append=len(column.readings))[is_inner]
        if len(lengths) < _FEWEST_RUNS or np.median(lengths) > 2:
            return None
        return cls(
            max(_TIMES_RUN * int(np.quantile(lengths, 0.97, method="higher")), _SHORTEST), low, high
        )

    def find(self, column: Column) -> np.ndarray:
        """The rows of each such run but its first, which was true. If causal, once it is long."""
        is_repeat, readings = _are_repeats(column), column.readings
        runs = np.cumsum(~is_repeat) - 1
        so_far = np.arange(len(runs)) - np.flatnonzero(~is_repeat)[runs] + 1
        is_long = (so_far if column.causal else np.bincount(runs)[runs]) >= self.length
        is_inner = (readings > self.low) & (readings < self.high) & (readings != 0)
        return column.rows[is_repeat & is_long & is_inner]


def _are_repeats(column: Column) -> np.ndarray:
    is_repeat = np.zeros(len(column.rows), dtype=bool)
    is_repeat[1:] = (np.diff(column.readings) == 0) & column.follows
    return is_repeat

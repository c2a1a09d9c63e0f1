"""Lone readings that stand far off those around them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .column import Column

_FEWEST_JUMPS = 30
#: A spike is this many times a large ordinary jump, and this many times the scatter around it.
#: Together they flag about four in 10,000 of the readings in the pretraining sets.
_TIMES_JUMP, _TIMES_SCATTER = 3.0, 3.0
#: For Gaussian data: the 90th over the 60th percentile of jumps, and the 98th over the 75th of
#: readings, counted from their median.
_GAUSSIAN_TAIL, _GAUSSIAN_SKEW = 1.95, 3.05
#: A peak that comes again after this many rows, as a shop's December does, is no spike.
_CYCLES = np.array([4, 7, 12, 24, 52])
_NEIGHBOURS = 5
_CHUNK_ROWS = 25_000


@dataclass(frozen=True)
class SpikeTest:
    """The least ``height`` of a spike, and the range of all but the most extreme readings."""

    height: float
    low: float
    high: float

    @classmethod
    def fit(cls, column: Column) -> Self | None:
        """None if the column changes too seldom to tell an ordinary jump."""
        sizes = np.abs(column.jumps[column.jumps != 0])
        if len(sizes) < _FEWEST_JUMPS:
            return None
        usual, large = np.quantile(sizes, [0.6, 0.9])
        low, lower, middle, upper, high = column.quantiles([0.02, 0.25, 0.5, 0.75, 0.98])
        values, counts = column.tally
        if low == high or counts[0] > counts.sum() / 2:
            # Every storm would be a spike in a column that is mostly dry, so only the absurd is.
            low, high = values[0], max(values[int(0.95 * (len(values) - 1))], high)
            return cls(10 * max(high - low, large), low, high)
        # Peaks are in the nature of a column whose readings have a long tail.
        tail = max(high - middle, middle - low)
        skew = tail / max(upper - middle, middle - lower, tail / 300)
        extent = (high - low) * max(skew / _GAUSSIAN_SKEW, 1) ** 2
        # Heavy-tailed jumps raise the bar, but not beyond what that extent allows.
        plain = _TIMES_JUMP * large
        raised = plain * max(large / usual / _GAUSSIAN_TAIL, 1) ** 1.5
        height = min(max(plain, min(raised, 0.6 * extent)), 1.5 * extent)
        return cls(height, low, high)

    def find(self, column: Column, lowest: float, highest: float) -> np.ndarray:
        """The rows of the spikes. The column's extremes tell whether a search can be skipped."""
        values, rows = column.values, _beside_jumps(column.values, self.height)
        if self._is_outside(np.array([lowest, highest]), ranges=0.25).any():
            # Beside a gap a jump may not show, so there it is enough to be out of range.
            odd = np.flatnonzero(self._is_outside(values, ranges=0.25))
            is_beside_gap = np.isnan(values[odd - 1]) | np.isnan(values.take(odd + 1, mode="clip"))
            rows = np.append(rows, odd[is_beside_gap])
        if not len(rows):
            return rows
        rows = rows[
            _are_spikes(column, rows, self.height, self._is_outside(values[rows], ranges=1))
        ]
        return rows[~_recur(column, rows)]

    def _is_outside(self, values: np.ndarray, ranges: float) -> np.ndarray:
        margin = ranges * (self.high - self.low)
        return (values < self.low - margin) | (values > self.high + margin)


def _beside_jumps(values: np.ndarray, jump: float) -> np.ndarray:
    """The rows either side of any jump of that size, in one quick pass."""
    found = [np.empty(0, dtype=np.intp)]
    for start in range(0, len(values) - 1, _CHUNK_ROWS):
        sizes = np.diff(values[start : start + _CHUNK_ROWS + 1])
        if np.fmax.reduce(np.abs(sizes, out=sizes)) > jump:
            rows = start + np.flatnonzero(sizes > jump)
            found += [rows, rows + 1]
    return np.concatenate(found)


def _are_spikes(column: Column, rows: np.ndarray, least: float, is_far: np.ndarray) -> np.ndarray:
    """Whether each reading stands far off the level of its neighbours on both sides.

    From one side alone it could be the start of a new level, so it must also be far out of range.
    """
    heights, scatter = [], []
    for side in (-1,) if column.causal else (-1, 1):
        others = column.beside(rows, side * np.arange(1, _NEIGHBOURS + 1))
        # The median of three, so that a second spike beside this one does not move it.
        level = np.where(np.isnan(others[2]), others[0], np.sort(others[:3], axis=0)[1])
        heights.append(column.values[rows] - level)
        scatter.append(np.nan_to_num(np.abs(others - level)))
    lowest, highest = np.fmin.reduce(heights), np.fmax.reduce(heights)
    height = np.where(lowest > 0, lowest, -highest)
    is_flanked = (len(heights) == 2) & ~np.isnan(heights).any(axis=0)
    second_largest = np.sort(np.concatenate(scatter), axis=0)[-2]
    return (height > np.maximum(least, _TIMES_SCATTER * second_largest)) & (is_flanked | is_far)


def _recur(column: Column, rows: np.ndarray) -> np.ndarray:
    """Whether most of the nearest cycles, of some usual length, have a peak like each."""
    turns = np.array([-3, -2, -1] + [1, 2, 3] * (not column.causal))
    panel, others = column.panel, rows + np.multiply.outer(_CYCLES, turns)[..., None]
    exists = (others > rows - panel.position[rows]) & (others <= rows + panel.remaining[rows])
    rises = column.values.take(others, mode="clip") - column.values.take(others - 1, mode="clip")
    own = column.values[rows] - column.beside(rows, np.array([-1]))[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        n_alike = (exists & (rises / own > 0.4)).sum(axis=1)
    n_known = (exists & ~np.isnan(rises)).sum(axis=1)
    return ((n_alike >= 2) & (n_alike > 0.6 * n_known)).any(axis=0)

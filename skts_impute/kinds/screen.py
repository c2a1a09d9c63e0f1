"""Find the readings that cannot be true: markers, lone spikes and stuck runs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..panel import Panel
from ..panel.moments import CHUNK_CELLS
from ..utils.threads import map_on_threads
from .base import Kind
from .column import Column, sampled_columns
from .markers import find_markers, look_like_markers

REASONS = ("marker", "spike", "stuck")
MARKER, SPIKE, STUCK = 1, 2, 3

_FEWEST_JUMPS = 30
#: A spike is this many times a large ordinary jump, and this many times the scatter around it.
#: They flag about one in 10,000 of the pretraining sets' readings.
_TIMES_JUMP, _TIMES_SCATTER = 3.0, 3.0
#: For Gaussian data: the 90th over the 60th percentile of jumps, and the 98th over the 75th of
#: readings.
_GAUSSIAN_TAIL, _GAUSSIAN_SKEW = 1.95, 3.05
_NEIGHBOURS = 5
#: A stuck run is this many times as long as a long ordinary one, and of at least so many readings.
_TIMES_RUN, _SHORTEST_STUCK = 8, 12


@dataclass(frozen=True, eq=False)
class Screen:
    """What is ordinary for each feature, as ``fit`` found it.

    Attributes
    ----------
    markers : list of ndarray
    low, high, lowest, highest : ndarray of shape (n_features,)
        The range of all but the most extreme readings, and of all but the markers.
    jump, run : ndarray of shape (n_features,)
        The least height of a spike, and the least length of a stuck run; infinite for none.
    """

    markers: list[np.ndarray]
    low: np.ndarray
    high: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    jump: np.ndarray
    run: np.ndarray

    @classmethod
    def fit(cls, panel: Panel, levels: Collection[int] = ()) -> Self:
        """The features in ``levels`` hold no numbers, and are never suspect."""
        markers, table = (
            [],
            np.tile([-np.inf, np.inf, -np.inf, np.inf, np.inf, np.inf], (panel.n_features, 1)),
        )
        for number, sample in enumerate(sampled_columns(panel)):
            found = np.empty(0)
            if number not in levels and len(sample.rows):
                found = _markers(sample, Column(panel.feature(number)), panel.extremes[:, number])
                rest = sample.panel.hide(np.isin(sample.panel.values, found))
                table[number] = _ordinary(Column(rest) if len(found) else sample)
            markers.append(found)
        return cls(markers, *table.T)

    def for_kinds(self, kinds: Sequence[Kind]) -> Self:
        """Without the tests that do not suit a feature's kind, such as a spike in a code."""
        jump = np.where([kind.may_spike for kind in kinds], self.jump, np.inf)
        return replace(
            self, jump=jump, run=np.where([k.moves_freely for k in kinds], self.run, np.inf)
        )

    def suspects(
        self, panel: Panel, causal: bool = False, stuck: bool = False
    ) -> np.ndarray | None:
        """For each cell, 0 or the number of its one of `REASONS` from 1; None if all are 0."""

        def judge(number: int) -> np.ndarray | None:
            column = Column(panel.feature(number), causal)
            return self._reasons(number, column, extremes[:, number], stuck)

        features, extremes, reasons = range(panel.n_features), panel.extremes, None
        for number, found in enumerate(map_on_threads(judge, features, panel.values.size)):
            if found is not None and found.any():
                reasons = np.zeros(panel.values.shape, np.int8, "F") if reasons is None else reasons
                reasons[:, number] = found
        return reasons

    def _reasons(
        self, number: int, column: Column, extremes: np.ndarray, stuck: bool
    ) -> np.ndarray | None:
        low, high, jump, values = (
            self.low[number],
            self.high[number],
            self.jump[number],
            column.values,
        )
        reach = max(high - low, 1e-3 * max(abs(low), abs(high)))
        lowest, highest = self.lowest[number] - 2 * reach, self.highest[number] + 2 * reach
        markers, rows = self.markers[number], _beside_jumps(values, jump)
        if extremes[0] < lowest or extremes[1] > highest:
            # A marker that fit never saw is known by its looks, and by lying far out of range.
            distinct = np.unique(values[(values < lowest) | (values > highest)])
            markers = np.append(markers, distinct[look_like_markers(distinct.astype(float))])
        if np.isfinite(jump) and (extremes[0] < low - reach / 4 or extremes[1] > high + reach / 4):
            # Between two gaps no jump shows, so there a reading is looked at if it is out of range.
            odd = np.flatnonzero((values < low - reach / 4) | (values > high + reach / 4))
            is_alone = np.isnan(values[odd - 1]) | np.isnan(values.take(odd + 1, mode="clip"))
            rows = np.append(rows, odd[is_alone])
        if not (len(markers) or len(rows) or stuck):
            return None
        reasons = np.zeros(len(values), dtype=np.int8)
        if len(markers):
            reasons[np.isin(values, markers)] = MARKER
            column = Column(column.panel.hide(reasons[:, None] > 0), column.causal)
        if len(rows := rows[reasons[rows] == 0]):
            is_far = (values[rows] < low - reach) | (values[rows] > high + reach)
            reasons[rows[_are_spikes(column, rows, jump, is_far)]] = SPIKE
        if stuck and np.isfinite(self.run[number]):
            rows = _stuck_rows(column, self.run[number])
            reasons[rows[(values[rows] > low) & (values[rows] < high) & (values[rows] != 0)]] = (
                STUCK
            )
        return reasons


def _markers(sample: Column, column: Column, extremes: np.ndarray) -> np.ndarray:
    """All rows are searched only if the sample, or an extreme far beyond it, gives cause."""
    found = find_markers(sample)
    if sample.panel.n_rows == column.panel.n_rows:
        return found
    low, high = sample.tally[0][[0, -1]]
    far = extremes[np.abs(extremes - (low + high) / 2) > high - low]
    repeats = any(np.count_nonzero(column.values == each) > 1 for each in far)
    return (
        find_markers(column)
        if len(found) or repeats or look_like_markers(extremes).any()
        else found
    )


def _ordinary(column: Column) -> tuple[float, ...]:
    """A feature's entry in each of a `Screen`'s arrays."""
    values, counts = column.tally
    shares = np.cumsum(counts) / counts.sum()
    low, high = values[np.searchsorted(shares, [0.02, 0.98])]
    sizes = np.sort(np.abs(column.jumps[column.jumps != 0]))
    if len(sizes) < _FEWEST_JUMPS:
        return *values[[0, -1, 0, -1]], np.inf, np.inf
    usual, large = sizes[[int(0.6 * len(sizes)), int(0.9 * len(sizes))]]
    lower, middle, upper = values[np.searchsorted(shares, [0.25, 0.5, 0.75])]
    # Peaks are the nature of a feature whose readings have a long tail.
    tail = max(high - middle, middle - low)
    skew = tail / max(upper - middle, middle - lower, tail / 300) if tail else 0.0
    extent = (high - low) * max(skew / _GAUSSIAN_SKEW, 1) ** 2
    jump = _TIMES_JUMP * large
    # Heavy-tailed jumps raise the bar, but not beyond what the readings' own range allows.
    jump = min(
        max(jump, min(jump * max(large / usual / _GAUSSIAN_TAIL, 1) ** 1.5, 0.6 * extent)),
        1.5 * extent,
    )
    if low == high or counts[0] > counts.sum() / 2:
        # Every storm is a spike to a feature that is nearly always dry; only the absurd is none.
        low, high = values[0], max(values[int(0.95 * (len(values) - 1))], high)
        jump = max(jump, 10 * (high - low))
    starts = np.flatnonzero(np.append(True, (np.diff(column.readings) != 0) | ~column.follows))
    inner = (column.readings[starts] > low) & (column.readings[starts] < high)
    lengths = np.sort(np.diff(starts, append=len(column.readings))[inner])
    is_moving = len(lengths) and lengths[len(lengths) // 2] <= 2
    run = (
        max(_TIMES_RUN * lengths[int(0.97 * len(lengths))], _SHORTEST_STUCK)
        if is_moving
        else np.inf
    )
    return low, high, values[0], values[-1], jump, run


def _beside_jumps(values: np.ndarray, jump: float) -> np.ndarray:
    """The rows either side of any jump of that size, in one quick pass."""
    found = [np.empty(0, dtype=np.intp)]
    for start in range(0, len(values) - 1, CHUNK_CELLS // 4) if np.isfinite(jump) else ():
        sizes = np.diff(values[start : start + CHUNK_CELLS // 4 + 1])
        if np.fmax.reduce(np.abs(sizes, out=sizes)) > jump:
            rows = start + np.flatnonzero(sizes > jump)
            found += [rows, rows + 1]
    return np.concatenate(found)


def _are_spikes(column: Column, rows: np.ndarray, jump: float, is_far: np.ndarray) -> np.ndarray:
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
    return (height > np.maximum(jump, _TIMES_SCATTER * second_largest)) & (is_flanked | is_far)


def _stuck_rows(column: Column, shortest: float) -> np.ndarray:
    """The repeats in each long run, whose first reading was true. If causal, once it is long."""
    is_repeat = np.append(False, (np.diff(column.readings) == 0) & column.follows)[
        : len(column.rows)
    ]
    runs = np.cumsum(~is_repeat) - 1
    so_far = np.arange(len(runs)) - np.flatnonzero(~is_repeat)[runs] + 1
    lengths = so_far if column.causal else np.bincount(runs)[runs]
    return column.rows[is_repeat & (lengths >= shortest)]

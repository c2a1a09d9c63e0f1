"""Bring every series to the level and scale at which a model was fitted."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..panel import Cells, Panel
from ..panel.blocks import NEAREST_READINGS
from ..panel.interpolation import carry_forward, interpolate
from ..panel.neighbours import Neighbours, running_sums

#: A series shows its own level and spread once it has this many readings.
#: With 10, the errors on panels of short series were 3% higher.
_FEWEST_READINGS = 30
#: Series get a level of their own where that explains this share of a feature's variance, and a
#: scale of their own where the logs of their spreads have this standard deviation.
_BETWEEN_SHARE, _UNEQUAL_SPREADS = 0.5, 0.8
#: A spike lies this many times the usual range from the median, and as many times farther from it
#: than the readings either side.
_SPIKE = 5.0
#: A feature is taken about its local trend if straight lines explain this share of its variance.
#: At 0.9, growth that curves passed too, and its lines ran far off beyond the last reading.
_TREND_SHARE = 0.98
#: The variance about the line, over that of the changes, must also be under this share of the rows
#: (a random walk's is about 1/15), or else under the second number.
_WANDER_SHARE, _LEAST_WANDER = 1 / 30, 3.0
_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 1_000_000


class Levelled(NamedTuple):
    """``values = centre + spread * panel.values``, apart from spikes, which are now gaps."""

    panel: Panel
    centre: np.ndarray | float
    spread: np.ndarray | float


@dataclass(frozen=True, eq=False)
class Level:
    """For each feature, the range seen in ``fit``, and whether its series differ in kind.

    A ``centred`` feature is always taken about the mean of its nearest readings, a ``trending`` one
    about the line through them, and a ``scaled`` one in units of their spread. Any other is moved
    only where that mean has left the range.
    """

    lowest: np.ndarray
    highest: np.ndarray
    median: np.ndarray
    usual_range: np.ndarray
    centred: np.ndarray
    scaled: np.ndarray
    trending: np.ndarray

    @classmethod
    def fit(cls, panel: Panel) -> Self:
        low, median, high = quantiles_of(panel, [0.02, 0.5, 0.98])
        lowest, highest = np.nan_to_num(panel.moments[2:])
        usual_range = np.where(high > low, high - low, np.inf)
        return cls(lowest, highest, median, usual_range, *_ways_to_level(panel))

    def apply(self, panel: Panel, causal: bool = False) -> Levelled:
        """If causal, each row is levelled by the readings up to it."""
        panel = self._without_spikes(panel, causal)
        is_outside = (panel.values < self.lowest) | (panel.values > self.highest)
        trending = self.trending & (not causal)
        moved = self.centred | trending | is_outside.any(axis=0)
        if not moved.any():
            return Levelled(panel, 0.0, 1.0)
        part, carry = panel.select(moved), carry_forward if causal else interpolate
        windows = _Windows(part, causal)
        means = windows.mean(part.values)
        spreads = windows.mean(np.abs(part.values - means))
        beyond = np.abs(means - means.clip(self.lowest[moved], self.highest[moved]))
        means *= np.where(self.centred[moved], 1, beyond.clip(0, 1))
        spreads = np.where(self.scaled[moved], spreads + 1e-6, 1)
        centre, spread = np.zeros_like(panel.values), np.ones_like(panel.values)
        centre[:, moved] = carry(part.with_values(means))
        spread[:, moved] = carry(part.with_values(spreads), 1.0)
        if trending.any():
            centre[:, trending] = _local_trend(panel.select(trending))
        return Levelled(panel.with_values((panel.values - centre) / spread), centre, spread)

    def _without_spikes(self, panel: Panel, causal: bool) -> Panel:
        is_far = np.abs(panel.values - self.median) > _SPIKE * self.usual_range
        if not is_far.any():
            return panel
        cells = Cells.where(is_far)
        near, median = Neighbours(panel).around(cells), self.median[cells.features]
        beside = [np.abs(near.reading(side)[0] - median) for side in ((-1,) if causal else (-1, 1))]
        is_far[cells] = np.abs(panel.values[cells] - median) > _SPIKE * np.fmax.reduce(beside)
        return panel.hide(is_far)


def quantiles_of(panel: Panel, levels: list[float]) -> np.ndarray:
    """Of each feature's readings in an even sample of rows; 0 for a feature with none."""
    ordered = np.sort(panel.values[:: panel.n_rows // _SAMPLE_ROWS + 1], axis=0)
    last = (np.count_nonzero(~np.isnan(ordered), axis=0) - 1).clip(0)
    places = np.rint(np.outer(levels, last)).astype(int)
    return np.nan_to_num(np.take_along_axis(ordered, places, axis=0))


class _Windows:
    """For each reading, itself and the nearest readings of its feature and series."""

    def __init__(self, panel: Panel, causal: bool) -> None:
        readings, self.shape = Neighbours(panel), panel.values.shape
        self.cells, near = readings.cells, readings.around(readings.cells)
        self.start = np.maximum(near.before - NEAREST_READINGS, near.first)
        self.stop = near.after if causal else np.minimum(near.after + NEAREST_READINGS, near.stop)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Taken on an arcsinh scale, so that a wild reading has little say; NaN in the gaps."""
        return self.in_place(np.sinh(self.average(np.arcsinh(values[self.cells], dtype=float))))

    def average(self, by_reading: np.ndarray) -> np.ndarray:
        sums = running_sums(by_reading)
        return (sums[self.stop] - sums[self.start]) / (self.stop - self.start)

    def in_place(self, by_reading: np.ndarray) -> np.ndarray:
        values = np.full(self.shape, np.nan, dtype=np.float32, order="F")
        values[self.cells] = by_reading
        return values


def _local_trend(panel: Panel) -> np.ndarray:
    """The least-squares line through the nearest readings, carried on beyond the first and last."""
    windows, steps = _Windows(panel, causal=False), panel.position.astype(float)
    t, y = steps[windows.cells.rows], panel.values[windows.cells].astype(float)
    mean_t, mean_y = windows.average(t), windows.average(y)
    variance = (windows.average(t * t) - mean_t**2).clip(0)
    slopes = (windows.average(t * y) - mean_t * mean_y) / (variance + 0.1)
    line, slope, last = (
        interpolate(panel.with_values(windows.in_place(each)))
        for each in (mean_y + slopes * (t - mean_t), slopes, t)
    )
    return line + slope * (steps[:, None] - last)


def _ways_to_level(panel: Panel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which features are to be centred, scaled, and taken about a trend."""
    panel = panel.subsample(_SAMPLE_CELLS, np.random.default_rng(0))

    def by_series(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, panel.offsets[:-1], dtype=float)

    def about_mean(values: np.ndarray) -> np.ndarray:
        values = np.where(panel.missing, 0, values)
        return (values - (by_series(values) / counts.clip(1))[panel.series]) * ~panel.missing

    counts = by_series(~panel.missing)
    departures, steps = about_mean(panel.values), about_mean(panel.position[:, None])
    squares = by_series(departures**2)
    explained = by_series(departures * steps) ** 2 / by_series(steps**2).clip(1e-9)
    # Each series counts by its readings, whatever its scale, less the two that any line can meet.
    freedom = (counts - 2).clip(0) * (squares > 1e-12)
    left = (counts - 1) * (1 - explained / squares.clip(1e-12)) * (freedom > 0)
    trending = left.sum(axis=0) < (1 - _TREND_SHARE) * freedom.sum(axis=0)
    trending &= freedom.sum(axis=0) >= np.maximum(_FEWEST_READINGS, counts.sum(axis=0) / 2)
    # What the line leaves must return to it. A walk that drifts is better off without one.
    filled = interpolate(panel)
    moves = np.diff(filled, axis=0, prepend=filled[:1]) * (panel.position > 0)[:, None]
    wander = (squares - explained) / by_series(about_mean(moves) ** 2).clip(1e-12)
    allowed = np.maximum(_WANDER_SHARE * panel.lengths, _LEAST_WANDER)[:, None]
    trending &= (freedom * (wander < allowed)).sum(axis=0) > freedom.sum(axis=0) / 2
    if panel.n_series == 1 or panel.is_excerpt:
        return np.zeros_like(trending), np.zeros_like(trending), trending
    is_long = counts >= _FEWEST_READINGS
    weights = counts * (is_long & (squares > 1e-12))
    weights = weights / weights.sum(axis=0).clip(1)
    logs = np.log(squares / counts.clip(1) + 1e-12) / 2
    dispersion = np.sqrt((weights * (logs - (weights * logs).sum(axis=0)) ** 2).sum(axis=0))
    total = counts.sum(axis=0) * panel.moments.scale**2
    is_known = (counts * is_long).sum(axis=0) > 0.8 * counts.sum(axis=0)
    scaled = is_known & (dispersion > _UNEQUAL_SPREADS)
    is_apart = is_known & (squares.sum(axis=0) < (1 - _BETWEEN_SHARE) * total)
    return scaled | is_apart, scaled, trending

"""The nearest readings either side of a cell."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .core import Cells, Panel, ranges


class Neighbours:
    """A panel's readings in one line: feature by feature, series by series, in time order."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        observed = ~panel.missing.T.ravel()
        self.counts = np.append(np.int32(0), np.cumsum(observed, dtype=np.int32))
        self.cells = Cells.where(~panel.missing)
        # One spare entry, so that "none" (-1) can index too.
        self.values = np.append(panel.values.T.ravel()[observed], np.float32(np.nan))
        self.rows = np.append(self.cells.rows, -1)

    def around(self, cells: Cells) -> "Surroundings":
        panel, starts = self.panel, cells.features * self.panel.n_rows
        series, places = panel.series[cells.rows], starts + cells.rows
        return Surroundings(
            self,
            cells,
            first=self.counts[starts + panel.offsets[series]].astype(np.intp),
            before=self.counts[places].astype(np.intp),
            after=self.counts[places + 1].astype(np.intp),
            stop=self.counts[starts + panel.offsets[series + 1]].astype(np.intp),
        )

    @cached_property
    def value_sums(self) -> np.ndarray:
        return running_sums(self.values[:-1])

    @cached_property
    def jump_sums(self) -> np.ndarray:
        """Running sums of how far each reading is from the next, over the root of the time."""
        elapsed = np.abs(np.diff(self.panel.times[self.rows])).clip(1)
        return running_sums(np.nan_to_num(np.abs(np.diff(self.values)) / np.sqrt(elapsed)))


def running_sums(values: np.ndarray) -> np.ndarray:
    return np.append(0.0, np.cumsum(values, dtype=float))


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The readings near some cells, in the same feature and series; never the cell's own.

    Those before a cell are ``first:before`` in the line, and those after it ``after:stop``.
    An argument ``k`` counts readings away from the cell, backward if negative.
    """

    readings: Neighbours
    cells: Cells
    first: np.ndarray
    before: np.ndarray
    after: np.ndarray
    stop: np.ndarray
    _spans: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False)

    def place(self, k: int) -> np.ndarray:
        """Where in the line the k-th reading is; -1 for none."""
        if k < 0:
            return np.where(self.before + k >= self.first, self.before + k, -1)
        return np.where(self.after + k <= self.stop, self.after + (k - 1), -1)

    def reading(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Its value and its distance in time; NaN and infinity for none."""
        place, times = self.place(k), self.readings.panel.times
        distance = np.abs(times[self.readings.rows[place]] - times[self.cells.rows])
        return self.readings.values[place], np.where(place < 0, np.inf, distance)

    def place_up_to(self, k: int) -> np.ndarray:
        """As `place`, but the farthest reading where there are fewer than k."""
        start, stop = self._span(k)
        return np.where(stop > start, start if k < 0 else stop - 1, -1)

    def mean(self, k: int, sums: np.ndarray | None = None, empty: float = np.nan) -> np.ndarray:
        """The mean of up to k readings, or of what ``sums`` adds up along them."""
        start, stop = self._span(k)
        sums = self.readings.value_sums if sums is None else sums
        totals, counts = (sums[stop] - sums[start]).astype(np.float32), stop - start
        return np.divide(totals, counts, out=np.full_like(totals, empty), where=counts > 0)

    def total(
        self, ks: Sequence[int], sums: np.ndarray, span: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sum and the number of terms among those readings, if each involves ``span`` more."""
        total, count = np.zeros(len(self.first)), np.zeros(len(self.first))
        for start, stop in map(self._span, ks):
            stop = np.maximum(stop - span, start)
            total += sums[stop] - sums[start]
            count += stop - start
        return total, count

    def volatility(self, ks: Sequence[int], prior: np.ndarray | float) -> np.ndarray:
        """The mean jump among those readings, with ``prior`` counted as one more jump."""
        total, count = self.total(ks, self.readings.jump_sums, span=1)
        return (total + prior) / (count + 1)

    def _span(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        if k not in self._spans:
            self._spans[k] = (
                (np.maximum(self.before + k, self.first), self.before)
                if k < 0
                else (self.after, np.minimum(self.after + k, self.stop))
            )
        return self._spans[k]


def typical_jumps(panel: Panel) -> np.ndarray:
    """For each feature, the mean of the jumps that `Surroundings.volatility` averages."""
    readings = Neighbours(panel)
    features, series = readings.cells.features, panel.series[readings.cells.rows]
    paired = (features[1:] == features[:-1]) & (series[1:] == series[:-1])
    jumps, owners = np.diff(readings.jump_sums)[:-1][paired], features[1:][paired]
    totals = np.bincount(owners, jumps, panel.n_features)
    return np.maximum(
        (totals + 0.01) / (np.bincount(owners, minlength=panel.n_features) + 0.01), 1e-5
    )


def last_reading(missing: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The row of the last reading before each cell, where series start at ``position`` 0."""
    rows = np.arange(len(missing), dtype=np.int32)
    before = np.full(missing.shape, -1, dtype=np.int32, order="F")
    np.multiply(~missing[:-1], rows[1:, None], out=before[1:])
    np.maximum.accumulate(before.T, axis=1, out=before.T)
    # Counted from 1 so far, with 0 for none.
    before *= before > (rows - position).astype(np.int32)[:, None]
    before -= 1
    return before


def nearest_rows(panel: Panel, backward: bool = False) -> np.ndarray:
    """The row of the last reading before each cell, or backward the first after; -1 for none."""
    if not backward:
        return last_reading(panel.missing, panel.position)
    flipped = last_reading(panel.missing[::-1], panel.remaining[::-1])[::-1]
    return np.where(flipped < 0, -1, panel.n_rows - 1 - flipped)


def time_to(panel: Panel, nearest: np.ndarray, backward: bool = False) -> np.ndarray:
    """The time from each cell to its row in ``nearest``, or else to that end of its series."""
    rows = np.arange(panel.n_rows)
    ends = rows + panel.remaining if backward else rows - panel.position
    return np.abs(panel.times[np.where(nearest < 0, ends[:, None], nearest)] - panel.times[:, None])


def find_runs(panel: Panel, missing: np.ndarray | None = None) -> tuple[Cells, np.ndarray]:
    """The first cell and the number of rows of every gap, or of every run in the given mask."""
    missing = panel.missing if missing is None else missing
    opens, closes = missing.copy(order="F"), missing.copy(order="F")
    opens[1:] &= ~missing[:-1] | (panel.position[1:] == 0)[:, None]
    closes[:-1] &= ~missing[1:] | (panel.remaining[:-1] == 0)[:, None]
    firsts = Cells.where(opens)
    return firsts, Cells.where(closes).rows - firsts.rows + 1


def paint_runs(shape: tuple[int, ...], firsts: Cells, lengths: np.ndarray) -> np.ndarray:
    """The mask that holds the given gaps, cut at the last row."""
    lengths = np.minimum(lengths, shape[0] - firsts.rows)
    mask = np.zeros(shape, dtype=bool, order="F")
    mask[ranges(firsts.rows, lengths), np.repeat(firsts.features, lengths)] = True
    return mask

"""One feature of a panel, with the views of it that kinds and the screen need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..panel import Panel
from ..panel.neighbours import nearest_rows

#: Enough readings to tell a kind, and few enough to cost nothing beside linear interpolation.
SAMPLE_ROWS = 4096
_FEWEST_SAMPLED = 200


@dataclass(frozen=True, eq=False)
class Column:
    """A panel of one feature. If ``causal``, no view of a row reads a later one."""

    panel: Panel
    causal: bool = False

    @property
    def values(self) -> np.ndarray:
        return self.panel.values[:, 0]

    @property
    def missing(self) -> np.ndarray:
        return self.panel.missing[:, 0]

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows that hold a reading."""
        return np.flatnonzero(~self.missing)

    @cached_property
    def readings(self) -> np.ndarray:
        return self.values[self.rows].astype(float)

    @cached_property
    def follows(self) -> np.ndarray:
        """Whether each reading but the first is of the same series as the one before it."""
        return np.diff(self.panel.series[self.rows]) == 0

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The earlier and the later of all successive readings within a series."""
        return self.readings[:-1][self.follows], self.readings[1:][self.follows]

    @cached_property
    def jumps(self) -> np.ndarray:
        return self.pairs[1] - self.pairs[0]

    @cached_property
    def tally(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct readings, in rising order, and how often each occurs."""
        return np.unique(self.readings, return_counts=True)

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.readings == np.rint(self.readings)).all())

    @cached_property
    def before(self) -> np.ndarray:
        """For each row, that of the last earlier reading in its series; -1 for none."""
        return nearest_rows(self.panel)[:, 0]

    @cached_property
    def after(self) -> np.ndarray:
        """For each row, that of the next reading in its series; -1 for none, or if causal."""
        if self.causal:
            return np.full(self.panel.n_rows, -1)
        return nearest_rows(self.panel, backward=True)[:, 0]

    @cached_property
    def nearest(self) -> np.ndarray:
        """For each row, the value of the nearest other reading; NaN for none."""
        is_earlier = self.distance(self.before) <= self.distance(self.after)
        return self.at(np.where(is_earlier, self.before, self.after))

    def without(self, rows: np.ndarray) -> "Column":
        """With gaps in those rows."""
        return Column(self.panel.hide(rows), self.causal) if len(rows) else self

    def quantiles(self, levels: list[float]) -> np.ndarray:
        values, counts = self.tally
        return values[np.searchsorted(np.cumsum(counts) / counts.sum(), levels)]

    def at(self, rows: np.ndarray) -> np.ndarray:
        """The values in those rows; NaN for -1."""
        return np.where(rows < 0, np.nan, self.values[rows])

    def beside(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """For readings in those rows, the ones that many readings away; NaN beyond the series."""
        offsets, places = self.panel.offsets, np.searchsorted(self.rows, rows) + steps[:, None]
        found, series = self.rows.take(places, mode="clip"), np.searchsorted(offsets, rows, "right")
        exists = (places >= 0) & (places < len(self.rows))
        exists &= (found >= offsets[series - 1]) & (found < offsets[series])
        return np.where(exists, self.values[found], np.nan)

    def distance(self, rows: np.ndarray) -> np.ndarray:
        """The time from each row to its one of ``rows``; infinite for -1."""
        return np.where(rows < 0, np.inf, np.abs(self.panel.times[rows] - self.panel.times))

    def count(self, flags: np.ndarray) -> np.ndarray:
        """For each row, how many rows of its series are flagged; if causal, so far."""
        panel, totals = self.panel, np.append(0, np.cumsum(flags))
        if self.causal:
            return totals[1:] - np.repeat(totals[panel.offsets[:-1]], panel.lengths)
        return np.repeat(np.diff(totals[panel.offsets]), panel.lengths)

    def random_by_gap(self, rng: np.random.Generator) -> np.ndarray:
        """For each row, a number from 0 to 1 that is the same throughout a gap."""
        opens = np.where(self.before < 0, self.panel.offsets[self.panel.series], self.before)
        return rng.random(self.panel.n_rows)[opens]


def sampled_columns(panel: Panel) -> list[Column]:
    """Each feature over a few stretches of rows spread through the panel, or over all if sparse."""
    sample = panel.spread_sample(SAMPLE_ROWS)
    counts = np.count_nonzero(~sample.missing, axis=0)
    return [
        Column((sample if count >= _FEWEST_SAMPLED else panel).feature(number))
        for number, count in enumerate(counts)
    ]

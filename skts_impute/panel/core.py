"""The one form of data that methods see."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from .moments import Moments, find_extremes, find_moments

#: The most cells that any method trains on.
SAMPLE_CELLS = 8_000_000
#: The most series times features that a method lays side by side.
MOST_SIDE_BY_SIDE = 1000
#: In seconds.
DAY = 86_400.0
MONTH = DAY * 365.2425 / 12


class Encoding(Protocol):
    """A change of values, row by row, that can be undone."""

    def encode(self, values: np.ndarray) -> np.ndarray: ...

    def decode(self, values: np.ndarray) -> np.ndarray: ...


class Cells(NamedTuple):
    """Some cells of a panel; it indexes any array shaped like the values."""

    rows: np.ndarray
    features: np.ndarray

    @classmethod
    def where(cls, mask: np.ndarray) -> Self:
        """The true cells, feature by feature and in time order within each."""
        features, rows = np.divmod(np.flatnonzero(mask.T), max(len(mask), 1))
        return cls(rows, features)

    def pick(self, which: np.ndarray | slice) -> Self:
        return type(self)(self.rows[which], self.features[which])


@dataclass(frozen=True, eq=False)
class Panel:
    """Series of any lengths, stacked end to end, each in time order.

    Stacking, unlike padding, costs nothing when one series is far longer than the rest.

    Parameters
    ----------
    values : ndarray of shape (n_rows, n_features)
        NaN where there is no reading. Never written to: it may be the caller's memory.
    times : ndarray of shape (n_rows,)
        In steps, strictly rising within a series.
    offsets : ndarray of shape (n_series + 1,)
        Series ``i`` is rows ``offsets[i]:offsets[i + 1]``; none is empty.
    step_seconds : float or None
        The length of a step, where the rows have dates or durations.
    dated : bool
        Whether ``times`` count from the same date in ``fit`` and in ``transform``.
    names : ndarray of shape (n_series,) or None
        The series' labels, where they came from a long frame.
    is_excerpt : bool
        Whether the series are stretches of one record.
    encodings : tuple
        What steps have done to the caller's values, in order.
    owners : ndarray of shape (n_features,) or None
        Where several features encode one reading, such as a category's indicators, a rising number
        that they share. They are then hidden together, so that none gives the others away.
    inserted : ndarray of shape (n_rows,) or None
        True for the empty rows that only keep the steps equal, and whose fills nobody will see.

    Attributes
    ----------
    missing : ndarray of shape (n_rows, n_features)
        True where there is no reading.
    series, position : ndarray of shape (n_rows,)
        Each row's series, and how many rows of that precede it.

    See Also
    --------
    Method : Learns from a panel.

    Examples
    --------
    >>> panel = Panel.from_array(np.zeros((2, 3, 1)))
    >>> panel.offsets, panel.position
    (array([0, 3, 6]), array([0, 1, 2, 0, 1, 2]))
    """

    values: np.ndarray
    times: np.ndarray
    offsets: np.ndarray
    step_seconds: float | None = None
    dated: bool = False
    names: np.ndarray | None = None
    is_excerpt: bool = False
    encodings: tuple[Encoding, ...] = ()
    owners: np.ndarray | None = None
    inserted: np.ndarray | None = None

    @classmethod
    def from_array(cls, values: np.ndarray) -> Self:
        """One record ``(time, feature)``, or equal series ``(series, time, feature)``."""
        length, n_features = values.shape[-2:]
        rows = values.reshape(-1, n_features)
        times = np.tile(np.arange(length, dtype=float), len(rows) // length)
        return cls(rows, times, np.arange(0, len(rows) + 1, length))

    @property
    def n_rows(self) -> int:
        return self.values.shape[0]

    @property
    def n_features(self) -> int:
        return self.values.shape[1]

    @property
    def n_series(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def typical_length(self) -> int:
        """The length of the series that a typical row lies in."""
        return int(np.sum(self.lengths**2) / self.n_rows)

    @cached_property
    def missing(self) -> np.ndarray:
        return np.isnan(self.values)

    @property
    def wanted(self) -> np.ndarray:
        """The gaps that the caller has."""
        return self.missing if self.inserted is None else self.missing & ~self.inserted[:, None]

    @cached_property
    def series(self) -> np.ndarray:
        """The series that each row belongs to."""
        return np.repeat(np.arange(self.n_series), self.lengths)

    @cached_property
    def position(self) -> np.ndarray:
        """How many rows of its own series precede each row."""
        return np.arange(self.n_rows) - np.repeat(self.offsets[:-1], self.lengths)

    @cached_property
    def remaining(self) -> np.ndarray:
        """How many rows of its own series follow each row."""
        return np.repeat(self.lengths - 1, self.lengths) - self.position

    @cached_property
    def intervals(self) -> np.ndarray:
        """The time since the row before; 1 at the start of a series."""
        intervals = np.diff(self.times, prepend=0.0)
        intervals[self.offsets[:-1]] = 1.0
        return intervals

    @cached_property
    def moments(self) -> Moments:
        """The mean, standard deviation and range of each feature's readings."""
        return find_moments(self.values, self.missing, self.extremes)

    @cached_property
    def extremes(self) -> np.ndarray:
        """Each feature's lowest and highest reading, as two rows; NaN if it has none."""
        return find_extremes(self.values)

    def feature(self, number: int) -> Self:
        """One feature, which shares what is already known about the rows."""
        one = self.select(slice(number, number + 1))
        known = ("lengths", "series", "position", "remaining", "intervals")
        vars(one).update({name: vars(self)[name] for name in known if name in vars(self)})
        return one

    def with_values(self, values: np.ndarray) -> Self:
        """The same rows with other values, which may be of other features."""
        owners = self.owners if values.shape[1] == self.n_features else None
        return replace(self, values=values, owners=owners)

    def select(self, features: np.ndarray | slice) -> Self:
        """Some of the features."""
        return self.with_values(self.values[:, features])

    def hide(self, mask: np.ndarray) -> Self:
        """A copy with gaps where the mask is true."""
        values = self.values.copy(order="F")
        values[mask] = np.nan
        return self.with_values(values)

    def stretches(self, starts: np.ndarray, stops: np.ndarray) -> Self:
        """A panel whose series are the given row ranges, each within one series of this."""
        rows = ranges(starts, stops - starts)
        return replace(
            self,
            values=np.take(self.values.T, rows, axis=1).T,
            times=self.times[rows],
            offsets=np.append(0, np.cumsum(stops - starts)),
            names=None if self.names is None else self.names[self.series[starts]],
            inserted=None if self.inserted is None else self.inserted[rows],
            is_excerpt=self.is_excerpt or self.n_series == 1,
        )

    def spread_sample(self, n_rows: int) -> Self:
        """About that many rows, in a few stretches or short series. It is quick, and not random."""
        if self.n_rows <= 2 * n_rows:
            return self
        length = min(n_rows // 8, self.typical_length)
        starts = np.linspace(0, self.n_rows - length, n_rows // length).astype(int)
        series = np.searchsorted(self.offsets, starts, side="right") - 1
        starts = np.where(self.lengths[series] <= length, self.offsets[series], starts)
        starts, first = np.unique(starts, return_index=True)
        return self.stretches(starts, np.minimum(starts + length, self.offsets[series[first] + 1]))

    def subsample(self, max_cells: int, rng: np.random.Generator, cycle: int = 1) -> Self:
        """About ``max_cells`` cells, spread evenly, in long stretches of whole cycles."""
        if self.values.size <= max_cells:
            return self
        length = int(np.clip(max_cells // (4 * self.n_features), 256, 5000))
        length = max(length // cycle, 4) * cycle
        starts = np.flatnonzero(self.position % length == 0)
        stops = np.append(starts[1:], self.n_rows)
        stride = self.values.size / max_cells
        chosen = np.arange(rng.uniform(0, min(stride, len(starts))), len(starts), stride)
        return self.stretches(starts[chosen.astype(int)], stops[chosen.astype(int)])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """``arange(start, start + length)`` for each pair, joined.

    >>> ranges(np.array([0, 10]), np.array([2, 3]))
    array([ 0,  1, 10, 11, 12])
    """
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)

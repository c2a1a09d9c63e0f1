"""Numbers that stand for no reading, such as -9999."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from .column import Column

_NINES = re.compile(r"-?(9{2,}|[6-8]9{3,})(\.9+)?")
_OVERFLOWS = {
    float(sign * 2**bits + step)
    for sign in (-1, 1)
    for bits in (15, 16, 31, 32)
    for step in (-1, 0, 1)
}
#: Beyond this, a number is some format's own fill value, as 9.97e36 is in netCDF.
_ABSURD = 1e30
_FEWEST_OTHERS = 4
_FEWEST_REPEATS = 3
#: A positive number that is no run of nines, and commoner than this, is a machine's rated output.
_MOST_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class MarkerTest:
    """The markers of ``fit``, and the range beyond which a new one is known by its looks."""

    known: np.ndarray
    low: float
    high: float

    @classmethod
    def fit(cls, sample: Column, column: Column, extremes: np.ndarray) -> Self:
        """All rows are searched only if the sample, or an extreme far beyond it, gives cause."""
        known, values = _find_markers(sample), sample.tally[0]
        if sample.panel.n_rows < column.panel.n_rows:
            far = extremes[np.abs(extremes - values[[0, -1]].mean()) > np.ptp(values)]
            repeats = any(np.count_nonzero(column.values == each) > 1 for each in far)
            if len(known) or repeats or _look_like_markers(extremes).any():
                known = _find_markers(column)
        if not len(others := values[~np.isin(values, known)]):
            return cls(known, -np.inf, np.inf)
        margin = 2 * _span(others[0], others[-1])
        return cls(known, others[0] - margin, others[-1] + margin)

    def find(self, column: Column, lowest: float, highest: float) -> np.ndarray:
        """The rows of the markers. The column's extremes tell whether a search can be skipped."""
        values, markers = column.values, self.known
        if lowest < self.low or highest > self.high:
            beyond = np.unique(values[(values < self.low) | (values > self.high)]).astype(float)
            markers = np.append(markers, beyond[_look_like_markers(beyond)])
        return np.flatnonzero(np.isin(values, markers) if len(markers) else ())


def _span(low: float, high: float) -> float:
    """The range, or for readings that hardly vary, a small share of their size."""
    return max(high - low, 1e-3 * max(abs(low), abs(high)))


def _look_like_markers(values: np.ndarray) -> np.ndarray:
    """Runs of nines, negative hundreds, and the ends of integer types."""
    flags = (np.abs(values) >= _ABSURD) | ((values < 0) & (values % 100 == 0))
    # Only numbers that end in nines, or are large and whole, are worth spelling out.
    size = np.abs(values)
    near_nines = (size >= 99) & (np.floor(size) % 100 == 99)
    for number in np.flatnonzero(near_nines | ((size >= 2**15 - 1) & (size % 1 == 0))):
        value = values[number]
        flags[number] |= value in _OVERFLOWS or bool(
            _NINES.fullmatch(f"{value:.7g}") or _NINES.fullmatch(f"{value:.12g}")
        )
    return flags


def _find_markers(column: Column) -> np.ndarray:
    """The extreme values, far from all others, that repeat or look like markers."""
    values, counts = column.tally
    ends = np.r_[: min(3, len(values)), max(len(values) - 3, 0) : len(values)]
    is_suspect = np.zeros(len(values), dtype=bool)
    is_suspect[ends] = _look_like_markers(values[ends])
    if counts[~is_suspect].sum() < _FEWEST_OTHERS:
        # With so little to compare it to, only a long negative run of nines is beyond doubt.
        largest = np.abs(values[~is_suspect]).max(initial=0)
        return values[is_suspect & (values < -max(10 * largest, 998)) & (values % 100 != 0)]
    low, high = values[~is_suspect][[0, -1]]
    reach = _span(low, high) / 2
    is_marker = is_suspect & ((values < low - reach) | (values > high + reach))
    # Where nothing else is negative, a negative marker need not be far to be out of place.
    is_marker |= is_suspect & (values < 0) & (low >= 0)
    rest = np.flatnonzero(~is_marker)
    if len(rest) > _FEWEST_OTHERS:
        for end, others in ((rest[0], rest[1:]), (rest[-1], rest[-2::-1])):
            is_usual = values[end] > 0 and counts[end] > _MOST_SHARE * counts.sum()
            if (
                counts[end] >= _FEWEST_REPEATS
                and not is_usual
                and _is_far(values[end], values[others])
            ):
                is_marker[end] = _interrupts(values[end], column)
    return values[is_marker]


def _is_far(value: float, others: np.ndarray) -> bool:
    """``others`` come nearest first. A floor, at 0 or above it, is no marker."""
    distance, span = abs(others[0] - value), abs(others[-1] - others[0])
    is_wrong_sign = value < 0 <= others[0]
    return bool(
        value != 0
        and distance > span * (1 if is_wrong_sign else 10)
        and (value < 0 or value > others[0])
    )


def _interrupts(value: float, column: Column) -> bool:
    """Whether it comes and goes within a series, as neither a level shift nor a constant does."""
    earlier, later = column.pairs
    return bool(np.count_nonzero((earlier == value) != (later == value)) >= 2)

"""Find the time and the series under which a table's rows are in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells as arrow
from ..cells import Cells
from .dates import find_in_column
from .names import is_nameless, is_plainly_time, names_label, names_owner, names_time
from .numbers import looks_like_number
from .spellings import COMPACT
from .times import Count, Dates, Time, is_clock

#: The share of rows that may repeat a time, or step back in it, within a series.
_SELDOM = 0.1
#: The share that may still repeat once the right columns tell the series apart.
_HARDLY_EVER = 0.02
_MOST_KEYS, _MOST_KEY_CANDIDATES = 3, 8


def number_series(cells: Cells, keys: Sequence[str], n_rows: int) -> np.ndarray:
    """The number of each row's series, in order of appearance."""
    owners = np.zeros(n_rows, dtype=np.int64)
    for name in keys:
        labels, places = arrow.distinct(cells[name])
        owners = pd.factorize(owners * len(labels) + places)[0]
    return owners


def find_owner(cells: Cells) -> list[str]:
    """Where no time repeats, the column whose name says that it tells series apart."""
    for name in filter(names_owner, cells):
        labels, places = arrow.distinct(cells[name])
        is_blockwise = np.count_nonzero(np.diff(places)) == len(labels) - 1
        is_worded = not any(map(looks_like_number, labels[:20].to_pylist()))
        if 1 < len(labels) <= len(places) / 2 and (is_blockwise or is_worded):
            return [name]
    return []


def ticks(stamps: pd.Index) -> np.ndarray:
    """Numbers that order and subtract as the stamps do."""
    return stamps.asi8 if stamps.dtype.kind in "mM" else stamps.to_numpy()


def are_first(stamps: pd.Index, owners: np.ndarray) -> np.ndarray:
    """Which of some stamps, sorted within their series, do not repeat the one before."""
    is_first = np.ones(len(stamps), dtype=bool)
    is_first[1:] = (np.diff(ticks(stamps)) != 0) | (np.diff(owners) != 0)
    return is_first


def past_midnight(stamps: pd.Index, owners: np.ndarray) -> pd.Index:
    """Times of day with a day added wherever they start again."""
    day = pd.Timedelta(days=1)
    if stamps.dtype.kind != "m" or stamps.max() > day:
        return stamps
    steps = pd.Series(stamps).groupby(owners).diff()
    direction = -1 if steps.median() < pd.Timedelta(0) else 1
    days = (direction * steps <= -day / 2).groupby(owners).cumsum()
    return stamps + direction * pd.to_timedelta(days.to_numpy(), unit="D")


@dataclass(frozen=True)
class Disorder:
    """The shares of rows that repeat a time of their series, and that step against its flow."""

    repeats: float
    reversals: float

    @classmethod
    def of(cls, times: np.ndarray, owners: np.ndarray) -> Self:
        order = np.argsort(owners, kind="stable")
        steps = np.diff(times[order])[np.diff(owners[order]) == 0]
        reversals = min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0))
        repeats = np.count_nonzero(steps == 0)
        if reversals:
            repeats = pd.DataFrame({"owner": owners, "time": times}).duplicated().sum()
        return cls(repeats / len(times), reversals / len(times))


@dataclass(frozen=True, eq=False)
class Ordering:
    """A time on trial, on the rows that have one."""

    time: Time
    cells: Cells
    stamps: pd.Index
    rows: np.ndarray

    @classmethod
    def of(cls, time: Time, cells: Cells) -> Self:
        stamps = time.read(cells)
        rows = np.flatnonzero(stamps.notna())
        if len(rows) < len(stamps):
            cells = {name: arrow.take(column, rows) for name, column in cells.items()}
        return cls(time, cells, stamps[rows], rows)

    def disorder(self, keys: Sequence[str]) -> Disorder:
        owners = number_series(self.cells, keys, len(self.rows))
        stamps = past_midnight(self.stamps, owners) if is_clock(self.time) else self.stamps
        return Disorder.of(ticks(stamps), owners)

    def is_proven(self, keys: Sequence[str]) -> bool:
        disorder = self.disorder(keys)
        # A capital T is more often a temperature, and a few temperatures may well rise.
        if self.time.columns == ["T"] and isinstance(self.time, Count) and not self._is_even():
            return False
        return disorder.repeats <= _SELDOM and disorder.reversals <= _SELDOM

    def is_shuffled(self, keys: Sequence[str]) -> bool:
        """Whether this is a time all the same, on rows in no order."""
        is_time = self.stamps.dtype.kind == "M" or (self.is_evident and self._is_even())
        return is_time and self.disorder(keys).repeats <= _SELDOM

    @property
    def is_evident(self) -> bool:
        """Whether it would be wrong to fill by the order of the rows and pass over this time."""
        name = self.time.columns[0]
        if isinstance(self.time, Count):
            is_time = is_plainly_time(name) or (names_time(name) and self._is_even())
            # Sorted numbers that repeat, such as the year of each month, agree with the rows.
            return is_time and not self.stamps.is_monotonic_increasing and self._is_even()
        is_digits = isinstance(self.time, Dates) and self.time.patterns[:1] == (COMPACT,)
        is_bare = is_digits or self.stamps.dtype.kind == "m" or is_nameless(name)
        return self.stamps.nunique() > 1 and (names_time(name) or not is_bare)

    def _is_even(self) -> bool:
        steps = np.diff(np.unique(ticks(self.stamps)))
        return len(steps) > 0 and np.isclose(steps, np.median(steps)).mean() > 0.8

    def find_series(self, others: Sequence[str]) -> list[str]:
        """Those of the other columns that tell series apart, if there are several."""
        times = ticks(self.stamps)
        alone = Disorder.of(times, np.zeros(len(times), dtype=np.int8))
        if alone.repeats <= _SELDOM:
            owner = find_owner({name: self.cells[name] for name in others})
            if owner or not alone.reversals:
                return owner
        levels = dict(self._possible_keys(others))
        # Labels come before numbers, which may be readings, and few series before many.
        names = sorted(levels, key=lambda x: (not names_owner(x), not self._is_label(x), levels[x]))
        if alone.repeats > _SELDOM:
            return self._keys_of_repeats(names[:_MOST_KEY_CANDIDATES])
        # Series that share no time follow one another, and time turns back only between them.
        backwards = np.diff(times) * np.sign(np.median(np.sign(np.diff(times)))) < 0
        for name in filter(self._is_label, names):
            changes = np.diff(arrow.distinct(self.cells[name])[1]) != 0
            is_blockwise = changes.sum() == levels[name] - 1 and not (backwards & ~changes).any()
            if is_blockwise and 4 * backwards.sum() >= changes.sum():
                return [name]
        return []

    def _possible_keys(self, names: Sequence[str]) -> Iterator[tuple[str, int]]:
        """Columns with a value in every row and at least two rows for each, and how many values."""
        n_rows = len(self.rows)
        for name in names:
            column = self.cells[name]
            is_flat = arrow.is_scalar(column) or column.type == pa.bool_()
            if is_flat and not names_time(name) and not self._has_blanks(name):
                n_levels = len(arrow.distinct(column)[0])
                if 1 < n_levels <= n_rows / 2 and not find_in_column(name, column, None):
                    yield name, n_levels

    def _has_blanks(self, name: str) -> bool:
        some = arrow.take(self.cells[name], arrow.spread(len(self.rows), 200))
        return arrow.flags(pc.equal(arrow.texts(some), "")).mean() > _HARDLY_EVER

    def _is_label(self, name: str) -> bool:
        some = arrow.sample(self.cells[name], 20)
        is_word = 2 * sum(map(looks_like_number, some)) <= len(some)
        return is_word or names_label(name)

    def _keys_of_repeats(self, names: Sequence[str]) -> list[str]:
        times = ticks(self.stamps)
        most_at_once = np.unique(times, return_counts=True)[1].max()
        for size in range(1, _MOST_KEYS + 1):
            for keys in combinations(names, size):
                owners = number_series(self.cells, keys, len(times))
                n_series = owners.max() + 1
                # Readings tell rows apart too, but into far more series than any one time has.
                most = len(times) / 2 if all(map(self._is_label, keys)) else 1.5 * most_at_once
                if n_series <= most and Disorder.of(times, owners).repeats <= _HARDLY_EVER:
                    return list(keys)
        return []

    def explain_repeats(self, keys: Sequence[str], others: Sequence[str], lines: np.ndarray) -> str:
        owners = number_series(self.cells, keys, len(self.rows))
        is_repeat = pd.DataFrame({"owner": owners, "time": self.stamps}).duplicated().to_numpy()
        labels = [
            name for name in others if arrow.sample(self.cells[name]) and self._is_label(name)
        ]
        helpful = [
            name
            for name in labels[:_MOST_KEY_CANDIDATES]
            if self.disorder([*keys, name]).repeats < is_repeat.mean() / 2
        ]
        advice = " or ".join(f"--series {' '.join([*keys, x])}" for x in helpful or ["COLUMN"])
        time, first = " + ".join(self.time.columns), lines[self.rows[is_repeat.argmax()]]
        fault = f"{is_repeat.sum():,} rows repeat an earlier time in {time}, first row {first}"
        return (
            f"{fault if is_repeat.any() else f'{time} is out of order'}. If there are series, name "
            f"the columns that tell them apart: {advice}. Otherwise name all of the time's columns "
            "with --time, or go by the order of the rows with --time none."
        )

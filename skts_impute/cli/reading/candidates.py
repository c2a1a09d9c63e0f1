"""Which columns may tell the time, alone or together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .. import cells as arrow
from ..cells import Cells
from .dates import ROWS_TO_JUDGE, YEARS, find_in_column
from .names import is_nameless, is_plainly_time, names_part, names_steps, names_time
from .spellings import SECONDS, read_part
from .times import Calendar, Count, Military, Sum, Time, is_clock

_RANGES = {"year": (0, 2500), "quarter": (1, 4), "month": (1, 12), "week": (1, 53), "day": (1, 31)}
_RANGES |= {"doy": (1, 367), "hour": (0, 24), "minute": (0, 59), "second": (0, 60)}
#: The parts that may follow a year, the finest date first.
_AFTER_YEAR = (("month", "day"), ("doy",), ("week",), ("month",), ("quarter",))
#: Unix time from 1989 to 2096, and the seconds in the units that it comes in.
_UNIX_SECONDS, _UNIX_UNITS = (0.6e9, 4e9), (1, 1e-3, 1e-6, 1e-9)
#: A year that is not called one is looked for in so many leading columns.
_LEADING_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class Candidates:
    """The times that some columns may tell. Those that the user has chosen need no telling name."""

    cells: Cells
    dayfirst: bool | None
    are_chosen: bool

    def __iter__(self) -> Iterator[Time]:
        """The likeliest first."""
        cells = self.cells
        names = sorted(cells, key=lambda name: (not is_plainly_time(name), not names_time(name)))
        found = [time for x in names if (time := find_in_column(x, cells[x], self.dayfirst))]
        clocks = [time for time in found if is_clock(time)]
        for day in (time for time in found if time not in clocks):
            yield self._with_time_of_day(day, clocks)
        for day in self._calendars():
            yield self._with_time_of_day(day, clocks)
        for name in names:
            is_leading = is_nameless(name) and name == next(iter(cells))
            is_day = names_part(name, "day") or names_part(name, "doy")
            if (is_day or is_leading) and len(self._numbers(name, "count" if is_day else "doy")):
                day = Count(name, seconds=SECONDS["day"])
                if (whole := self._with_time_of_day(day, clocks)) is not day:
                    yield whole
        yield from clocks
        for name in names:
            if (self.are_chosen or names_steps(name)) and len(numbers := self._numbers(name)):
                yield _count(name, numbers)

    def _numbers(self, name: str, part: str = "count") -> np.ndarray:
        """Some of a column's numbers; none unless most of its cells hold one that fits the part."""
        column = self.cells[name]
        if not arrow.holds_numbers_or_text(column):
            return np.empty(0)
        numbers = read_part(arrow.take(column, arrow.spread(len(column), ROWS_TO_JUDGE)), part)
        is_number = np.isfinite(numbers)
        least, greatest = _RANGES.get(part, (-np.inf, np.inf))
        n_fitting = np.count_nonzero(is_number & (numbers >= least) & (numbers <= greatest))
        is_part = n_fitting > max(len(numbers) / 2, 0.9 * is_number.sum())
        return numbers[is_number] if is_part else np.empty(0)

    def _following(self, taken: Sequence[str]) -> list[str]:
        names = list(self.cells)
        return names[names.index(taken[-1]) + 1 :][:1]

    def _find_part(self, part: str, taken: Sequence[str], needs_name: bool) -> str | None:
        """A column that is called the part, or else the next one if it runs through its values."""
        names, following = list(self.cells), self._following(taken)
        beside = [names[max(min(map(names.index, taken)) - 1, 0)], *following]
        for name in (name for name in names if name not in taken):
            is_called = names_part(name, part, or_abbreviated=name in beside or self.are_chosen)
            if is_called and len(self._numbers(name, part)):
                return name
        for name in (name for name in following if name not in taken):
            if (self.are_chosen or not needs_name) and len(numbers := self._numbers(name, part)):
                is_free = self.are_chosen and not any(names_part(name, x) for x in _RANGES)
                return name if is_free or _runs_through(numbers, part) else None
        return None

    def _calendars(self) -> Iterator[Calendar]:
        for place, name in enumerate(self.cells):
            is_called = names_part(name, "year", or_abbreviated=True)
            if is_called or place < _LEADING_COLUMNS:
                years = self._numbers(name, "year")
                if len(years) and (is_called or np.isin(years, YEARS).all()):
                    yield from self._calendars_from({"year": name}, needs_name=is_called)
        if not any(names_part(name, "year") for name in self.cells):
            for name in self.cells:
                if names_part(name, "month") and len(self._numbers(name, "month")):
                    yield from self._calendars_from({"month": name}, needs_name=True)

    def _calendars_from(self, start: dict[str, str], needs_name: bool) -> Iterator[Calendar]:
        for parts in _AFTER_YEAR if "year" in start else _AFTER_YEAR[:1]:
            names = dict(start)
            for part in (part for part in parts if part not in start):
                is_rare = part in ("week", "quarter")
                if not (name := self._find_part(part, [*names.values()], needs_name or is_rare)):
                    break
                names[part] = name
            else:
                yield Calendar(names)

    def _with_time_of_day(self, day: Time, clocks: list[Time]) -> Time:
        """The day, with any columns that tell its time of day."""
        rows = arrow.spread(len(self.cells[day.columns[0]]), ROWS_TO_JUDGE)
        days = day.read({name: arrow.take(self.cells[name], rows) for name in day.columns}).dropna()
        if (days != days.floor("D")).any():
            return day
        following = self._following(day.columns)
        # Beside dates that do not repeat, a clock may be a reading, such as sunrise.
        for clock in sorted(clocks, key=lambda clock: clock.columns != following):
            is_needed = self.are_chosen or days.has_duplicates
            if is_needed or clock.columns == following or is_plainly_time(clock.columns[0]):
                return Sum(day, (clock,))
        # After a date in one column, numbers up to 24 may as well be those of stations.
        is_in_parts = isinstance(day, Calendar) and bool({"day", "doy"} & set(day.names))
        needs_name = not (days.has_duplicates and (is_in_parts or is_nameless(day.columns[0])))
        for name in (name for name in self.cells if name not in day.columns):
            is_next = name in following and (self.are_chosen or not needs_name)
            if (is_next or names_part(name, "hour", True)) and _is_military(self._numbers(name)):
                return Sum(day, (Military(name),))
        time = day
        for part in ("hour", "minute", "second"):
            if not (found := self._find_part(part, time.columns, needs_name)):
                break
            time = Sum(day, (*getattr(time, "rest", ()), Count(found, seconds=SECONDS[part])))
            needs_name = needs_name or not time.read(self.cells).has_duplicates
        return time


def _count(name: str, numbers: np.ndarray) -> Count:
    for unit in _UNIX_UNITS:
        if _UNIX_SECONDS[0] < numbers.min() * unit and numbers.max() * unit < _UNIX_SECONDS[1]:
            return Count(name, seconds=unit, is_unix=True)
    return Count(name)


def _runs_through(numbers: np.ndarray, part: str) -> bool:
    """Whether a column takes a part's values from about the first to about the last."""
    least, greatest = _RANGES[part]
    is_whole = part == "hour" or not (numbers % 1).any()
    return is_whole and numbers.min() <= least + 1 and 0.75 * greatest <= numbers.max() <= greatest


def _is_military(numbers: np.ndarray) -> bool:
    is_valid = (numbers >= 0) & (numbers <= 2400) & (numbers % 100 < 60) & (numbers % 1 == 0)
    return bool(len(numbers)) and is_valid.all() and numbers.max() > 24

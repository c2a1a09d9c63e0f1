"""The forms that a table's time takes. Each reads its columns, and spells new stamps in them."""

import re
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells as arrow
from ..cells import TEXT, Cells
from . import spellings
from .numbers import Notation
from .spellings import SECONDS, durations, extract, read_part

_DAY = pd.Timedelta(days=1)
_EXAMPLES = 2000
#: Any leap year will do for a table that gives none.
_SOME_YEAR = 2000


class Time(Protocol):
    @property
    def columns(self) -> list[str]: ...

    def read(self, cells: Cells) -> pd.Index:
        """A date, duration or number for each row; missing where the row has no time."""

    def spell(self, cells: Cells, stamps: pd.Index, models: np.ndarray) -> Cells:
        """The cells of new rows, each written like its neighbour among the rows ``models``."""


@dataclass(frozen=True)
class _InColumn:
    name: str

    @property
    def columns(self) -> list[str]:
        return [self.name]


@dataclass(frozen=True)
class Dates(_InColumn):
    """Dates, perhaps with a time of day, stored as such or written in one of the ``patterns``.

    ``doubt`` is the question to ask before relying on them.
    """

    patterns: tuple[str, ...] = ()
    doubt: str | None = None

    def read(self, cells: Cells) -> pd.Index:
        column = arrow.plain(cells[self.name])
        if pa.types.is_temporal(column.type):
            return pd.DatetimeIndex(column.to_pandas(date_as_object=False))
        if self.patterns[0] == spellings.ISO:
            try:
                return pd.DatetimeIndex(column.cast(pa.timestamp("us")).to_pandas())
            except pa.ArrowException:
                pass  # not all of them are in the strict form, which Arrow reads much faster
        texts, places = arrow.distinct(column)
        walls, zones = np.full(len(texts), "NaT", "M8[us]"), np.full(len(texts), np.nan)
        for pattern in self.patterns:
            if len(rows := np.flatnonzero(np.isnat(walls))):
                parts = extract(texts.take(rows), pattern)
                seconds = spellings.to_seconds(parts)
                seconds = np.where(seconds <= SECONDS["day"], seconds, np.nan)
                walls[rows] = spellings.to_days(parts) + durations(seconds)
                zones[rows] = parts.get("zone", np.nan)
        if np.isnan(zones).all():
            return pd.DatetimeIndex(walls[places])
        first = zones[~np.isnan(zones)][0]
        instants = (walls - durations(np.nan_to_num(zones, nan=first)))[places]
        return pd.DatetimeIndex(instants, tz="UTC").tz_convert(int(first))

    def spell(self, cells: Cells, stamps: pd.Index, models: np.ndarray) -> Cells:
        column = arrow.plain(cells[self.name])
        if pa.types.is_temporal(column.type):
            return {self.name: pa.array(stamps).cast(column.type, safe=False)}
        pattern, examples = self.patterns[0], arrow.sample(column, _EXAMPLES)
        zones: list[str] = []
        if stamps.tz is not None:
            # The offset may change with summer time.
            found = pc.extract_regex(arrow.texts(arrow.take(column, models)), f"^(?:{pattern})$")
            offsets = np.nan_to_num(read_part(found.field("zone"), "zone"))
            zones = found.field("zone").to_pylist()
            stamps = stamps.tz_convert(None) + durations(offsets)
        hours = extract(pa.array(examples, TEXT), pattern).get("hour", np.zeros(1))
        days = _days_of(stamps, ends_at_24=(hours == 24).any())
        parts = spellings.parts_of_days(days, by_week="<week>" in pattern)
        parts |= spellings.parts_of_seconds(_seconds(stamps - days))
        return {self.name: pa.array(spellings.spell(parts, pattern, examples, zones), TEXT)}


@dataclass(frozen=True)
class Clock(_InColumn):
    """A time of day, or time elapsed, which may pass 24 hours."""

    def read(self, cells: Cells) -> pd.Index:
        column = arrow.plain(cells[self.name])
        if pa.types.is_duration(column.type):
            return pd.TimedeltaIndex(column.to_pandas())
        texts, places = arrow.distinct(column)
        parts = extract(texts, spellings.CLOCK)
        seconds = np.where(np.isnan(parts["hour"]), np.nan, spellings.to_seconds(parts))
        return pd.TimedeltaIndex(durations(seconds)[places])

    def spell(self, cells: Cells, stamps: pd.Index, models: np.ndarray) -> Cells:
        column = arrow.plain(cells[self.name])
        if self.read(cells).max() < _DAY:
            stamps = stamps % _DAY
        if pa.types.is_time(column.type):
            microseconds = pa.array(stamps.as_unit("us").asi8)
            return {self.name: microseconds.cast(pa.time64("us")).cast(column.type, safe=False)}
        if pa.types.is_duration(column.type):
            return {self.name: pa.array(stamps).cast(column.type, safe=False)}
        parts = spellings.parts_of_seconds(_seconds(stamps))
        texts = spellings.spell(parts, spellings.CLOCK, arrow.sample(column, _EXAMPLES), zones=[])
        return {self.name: pa.array(texts, TEXT)}


@dataclass(frozen=True)
class Count(_InColumn):
    """Plain numbers; or of ``seconds`` each, since 1970 if ``is_unix``."""

    seconds: float | None = None
    is_unix: bool = False

    def read(self, cells: Cells) -> pd.Index:
        numbers = read_part(cells[self.name], "count")
        if self.seconds is None:
            return pd.Index(numbers)
        elapsed = pd.TimedeltaIndex(durations(numbers * self.seconds))
        return pd.Timestamp(0).as_unit("us") + elapsed if self.is_unix else elapsed

    def spell(self, cells: Cells, stamps: pd.Index, models: np.ndarray) -> Cells:
        if self.seconds is not None:
            stamps = _seconds(stamps - pd.Timestamp(0) if self.is_unix else stamps) / self.seconds
        return {self.name: _numbers_like(cells[self.name], np.asarray(stamps))}


@dataclass(frozen=True)
class Military(_InColumn):
    """A time of day as the number HHMM."""

    def read(self, cells: Cells) -> pd.Index:
        hour, minute = np.divmod(read_part(cells[self.name], "count"), 100)
        return pd.TimedeltaIndex(
            durations(np.where(minute < 60, 3600 * hour + 60 * minute, np.nan))
        )

    def spell(self, cells: Cells, stamps: pd.Index, models: np.ndarray) -> Cells:
        parts = spellings.parts_of_seconds(_seconds(stamps))
        return {self.name: _numbers_like(cells[self.name], 100 * parts["hour"] + parts["minute"])}


@dataclass(frozen=True)
class Calendar:
    """A date in several columns, each named under its part."""

    names: dict[str, str]

    @property
    def columns(self) -> list[str]:
        return list(self.names.values())

    def read(self, cells: Cells) -> pd.Index:
        parts = {part: read_part(cells[name], part) for part, name in self.names.items()}
        parts.setdefault("year", np.full(len(cells[self.columns[0]]), _SOME_YEAR))
        return pd.DatetimeIndex(spellings.to_days(parts))

    def spell(self, cells: Cells, stamps: pd.Index, models: np.ndarray) -> Cells:
        parts = spellings.parts_of_days(stamps, by_week="week" in self.names)
        parts["doy"] = parts["doy"] + _seconds(stamps - stamps.normalize()) / SECONDS["day"]
        spelled = {}
        for part, name in self.names.items():
            example = max(arrow.sample(cells[name]), key=len)
            numbers = parts[part] % 100 if part == "year" and len(example) <= 2 else parts[part]
            spelled[name] = (
                pa.array(spellings.spell_names(part, numbers, example), TEXT)
                if example.isalpha()
                else _numbers_like(cells[name], numbers)
            )
        return spelled


@dataclass(frozen=True)
class Sum:
    """A day, and the ever finer parts of its time that stand in other columns."""

    day: Time
    rest: tuple[Time, ...]

    @property
    def columns(self) -> list[str]:
        return [name for time in (self.day, *self.rest) for name in time.columns]

    def read(self, cells: Cells) -> pd.Index:
        return sum((time.read(cells) for time in self.rest), self.day.read(cells))

    def spell(self, cells: Cells, stamps: pd.Index, models: np.ndarray) -> Cells:
        days = _days_of(stamps, ends_at_24=self.rest[0].read(cells).max() == _DAY)
        spelled, left = self.day.spell(cells, days, models), stamps - days
        for time in self.rest:
            unit = None if time is self.rest[-1] else getattr(time, "seconds", None)
            share = left.floor(pd.Timedelta(seconds=unit)) if unit else left
            spelled, left = spelled | time.spell(cells, share, models), left - share
        return spelled


@dataclass(frozen=True)
class Interval(_InColumn):
    """``start - end``, which is timed by its start."""

    mark: str
    start: Time
    end: Time

    def read(self, cells: Cells) -> pd.Index:
        return self.start.read(halves(cells[self.name], self.mark))

    def spell(self, cells: Cells, stamps: pd.Index, models: np.ndarray) -> Cells:
        both = halves(cells[self.name], self.mark)
        ends = self.end.read(both)[models] + (stamps - self.start.read(both)[models])
        start, end = (
            time.spell(both, new, models)[time.columns[0]]
            for time, new in ((self.start, stamps), (self.end, ends))
        )
        return {self.name: pc.binary_join_element_wise(start, end, pa.scalar(self.mark, TEXT))}


def halves(column: pa.Array, mark: str) -> Cells:
    found = pc.extract_regex(arrow.texts(column), f"^(?P<start>.*){re.escape(mark)}(?P<end>.*)$")
    return dict(zip(("start", "end"), map(arrow.texts, found.flatten()), strict=True))


@dataclass(frozen=True)
class Formatted:
    """Text in the format of ``--time-format``, whose spaces also part several columns."""

    columns: list[str]
    format: str

    def read(self, cells: Cells) -> pd.Index:
        texts = [arrow.texts(cells[name]) for name in self.columns]
        joined = pc.binary_join_element_wise(*texts, pa.scalar(" ", TEXT)).to_pylist()
        return pd.to_datetime(joined, format=self.format, errors="coerce", utc="%z" in self.format)

    def spell(self, cells: Cells, stamps: pd.Index, models: np.ndarray) -> Cells:
        formats = self.format.split(" ", len(self.columns) - 1)
        return {
            name: pa.array(stamps.strftime(each), TEXT)
            for name, each in zip(self.columns, formats, strict=True)
        }


def is_clock(time: Time) -> bool:
    return isinstance(time.start if isinstance(time, Interval) else time, Clock)


def doubt_of(time: Time) -> str | None:
    """The question to ask before relying on a time whose dates can be read in two ways."""
    if isinstance(time, Sum | Interval):
        return doubt_of(time.day if isinstance(time, Sum) else time.start)
    return time.doubt if isinstance(time, Dates) else None


def _seconds(elapsed: pd.Index) -> np.ndarray:
    return elapsed.to_numpy() / np.timedelta64(1, "s")


def _days_of(stamps: pd.Index, ends_at_24: bool) -> pd.Index:
    """Where hours run to 24, midnight belongs to the day that it ends."""
    return stamps.ceil("D") - _DAY if ends_at_24 else stamps.floor("D")


def _numbers_like(column: pa.Array, numbers: np.ndarray) -> pa.Array:
    numbers = numbers.astype(float).round(9)
    if not arrow.is_text(column):
        return pa.array(numbers)
    decimal = "," if "," in "".join(arrow.sample(column)) else "."
    notation = Notation.of(column, read_part(column, "count"), decimal)
    is_exact = np.allclose(notation.round(numbers), numbers, rtol=0, atol=1e-9)
    return (notation if is_exact else Notation(decimal=decimal, decimals=9)).spell(numbers)

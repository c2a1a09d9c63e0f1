"""The usual step of a table's time, and the steps that are absent from it."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .order import ticks

_DAY = pd.Timedelta(days=1)
_HOUR = pd.Timedelta(hours=1)
_MOST_NEW_ROWS = 20_000_000
_MONTHS = {"M": 1, "MO": 1, "MONTH": 1, "Q": 3, "Y": 12, "A": 12, "YEAR": 12}
#: A stretch of the day is a closing time once this many of its steps were all absent.
_STEPS_OF_EVIDENCE = 12
#: One place for each of the usual rules of summer time.
_ZONES = ["Europe/London", "Europe/Berlin", "Europe/Athens", "America/New_York"]
_ZONES += ["Australia/Sydney", "Pacific/Auckland"]


@dataclass(frozen=True)
class Step:
    """A number of months, or else a duration or a plain number."""

    size: Any
    in_months: bool = False

    def __str__(self) -> str:
        if self.in_months:
            return f"{self.size}M"
        if not isinstance(self.size, pd.Timedelta):
            return f"{self.size:g}"
        units = {"D": _DAY, "h": _HOUR, "min": _HOUR / 60}
        whole = [f"{self.size // size}{x}" for x, size in units.items() if not self.size % size]
        return whole[0] if whole else f"{self.size.total_seconds():g}s"

    @classmethod
    def usual(cls, stamps: pd.Index, owners: np.ndarray) -> Self | None:
        """Of stamps in order within their series; None if no series has two."""
        is_within = np.diff(owners) == 0
        intervals = (stamps[1:] - stamps[:-1])[is_within]
        if not len(intervals):
            return None
        if stamps.dtype.kind == "M" and intervals.min() >= 28 * _DAY and _keeps_its_day(stamps):
            return cls(int(_commonest(np.diff(_months(stamps))[is_within])), in_months=True)
        if stamps.dtype.kind not in "mM":
            return cls(_commonest(intervals.to_numpy().round(9)))
        return cls(pd.Timedelta(int(_commonest(intervals.as_unit("us").asi8)), "us"))

    @classmethod
    def parse(cls, text: str, stamps: pd.Index) -> Self:
        count, unit = re.fullmatch(r"([\d.]*) ?(.*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
        months = _MONTHS.get(unit.upper().rstrip("SE")) if unit not in ("m", "ms") else None
        is_number = stamps.dtype.kind not in "mM"
        try:
            if months and stamps.dtype.kind == "M":
                step = cls(int(count or 1) * months, in_months=True)
            elif is_number:
                step = cls(float(text))
            else:
                unit = {"B": "D", "d": "D", "H": "h", "T": "min", "S": "s"}.get(unit, unit)
                step = cls(pd.Timedelta(f"{count or 1} {unit or '?'}"))
            if step.size > 0 * step.size:
                return step
        except ValueError:
            pass
        wanted = "a positive number" if is_number else "a step such as 15min, 1D or 1M"
        raise ValueError(f"--every {text} is no step of this time. Give {wanted}.")


def _commonest(intervals: np.ndarray) -> Any:
    """The shortest common interval, since absent rows make its multiples common too."""
    sizes, counts = np.unique(intervals, return_counts=True)
    # A clock that wavers repeats few of its intervals exactly.
    if counts.max() < len(intervals) / 4:
        return np.quantile(intervals, 0.5, method="lower")
    size = sizes[np.argmax(counts >= counts.max() / 2)]
    is_near = sizes < 1.5 * size
    return sizes[is_near][counts[is_near].argmax()]


def _keeps_its_day(stamps: pd.Index) -> bool:
    return bool(stamps.is_month_end.all() or stamps.day.max() - stamps.day.min() <= 3)


def _months(stamps: pd.Index) -> np.ndarray:
    return np.asarray(12 * stamps.year + stamps.month, dtype=np.int64)


def absent_steps(stamps: pd.Index, owners: np.ndarray, every: str) -> tuple[pd.Index, np.ndarray]:
    """The stamps to add to those in order within their series, and the place of the one before."""
    usual = Step.usual(stamps, owners)
    step = usual if every == "auto" else Step.parse(every, stamps)
    if step is None or usual is None:
        return stamps[:0], np.empty(0, dtype=int)
    zone = getattr(stamps, "tz", None)
    if zone is not None and (step.in_months or step.size >= _DAY):
        # On the wall clock a day is a day, even one of 23 or 25 hours.
        new, before = absent_steps(stamps.tz_localize(None), owners, every)
        is_summer = np.ones(len(new), dtype=bool)
        return new.tz_localize(zone, ambiguous=is_summer, nonexistent="shift_forward"), before
    if step.in_months:
        numbers, before = _between(_months(stamps), owners, step.size)
        return _add_months(stamps, before, numbers - _months(stamps)[before]), before
    if stamps.dtype.kind not in "mM":
        numbers, before = _between(ticks(stamps), owners, step.size)
        return pd.Index(numbers.round(9)), before
    stamps = stamps.as_unit("us")
    numbers, before = _between(stamps.asi8, owners, step.size // pd.Timedelta(1, "us"))
    new = stamps[before] + (numbers - stamps.asi8[before]).astype("m8[us]")
    if stamps.dtype.kind == "m":
        return new, before
    is_due = ~is_skipped(new, stamps[before], stamps[before + 1])
    is_due &= new.day_of_week < (5 if every.endswith("B") else 7)
    if not usual.in_months and usual.size <= _DAY:
        is_due &= _is_open(new.tz_localize(None), stamps.tz_localize(None), usual.size)
    return new[is_due], before[is_due]


def _between(times: np.ndarray, owners: np.ndarray, step: Any) -> tuple[np.ndarray, np.ndarray]:
    """Steps are counted from one reading to the next, so they follow a clock that drifts."""
    intervals = np.diff(times)
    counts = np.where(np.diff(owners) == 0, np.ceil(intervals / step - 1.5), 0).clip(0)
    if counts.sum() > _MOST_NEW_ROWS:
        raise ValueError(
            f"--every would add {counts.sum():,.0f} rows. Check the file for a wrong time, or "
            "give a longer step."
        )
    counts = counts.astype(np.int64)
    before = np.repeat(np.arange(len(counts)), counts)
    within = np.arange(len(before)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
    # After an extra reading between two steps, count back from the next regular one.
    phases = times % step
    is_regular = phases == pd.Series(phases).mode()[0]
    counts_back = (~is_regular[:-1] & is_regular[1:])[before]
    backwards = times[before + 1] - (counts[before] + 1 - within) * step
    return np.where(counts_back, backwards, times[before] + within * step), before


def _add_months(stamps: pd.Index, before: np.ndarray, months: np.ndarray) -> pd.Index:
    offset = pd.offsets.MonthEnd if stamps.is_month_end.all() else lambda n: pd.DateOffset(months=n)
    new = pd.Series(stamps[before])
    for count in np.unique(months):
        new[months == count] += offset(int(count))
    return pd.DatetimeIndex(new)


def _is_open(new: pd.Index, stamps: pd.Index, step: pd.Timedelta) -> np.ndarray:
    """Whether each new stamp lies within the hours and the weekdays that the readings keep to."""
    clock = pd.Series(stamps - stamps.normalize()).value_counts().sort_index()
    times, counts = clock.index, clock.to_numpy()
    pauses = times.append(times[:1] + _DAY)[1:] - times
    n_days = np.minimum(counts, np.roll(counts, -1))
    is_closing = (pauses > 1.5 * step) & (n_days > 1)
    is_closing &= n_days * (pauses / step - 1) >= _STEPS_OF_EVIDENCE
    new_times = new - new.normalize()
    is_open = new_times.isin(times) | ~is_closing[times.searchsorted(new_times) - 1]

    seen = set(stamps.day_of_week)
    skips_weekends = not seen & {5, 6} and (len(seen) == 5 or is_closing.any())
    for weekday in set(range(7)) - seen:
        is_that_day = new.day_of_week == weekday
        if new[is_that_day].normalize().nunique() > 2 or (skips_weekends and weekday >= 5):
            is_open &= ~is_that_day
    return is_open


def is_skipped(stamps: pd.Index, earlier: pd.Index, later: pd.Index) -> np.ndarray:
    """Which stamps, in a gap between two readings, are the hour that clocks skip in spring.

    Local time does not say its zone, but a gap of just that hour on just that night is no chance.
    """
    found = np.zeros(len(stamps), dtype=bool)
    if stamps.dtype.kind != "M" or stamps.tz is not None:
        return found
    hours = stamps.floor("h")
    is_whole_hour = (earlier < hours) & (later >= hours + _HOUR) & (later - earlier <= 2 * _HOUR)
    rows = np.flatnonzero(is_whole_hour & (stamps.hour <= 3))
    for zone in _ZONES if len(rows) else ():
        is_summer = np.ones(len(rows), dtype=bool)
        found[rows] |= stamps[rows].tz_localize(zone, ambiguous=is_summer, nonexistent="NaT").isna()
    return found

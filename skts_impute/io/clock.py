"""Turn stamps of any kind into times counted in steps."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ..panel.core import DAY, MONTH
from .values import is_categorical

Unit = Literal["number", "duration", "instant", "wall", "business", "month"]
_UNIT_SECONDS = {"duration": 1.0, "instant": 1.0, "wall": 1.0, "business": DAY, "month": MONTH}
_MONDAY = np.datetime64("1970-01-05")


def parse_stamps(stamps: pd.Index | None, declared: bool, check: bool = True) -> pd.Index | None:
    """Dates, durations or numbers; None where an index tells nothing about time."""
    if stamps is None:
        return None
    name = repr(stamps.name) if stamps.name is not None else "the index"
    parsed = _parse(stamps)
    if parsed is None and declared:
        raise ValueError(
            f"The time in {name} must be dates, durations, numbers or ISO 8601 text, but it has "
            f"values such as {stamps[-1]!r}. Convert it first, for example with "
            "pandas.to_datetime."
        )
    if parsed is not None and check:
        unknown = ~np.isfinite(parsed) if is_numeric(parsed) else parsed.isna()
        if unknown.any():
            raise ValueError(
                f"Row {unknown.argmax()} has no valid time in {name}. Correct it, or drop the row."
            )
    return parsed


def _parse(stamps: pd.Index) -> pd.Index | None:
    if is_categorical(stamps.dtype):
        stamps = pd.Index(np.asarray(stamps))
    if isinstance(stamps, pd.PeriodIndex):
        return stamps.to_timestamp()
    if isinstance(stamps, pd.DatetimeIndex | pd.TimedeltaIndex | pd.RangeIndex):
        return stamps
    kind = pd.api.types.infer_dtype(stamps)
    if kind in ("integer", "floating", "mixed-integer-float"):
        return pd.Index(pd.to_numeric(stamps.to_numpy()))
    if kind in ("timedelta", "timedelta64"):
        return pd.TimedeltaIndex(stamps)
    is_text = kind == "string" and stamps[:100].str.match(r"\d{4}-\d\d(-\d\d|$)", na=True).all()
    if kind in ("date", "datetime", "datetime64") or is_text:
        dates = pd.to_datetime(stamps, format="ISO8601", utc=True, errors="coerce")
        # Offsets that change with summer time are kept as instants; naive text stays naive.
        is_naive = dates.hasnans or pd.Timestamp(stamps[0]).tzinfo is None
        return dates.tz_localize(None) if is_naive else dates
    return None


def is_numeric(stamps: pd.Index) -> bool:
    return not isinstance(stamps, pd.DatetimeIndex | pd.TimedeltaIndex)


def ticks(stamps: pd.Index) -> np.ndarray:
    """Numbers that order and compare exactly as the stamps do."""
    return stamps.to_numpy() if is_numeric(stamps) else stamps.asi8


def seconds(stamps: pd.Index) -> np.ndarray:
    """Real seconds since the first of some dates or durations."""
    return _seconds_since(stamps, stamps[0])


def _seconds_since(stamps: pd.Index, origin: Any) -> np.ndarray:
    return (stamps - origin).to_numpy() / np.timedelta64(1, "s")


def usual_step(intervals: np.ndarray) -> tuple[float, bool]:
    """The step of some positive intervals, and whether nearly all are whole numbers of it.

    >>> usual_step(np.array([2.0, 2.0, 6.0, 4.0]))
    (2.0, True)
    """
    if not len(intervals):
        return 1.0, True
    intervals = intervals[:: len(intervals) // 20_000 + 1]
    distinct, counts = np.unique(intervals, return_counts=True)
    # The shortest common interval, since dropped rows make its multiples common too.
    commonest = distinct[np.argmax(counts >= counts.max() / 2)]
    median = np.median(intervals)
    for step in (commonest, median):
        steps = intervals / step
        is_whole = (np.abs(steps - np.rint(steps)) < 0.1) & (steps > 0.5)
        if is_whole.mean() >= 0.9 and (np.median(steps) <= 20 or len(steps) < 4):
            return float(step), True
    return float(median), False


@dataclass(frozen=True)
class Clock:
    """The unit, origin and step that ``fit`` found, so that later data is timed the same way."""

    unit: Unit
    origin: Any
    step: float

    @classmethod
    def fit(cls, stamps: pd.Index, starts: np.ndarray) -> Self:
        """From stamps that rise within each series; the series begin at rows ``starts``."""
        unit = _choose_unit(stamps, starts)
        origin = stamps.min()
        intervals = _intervals(_in_unit(stamps, unit, origin), starts)
        return cls(unit, origin, usual_step(intervals)[0])

    @property
    def dated(self) -> bool:
        return self.unit not in ("number", "duration")

    @property
    def step_seconds(self) -> float | None:
        return None if self.unit == "number" else self.step * _UNIT_SECONDS[self.unit]

    def frequency(self, stamps: pd.Index) -> Any:
        """The step as pandas spells it, for the stamps that the clock was fitted on."""
        whole = max(round(self.step), 1)
        if self.unit == "number":
            return whole if stamps.dtype.kind in "iu" else self.step
        if self.unit == "month":
            return (
                pd.offsets.MonthEnd(whole)
                if stamps.is_month_end.all()
                else pd.DateOffset(months=whole)
            )
        if self.unit == "business":
            return pd.offsets.BusinessDay(whole)
        if self.unit == "wall" and self.step % DAY == 0:
            return pd.DateOffset(days=round(self.step / DAY))
        return pd.Timedelta(round(self.step * 1e6), "us")

    def reads(self, stamps: pd.Index) -> bool:
        """Whether the stamps are of the kind that this clock was fitted on."""
        if is_numeric(stamps):
            return self.unit == "number"
        return self.dated if isinstance(stamps, pd.DatetimeIndex) else self.unit == "duration"

    def times(self, stamps: pd.Index, starts: np.ndarray) -> np.ndarray:
        times = _in_unit(stamps, self.unit, self.origin) / self.step
        if self.unit in ("wall", "business", "month") and (_intervals(times, starts) <= 0).any():
            # Finer stamps than fit saw, and the calendar folds some onto each other.
            return _in_unit(stamps, "instant", self.origin) / (self.step_seconds or 1.0)
        return times


def _intervals(times: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.delete(np.diff(times), starts[1:] - 1)


def _choose_unit(stamps: pd.Index, starts: np.ndarray) -> Unit:
    if not isinstance(stamps, pd.DatetimeIndex):
        return "number" if is_numeric(stamps) else "duration"
    intervals = _intervals(seconds(stamps), starts)
    if not len(intervals) or intervals.min() < 23 * 3600:
        return "instant"
    if intervals.min() >= 27 * DAY and (stamps.is_month_end.all() or stamps.day.nunique() == 1):
        return "month"
    skips_weekends = (stamps.day_of_week < 5).all() and stamps.day_of_week.nunique() == 5
    if skips_weekends and len(stamps) >= 10:
        return "business"
    return "wall"


def _in_unit(stamps: pd.Index, unit: Unit, origin: Any) -> np.ndarray:
    if unit == "number":
        values = stamps.to_numpy()
        return (values.astype(np.result_type(values, np.int64)) - origin).astype(float)
    if unit == "duration" or (unit == "instant" and (stamps.tz is None) == (origin.tz is None)):
        return _seconds_since(stamps, origin)
    # On the wall clock a day is a day, even one of 23 or 25 hours.
    both = stamps.tz_localize(None).append(pd.DatetimeIndex([origin.tz_localize(None)]))
    if unit == "month":
        fraction = np.where(both.is_month_end, 27, np.minimum(both.day - 1, 27)) / 28
        counts = np.asarray(both.year * 12 + both.month + fraction)
    elif unit == "business":
        weeks, days = np.divmod((both.to_numpy() - _MONDAY) / np.timedelta64(1, "D"), 7)
        counts = weeks * 5 + np.minimum(days, 5)
    else:
        counts = seconds(both)
    return counts[:-1] - counts[-1]

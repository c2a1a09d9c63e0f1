"""Time as people write it, in one column or several."""

import datetime
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from .numbers import Numbers

_PARTS = ("year", "month", "day", "hour", "minute", "second")
_NAMES = {"time", "timestamp", "datetime", "date", "t", "ts", "epoch", "step", "elapsed", *_PARTS}
_SHORT_DATE = r"(\d{1,2})([/.-])(\d{1,2})[/.-]\d{2}"
_DATE = rf"(?:[A-Za-z]+,? )?(?:{_SHORT_DATE}|\d{{4}}[/.-]\d\d?[/.-]\d|\d{{4}}-\d\d$|\d{{8}}T"
_DATE += r"|\d\d?\.?[ -][A-Za-z]{3,9}\.?,?[ -]\d\d|[A-Za-z]{3,9}\.?[ -]\d\d)"
_CLOCK = r"(\d+)(?::|\.(?=\d\d\.))(\d\d)(?:[:.](\d\d(?:\.\d+)?))? *([AaPp][Mm])?$"

Spelling = Callable[[pd.Series], pd.Series]


@dataclass(frozen=True, eq=False)
class Times:
    """Each row's stamp, and for each time column how to write the stamps of new rows in it."""

    stamps: pd.Series
    spellings: dict[str, Spelling]


def find_time_columns(cells: pd.DataFrame) -> list[str]:
    """By what the columns hold where that tells, and otherwise by their names."""
    head = cells.iloc[:: len(cells) // 200 + 1]
    by_name = {name.lower(): name for name in reversed(head.columns)}
    parts = {part: by_name[part] for part in _PARTS if part in by_name}
    dates = [name for name in head if _holds_dates(head[name])]
    clocks = [name for name in head if _holds_clock(head[name])]
    if dates:
        has_clock = _texts(head[dates[0]]).str.contains(r"\d:\d\d(?<!00:00)").any()
        rest = clocks[:1] or [parts[part] for part in _PARTS[3:] if part in parts]
        return dates[:1] + ([] if has_clock else rest)
    if "year" in parts and "month" in parts:
        return list(parts.values())
    named = [name for name in head if name.lower() in _NAMES]
    return clocks[:1] or [name for name in named if _mostly(head[name], r"[-+]?[\d.,]+$")][:1]


def read_times(cells: pd.DataFrame, names: Sequence[str], dayfirst: bool | None) -> Times:
    parts = {name.lower(): name for name in names}
    if len(names) > 1 and "year" in parts and set(parts) <= set(_PARTS):
        return _from_parts(cells, parts)
    first, *rest = sorted(names, key=lambda name: not _holds_dates(cells[name].iloc[:200]))
    if _holds_dates(cells[first].iloc[:200]):
        stamps, spelling = _dates(cells[first], dayfirst)
    elif _holds_clock(cells[first].iloc[:200]):
        stamps, spelling = _clock(cells[first])
    else:
        stamps, spelling = _counts(cells[first])
    if not rest:
        return Times(stamps, {first: spelling})
    if stamps.dtype.kind != "M":
        raise ValueError(
            f"--time {' '.join(names)} has no date. Name a date, then its time of day."
        )
    spellings: dict[str, Spelling] = {first: lambda new: spelling(new.dt.normalize())}
    for name, part in zip(rest, _PARTS[3:], strict=False):
        if _holds_clock(cells[name].iloc[:200]):
            offset, of_clock = _clock(cells[name])
            spellings[name] = lambda new, spell=of_clock: spell(new - new.dt.normalize())  # type: ignore[misc]
        else:
            offset, spellings[name] = pd.to_timedelta(_numbers(cells[name]), unit=part), _part(part)
        stamps = stamps + offset
    return Times(stamps, spellings)


def _texts(column: pd.Series) -> pd.Series:
    return column.astype(object).fillna("").map(lambda cell: str(cell).strip()).astype(object)


def _mostly(column: pd.Series, pattern: str) -> bool:
    texts = [text for cell in column.dropna().tolist() if (text := str(cell).strip())]
    return 2 * sum(map(bool, map(re.compile(pattern).match, texts))) > len(texts)


def _holds_dates(column: pd.Series) -> bool:
    is_compact = "date" in str(column.name).lower() and _mostly(column, r"(19|20)\d{6}$")
    kind = column.dtype.kind
    return kind == "M" or is_compact or (kind == "O" and _mostly(column, _DATE))


def _holds_clock(column: pd.Series) -> bool:
    return column.dtype.kind == "m" or (column.dtype.kind == "O" and _mostly(column, _CLOCK))


def _complete(found: pd.Series, column: pd.Series) -> pd.Series:
    if found.isna().any():
        row = found.isna().idxmax()
        raise ValueError(
            f"Row {row} has {column[row]!r} in {column.name!r}, which is no time. Correct or "
            "delete that row, or name the time's columns with --time."
        )
    return found


def _numbers(column: pd.Series) -> pd.Series:
    has_commas = _texts(column.iloc[:200]).str.contains(",").any()
    return _complete(Numbers.read(column, "," if has_commas else ".", []).values, column)


def _part(part: str) -> Spelling:
    return lambda new: getattr(new.dt, part)


def _from_parts(cells: pd.DataFrame, parts: dict[str, str]) -> Times:
    numbers = pd.DataFrame(
        {"month": 1, "day": 1} | {p: _numbers(cells[n]) for p, n in parts.items()}
    )
    stamps = _complete(
        pd.to_datetime(numbers, errors="coerce"), cells[parts.get("day", parts["year"])]
    )
    return Times(stamps, {name: _part(part) for part, name in parts.items()})


def _counts(column: pd.Series) -> tuple[pd.Series, Spelling]:
    """Plain numbers, or seconds or milliseconds since 1970 where they are of that size."""
    numbers = _numbers(column)
    for unit, size in (("s", 1e9), ("ms", 1e12)):
        if numbers.between(0.6 * size, 4 * size).all():
            stamps = pd.to_datetime(numbers, unit=unit)
            return stamps, lambda new: _tidy((new - pd.Timestamp(0)) / pd.Timedelta(1, unit))  # noqa: B023
    return _tidy(numbers), _tidy


def _tidy(numbers: pd.Series) -> pd.Series:
    return numbers.astype("int64") if (numbers % 1 == 0).all() else numbers.round(9)


def _clock(column: pd.Series) -> tuple[pd.Series, Spelling]:
    """A time of day, or time elapsed, which may pass 24 hours."""
    if column.dtype.kind == "m":
        return _complete(column, column), lambda new: new
    texts = _texts(column)
    fields = texts.str.extract("^" + _CLOCK)
    hours, minutes, seconds = (fields[n].astype(float) for n in range(3))
    half = fields[3].fillna("").str.lower()
    hours = hours.where(half == "", hours % 12 + 12 * (half == "pm"))
    offsets = pd.to_timedelta(3600 * hours + 60 * minutes + seconds.fillna(0), unit="s")
    mark = ":" if ":" in texts.iloc[0] else "."

    def spell(offset: pd.Timedelta) -> Any:
        if isinstance(column.iloc[0], datetime.time):
            return (pd.Timestamp(0) + offset).time()
        whole = round(offset.total_seconds())
        numbers = [whole // 3600, whole // 60 % 60, whole % 60][
            : 2 + bool(whole % 60 or seconds.count())
        ]
        return mark.join(f"{number:02}" for number in numbers)

    return _complete(offsets, column), lambda new: new.map(spell)


def _dates(column: pd.Series, dayfirst: bool | None) -> tuple[pd.Series, Spelling]:
    if pd.api.types.infer_dtype(column) in ("datetime64", "datetime", "date"):
        return _complete(pd.to_datetime(column), column), lambda new: new
    texts = _texts(column)
    dayfirst = _is_day_first(texts, dayfirst)
    with warnings.catch_warnings(action="ignore"):
        pattern = guess_datetime_format(texts.iloc[0], dayfirst=dayfirst)
        options: dict[str, Any] = {"errors": "coerce", "utc": True}
        stamps = pd.to_datetime(texts, format=pattern or "ISO8601", **options)
        odd = stamps.isna() & texts.str.match(_DATE)
        for rows, first in ((odd, False), (odd & texts.str.match(_SHORT_DATE), dayfirst)):
            stamps = stamps.mask(
                rows, pd.to_datetime(texts[rows], format="mixed", dayfirst=first, **options)
            )
        zone = pd.Timestamp(texts.iloc[0]).tz if pattern and "%z" in pattern else None
    stamps = _complete(stamps, column).dt.tz_convert(zone)
    if odd.any() or not pattern:
        return stamps, lambda new: new.astype(str)
    return stamps, lambda new: new.dt.strftime(pattern)


def _is_day_first(texts: pd.Series, given: bool | None) -> bool:
    fields = texts.drop_duplicates().str.extract("^" + _SHORT_DATE).dropna()
    if fields.empty:
        return False
    left, right = fields[0].astype(int), fields[2].astype(int)
    dayfirst = given
    if dayfirst is None and ((left > 12).any() or (right > 12).any()):
        dayfirst = bool((left > 12).sum() >= (right > 12).sum())
    elif dayfirst is None and ((fields[1] == ".").all() or (left == right).all()):
        dayfirst = True
    elif dayfirst is None:
        row = (left != right).idxmax()
        raise ValueError(
            f"In {texts.name!r}, {texts[row]!r} (row {row}) may have the day or the month first. "
            "Say which, with --dayfirst or --monthfirst."
        )
    if (wrong := (right if dayfirst else left) > 12).any():
        raise ValueError(
            f"Row {wrong.idxmax()} has {texts[wrong.idxmax()]!r} in {texts.name!r}, which cannot "
            f"have the {'day' if dayfirst else 'month'} first. Correct it, or check --dayfirst and "
            "--monthfirst."
        )
    return dayfirst

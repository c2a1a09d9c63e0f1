"""The spellings of dates and times of day, as patterns whose groups are the parts of a time."""

import calendar
import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells as arrow
from .numbers import parse

#: A number for each row under "year", "month", "hour" and so on; NaN where the row has none.
Parts: TypeAlias = dict[str, np.ndarray]

SECONDS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
MONTHS = {
    name.lower(): number
    for number in range(1, 13)
    for name in (calendar.month_name[number], calendar.month_abbr[number])
} | {"sept": 9}
_NAMES = {"month": [*calendar.month_name], "weekday": [*calendar.day_name], "half": ["A", "P"]}
_FIRST_YEAR, _LAST_YEAR = 1000, 2500
#: Two-digit years from here on are of the 1900s, as in RFC 5280.
_CENTURY_PIVOT = 50

_SECOND = r"(?P<second>\d\d(?:[.,]\d+)?)"
_HALF = r"(?: ?(?P<half>[AaPp])\.?[Mm]\.?)?"
_ZONE = r"(?: ?(?:UTC|GMT)?(?P<zone>Z|[+-]\d\d?(?::?\d\d)?))?(?: ?\(?[A-Z]{1,5}\)?)?"
_TIME = rf"(?:(?:T|,? +|[_:-]| at )(?P<hour>\d\d?)(?:[:.h-]?(?P<minute>\d\d)(?:[:.-]?{_SECOND})?)?"
_TIME += rf"{_HALF})?{_ZONE}"
_WEEKDAY = r"(?:(?P<weekday>(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*)\.?,? )?"
_YEAR, _ANY_YEAR = r"(?P<year>\d{4})", r"(?P<year>\d{4}|\d\d)"
_MONTH, _DAY = r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_NAME, _MARK = r"(?P<month>[A-Za-z]{3,9})", r"[-/.] ?"

CLOCK = rf"(?P<hour>\d+)[:.](?P<minute>\d\d)(?:[:.]{_SECOND})?{_HALF}Z?"
ISO = rf"{_WEEKDAY}{_YEAR}[-/.年] ?{_MONTH}[-/.月] ?{_DAY}日?{_TIME}"
#: Digits alone, from YYYYMM to YYYYMMDDHHMMSS.
COMPACT = (
    r"(?P<year>(?:1[89]|2[01])\d\d)(?P<month>\d\d)(?:(?P<day>\d\d)(?:[T_ :-]?(?P<hour>\d\d)"
    rf"(?::?(?P<minute>\d\d)(?::?{_SECOND})?)?{_ZONE})?)?"
)
DAY_FIRST = rf"{_WEEKDAY}{_DAY}{_MARK}{_MONTH}{_MARK}{_ANY_YEAR}{_TIME}"
MONTH_FIRST = rf"{_WEEKDAY}{_MONTH}{_MARK}{_DAY}{_MARK}{_ANY_YEAR}{_TIME}"
YEAR_FIRST = rf"(?P<year>\d\d){_MARK}(?P<month>\d\d){_MARK}(?P<day>\d\d){_TIME}"
#: The spellings that can be read in one way only, so that a column may mix them.
UNAMBIGUOUS = (
    ISO,
    COMPACT,
    rf"{_WEEKDAY}{_DAY}(?:st|nd|rd|th)?[-/. ]*{_NAME}[-/., ]*{_ANY_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME}[-/. ]+{_DAY}(?:st|nd|rd|th)?[-/, ]+{_ANY_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME} +{_DAY}{_TIME} {_YEAR}",
    rf"{_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}{_TIME}",
    rf"{_YEAR}(?:[-/]|[- ]?M){_MONTH}",
    rf"{_YEAR}[-/ ]{_NAME}",
    rf"{_NAME}[-/., ]+{_ANY_YEAR}",
    rf"{_MONTH}[-/]{_YEAR}",
    rf"{_YEAR}[- ]?[Qq](?P<quarter>\d)",
    rf"[Qq](?P<quarter>\d)[-/ ]{_YEAR}",
    rf"{_YEAR}-?W(?P<week>\d\d)",
)
#: A school or financial year, such as 2011-12, which is timed by its start.
SEASON = rf"{_YEAR}[-/](?P<ending>\d\d|\d{{4}})"
AMBIGUOUS = (DAY_FIRST, MONTH_FIRST, YEAR_FIRST)
#: What parts the start of an interval from its end.
UNTIL = " - | \N{EN DASH} | to |/"

looks_like_time = re.compile(
    r"(?:{})(?:(?:{}).*|-\d\d:\d\d)?".format(
        re.sub(r"\?P<\w+>", "?:", "|".join([CLOCK, SEASON, *UNAMBIGUOUS, *AMBIGUOUS])).replace(
            "[A-Za-z]{3,9}", f"(?i:{'|'.join(MONTHS)})"
        ),
        UNTIL,
    )
).fullmatch


def extract(texts: pa.Array, pattern: str) -> Parts:
    """The parts that a pattern finds in each text."""
    found = pc.extract_regex(texts, f"^(?:{pattern})$")
    parts = {}
    for field, group in zip(found.type, found.flatten(), strict=True):
        if field.name != "weekday":
            parts[field.name] = read_part(group, field.name)
    if pattern == COMPACT:
        parts["day"] = np.nan_to_num(parts["day"], nan=1)
    if "half" in parts:
        half = parts.pop("half")
        parts["hour"] = np.where(np.isnan(half), parts["hour"], parts["hour"] % 12 + half)
    return parts


def read_part(column: pa.Array, part: str) -> np.ndarray:
    if arrow.is_number(column):
        return parse(column, ".")
    texts, places = arrow.distinct(column)
    if part == "zone":
        return np.array([_zone_seconds(text) for text in texts.to_pylist()], float)[places]
    numbers = parse(pc.replace_substring(texts, ",", "."), ".").copy()
    if names := {"month": MONTHS, "half": {"a": 0, "p": 12}}.get(part):
        for place in np.flatnonzero(np.isnan(numbers)):
            numbers[place] = names.get(texts[place].as_py().lower(), np.nan)
    return numbers[places]


def _zone_seconds(text: str) -> float:
    if not (match := re.fullmatch(r"([+-])(\d\d?):?(\d\d)?", text)):
        return 0 if text else np.nan
    return int(f"{match[1]}1") * (3600 * int(match[2]) + 60 * int(match[3] or 0))


def to_days(parts: Mapping[str, np.ndarray]) -> np.ndarray:
    """The date that the parts of each row tell; NaT where there is no such date."""
    year = parts["year"]
    year = year + np.select([year < _CENTURY_PIVOT, year < 100], [2000, 1900], 0)
    month = 3 * parts["quarter"] - 2 if "quarter" in parts else parts.get("month", 1)
    day = parts.get("doy", parts.get("day", 1))
    is_valid = (year >= _FIRST_YEAR) & (year <= _LAST_YEAR) & (year % 1 == 0)
    is_valid &= (month >= 1) & (month <= 12) & (day >= 1) & (day < 367)
    months = np.where(is_valid, 12 * (year - 1970) + month - 1, 0).astype("i8").astype("M8[M]")
    days = months + durations(SECONDS["day"] * np.where(is_valid, day - 1, 0))
    if "week" in parts:
        # The first ISO week is the one that holds 4 January.
        monday = np.busday_offset(days.astype("M8[D]") + 3, 0, roll="backward", weekmask="Mon")
        days = monday + durations(7 * SECONDS["day"] * (parts["week"] - 1))
        is_valid &= parts["week"] <= 53
    elif "doy" not in parts:
        is_valid &= days.astype("M8[M]") == months
    return np.where(is_valid, days, np.datetime64("NaT", "us"))


def to_seconds(parts: Mapping[str, np.ndarray]) -> np.ndarray:
    """The time of day that the parts of each row tell; NaN where there is no such time."""
    hour, minute, second = (
        np.nan_to_num(parts.get(part, 0.0)) for part in ("hour", "minute", "second")
    )
    return np.where((minute < 60) & (second <= 60), 3600 * hour + 60 * minute + second, np.nan)


def durations(seconds: np.ndarray) -> np.ndarray:
    return np.rint(seconds * 1e6).astype("m8[us]")


def parts_of_days(days: pd.DatetimeIndex, by_week: bool = False) -> Parts:
    names = {"doy": "day_of_year", "weekday": "day_of_week"}
    parts = ("year", "quarter", "month", "day", "doy", "weekday")
    found = {part: getattr(days, names.get(part, part)).to_numpy() for part in parts}
    found["ending"] = found["year"] + 1
    if by_week:
        found |= {part: days.isocalendar()[part].to_numpy(int) for part in ("year", "week")}
    return found


def parts_of_seconds(seconds: np.ndarray) -> Parts:
    return {"hour": seconds // 3600, "minute": seconds // 60 % 60, "second": seconds % 60}


def spell(parts: Parts, pattern: str, examples: Sequence[str], zones: Sequence[str]) -> list[str]:
    """Write each row's parts as the examples of the pattern do theirs."""
    matches = list(filter(None, map(re.compile(pattern).fullmatch, examples)))
    model = max(matches, key=lambda match: len(match[0]))
    groups = sorted((name for name, text in model.groupdict().items() if text), key=model.start)
    if "half" in groups:
        hour = parts["hour"]
        parts = parts | {"half": hour // 12, "hour": (hour - 1) % 12 + 1}
    pieces: list[Sequence[str]] = []
    n_rows, position = len(next(iter(parts.values()))), 0
    for name in groups:
        pieces.append([model[0][position : model.start(name)]] * n_rows)
        pieces.append(zones if name == "zone" else _spell_part(name, parts[name], matches))
        position = model.end(name)
    return ["".join(row) + model[0][position:] for row in zip(*pieces, strict=True)]


def _spell_part(part: str, numbers: np.ndarray, matches: list[re.Match[str]]) -> list[str]:
    seen = [match[part] for match in matches if match[part]]
    longest = max(seen, key=len)
    if longest.isalpha():
        return spell_names(part, numbers, longest)
    if part == "second":
        decimals, mark = max(len(longest) - 3, 0), longest[2:3]
        return [f"{x:0{len(longest)}.{decimals}f}".replace(".", mark) for x in numbers.tolist()]
    if part in ("month", "day") and min(map(len, seen)) == 2 and min(seen) >= "10":
        # Nothing shows whether it has a leading zero, so it follows the rest of the date.
        seen = [
            match.groupdict().get(each) or "00" for match in matches for each in ("month", "day")
        ]
    width = min(map(len, seen))
    numbers = numbers % 100 if part in ("year", "ending") and width == 2 else numbers
    return [f"{int(number):0{width}}" for number in numbers.tolist()]


def spell_names(part: str, numbers: np.ndarray, example: str) -> list[str]:
    """Months, weekdays or halves of the day, as short and in the same case as the example."""
    names = _NAMES[part]
    case = str.upper if example.isupper() else str.lower if example.islower() else str
    length = 3 if len(example) == 3 else None
    return [case(names[int(number)][:length]) for number in numbers.tolist()]

"""Recognise the dates or times of day that one column holds, or that a header does."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from .. import cells as arrow
from ..cells import TEXT
from . import spellings
from .numbers import looks_like_number
from .spellings import COMPACT, DAY_FIRST, MONTH_FIRST, YEAR_FIRST
from .times import Clock, Dates, Interval, Time, halves

#: The numbers that pass for years.
YEARS = range(1700, 2200)
#: One order of day and month is taken if the other's longest jump is so many times as far out.
_CLEARLY_STEADIER = 5
ROWS_TO_JUDGE = 20_000


def find_in_column(name: str, column: pa.Array, dayfirst: bool | None) -> Time | None:
    """The dates, times of day or intervals that most of a column's cells hold."""
    kind = arrow.plain(column[:0]).type
    if pa.types.is_temporal(kind):
        return Dates(name) if pa.types.is_timestamp(kind) or pa.types.is_date(kind) else Clock(name)
    # Numbers such as 12.30 are no times of day, and a first glance is enough for most columns.
    for most in (10, 200):
        texts = arrow.sample(column, most)
        likely = [
            text
            for text in texts
            if spellings.looks_like_time(text) and (text.isdigit() or not looks_like_number(text))
        ]
        if not likely:
            return None
    if 2 * len(likely) <= len(texts):
        return None
    if interval := _find_interval(name, column, likely, dayfirst):
        return interval
    if re.fullmatch(spellings.CLOCK, likely[-1]) and (":" in likely[-1] or "00" in likely[0][-2:]):
        return Clock(name)
    return _find_dates(name, column, likely, dayfirst)


def _find_interval(
    name: str, column: pa.Array, texts: list[str], dayfirst: bool | None
) -> Interval | None:
    # After a time of day, a bare dash begins an offset from UTC unless what follows it moves on.
    endings = {text[-6:] for text in texts if re.search(r"\d:\d\d-\d\d:\d\d$", text)}
    for mark in [*spellings.UNTIL.split("|"), *["-"] * (len(endings) > 3)]:
        ends = texts[-1].rpartition(mark)[::2]
        if all(map(spellings.looks_like_time, ends)):
            start, end = (find_in_column(*half, dayfirst) for half in halves(column, mark).items())
            if start and end:
                return Interval(name, mark, start, end)
    return None


def _find_dates(
    name: str, column: pa.Array, texts: list[str], dayfirst: bool | None
) -> Dates | None:
    def n_read(pattern: str, some: pa.Array) -> int:
        if not any(re.fullmatch(pattern, text) for text in texts):
            return 0
        return Dates(name, (pattern,)).read({name: some}).notna().sum()

    some = pa.array(texts, TEXT)
    seasons = spellings.extract(some, spellings.SEASON)
    if ((seasons["ending"] - seasons["year"]) % 100 == 1).all() and len(set(texts)) > 1:
        return Dates(name, (spellings.SEASON,))
    best = max((*spellings.UNAMBIGUOUS, *spellings.AMBIGUOUS), key=lambda each: n_read(each, some))
    # Some readings and codes of six digits pass for months by chance; hardly all of a column's do.
    least = 0.95 * len(arrow.sample(column)) if best == COMPACT else 0.5 * len(texts)
    if n_read(best, some) < least:
        return None
    others = [each for each in spellings.UNAMBIGUOUS if each not in (best, COMPACT)]
    if best not in spellings.AMBIGUOUS:
        return Dates(name, (best, *others))
    some = arrow.take(column, arrow.spread(len(column), ROWS_TO_JUDGE))
    dates = _settle_order(name, some, dayfirst)
    return replace(dates, patterns=(*dates.patterns, *others))


def _settle_order(name: str, column: pa.Array, dayfirst: bool | None) -> Dates:
    """Which of three short numbers are the day, the month and the year."""
    if dayfirst is not None:
        return Dates(name, (DAY_FIRST if dayfirst else MONTH_FIRST,))
    read = {each: Dates(name, (each,)).read({name: column}) for each in spellings.AMBIGUOUS}
    most = max(stamps.notna().sum() for stamps in read.values())
    days = {
        each: np.unique(stamps.dropna().tz_localize(None).to_numpy().astype("M8[D]")).astype(int)
        for each, stamps in read.items()
        if stamps.notna().sum() == most
    }
    # Of the three numbers the year moves least, so the right order spans the least time.
    if YEAR_FIRST in days and min(days, key=lambda each: np.ptp(days[each])) == YEAR_FIRST:
        return Dates(name, (YEAR_FIRST,))
    if MONTH_FIRST not in days or DAY_FIRST not in days:
        return Dates(name, (next(iter(days)),))
    texts = arrow.texts(column).to_pylist()
    differing = np.flatnonzero((read[DAY_FIRST] != read[MONTH_FIRST]) & read[DAY_FIRST].notna())
    if len(days[DAY_FIRST]) == 1 or not len(differing) or "." in texts[differing[0]][:3]:
        return Dates(name, (DAY_FIRST,))
    # In the wrong order, hours jump by a month at midnight, and months by a year each January.
    jumps = {}
    for each in (DAY_FIRST, MONTH_FIRST):
        steps = np.diff(read[each].dropna().unique().sort_values().asi8)
        jumps[each] = steps.max() / np.median(steps)
    steadier, other = sorted(jumps, key=jumps.__getitem__)
    doubt = (
        f"In {name!r}, {texts[differing[0]]!r} may have the day or the month first. Say which, "
        "with --dayfirst or --monthfirst."
    )
    is_clear = jumps[other] > _CLEARLY_STEADIER * jumps[steadier]
    return Dates(name, (steadier,), doubt=None if is_clear else doubt)


def times_in_names(names: Sequence[str], dayfirst: bool | None = None) -> dict[str, object]:
    """The time that each column is named after, if years or dates head three or more of them."""
    years = {
        name: int(match[1])
        for name in names
        if (match := re.fullmatch(r"(?:[A-Z]{1,2})?(\d{4})(?:\.0| \[.*\])?", name))
        and int(match[1]) in YEARS
    }
    dated = [name for name in names if spellings.looks_like_time(name)]
    column = pa.array(dated, TEXT)
    found = pd.Series(years, dtype=int)
    if len(dated) > len(years) and (time := find_in_column("the header", column, dayfirst)):
        found = pd.Series(time.read({"the header": column}), dated).dropna()
    is_ordered = found.is_monotonic_increasing or found.is_monotonic_decreasing
    return found.to_dict() if len(found) >= 3 and is_ordered and found.is_unique else {}

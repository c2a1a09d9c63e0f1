"""Tell a MultiIndex's time from its series, and number the series."""

import re

import numpy as np
import pandas as pd

from .clock import is_numeric, parse_stamps

_TIME_NAME = re.compile(
    r"(?:^|[\W_])(t|ts|ds|(date)?time(stamp)?|date|(year|quarter|month|week|day|hour|minute|second"
    r"|step|period|visit|wave|cycle)s?)(?:$|[\W_])",
    re.IGNORECASE,
)
_WRITTEN_DATE = r"\d{1,4}[/.-](\d\d?|[A-Za-z]{3})[/.-]\d{1,4}"
_YEARS = (1800, 2200)


def levels_of(index: pd.Index) -> list[pd.Index]:
    return [index.get_level_values(number) for number in range(index.nlevels)]


def time_level(levels: list[pd.Index]) -> int:
    """Dates come first, then a name such as "year", then the order ``(series, time)``."""
    if len(levels) == 1:
        return 0
    samples = [level[:1000].dropna().unique() for level in levels]
    parsed = [parse_stamps(sample, declared=False, check=False) for sample in samples]
    dates = [n for n, each in enumerate(parsed) if each is not None and not is_numeric(each)]
    numbers = [n for n, each in enumerate(parsed) if each is not None and is_numeric(each)]
    named = [n for n, level in enumerate(levels) if _TIME_NAME.search(str(level.name))]
    for number, sample in enumerate(samples):
        if (
            not dates
            and parsed[number] is None
            and sample.astype(str).str.match(_WRITTEN_DATE).all()
        ):
            parse_stamps(sample, declared=True)  # which says how to convert them
    for likely in (dates, [n for n in named if not dates or n in dates]):
        if len(likely) == 1:
            return likely[0]
    last = len(levels) - 1
    years = [n for n in numbers if pd.Series(parsed[n]).between(*_YEARS).all()]
    if not dates and len(numbers) == 1:
        return numbers[0]
    if not dates and last in numbers and (last in named + years or not years):
        return last
    raise ValueError(
        f"It is not clear which of the index levels {[level.name for level in levels]} is the "
        "time. Name the levels, and say which is which in time_column or series_column."
    )


def series_levels(levels: list[pd.Index]) -> list[pd.Index]:
    """Of the levels beside a time column, those that tell series and do not just number rows."""
    while levels and _labels(levels).is_unique:
        levels = levels[:-1]
    return levels


def number_series(levels: list[pd.Index]) -> tuple[np.ndarray, pd.Index]:
    """Number the series in order of first appearance."""
    for level in levels:
        if level.hasnans:
            raise ValueError(
                f"Row {level.isna().argmax()} has no value in {level.name or 'the index'!r}, "
                "which tells its series. Fill it in, or drop the row."
            )
    labels = _labels(levels)
    codes, names = labels.factorize()
    return codes, names.set_names(labels.names)


def _labels(levels: list[pd.Index]) -> pd.Index:
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)

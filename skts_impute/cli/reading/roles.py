"""Which numeric columns hold readings to fill, and why the others do not."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from .. import cells as arrow
from ..cells import Cells
from .dates import find_in_column
from .names import names_counter, names_flag, names_id, names_part, names_row_type
from .numbers import Numbers

_MOST_FLAG_LEVELS = 16
#: Readings of six digits may look like YYYYMM by chance.
_LARGEST_MONTH = 999_912
_LARGEST_EXACT = 2**53
#: So many steps of exactly one make a counter of a column that is not called one.
_SHORTEST_COUNT = 50
#: A column is sparse if less than this share of its cells say anything.
_SPARSE = 0.25
#: Readings in runs of this length come from a sensor with outages, not from events.
_STEADY_RUN = 12
#: Samples of a level are at least so many, and each is correlated so well with the next.
_FEWEST_SAMPLES, _LEAST_CORRELATION = 8, 0.3


def label_role(name: str, column: pa.Array, numbers: Numbers) -> str | None:
    """What a column of numbers is, if it labels the rows and measures nothing."""
    values = numbers.values[numbers.is_reading]
    if (values[:100] % 1).any() or (values % 1).any():
        return None
    has_leading_zeros = any(re.fullmatch(r"0\d{4,}", text) for text in arrow.sample(column, 20))
    if has_leading_zeros or np.abs(values).max() > _LARGEST_EXACT or names_id(name):
        return "id"
    is_time_part = any(names_part(name, part) for part in ("year", "month", "day", "doy", "hour"))
    if is_time_part or (values.min() > _LARGEST_MONTH and find_in_column(name, column, None)):
        return "time"
    steps = np.diff(values)
    is_called_counter = names_counter(name)
    is_long_count = len(steps) >= _SHORTEST_COUNT and numbers.is_reading.all()
    if len(steps) and (steps == 1).mean() > (0.5 if is_called_counter else 0.98):
        return "counter" if is_called_counter or is_long_count else None
    if names_flag(name) and len(np.unique(values)) <= _MOST_FLAG_LEVELS:
        return "flag"
    return None


def is_constant(numbers: Numbers) -> bool:
    """Whether every row repeats one value, as a latitude does. Zeros are a dry spell."""
    return bool(numbers.values[0] != 0 and (numbers.values == numbers.values[0]).all())


def find_row_type(cells: Cells, keys: list[str]) -> str | None:
    """The column that tells which type of record a row is, each of which has its own columns."""
    names = [name for name in cells if name not in keys and names_row_type(name)]
    return next((name for name in names if len(set(arrow.sample(cells[name]))) > 1), None)


def find_events(numbers: dict[str, Numbers], owners: np.ndarray) -> list[str]:
    """The columns that are blank unless something happened, so that a blank is no gap."""
    shares, rows_of, says = {}, {}, {}
    for name, column in numbers.items():
        # A series that never reads a column says nothing about it.
        rows_of[name] = (np.bincount(owners, column.is_reading) > 0)[owners]
        says[name] = column.is_reading | column.is_marked | column.is_kept
        shares[name] = says[name][rows_of[name]].mean()
    dense = [name for name in numbers if shares[name] > 1 - _SPARSE]
    if not dense or len(dense) == len(numbers):
        return []
    is_ordinary = np.mean([numbers[name].is_reading for name in dense], axis=0) > 0.5
    order = np.argsort(owners, kind="stable")
    events = []
    for name in numbers.keys() - set(dense):
        is_reading = numbers[name].is_reading
        rows = order[rows_of[name][order]]
        is_mark = np.ptp(numbers[name].values[is_reading]) == 0
        # Readings on a longer step of their own, such as daily minima, are absent by design.
        spacings = np.diff(np.flatnonzero(says[name][rows]))
        if len(spacings) >= _FEWEST_SAMPLES and np.median(spacings) > 2:
            is_mark = is_mark or (spacings == np.median(spacings)).mean() > 0.9
        if shares[name] < _SPARSE:
            # Daily totals in an hourly table stand in rows of their own.
            has_own_rows = is_ordinary[is_reading].mean() < 0.5
            is_mark = is_mark or has_own_rows or not _is_sampled(numbers[name].values[rows])
        events += [name] * bool(is_mark)
    return events


def _is_sampled(values: np.ndarray) -> bool:
    """Whether sparse readings are of something that is always there, as laboratory tests are."""
    rows = np.flatnonzero(~np.isnan(values))
    spacings = np.diff(rows)
    if len(rows) >= _STEADY_RUN * (1 + np.count_nonzero(spacings > 1)):
        return True
    # Gusts come in bursts; samples are spread out, and each is like the last.
    if len(rows) < _FEWEST_SAMPLES or np.median(spacings) < spacings.mean() / 3:
        return False
    ranks = pd.Series(values[rows]).rank().to_numpy() - (len(rows) + 1) / 2
    return bool(ranks[1:] @ ranks[:-1] > _LEAST_CORRELATION * (ranks @ ranks))

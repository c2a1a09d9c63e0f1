"""Which gaps to leave: those too long, or not between readings."""

import datetime
import numbers
from typing import Any

import numpy as np
import pandas as pd

from .core import Cells, Panel
from .neighbours import find_runs, last_reading, nearest_rows, paint_runs


def parse_max_gap(max_gap: Any, timed: bool) -> int | pd.Timedelta | None:
    """A number of steps, or a duration if the rows are ``timed``."""
    if max_gap is None or (isinstance(max_gap, numbers.Integral) and int(max_gap) >= 0):
        return None if max_gap is None else int(max_gap)
    duration = pd.NaT
    is_number = isinstance(max_gap, str) and max_gap.strip().isdigit()
    if isinstance(max_gap, str | datetime.timedelta | np.timedelta64) and not is_number:
        duration = pd.to_timedelta(max_gap, errors="coerce")
    if not duration >= pd.Timedelta(0):
        raise ValueError(
            f"max_gap={max_gap!r} is not valid. Give a whole number of steps, a duration such as "
            "'6h', or None."
        )
    if not timed:
        raise ValueError(
            f"max_gap={max_gap!r} is a duration, but the rows of X have no dates. Give them a "
            "datetime index or a time_column, or give max_gap as a number of steps."
        )
    return duration


def too_long(
    panel: Panel, limits: list[Any], seconds: np.ndarray | None, causal: bool
) -> np.ndarray:
    """The cells of gaps longer than their feature's limit; if causal, that far past a reading."""
    if causal:
        cells = Cells.where(panel.missing)
        last = cells.rows
        first = np.maximum(
            last_reading(panel.missing, panel.position)[cells] + 1, last - panel.position[last]
        )
        firsts, lengths = cells, np.ones_like(last)
        has_after = np.zeros(len(last), dtype=bool)
    else:
        firsts, lengths = find_runs(panel)
        first, last = firsts.rows, firsts.rows + lengths - 1
        has_after = panel.remaining[last] > 0
    has_before = panel.position[first] > 0
    start, stop = first - has_before, last + has_after
    most_steps, most_seconds = np.full((2, panel.n_features), np.inf)
    for feature, limit in enumerate(parse_max_gap(each, seconds is not None) for each in limits):
        if isinstance(limit, pd.Timedelta):
            most_seconds[feature] = limit.total_seconds()
        elif limit is not None:
            most_steps[feature] = limit
    steps = np.rint(panel.times[stop] - panel.times[start]) + 1 - has_before - has_after
    over = np.maximum(steps, last - first + 1) > most_steps[firsts.features]
    if seconds is not None:
        over |= seconds[stop] - seconds[start] > most_seconds[firsts.features]
    return paint_runs(panel.values.shape, firsts.pick(over), lengths[over])


def outside_readings(panel: Panel) -> np.ndarray:
    """The gaps before each feature's first reading in a series, and after its last."""
    return panel.missing & ((nearest_rows(panel) < 0) | (nearest_rows(panel, backward=True) < 0))

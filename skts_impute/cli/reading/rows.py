"""The rows of the output, with those that ``--every`` adds."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from .. import cells as arrow
from ..cells import Cells
from .dates import find_in_column
from .layout import Layout
from .names import names_flag, names_part
from .order import are_first, ticks
from .source import Source
from .steps import absent_steps
from .times import Calendar, Count, Time, is_clock


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of the output.

    Attributes
    ----------
    sources : ndarray
        Each one's place in the table; for an added row, that of a neighbour in its series.
    copied : list of str
        The columns in which an added row repeats that neighbour.
    stamps : dict
        What the added rows have in the columns of time.
    """

    sources: np.ndarray
    is_added: np.ndarray
    copied: list[str] = field(default_factory=list)
    stamps: Cells = field(default_factory=dict)

    @classmethod
    def unchanged(cls, n_rows: int) -> Self:
        return cls(np.arange(n_rows), np.zeros(n_rows, dtype=bool))


def add_rows(
    source: Source,
    layout: Layout,
    stamps: pd.Index,
    owners: np.ndarray,
    steps: np.ndarray,
    every: str,
) -> tuple[Rows, pd.Index]:
    """The output's rows and their stamps. ``steps`` are the table's rows, by series and time."""
    assert layout.time is not None
    cells, n_rows = source.cells, len(stamps)
    firsts = steps[are_first(stamps[steps], owners[steps])]
    new, before = absent_steps(stamps[firsts], owners[firsts], every)
    if not len(new):
        return Rows.unchanged(n_rows), stamps

    # Each new row follows the one that precedes it in time, so the file keeps its order.
    direction = -1 if np.median(np.diff(firsts)[np.diff(owners[firsts]) == 0]) < 0 else 1
    models = firsts[before + (direction < 0)]
    times, new_times = (direction * ticks(each.astype(new.dtype)) for each in (stamps, new))
    in_file = np.sort(steps)
    follows = models
    if (np.diff(times[in_file]) >= 0).all():
        follows = in_file[np.searchsorted(times[in_file], new_times, side="right") - 1]
    is_added = np.arange(n_rows + len(new)) >= n_rows
    order = np.lexsort([np.r_[times, new_times], is_added, np.r_[np.arange(n_rows), follows]])
    new_order = order[is_added[order]] - n_rows
    all_stamps = stamps.astype(new.dtype).append(new)[order]
    new, models = new[new_order], models[new_order]

    spelled = layout.time.spell(cells, new, models)
    _check_spelling(layout.time, spelled, new)
    spelled = _spell_other_times(cells, layout, stamps, steps, new, models) | spelled
    sources = np.r_[np.arange(n_rows), np.empty(len(new), dtype=int)][order]
    sources[is_added[order]] = models
    steady = [x for x in cells if x not in spelled and _is_steady(x, cells, owners, steps)]
    copied = [name for name in steady if name in layout.series or _is_code(name, cells, layout)]
    return Rows(sources, is_added[order], copied, spelled), all_stamps


def _check_spelling(time: Time, spelled: Cells, stamps: pd.Index) -> None:
    errors = time.read(spelled) - stamps
    if stamps.dtype.kind in "mM":
        # A time of day does not say which day it is.
        errors = (errors % pd.Timedelta(days=1) if is_clock(time) else errors).round("ms")
        errors = errors.total_seconds()
    if (is_wrong := ~np.isclose(errors, 0)).any():
        raise ValueError(
            f"The time {stamps[is_wrong.argmax()]} cannot be written as {' + '.join(spelled)} "
            "writes the others. Give --every a longer step."
        )


def _is_steady(name: str, cells: Cells, owners: np.ndarray, steps: np.ndarray) -> bool:
    """Whether a column keeps one value all through each series."""
    is_within = np.diff(owners[steps]) == 0
    for rows in (steps[:100], steps):
        places = arrow.distinct(arrow.take(cells[name], rows))[1]
        if np.diff(places)[is_within[: len(rows) - 1]].any():
            return False
    return True


def _is_code(name: str, cells: Cells, layout: Layout) -> bool:
    """A flag speaks of its own row alone, and a reading that stays put is still to be filled."""
    if name in layout.notations:
        return len(set(arrow.sample(cells[name]))) > 1
    return not names_flag(name) and layout.others.get(name) != "no reading"


def _spell_other_times(
    cells: Cells,
    layout: Layout,
    stamps: pd.Index,
    steps: np.ndarray,
    new: pd.Index,
    models: np.ndarray,
) -> Cells:
    """The columns that move with the time, such as the end of each interval, or its year."""
    spelled: Cells = {}
    if stamps.dtype.kind != "M":
        return spelled
    for name in layout.others:
        time = find_in_column(name, cells[name], dayfirst=None)
        if time is not None and (own := time.read(cells)).dtype.kind == "M":
            lags = ticks(own.as_unit("us"))[steps] - ticks(stamps.as_unit("us"))[steps]
            if (lags == lags[0]).mean() > 0.5:
                spelled |= time.spell(cells, own[models] + (new - stamps[models]), models)
        elif names_part(name, "hour"):
            spelled |= Count(name).spell(cells, new.hour, models)
        for part in ("year", "month", "day", "doy"):
            if names_part(name, part) and layout.others[name] == "time":
                spelled |= Calendar({part: name}).spell(cells, new, models)
    return spelled

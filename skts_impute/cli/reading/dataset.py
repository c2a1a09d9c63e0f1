"""From a table's cells to a frame that an imputer can take."""

import re
import shlex
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .. import cells as arrow
from ..cells import Cells
from .layout import VALUE, Layout
from .numbers import Numbers
from .order import are_first, number_series, past_midnight, ticks
from .rows import Rows, add_rows
from .source import Source
from .steps import Step, is_skipped
from .times import is_clock

_MOST_NAMED = 12


@dataclass(frozen=True, eq=False)
class Target:
    """A column to fill: for each row of the output, its reading and its row in X, or -1."""

    feature: str
    values: np.ndarray
    slots: np.ndarray
    is_locked: np.ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table's readings, and where each came from.

    Attributes
    ----------
    X : DataFrame
        Indexed by the number of the series and by time, and sorted by both.
    is_step : ndarray of bool
        Which of the table's rows are steps of a series. The others are left as they are.
    idle_lines : list of int
        The lines of those others that hold a number.
    strays : dict
        For each column with words among its numbers, the first line of each word.
    """

    layout: Layout
    X: pd.DataFrame
    rows: Rows
    targets: dict[str, Target]
    is_step: np.ndarray
    idle_lines: list[int]
    strays: dict[str, dict[str, int]]

    @classmethod
    def read(
        cls, source: Source, layout: Layout, numbers: dict[str, Numbers], every: str | None = None
    ) -> Self:
        if every is not None and layout.time is None:
            raise ValueError("--every needs the time of each row. Name its column with --time.")
        X, rows, slots, is_step = (
            _read_across(source, layout, numbers)
            if layout.column_times
            else _read_down(source, layout, numbers, every)
        )
        targets = {}
        strays: dict[str, dict[str, int]] = {}
        types = arrow.distinct(source.cells[layout.row_type])[1] if layout.row_type else None
        for place, (name, column) in enumerate(numbers.items()):
            is_locked = column.is_kept | source.locked.get(name, False)
            if types is not None:
                is_locked |= (np.bincount(types, column.is_reading | column.is_marked) == 0)[types]
            targets[name] = Target(
                feature=VALUE if layout.column_times else name,
                values=_in_output(column.values, rows, name, np.nan),
                slots=slots + place if layout.column_times else slots,
                is_locked=_in_output(is_locked, rows, name, False),
            )
            found = {word: source.lines[row] for word, row in column.strays.items() if is_step[row]}
            strays |= {name: found} if found else {}
        idle = np.flatnonzero(~is_step)
        idle = idle[np.any([each.is_reading[idle] for each in numbers.values()], axis=0)]
        return cls(layout, X, rows, targets, is_step, source.lines[idle].tolist(), strays)

    @property
    def step(self) -> Step | None:
        return Step.usual(self.X.index.get_level_values("time"), self.X.index.codes[0])

    def series_names(self, cells: Cells) -> np.ndarray:
        """For each series, a text that no other has."""
        owners = number_series(cells, self.layout.series, len(self.is_step))
        firsts = np.unique(owners, return_index=True)[1]
        keys = [arrow.texts(arrow.take(cells[x], firsts)).to_pylist() for x in self.layout.series]
        return np.array([repr(key) for key in zip(*keys, strict=True)] or [""], dtype=object)

    def check_strays(self) -> None:
        if self.strays:
            raise ValueError(self.describe_strays())

    def describe_strays(self) -> str:
        found = [
            f"{word!r} in {name!r} (row {line})"
            for name, lines in self.strays.items()
            for word, line in lines.items()
        ]
        words = list(dict.fromkeys(word for lines in self.strays.values() for word in lines))
        typed = shlex.join(words[: 4 * _MOST_NAMED])
        more = f", and {len(found) - _MOST_NAMED} more" * (len(found) > _MOST_NAMED)
        return (
            f"Words stand among the numbers: {', '.join(found[:_MOST_NAMED])}{more}. Leave such "
            f"cells as they are with --keep {typed}, or name in --missing those that mean none."
        )


def _in_output(values: np.ndarray, rows: Rows, name: str, empty: float) -> np.ndarray:
    if len(values) == len(rows.sources):
        return values
    return np.where(rows.is_added & (name not in rows.copied), empty, values[rows.sources])


_Read = tuple[pd.DataFrame, Rows, np.ndarray, np.ndarray]


def _read_across(source: Source, layout: Layout, numbers: dict[str, Numbers]) -> _Read:
    n_rows, times = len(source.lines), pd.Index(list(layout.column_times.values()))
    index = pd.MultiIndex.from_product([range(n_rows), times], names=["series", "time"])
    values = np.column_stack([column.values for column in numbers.values()]).ravel()
    slots, is_step = len(times) * np.arange(n_rows), np.ones(n_rows, dtype=bool)
    return pd.DataFrame({VALUE: values}, index), Rows.unchanged(n_rows), slots, is_step


def _read_down(
    source: Source, layout: Layout, numbers: dict[str, Numbers], every: str | None
) -> _Read:
    n_rows = len(source.lines)
    owners = number_series(source.cells, layout.series, n_rows)
    stamps = _read_stamps(source, layout, owners)
    steps = np.flatnonzero(stamps.notna())
    steps = steps[np.lexsort([ticks(stamps[steps]), owners[steps]])]
    is_read = np.any([column.is_reading for column in numbers.values()], axis=0)
    steps = steps[~_in_skipped_hour(stamps[steps], is_read[steps])]
    is_step = np.zeros(n_rows, dtype=bool)
    is_step[steps] = True

    rows = Rows.unchanged(n_rows)
    if every is not None:
        rows, stamps = add_rows(source, layout, stamps, owners, steps, every)
        owners, steps = owners[rows.sources], np.flatnonzero(is_step[rows.sources])
        steps = steps[np.lexsort([ticks(stamps[steps]), owners[steps]])]
    X = pd.DataFrame(
        {x: _in_output(each.values, rows, x, np.nan)[steps] for x, each in numbers.items()},
        index=range(len(steps)),
    ).reindex(columns=layout.features)
    is_first = are_first(stamps[steps], owners[steps])
    slots = np.full(len(rows.sources), -1)
    slots[steps] = np.cumsum(is_first) - 1
    if not is_first.all():
        X = X.groupby(slots[steps]).mean()  # readings at one instant
    firsts = steps[is_first]
    times = stamps[firsts]
    times = times.astype("int64") if times.dtype.kind == "f" and not (times % 1).any() else times
    index = pd.MultiIndex.from_arrays([owners[firsts], times], names=["series", "time"])
    return X.set_axis(index), rows, slots, is_step


def _read_stamps(source: Source, layout: Layout, owners: np.ndarray) -> pd.Index:
    time, cells = layout.time, source.cells
    if time is None:
        return pd.Index(pd.Series(owners).groupby(owners).cumcount(), dtype=float)
    stamps = time.read(cells)
    dated = np.flatnonzero(stamps.notna())
    # A row without a time is left alone, but one with an impossible time is a slip to correct.
    undated = np.flatnonzero(stamps.isna())
    written = [arrow.texts(arrow.take(cells[name], undated)).to_pylist() for name in time.columns]
    slips = {
        row: " ".join(texts)
        for row, *texts in zip(undated, *written, strict=True)
        if all(re.match(r"\d", text) for text in texts)
    }
    for row, text in slips.items():
        # One alone at an end is a count of the rows, or a line that was cut short.
        if len(slips) > 1 or dated.min(initial=row) < row < dated.max(initial=row):
            raise ValueError(
                f"Row {source.lines[row]} has {text!r} in {' + '.join(time.columns)}, which is no "
                "time like the others. Correct it, or check --dayfirst, --monthfirst and "
                "--time-format."
            )
    return past_midnight(stamps, owners) if is_clock(time) else stamps


def _in_skipped_hour(stamps: pd.Index, is_read: np.ndarray) -> np.ndarray:
    found = np.zeros(len(stamps), dtype=bool)
    read, empty = np.flatnonzero(is_read), np.flatnonzero(~is_read)
    after = np.searchsorted(read, empty)
    empty, after = (each[(after > 0) & (after < len(read))] for each in (empty, after))
    found[empty] = is_skipped(stamps[empty], stamps[read[after - 1]], stamps[read[after]])
    return found

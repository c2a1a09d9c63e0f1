"""How a table is to be read. It is found once, and holds for every file of a folder."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from .. import cells as arrow
from ..cells import Cells
from ..options import ReadOptions
from . import roles
from .choice import check_first_row, find_order
from .dates import times_in_names
from .numbers import Notation, Numbers, find_decimal, looks_like_number, marker_value, parse
from .order import find_owner, number_series
from .source import MOST_NAMED, NoTableError, Source, named_columns
from .times import Time

#: The one feature of a table whose columns are times.
VALUE = "value"


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """The time, the series and the readings among a table's columns.

    Attributes
    ----------
    row_type : str or None
        The column that tells types of record apart. A type that never reads a column has no gaps
        in it.
    column_times : dict
        Where each row is a series and the columns are times: each column's time.
    notations : dict
        The columns to fill, and how each writes its numbers.
    markers : dict
        For each of them, what means no reading.
    others : dict
        Every remaining column, and why it is left as it is.
    """

    time: Time | None
    series: list[str]
    row_type: str | None
    column_times: dict[str, Any]
    notations: dict[str, Notation]
    markers: dict[str, list[str]]
    keep: Sequence[str]
    decimal: str
    others: dict[str, str]

    @classmethod
    def find(cls, source: Source, options: ReadOptions) -> tuple[Self, dict[str, Numbers]]:
        """The layout, and the columns to fill as they were read along the way."""
        cells = source.cells
        wanted = named_columns(cells, "--columns", options.columns)
        column_times = {} if options.time else times_in_names(list(cells), options.dayfirst)
        time, series, rows = find_order(source, options, wanted, is_wide=bool(column_times))
        column_times = {} if time else column_times
        check_first_row(source, time, options)
        if not (time or column_times or options.series):
            series = find_owner({name: cells[name] for name in cells if name not in wanted})
        keys = [*series, *(time.columns if time else ())]
        names = [name for name in wanted or column_times or cells if name not in keys]
        names = [name for name in names if arrow.holds_numbers_or_text(cells[name])]
        decimal = options.decimal or find_decimal({x: cells[x] for x in names}, source.delimiter)

        markers = {name: _markers_of(name, cells, options.missing, decimal) for name in names}
        numbers = {
            name: Numbers.read(cells[name], decimal, markers[name], options.keep)
            for name in names
            if wanted or _may_hold_numbers(cells[name])
        }
        others = {name: "not numeric" for name in cells if name not in keys and name not in numbers}
        if not column_times:
            dated = {name: _on_rows(column, rows) for name, column in numbers.items()}
            owners = number_series(cells, series, len(source.lines))[rows]
            others |= _find_roles(source, dated, owners, are_chosen=bool(wanted))
        others |= {name: "not chosen" for name in others if wanted and name not in wanted}
        numbers = {name: column for name, column in numbers.items() if name not in others}
        if not any(column.is_reading.any() for column in numbers.values()):
            raise NoTableError(
                f"None of the columns {list(cells)[:MOST_NAMED]} holds numbers to learn from. "
                "Remove any units from the cells, and check --header, --columns and --decimal."
            )
        layout = cls(
            time=time,
            series=series,
            row_type=None if wanted or column_times else roles.find_row_type(cells, keys),
            column_times={name: column_times[name] for name in numbers if name in column_times},
            notations=_find_notations(cells, numbers, decimal, is_one=bool(column_times)),
            markers=markers,
            keep=options.keep,
            decimal=decimal,
            others={name: others[name] for name in cells if name in others},
        )
        return layout, numbers

    @property
    def features(self) -> list[str]:
        return [VALUE] if self.column_times else list(self.notations)

    def read_numbers(self, cells: Cells) -> dict[str, Numbers]:
        return {
            name: Numbers.read(cells[name], self.decimal, self.markers[name], self.keep)
            for name in self.notations
            if name in cells
        }


def _may_hold_numbers(column: pa.Array) -> bool:
    """A first glance, which spares the reading of whole columns of text."""
    texts = [] if arrow.is_number(column) else arrow.sample(column, 50)
    return len(set(texts)) < 10 or any(map(looks_like_number, texts))


def _find_notations(
    cells: Cells, numbers: dict[str, Numbers], decimal: str, is_one: bool
) -> dict[str, Notation]:
    """Each column's notation; or, if they are all one feature, the one that they share."""
    if not is_one:
        return {name: Notation.of(cells[name], x.values, decimal) for name, x in numbers.items()}
    column = pa.concat_arrays([arrow.texts(cells[name]) for name in numbers])
    return dict.fromkeys(numbers, Notation.of(column, parse(column, decimal), decimal))


def _on_rows(numbers: Numbers, rows: np.ndarray) -> Numbers:
    if len(rows) == len(numbers.values):
        return numbers
    masks = numbers.is_marked[rows], numbers.is_kept[rows]
    return Numbers(numbers.values[rows], *masks, numbers.strays)


def _find_roles(
    source: Source, numbers: dict[str, Numbers], owners: np.ndarray, are_chosen: bool
) -> dict[str, str]:
    """Why some columns are not to be filled."""
    found = {}
    for name, column in numbers.items():
        if not column.is_reading.any():
            found[name] = "not numeric" if column.is_kept.any() else "no reading"
        elif are_chosen:
            continue
        elif name in source.labels:
            found[name] = "index"
        elif column.strays and 2 * column.is_reading.sum() < column.is_kept.sum():
            found[name] = "not numeric"
        elif role := roles.label_role(name, source.cells[name], column):
            found[name] = role
        elif roles.is_constant(column):
            found[name] = "constant"
    readings = {name: column for name, column in numbers.items() if name not in found}
    if are_chosen or not readings:
        # With nothing else to fill, what merely counts or stays put is the reading.
        return {name: role for name, role in found.items() if role not in ("counter", "constant")}
    return found | dict.fromkeys(roles.find_events(readings, owners), "mostly blank")


def _markers_of(name: str, cells: Cells, given: Sequence[str], decimal: str) -> list[str]:
    """The markers for all columns, and those given as COLUMN=MARKER for this one."""
    pairs = [marker.rpartition("=") for marker in given]
    own = [marker for column, _, marker in pairs if column == name]
    shared = ["".join(pair) for pair in pairs if pair[0] not in cells]
    nines = [marker for marker in shared if re.fullmatch(r"9{2,}([.,][09]*)?", marker)]
    if len(nines) < 2:
        return own + shared
    # Where each column has its own run of nines, a shorter run amid the readings is one of them.
    values = parse(cells[name], decimal)
    readings = values[~np.isin(values, [marker_value(marker, decimal) for marker in shared])]
    for marker in set(nines) - set(own):
        value = marker_value(marker, decimal)
        if pd.Series(readings).between(value, 2 * value).any() and (values == value).any():
            shared.remove(marker)
            warnings.warn(
                f"{marker} lies among the readings of {name!r}, so it was taken as one. If it "
                f"means no reading there, pass --missing '{name}={marker}'.",
                stacklevel=1,
            )
    return own + shared

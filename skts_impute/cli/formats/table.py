"""A file as a table of cells, to be written back with nothing changed but what is asked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells as arrow
from ..cells import MIXED, TEXT, Cells
from ..reading.numbers import Notation, parse
from ..reading.rows import Rows
from ..reading.source import Source


@dataclass(frozen=True, eq=False)
class Change:
    """New values for some rows of the output, and how to write them if they are readings."""

    rows: np.ndarray
    values: pa.Array
    notation: Notation | None = None

    def texts(self) -> pa.Array:
        if self.notation is None:
            return arrow.texts(self.values)
        return self.notation.spell(self.values.to_numpy())


@dataclass(frozen=True, eq=False)
class Edits:
    """A table as it is to be written: its rows, and the changes to old and new columns."""

    rows: Rows
    changes: dict[str, Change]

    def apply(self, cells: Cells) -> Cells:
        """The edited columns, each of the type that it had."""
        rows, edited = self.rows, dict(cells)
        if rows.is_added.any():
            kept = pa.array(rows.sources, mask=rows.is_added)
            for name, column in cells.items():
                edited[name] = arrow.take(column, rows.sources if name in rows.copied else kept)
        for name, change in self.changes.items():
            if name not in edited or edited[name].type == pa.null():
                edited[name] = pa.nulls(len(rows.sources), change.values.type)
            edited[name] = _changed(edited[name], change)
        return edited


class Table(Protocol):
    @property
    def source(self) -> Source: ...

    @property
    def place(self) -> str:
        """Where in its file the table is, in words."""

    def write(self, path: Path, edits: Edits) -> None: ...


def _changed(column: pa.Array, change: Change) -> pa.Array:
    if not len(change.rows):
        return column
    if pa.types.is_dictionary(column.type):
        # New values follow the old categories, which keep their order.
        values = _changed(column.dictionary_decode(), change)
        levels = pc.unique(pa.concat_arrays([column.dictionary, values.drop_null()]))
        places = pc.index_in(values, levels)
        fits = len(levels) < 2 ** (column.type.index_type.bit_width - 1)
        places = places.cast(column.type.index_type) if fits else places
        return pa.DictionaryArray.from_arrays(places, levels, ordered=column.type.ordered)
    places = np.arange(len(column))
    places[change.rows] = len(column) + np.arange(len(change.rows))
    return arrow.take(pa.concat_arrays([column, _converted(change, column)]), places)


def _converted(change: Change, column: pa.Array) -> pa.Array:
    values, kind = change.values, column.type
    if kind == MIXED:
        is_number = arrow.is_number(values)
        parts = [values, pa.nulls(len(values))][:: 1 if is_number else -1]
        return pa.StructArray.from_arrays(
            [parts[0].cast(pa.float64()), parts[1].cast(TEXT)], fields=list(MIXED)
        )
    if arrow.is_text(column) or pa.types.is_decimal(kind):
        return change.texts().cast(kind)
    if pa.types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        values = pa.array(parse(values, ".").round().clip(limits.min, limits.max))
    return values.cast(kind, safe=False)


def unique_labels(names: list[str]) -> list[str]:
    firsts = {name: place for place, name in reversed(list(enumerate(names)))}
    return [
        name if name and firsts[name] == place else f"{name or 'column'} #{place + 1}"
        for place, name in enumerate(names)
    ]

"""Parquet files, whose schema, codecs and row groups are kept."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..cells import TEXT
from ..reading.source import Source
from .table import Edits, unique_labels

SUFFIXES = (".parquet", ".pq", ".parq")
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}


class ParquetTable:
    """A file, or some of its row groups. ``keys`` are the values that its folders stand for."""

    def __init__(
        self, path: Path, groups: Sequence[int] | None = None, keys: Mapping[str, str] | None = None
    ) -> None:
        try:
            with pq.ParquetFile(path) as file:
                groups = range(file.num_row_groups) if groups is None else groups
                table, self._metadata = file.read_row_groups(groups), file.metadata
        except pa.ArrowInvalid as error:
            raise ValueError(f"{path} is no Parquet file ({error}). Check its name.") from error
        self._schema = table.schema
        self._groups = [self._metadata.row_group(number) for number in groups]
        columns = (column.combine_chunks() for column in table.columns)
        self._cells = dict(zip(unique_labels(table.column_names), columns, strict=True))
        implied = {
            name: pa.repeat(pa.scalar(value, TEXT), len(table))
            for name, value in (keys or {}).items()
            if name not in self._cells
        }
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        labels = [*implied, *(name for name in index if isinstance(name, str))]
        self.source = Source(self._cells | implied, np.arange(1, len(table) + 1), labels=labels)
        self.place = f"{len(table):,} rows"

    def write(self, path: Path, edits: Edits) -> None:
        cells, old = edits.apply(self._cells), list(self._schema)
        fields = old + [pa.field(name, cells[name].type) for name in list(cells)[len(old) :]]
        fields = [
            field.with_type(column.type).with_nullable(field.nullable or column.null_count > 0)
            for field, column in zip(fields, cells.values(), strict=True)
        ]
        table = pa.table(list(cells.values()), schema=pa.schema(fields, self._schema.metadata))
        # An added row joins the group of the row above it.
        firsts = np.cumsum([0, *(group.num_rows for group in self._groups)])[:-1]
        places = np.append(np.flatnonzero(~edits.rows.is_added), len(table))
        bounds = np.append(places[firsts], len(table))
        with pq.ParquetWriter(path, table.schema, **self._storage(table)) as writer:
            for start, length in zip(bounds, np.diff(bounds), strict=False):
                writer.write_table(table.slice(start, length), row_group_size=max(length, 1))

    def _storage(self, table: pa.Table) -> dict[str, Any]:
        """The writer's options that store the columns as before, and new ones like the first."""
        chunks = [group.column(x) for group in self._groups[:1] for x in range(group.num_columns)]
        codecs = {x.path_in_schema: _CODECS.get(x.compression, x.compression) for x in chunks}
        first = next(iter(codecs.values()), "NONE")
        is_mixed = len(set(codecs.values())) > 1
        return {
            "compression": dict.fromkeys(table.column_names, first) | codecs if is_mixed else first,
            "use_deprecated_int96_timestamps": any(x.physical_type == "INT96" for x in chunks),
        }

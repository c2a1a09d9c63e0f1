"""Parquet files, whose schema is kept."""

from pathlib import Path

import numpy as np

from .table import Edits, Table


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self.arrow = pyarrow.parquet.read_table(path)
        self.cells = self.arrow.to_pandas(ignore_metadata=True, date_as_object=False)
        self.cells.index += 1

    def write(self, path: Path, edits: Edits) -> None:
        import pyarrow.compute
        import pyarrow.parquet

        table = self.arrow.take(pyarrow.array(edits.rows, mask=edits.rows < 0))
        columns, fields = table.columns, list(table.schema)
        for name, values in edits.cells.items():
            if name not in self.cells.columns:
                columns.append(pyarrow.array(values.reindex(range(len(table)))))
                fields.append(pyarrow.field(name, columns[-1].type))
                continue
            place = self.cells.columns.get_loc(name)
            old = columns[place].combine_chunks()
            is_text = pyarrow.types.is_string(old.type) or pyarrow.types.is_large_string(old.type)
            values = values.map(edits.spell.get(name, str)) if is_text else values
            plain = old.dictionary_decode() if pyarrow.types.is_dictionary(old.type) else old
            new = pyarrow.array(values.sort_index().tolist()).cast(plain.type, safe=False)
            changed = np.isin(np.arange(len(table)), values.index)
            column = pyarrow.compute.replace_with_mask(plain, pyarrow.array(changed), new)
            columns[place] = column if plain is old else column.dictionary_encode()
            fields[place] = fields[place].with_type(columns[place].type)
        if (edits.rows < 0).any():
            fields = [field.with_nullable(True) for field in fields]
        schema = pyarrow.schema(fields, table.schema.metadata)
        pyarrow.parquet.write_table(pyarrow.table(columns, schema=schema), path)

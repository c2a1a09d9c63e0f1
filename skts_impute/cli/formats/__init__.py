"""Open and write a file by the kind that its name tells."""

from pathlib import Path

import pandas as pd

from .parquet import ParquetTable
from .table import Table
from .text import TextTable
from .workbook import SheetTable, put

_KINDS = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}
_UNREADABLE = (".xls", ".xlsm", ".ods", ".zip", ".gz", ".json", ".feather")


def kind_of(path: Path) -> str:
    if path.suffix.lower() in _UNREADABLE:
        raise ValueError(
            f"{path}: {path.suffix} files are not supported. Use CSV, TSV, Parquet or xlsx."
        )
    return _KINDS.get(path.suffix.lower(), "text")


def open_table(path: Path, encoding: str, sheet: str | None) -> Table:
    path.stat()
    kind = kind_of(path)
    if kind == "text":
        return TextTable(path, encoding)
    return ParquetTable(path) if kind == "parquet" else SheetTable(path, sheet)


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """For an output of another kind than the input."""
    if kind_of(path) == "text":
        frame.to_csv(path, index=False, sep="\t" if path.suffix.lower() == ".tsv" else ",")
    elif kind_of(path) == "parquet":
        mixed = [
            name for name in frame if pd.api.types.infer_dtype(frame[name]).startswith("mixed")
        ]
        frame.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False)
    else:
        import openpyxl

        book = openpyxl.Workbook()
        for row, values in enumerate([frame.columns, *frame.itertuples(index=False)], start=1):
            for place, value in enumerate(values, start=1):
                put(book.active.cell(row, place), None if pd.isna(value) else value)
        book.save(path)

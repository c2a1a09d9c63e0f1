"""Open and write a file by the kind that its name tells."""

from pathlib import Path

from ..options import ReadOptions
from .parquet import SUFFIXES, ParquetTable
from .table import Table
from .text import TextTable

_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")
_UNREADABLE = (".xls", ".xlsm", ".ods", ".zip", ".xz", ".json", ".feather")


def suffix_of(path: Path) -> str:
    """The suffix that tells a file's kind, before any that tells its compression."""
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix.lower()


def kind_of(path: Path) -> str:
    suffix = suffix_of(path)
    kind = "parquet" if suffix in SUFFIXES else "xlsx" if suffix == ".xlsx" else "text"
    if suffix in _UNREADABLE or (kind != "text" and path.suffix in _COMPRESSED):
        raise ValueError(
            f"{path}: {path.suffix} files are not supported. Use CSV, TSV, Parquet or xlsx."
        )
    return kind


def is_same_kind(source: Path, target: Path) -> bool:
    is_respaced = {suffix_of(source), suffix_of(target)} == {".csv", ".tsv"}
    return kind_of(source) == kind_of(target) and not is_respaced


def open_table(options: ReadOptions) -> Table:
    options.input.stat()
    kind = kind_of(options.input)
    if kind == "xlsx":
        from .xlsx import SheetTable

        return SheetTable(options)
    return ParquetTable(options.input) if kind == "parquet" else TextTable(options)

"""A folder of Parquet files, as parts that each fit in memory."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .. import cells as arrow
from ..reading.source import Source
from .parquet import SUFFIXES, ParquetTable

#: A file with more cells is split between its row groups.
_MOST_CELLS = 30_000_000
_SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS = 2_000_000, 20
#: Summaries of the files' footers, which a fill would make untrue.
_SUMMARIES = ("_metadata", "_common_metadata")


@dataclass(frozen=True)
class Part:
    """Some row groups of a file, and their place within the folder that is written."""

    path: Path
    groups: tuple[int, ...]
    n_rows: int
    name: Path

    def open(self) -> ParquetTable:
        # Folders such as station=7 stand for columns.
        pairs = (unquote(folder).partition("=") for folder in self.name.parent.parts)
        return ParquetTable(self.path, self.groups, {x: value for x, mark, value in pairs if mark})


def _is_data(path: Path, folder: Path) -> bool:
    is_hidden = any(name[0] in "._" and "=" not in name for name in path.relative_to(folder).parts)
    return path.suffix.lower() in SUFFIXES and path.is_file() and not is_hidden


def other_files(folder: Path) -> list[Path]:
    """What the output copies: all folders, and the files that neither hold nor describe data."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if not _is_data(path, folder) and path.name not in _SUMMARIES and path.suffix != ".crc"
    ]


def find_parts(folder: Path) -> list[Part]:
    """In the order of their names, in which 10 follows 9."""
    paths = [path for path in folder.rglob("*") if _is_data(path, folder)]
    parts = []
    for path in sorted(paths, key=lambda x: re.sub(r"\d+", lambda n: n[0].zfill(20), str(x))):
        metadata, name = pq.read_metadata(path), path.relative_to(folder)
        sizes = np.array([metadata.row_group(x).num_rows for x in range(metadata.num_row_groups)])
        batches = (np.cumsum(sizes) - sizes) * metadata.num_columns // _MOST_CELLS
        for batch in np.unique(batches) if len(sizes) else [0]:
            groups = np.flatnonzero(batches == batch)
            own = name.with_stem(f"{name.stem}.{int(batch):04}") if batches.any() else name
            parts.append(Part(path, tuple(groups.tolist()), int(sizes[groups].sum()), own))
    if not any(part.n_rows for part in parts):
        raise ValueError(f"{folder} holds no Parquet data. Name a file, or a folder of them.")
    return parts


def sample_of(parts: list[Part]) -> tuple[Source, np.ndarray]:
    """The first and last rows of every part as one table, and the part of each row."""
    import dask

    found = dask.compute(*(dask.delayed(_ends)(part, len(parts)) for part in parts))
    tables = [table for table, _ in found]
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(f"The files are not of one table ({error}). Fill them apart.") from error
    cells = {name: table[name].combine_chunks() for name in table.column_names}
    labels = [name for _, names in found for name in names]
    owners = np.repeat(np.arange(len(parts)), [len(each) for each in tables])
    return Source(cells, np.arange(1, len(table) + 1), labels=list(set(labels))), owners


def _ends(part: Part, n_parts: int) -> tuple[pa.Table, list[str]]:
    source = part.open().source
    most = max(_SAMPLE_CELLS // n_parts // len(source.cells), _FEWEST_SAMPLE_ROWS)
    rows = np.arange(part.n_rows)
    rows = rows[(rows < most // 2) | (rows >= part.n_rows - most // 2)]
    cells = {name: arrow.plain(arrow.take(each, rows)) for name, each in source.cells.items()}
    return pa.table(cells), list(source.labels)

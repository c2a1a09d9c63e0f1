"""``skts-impute fill`` on a folder of Parquet files, through Dask.

Each file is read, and written back, as it would be alone. Between the two, the readings of all
files are one Dask frame, so that a gap may span files.
"""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..io.containers import Keys
from ..io.partitions import fill_lazily, take_sample
from . import summary
from .changes import check_new_names, make_edits
from .fill import check_options
from .filling import Filler
from .formats.folder import Part, find_parts, other_files, sample_of
from .formats.parquet import ParquetTable
from .options import Options, WriteOptions
from .reading.dataset import Dataset
from .reading.layout import Layout
from .targets import check_targets, written_whole

_SERIES, _TIME = "(series)", "(time)"


def run(options: Options) -> None:
    try:
        import dask.dataframe
    except ImportError as error:
        raise ImportError("A folder needs Dask. Install the extra skts-impute[dask].") from error
    source, write = options.read.input, options.write
    assert write.output is not None
    if options.read.every or write.report or write.draws:
        raise ValueError("--every, --draws and --report work on one file, not on a folder.")
    check_options(options)
    check_targets(source, write.output)
    if write.output.exists():
        raise ValueError(f"{write.output} exists. Name a new folder.")
    parts = find_parts(source)
    with ExitStack() as stack:
        if write.scheduler in (None, "threads", "processes", "sync"):
            stack.enter_context(dask.config.set(scheduler=write.scheduler or "threads"))
        else:
            from distributed import Client

            stack.enter_context(Client(write.scheduler))
        sample, owners = sample_of(parts)
        layout, numbers = Layout.find(sample, options.read)
        check_new_names(sample.cells, layout, write)
        data = Dataset.read(sample, layout, numbers)
        parts = _in_time_order(parts, owners, data)

        types = {name: column.type for name, column in sample.cells.items()}
        time_type = data.X.index.dtypes["time"]
        reader = _Reader(layout, types, time_type if time_type.kind in "mM" else float)
        is_timed = bool(layout.time or layout.column_times)
        keys = Keys(time=_TIME if is_timed else None, series=_SERIES, keep=True)
        first = reader.frame(max(parts, key=lambda part: part.n_rows > 0))
        with dask.config.set({"dataframe.convert-string": False}):
            frame = dask.dataframe.from_map(
                reader.frame, parts, meta=first.iloc[:0], enforce_metadata=False
            )
        X = _indexed(take_sample(frame, keys))
        filler = Filler.fit(X, options.model, layout)
        fill = partial(_fill, filler, write.interval)
        meta = _side_by_side([np.empty((0, len(layout.features)))] * (3 if write.interval else 1))
        filled = fill_lazily(frame, filler.imputer, fill, meta, keys, markers={})

        target = stack.enter_context(written_whole(write.output))
        _copy_folders(source, target)
        save = partial(_save, reader, parts, target, write)
        counts = filled.map_partitions(save, meta={"filled": int, "left empty": int}).compute()
    survey = summary.Survey.of(X, filler.imputer.kinds_)
    place = f"{len(parts):,} parts of {source}; suspects are counted in {len(X):,} rows"
    facts = summary.describe(data, place, is_sample=True) + survey.advice(options.model.outliers)
    totals = survey.of_fill(filler.imputer, counts.groupby(level=0, sort=False).sum())
    summary.conclude(facts, totals, options)


def _in_time_order(parts: list[Part], owners: np.ndarray, sample: Dataset) -> list[Part]:
    """A series that spans files must meet them in order, whatever they are called."""
    if sample.layout.time is None:
        return parts
    slots = next(iter(sample.targets.values())).slots
    times = pd.Series(sample.X.index.get_level_values("time")[slots])[slots >= 0]
    starts = times.groupby(owners[slots >= 0]).min().reindex(range(len(parts)))
    return [parts[number] for number in starts.sort_values(kind="stable").index]


@dataclass(frozen=True, eq=False)
class _Reader:
    """Reads every part by the layout, and with the columns, of the whole folder."""

    layout: Layout
    types: dict[str, pa.DataType]
    time_type: Any

    def read(self, part: Part) -> tuple[ParquetTable, Dataset]:
        table = part.open()
        for name in self.types.keys() - table.source.cells.keys() - self.layout.notations.keys():
            table.source.cells[name] = pa.nulls(part.n_rows, self.types[name])
        data = Dataset.read(table.source, self.layout, self.layout.read_numbers(table.source.cells))
        try:
            data.check_strays()
        except ValueError as error:
            raise ValueError(f"{part.path}: {error}") from error
        return table, data

    def frame(self, part: Part) -> pd.DataFrame:
        """The part's readings, with series named alike in all parts."""
        table, data = self.read(part)
        frame, layout = data.X.reset_index(drop=True), self.layout
        owners, times = (data.X.index.get_level_values(level) for level in ("series", "time"))
        if layout.column_times:
            names = np.array([f"{part.name}:{row}" for row in range(part.n_rows)], dtype=object)
        else:
            names = data.series_names(table.source.cells)
        frame[_SERIES] = pd.Series(names[owners], dtype=object)
        if layout.time or layout.column_times:
            frame[_TIME] = times.astype(self.time_type)
        return frame


def _indexed(frame: pd.DataFrame) -> pd.DataFrame:
    """Without a time, the index counts the rows."""
    index = pd.MultiIndex.from_arrays(
        [frame[_SERIES], frame.get(_TIME, frame.index)], names=["series", "time"]
    )
    return frame.drop(columns=[_SERIES, _TIME], errors="ignore").set_axis(index)


def _fill(filler: Filler, coverage: float | None, frame: pd.DataFrame) -> pd.DataFrame:
    """The fills, and beside them the ends of their intervals."""
    result = filler.fill(_indexed(frame), coverage)
    return _side_by_side([result.filled, *result.interval]).set_axis(frame.index)


def _side_by_side(arrays: list[np.ndarray]) -> pd.DataFrame:
    return pd.DataFrame(np.hstack(arrays)).rename(columns=str)


def _copy_folders(source: Path, target: Path) -> None:
    target.mkdir()
    for path in other_files(source):
        copy = target / path.relative_to(source)
        copy.mkdir() if path.is_dir() else shutil.copy(path, copy)


def _save(
    reader: _Reader,
    parts: list[Part],
    target: Path,
    options: WriteOptions,
    completions: pd.DataFrame,
    partition_info: Any = None,
) -> pd.DataFrame:
    part = parts[partition_info["number"]]
    table, data = reader.read(part)
    filled, *interval = np.hsplit(completions.to_numpy(float), 3 if options.interval else 1)
    edits, counts = make_edits(data, filled, interval, options)
    table.write(target / part.name, edits)
    return counts

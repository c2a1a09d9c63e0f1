"""``skts-impute fill`` on a folder of Parquet files, through Dask."""

from argparse import Namespace
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..io.containers import Keys
from ..io.partitions import fill_lazily, take_sample
from .dataset import Dataset, named_columns
from .fill import check_new_names, conclude, configure, impute, new_cells, summarize, training_rows
from .numbers import Numbers
from .targets import check_targets, written_whole
from .times import read_times

_TALLY = "__tally__"


def run(options: Namespace) -> None:
    try:
        import dask.dataframe
    except ImportError as error:
        raise ImportError("A folder needs Dask. Install the extra skts-impute[dask].") from error
    if options.every or options.report:
        raise ValueError("--every and --report work on one file, not on a folder. Leave them out.")
    check_targets(options.input, options.output)
    if options.output.exists():
        raise ValueError(f"{options.output} exists. Name a new folder.")
    if not any(options.input.rglob("*.parq*")):
        raise ValueError(
            f"{options.input} holds no Parquet files. Name a file, or a folder of them."
        )
    imputer = configure(options)
    with ExitStack() as stack:
        if options.scheduler in (None, "threads", "processes", "sync"):
            stack.enter_context(dask.config.set(scheduler=options.scheduler or "threads"))
        else:
            from distributed import Client

            stack.enter_context(Client(options.scheduler))
        table = dask.dataframe.read_parquet(options.input)
        index = table.index.name
        table = table.reset_index() if index else table
        series = named_columns(table._meta, "--series", options.series)
        if len(series) > 1:
            raise ValueError("A folder takes one --series column. Combine them into one first.")
        keys = Keys(series=series[0] if series else None, keep=True)
        data = Dataset.read(take_sample(table, keys).reset_index(drop=True), "", options)
        check_new_names(data, options)
        imputer.fit(training_rows(data, options))

        time = list(data.times.spellings) if data.times else []
        keys = Keys(time[0] if len(time) == 1 else None, keys.series, keep=True)
        precisions = {name: column.without_values() for name, column in data.numbers.items()}
        met = data.cells[series[0]].astype(str).unique() if series else []
        fill = _PartitionFiller(imputer, precisions, time, keys, pd.Index(met, dtype=str), options)
        markers = pd.to_numeric(pd.Series(options.missing, dtype=object), errors="coerce").dropna()
        meta = fill(data.cells.iloc[:2]).iloc[:0]
        filled = fill_lazily(table, imputer, fill, meta, keys, list(markers))
        target = stack.enter_context(written_whole(options.output))
        target.mkdir()
        write = partial(_write, target, index, list(precisions))
        tallies = filled.map_partitions(write, meta={"filled": int, "empty": int}).compute()
        totals = tallies.groupby(level=0, sort=False).sum()
    conclude(data, summarize(imputer, totals["filled"], totals["empty"]), options, is_sample=True)


@dataclass(frozen=True, eq=False)
class _PartitionFiller:
    imputer: Any
    precisions: dict[str, Numbers]
    time: list[str]
    keys: Keys
    met: pd.Index  # the series in the sample, which the imputer knows by their places here
    options: Namespace

    def __call__(self, cells: pd.DataFrame) -> pd.DataFrame:
        options, steps, cells = self.options, cells.index, cells.reset_index(drop=True)
        X = pd.DataFrame(
            {
                name: Numbers.read(cells[name], known.decimal, options.missing).checked(name).values
                for name, known in self.precisions.items()
            }
        )
        times = read_times(cells, self.time, options.dayfirst).stamps if self.time else steps
        X.index, owners = pd.Index(times), np.zeros(len(X))
        if self.keys.series is not None:
            names = pd.Index(cells[self.keys.series].astype(str))
            owners = self.met.append(names).unique().get_indexer(names)
            X.index = pd.MultiIndex.from_arrays([owners, times])
        result = impute(self.imputer, X, owners, options)
        for name, known in self.precisions.items():
            found = new_cells(result, name, known, options)
            completed = X[name].reset_index(drop=True).fillna(found.pop(name))
            kind = np.float32 if cells[name].dtype == np.float32 else float
            cells = cells.assign(**found, **{name: completed.astype(kind)})
            cells[f"{_TALLY}{name}"] = result.is_fill[name].to_numpy()
        return cells.set_axis(steps)


def _write(
    folder: Any, index: str | None, names: list[str], part: pd.DataFrame, partition_info: Any = None
) -> pd.DataFrame:
    tallies = [f"{_TALLY}{name}" for name in names]
    table = part.drop(columns=tallies)
    table = table.set_index(index) if index else table
    table.to_parquet(folder / f"part.{partition_info['number']:05}.parquet", index=bool(index))
    return pd.DataFrame(
        {"filled": part[tallies].sum().to_numpy(), "empty": part[names].isna().sum()}
    )

"""From a file's cells to a frame that an imputer can take."""

import warnings
from argparse import Namespace
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

import skts_impute

from ..io.reading import read
from ..io.reshape import regularize
from ..io.timeline import RepeatedTimesError
from .formats import open_table
from .formats.table import Table
from .main import METHODS
from .numbers import Numbers, find_decimal
from .times import Times, find_time_columns, read_times

_USUAL_MARKERS = (-200, -99, -999, -9999, -99.9, -999.9, -99999, -32768, 9999, 99999)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table's readings, one row for each row of the output.

    Attributes
    ----------
    X : DataFrame
        Indexed by time, or by series and time.
    rows : ndarray
        Each row's position in the table; -1 for a step that ``--every`` added.
    """

    cells: pd.DataFrame
    X: pd.DataFrame
    rows: np.ndarray
    numbers: dict[str, Numbers]
    times: Times | None
    series_columns: list[str]

    @classmethod
    def read(cls, cells: pd.DataFrame, delimiter: str, options: Namespace) -> Self:
        series = named_columns(cells, "--series", options.series)
        wanted = named_columns(cells, "--columns", options.columns)
        if options.time is None:
            time = find_time_columns(cells.drop(columns=series + wanted))
        else:
            time = [] if options.time == ["none"] else named_columns(cells, "--time", options.time)
        if _is_data(cells.columns):
            raise ValueError("The first row holds readings, not names. Add a header row.")
        times = read_times(cells, time, options.dayfirst) if time else None
        candidates = cells[[name for name in wanted or cells if name not in time + series]]
        numbers = _read_numbers(candidates, delimiter, options)

        X = pd.DataFrame({name: each.values for name, each in numbers.items()})
        keys = cells[series].astype(str)
        owners = (
            keys.groupby(series, sort=False, dropna=False).ngroup()
            if series
            else pd.Series(0, cells.index)
        )
        stamps = owners.groupby(owners).cumcount() if times is None else times.stamps
        X.index = pd.MultiIndex.from_arrays([owners, stamps], names=["series", "time"])
        _check_repeats(X, cells, time, series)
        rows = np.arange(len(X))
        if options.every is not None:
            if times is None:
                raise ValueError("--every needs the time of each row. Name its column with --time.")
            X, rows = _add_steps(X, None if options.every == "auto" else options.every)
        return cls(cells, X if series else X.droplevel(0), rows, numbers, times, series)

    @property
    def stamps(self) -> pd.Series:
        return pd.Series(self.X.index.get_level_values("time"))

    @property
    def owners(self) -> np.ndarray:
        return self.X.index.codes[0] if self.series_columns else np.zeros(len(self.X), dtype=int)

    def describe(self, is_sample: bool = False) -> str:
        time = " + ".join(self.times.spellings) if self.times else "none, so the order of the rows"
        known = [*self.numbers, *self.series_columns, *(self.times.spellings if self.times else ())]
        lines = [
            f"Time: {time}"
            + (
                f", from {self.stamps.min()} to {self.stamps.max()}"
                * (bool(self.times) and not is_sample)
            )
        ]
        if self.series_columns and not is_sample:
            lines.append(f"Series: {self.owners.max() + 1}, by {' + '.join(self.series_columns)}")
        if others := [name for name in self.cells if name not in known]:
            lines.append(f"Left as they are: {', '.join(others)}")
        return "\n".join(lines)


def read_file(options: Namespace) -> tuple[Table, Dataset]:
    table = open_table(options.input, options.encoding, options.sheet)
    data = Dataset.read(table.cells, table.delimiter, options)
    # Where only their order tells the time, an empty row is a step at which nothing was read.
    if len(table.empty_rows) and not data.times and not data.series_columns:
        table.keep_empty_rows()
        data = Dataset.read(table.cells, table.delimiter, options)
    return table, data


def make_imputer(method: str, options: Namespace) -> Any:
    name, parameters = METHODS[method]
    imputer = getattr(skts_impute, name)(**parameters, random_state=options.seed)
    has_effort = options.effort and method == "auto"
    return imputer.set_params(effort=options.effort) if has_effort else imputer


def named_columns(cells: pd.DataFrame, option: str, given: list[str] | None) -> list[str]:
    names = [
        part for name in given or [] for part in ([name] if name in cells else name.split(","))
    ]
    for name in names:
        if name not in cells:
            raise ValueError(
                f"{option} {name!r} is not among the columns {list(cells.columns[:30])}."
            )
    return list(dict.fromkeys(names))


def _is_data(header: pd.Index) -> bool:
    """Station codes and wavelengths are names; a leading date, or fractions throughout, are not."""
    is_number = header.str.match(r"-?\d+([.,]\d+)?( #\d+)?$")
    starts_with_date = header[:1].str.match(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d\d").any()
    return bool(starts_with_date or (is_number.all() and header.str.contains("[.,]").any()))


def _read_numbers(cells: pd.DataFrame, delimiter: str, options: Namespace) -> dict[str, Numbers]:
    decimal = options.decimal or find_decimal(cells, delimiter)
    numbers = {}
    for name in cells:
        column = Numbers.read(cells[name], decimal, options.missing)
        if column.is_numeric or options.columns:
            column.checked(name)
        if column.values.count() and not len(column.strays):
            numbers[name] = column
    if not numbers:
        raise ValueError(
            f"None of the columns {list(cells.columns[:30])} holds numbers to learn from. Remove "
            "any units from the cells, and check --time, --decimal and --missing."
        )
    _warn_of_markers(numbers)
    return numbers


def _warn_of_markers(numbers: dict[str, Numbers]) -> None:
    for name, column in numbers.items():
        for marker in {column.values.min(), column.values.max()} & set(_USUAL_MARKERS):
            others = column.values[column.values != marker]
            if (others - marker).abs().min() > max(others.std(), abs(marker) / 2):
                warnings.warn(
                    f"{name!r} holds {marker:g}, far from its other values, and it was taken as a "
                    f"reading. If it means no reading, pass --missing {marker:g}.",
                    stacklevel=1,
                )
                return


def _check_repeats(
    X: pd.DataFrame, cells: pd.DataFrame, time: list[str], series: list[str]
) -> None:
    try:
        read(X.iloc[:, :1])
    except RepeatedTimesError as error:
        repeated = X.index.duplicated()
        helpful = [
            name
            for name in cells.columns.drop(time + series)
            if name not in X
            and cells.duplicated([*time, *series, name]).sum() < repeated.sum() / 10
        ]
        advice = " ".join([*series, *helpful[:1]]) if helpful else "COLUMN"
        raise ValueError(
            f"{repeated.sum()} rows repeat an earlier time in {' + '.join(time)}, first row "
            f"{cells.index[repeated.argmax()]}. If they are different series, name the column that "
            f"tells them apart: --series {advice}. "
            "Otherwise remove the repeats, or check --time."
        ) from error


def _add_steps(X: pd.DataFrame, every: str | None) -> tuple[pd.DataFrame, np.ndarray]:
    """Each new row goes beside the row before it in time, so the file keeps its order."""
    numbered = pd.DataFrame({"row": np.arange(len(X))}, index=X.index)
    found = regularize(numbered, every)["row"]
    rows = found.fillna(-1).to_numpy(dtype=int)
    is_descending = found.diff().median() < 0
    beside = found.bfill() if is_descending else found.ffill()
    within = np.arange(len(rows)) * (-1 if is_descending else 1)
    order = np.lexsort([within, beside])
    padded = X.reset_index(drop=True).reindex(rows[order])
    return padded.set_axis(found.index[order]), rows[order]

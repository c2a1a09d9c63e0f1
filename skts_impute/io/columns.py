"""Turn a table's columns into numbers, and write fills back into them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from .containers import Rows
from .values import float_type, is_categorical, write_levels, write_numbers

MAX_LEVELS = 50
NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


@dataclass(frozen=True, eq=False)
class Columns:
    """What ``fit`` learned about the columns.

    A numeric column is one feature of the panel. A boolean or categorical column is one
    indicator for each of its commonest levels, or a single indicator if it has just two.
    """

    names: Any
    levels: dict[int, pd.Index]
    markers: list[list[Any]]
    is_named: bool = False

    @classmethod
    def fit(cls, rows: Rows, missing_values: Any) -> Self:
        names = list(rows.columns) if isinstance(rows, pd.DataFrame) else range(rows.shape[1])
        if not isinstance(missing_values, Mapping):
            missing_values = dict.fromkeys(names, missing_values)
        markers = [
            [marker for marker in (each if is_list_like(each) else [each]) if not pd.isna(marker)]
            for each in by_column("missing_values", missing_values, names, default=np.nan)
        ]
        if not isinstance(rows, pd.DataFrame):
            return cls(names, {}, markers)
        levels = {}
        for number, dtype in enumerate(rows.dtypes):
            if dtype.kind not in "fiu" and _has_levels(column := rows.iloc[:, number]):
                column = column.astype(object) if isinstance(dtype, pd.ArrowDtype) else column
                counts = column[~column.isin(markers[number])].value_counts(sort=False)
                commonest = counts[counts > 0].sort_index().nlargest(MAX_LEVELS)
                levels[number] = pd.Index(list(commonest.index), dtype=object)
        return cls(names, levels, markers, is_named=True)

    @property
    def markers_by_name(self) -> dict[Hashable, list[Any]]:
        return {name: each for name, each in zip(self.names, self.markers, strict=True) if each}

    def check_names(self, rows: Rows) -> None:
        """scikit-learn checks names only if they are text; station numbers matter as much."""
        if not self.is_named or not isinstance(rows, pd.DataFrame):
            return
        names = list(rows.columns)
        if names != self.names and not any(isinstance(name, str) for name in names + self.names):
            raise ValueError(
                f"X has the columns {names[:20]}, but fit saw {self.names[:20]}. The feature names "
                "should match those that were passed during fit, in the same order."
            )

    @cached_property
    def owners(self) -> np.ndarray:
        """The column that each of the panel's features stands for."""
        widths = np.ones(len(self.names), dtype=int)
        for number, levels in self.levels.items():
            widths[number] = len(levels) if len(levels) > 2 else 1
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def firsts(self) -> np.ndarray:
        """The first of the panel's features for each column."""
        return np.searchsorted(self.owners, np.arange(len(self.names)))

    @property
    def is_numeric(self) -> np.ndarray:
        """Which of the panel's features are readings rather than indicators."""
        return ~np.isin(self.owners, list(self.levels))

    def each(self, parameter: str, value: Any, default: Any) -> list[Any]:
        """A setting for each of the panel's features, from one for all, a list, or a dict."""
        settings = by_column(parameter, value, self.names, default)
        return [settings[owner] for owner in self.owners]

    def encode(self, rows: Rows) -> np.ndarray:
        """Floats with NaN for every missing cell. They may share memory with ``rows``."""
        if self.levels or (isinstance(rows, pd.DataFrame) and not _is_plain(rows)):
            frame = pd.DataFrame(rows)
            parts = [self._encode_column(frame.iloc[:, n], n) for n in range(frame.shape[1])]
            values = np.vstack(parts, dtype=float).T
        else:
            values = np.asarray(rows)
            if any(self.markers):
                values = np.array(list(map(_unmark, values.T, self.markers))).T
        if np.isinf(values).any():
            row, feature = np.argwhere(np.isinf(values))[0]
            raise ValueError(
                f"Column {self.names[self.owners[feature]]!r} holds an infinity in row {row}. "
                "Replace it with NaN, or declare it with missing_values=[np.inf, -np.inf]."
            )
        return values

    def _encode_column(self, column: pd.Series, number: int) -> np.ndarray:
        markers = self.markers[number]
        if number in self.levels:
            levels, column = self.levels[number], column.astype(object)
            shown = np.arange(len(levels) if len(levels) > 2 else 1)
            absent = (column.isna() | column.isin(markers)).to_numpy()
            return np.where(absent, np.nan, levels.get_indexer(column) == shown[:, None])
        if column.dtype.kind not in "fiub":
            column = column.astype(object)
            column = column.mask(column.isin(markers))
            if infer_dtype(column.dropna()) not in NUMBERS:
                raise ValueError(_not_numeric(column))
        return _unmark(column.to_numpy(dtype=float_type(column.dtype), na_value=np.nan), markers)

    def decode(self, completed: np.ndarray, rows: Rows, missing: np.ndarray) -> Rows:
        """``rows`` with the cells that were ``missing`` taken from ``completed``."""
        if not isinstance(rows, pd.DataFrame) and not self.levels:
            return completed.astype(rows.dtype, copy=False)
        frame = pd.DataFrame(rows)
        if not self.levels and _is_plain(frame):
            values = completed.astype(frame.dtypes.iloc[0], copy=False)
            return pd.DataFrame(values, index=frame.index, columns=frame.columns, copy=False)
        decoded = {}
        for number, first in enumerate(self.firsts):
            column, gaps = frame.iloc[:, number].reset_index(drop=True), missing[:, first]
            if not gaps.any():
                decoded[number] = column.copy()
            elif number in self.levels:
                scores = completed[gaps][:, self.owners == number]
                decoded[number] = _fill_levels(column, gaps, scores, self.levels[number])
            else:
                decoded[number] = write_numbers(column, gaps, completed[:, first])
        return (
            pd.DataFrame(decoded, copy=False).set_axis(frame.index).set_axis(frame.columns, axis=1)
        )


def by_column(parameter: str, value: Any, names: Sequence[Hashable], default: Any) -> list[Any]:
    if isinstance(value, Mapping):
        known = set(names)
        if unknown := [key for key in value if key not in known]:
            raise ValueError(
                f"{parameter} names {unknown}, which X does not have. Use its {list(names)[:20]}."
            )
        return [value.get(name, default) for name in names]
    if not is_list_like(value):
        return [value] * len(names)
    if len(value) != len(names):
        raise ValueError(
            f"{parameter} has {len(value)} entries, but X has {len(names)} features. "
            "Give one for all, or one for each feature."
        )
    return list(value)


def _is_plain(frame: pd.DataFrame) -> bool:
    dtypes = set(frame.dtypes)
    return dtypes == {np.dtype("float64")} or dtypes == {np.dtype("float32")}


def _unmark(values: np.ndarray, markers: list[Any]) -> np.ndarray:
    if not (numbers := [marker for marker in markers if not isinstance(marker, str)]):
        return values
    return np.where(np.isin(values, np.array(numbers, dtype=values.dtype)), np.nan, values)


def _has_levels(column: pd.Series) -> bool:
    return is_categorical(column.dtype) or infer_dtype(column) == "boolean"


def _not_numeric(column: pd.Series) -> str:
    known = column.dropna()
    words = known[pd.to_numeric(known.astype(str), errors="coerce").isna()]
    example = (words if len(words) else known).iloc[0]
    return (
        f"Column {column.name!r} is not numeric: it holds {example!r}. If it tells the time or "
        "the series, name it in time_column or series_column. Otherwise convert it to numbers or "
        "to a category, or drop it."
    )


def _fill_levels(column: pd.Series, gaps: np.ndarray, scores: np.ndarray, levels: pd.Index) -> Any:
    if not len(levels):
        levels = pd.Index(list(column[~gaps].mode()), dtype=object)[:1]
    if not len(levels):
        is_boolean = not is_categorical(column.dtype)
        levels = (
            pd.Index([False]) if is_boolean else getattr(column.dtype, "categories", levels)[:1]
        )
    is_second = np.minimum(scores[:, 0] < 0.5, len(levels) - 1)
    codes = scores.argmax(axis=1) if len(levels) > 2 else is_second
    fills = levels.to_numpy(dtype=object)[codes] if len(levels) else np.full(len(codes), None)
    fills[np.isnan(scores[:, 0])] = None
    return write_levels(column, gaps, fills)

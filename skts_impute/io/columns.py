"""Turn a table's columns into numbers, and write fills back into them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from .containers import Rows

MAX_LEVELS = 50
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


@dataclass(frozen=True, eq=False)
class Columns:
    """What ``fit`` learned about the columns.

    A numeric column is one feature of the panel. A boolean or categorical column is one
    indicator for each of its commonest levels, or a single indicator if it has just two.
    """

    names: Sequence[Hashable]
    levels: dict[int, pd.Index]
    markers: list[Any]

    @classmethod
    def fit(cls, rows: Rows, missing_values: Any) -> Self:
        markers = list(missing_values) if np.ndim(missing_values) else [missing_values]
        markers = [marker for marker in markers if not pd.isna(marker)]
        if not isinstance(rows, pd.DataFrame):
            return cls(range(rows.shape[1]), {}, markers)
        levels = {}
        for number, dtype in enumerate(rows.dtypes):
            if dtype.kind not in "fiu" and _has_levels(column := rows.iloc[:, number]):
                counts = column[~column.isin(markers)].value_counts(sort=False)
                commonest = counts[counts > 0].sort_index().nlargest(MAX_LEVELS)
                levels[number] = pd.Index(list(commonest.index), dtype=object)
        return cls(list(rows.columns), levels, markers)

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

    def encode(self, rows: Rows) -> np.ndarray:
        """Floats with NaN for every missing cell. They may share memory with ``rows``."""
        if self.levels or (isinstance(rows, pd.DataFrame) and not _is_plain(rows)):
            frame = pd.DataFrame(rows)
            parts = [self._encode_column(frame.iloc[:, n], n) for n in range(frame.shape[1])]
            values = np.vstack(parts, dtype=float).T
        else:
            values = self._unmark(np.asarray(rows))
        if np.isinf(values).any():
            row, feature = np.argwhere(np.isinf(values))[0]
            raise ValueError(
                f"Column {self.names[self.owners[feature]]!r} holds an infinity in row {row}. "
                "Replace it with NaN, or declare it with missing_values=[np.inf, -np.inf]."
            )
        return values

    def _unmark(self, values: np.ndarray) -> np.ndarray:
        numbers = [marker for marker in self.markers if not isinstance(marker, str)]
        if not numbers:
            return values
        return np.where(np.isin(values, np.array(numbers, dtype=values.dtype)), np.nan, values)

    def _encode_column(self, column: pd.Series, number: int) -> np.ndarray:
        if number in self.levels:
            levels = self.levels[number]
            codes = levels.get_indexer(column.astype(object))
            shown = np.arange(len(levels) if len(levels) > 2 else 1)
            absent = (column.isna() | column.isin(self.markers)).to_numpy()
            return np.where(absent, np.nan, codes == shown[:, None])
        if column.dtype.kind not in "fiub":
            column = column.astype(object).mask(column.isin(self.markers))
            if pd.api.types.infer_dtype(column.dropna()) not in _NUMBERS:
                raise ValueError(_not_numeric(column))
        return self._unmark(column.to_numpy(dtype=_float_type(column), na_value=np.nan))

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
            column, gaps = frame.iloc[:, number], missing[:, first]
            if not gaps.any():
                decoded[number] = column.array.copy()
            elif number in self.levels:
                scores = completed[gaps][:, self.owners == number]
                decoded[number] = _fill_levels(column, gaps, scores, self.levels[number])
            else:
                decoded[number] = completed[:, first].astype(_float_type(column))
        result = pd.DataFrame(decoded, index=frame.index, copy=False)
        return result.set_axis(frame.columns, axis=1)


def _is_plain(frame: pd.DataFrame) -> bool:
    dtypes = set(frame.dtypes)
    return dtypes == {np.dtype("float64")} or dtypes == {np.dtype("float32")}


def _float_type(column: pd.Series) -> type:
    is_single = column.dtype.kind == "f" and column.dtype.itemsize <= 4
    return np.float32 if is_single else np.float64


def _has_levels(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("boolean", "categorical")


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
        is_boolean = not isinstance(column.dtype, pd.CategoricalDtype)
        levels = pd.Index([False]) if is_boolean else column.cat.categories[:1]
    is_second = np.minimum(scores[:, 0] < 0.5, len(levels) - 1)
    codes = scores.argmax(axis=1) if len(levels) > 2 else is_second
    fills = levels.to_numpy(dtype=object)[codes] if len(levels) else np.full(len(codes), None)
    fills[np.isnan(scores[:, 0])] = None
    filled = column.array.copy()
    if isinstance(filled, pd.Categorical):
        filled = filled.add_categories(
            [level for level in levels if level not in filled.categories]
        )
    filled[gaps] = fills
    return filled

"""Turn a table's columns into numbers, and write fills back into them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from .containers import Rows
from .values import float_type, is_categorical, write_levels, write_numbers

NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
#: Text with more levels than this is taken for ids or free text.
_MOST_TEXT_LEVELS = 50


@dataclass(frozen=True)
class Roles:
    """What the caller says of the columns, as the imputers' parameters of these names do."""

    missing_values: Any = np.nan
    targets: Any = None
    kinds: Any = None


@dataclass(frozen=True, eq=False)
class Columns:
    """What ``fit`` learned about the columns, each of which is one feature of the panel.

    Attributes
    ----------
    names : list or range
    markers : list of list
    is_target : ndarray of shape (n_columns,)
    levels : dict of Index by column number
        For booleans, categoricals and text. Such a feature holds its level's place here.
    unread : set of column numbers
        Ids, free text and the like among the columns that are no targets. Their features are 0.
    """

    names: Any
    markers: list[list[Any]]
    is_target: np.ndarray
    levels: dict[int, pd.Index]
    unread: set[int]

    @classmethod
    def fit(cls, rows: Rows, roles: Roles) -> Self:
        names = list(rows.columns) if isinstance(rows, pd.DataFrame) else range(rows.shape[1])
        given = roles.missing_values
        given = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
        markers = [
            [marker for marker in _as_list(each) if not pd.isna(marker)]
            for each in by_column("missing_values", given, names, default=np.nan)
        ]
        targets = names if roles.targets is None else _as_list(roles.targets)
        is_target = np.array(by_column("targets", dict.fromkeys(targets, True), names, False))
        if not is_target.any():
            raise ValueError("targets is empty. Name the columns to fill, or leave it out for all.")
        kinds = (
            by_column("kinds", roles.kinds, names, default=None)
            if isinstance(roles.kinds, Mapping)
            else [None] * len(names)
        )
        levels, unread = {}, set()
        for number, dtype in enumerate(rows.dtypes if isinstance(rows, pd.DataFrame) else ()):
            if dtype.kind in "fiu":
                continue
            readings = _readings(pd.DataFrame(rows).iloc[:, number], markers[number])
            is_declared = (
                kinds[number] in ("category", "static") and infer_dtype(readings) == "string"
            )
            if (
                is_declared
                or is_categorical(dtype)
                or dtype.kind == "b"
                or _has_few_levels(readings)
            ):
                levels[number] = _levels(readings, dtype)
            elif not is_target[number] and infer_dtype(readings) not in NUMBERS:
                unread.add(number)
        return cls(names, markers, is_target, levels, unread)

    def with_levels_of(self, rows: Rows) -> Self:
        """With the levels that later rows have and ``fit`` did not see, after the others."""
        levels = {}
        for number, known in self.levels.items():
            readings = _readings(pd.DataFrame(rows).iloc[:, number], self.markers[number])
            levels[number] = known.append(
                pd.Index(readings[~readings.isin(known)].unique(), dtype=object)
            )
        return replace(self, levels=levels) if levels else self

    @property
    def not_numbers(self) -> set[int]:
        return {*self.levels, *self.unread}

    def check_names(self, rows: Rows) -> None:
        """scikit-learn checks names only if they are text; station numbers matter as much."""
        if isinstance(self.names, range) or not isinstance(rows, pd.DataFrame):
            return
        names = list(rows.columns)
        if names != self.names and not any(isinstance(name, str) for name in names + self.names):
            raise ValueError(
                f"X has the columns {names[:20]}, but fit saw {self.names[:20]}. The feature names "
                "should match those that were passed during fit, in the same order."
            )

    def encode(self, rows: Rows) -> np.ndarray:
        """Floats with NaN for every missing cell. They may share memory with ``rows``."""
        if self.not_numbers or (isinstance(rows, pd.DataFrame) and not _is_plain(rows)):
            frame = pd.DataFrame(rows)
            parts = [self._encode_column(frame.iloc[:, n], n) for n in range(frame.shape[1])]
            return np.vstack(parts, dtype=float).T
        values = np.asarray(rows)
        return (
            np.array(list(map(_unmark, values.T, self.markers))).T if any(self.markers) else values
        )

    def _encode_column(self, column: pd.Series, number: int) -> np.ndarray:
        markers = self.markers[number]
        if number in self.unread:
            return np.zeros(len(column))
        if number in self.levels:
            codes = self.levels[number].get_indexer(column.astype(object))
            return np.where(codes < 0, np.nan, codes)
        if column.dtype.kind not in "fiub":
            readings = _readings(column, markers)
            if infer_dtype(readings) not in NUMBERS:
                raise ValueError(_not_numeric(readings))
            column = column.astype(object)
            column = column.mask(column.isin(markers))
        return _unmark(column.to_numpy(dtype=float_type(column.dtype), na_value=np.nan), markers)

    def decode(self, completed: np.ndarray, rows: Rows, gaps: np.ndarray) -> Rows:
        """``rows`` with the targets' ``gaps`` from ``completed``, which holds the rest too."""
        frame = pd.DataFrame(rows, copy=False)
        if not self.levels and (not isinstance(rows, pd.DataFrame) or _is_plain(frame)):
            values = completed.astype(frame.dtypes.iloc[0], copy=False)
            if not self.is_target.all():
                values[:, ~self.is_target] = np.asarray(rows)[:, ~self.is_target]
            if not isinstance(rows, pd.DataFrame):
                return values
            return pd.DataFrame(values, index=frame.index, columns=frame.columns, copy=False)
        decoded = {}
        for number, (own, values) in enumerate(zip(gaps.T, completed.T, strict=True)):
            column = frame.iloc[:, number].reset_index(drop=True)
            if not self.is_target[number] or not own.any():
                decoded[number] = column.copy()
            elif number in self.levels:
                # One more place at the end, for the gaps that stay.
                levels = np.array([*self.levels[number], None], dtype=object)
                codes = np.nan_to_num(values[own], nan=-1).round().clip(-1, len(levels) - 1)
                decoded[number] = write_levels(column, own, levels[codes.astype(int)])
            else:
                decoded[number] = write_numbers(column, own, values)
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


def _as_list(value: Any) -> list[Any]:
    return list(value) if is_list_like(value) else [value]


def _readings(column: pd.Series, markers: list[Any]) -> pd.Series:
    column = column.astype(object).dropna()
    return column[~column.isin(markers)] if markers else column


def _has_few_levels(readings: pd.Series) -> bool:
    """Booleans, or text that repeats and spells neither numbers nor dates."""
    if (kind := infer_dtype(readings)) != "string":
        return kind == "boolean"
    words = pd.Index(readings.unique(), dtype=object)
    if len(words) > min(_MOST_TEXT_LEVELS, max(len(readings) // 2, min(len(readings) - 1, 5))):
        return False
    is_number = words.str.fullmatch(r"\s*[<>~]?\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*%?\s*")
    is_date = words.str.match(r"\d{1,4}[-/.:]\d\d?([-/.:]\d|$)")
    return bool(np.mean(is_number | is_date) < 1 / 3)


def _levels(readings: pd.Series, dtype: Any) -> pd.Index:
    """In their own order. A column with no reading still has its type's, to be filled with."""
    found = pd.Index(readings.unique(), dtype=object)
    known = pd.Index(
        [False] if dtype.kind == "b" else getattr(dtype, "categories", []), dtype=object
    )
    if isinstance(dtype, pd.CategoricalDtype) and len(found):
        return known[known.isin(found)]
    return found.sort_values() if len(found) else known[:1]


def _not_numeric(readings: pd.Series) -> str:
    words = readings[pd.to_numeric(readings.astype(str), errors="coerce").isna()]
    example = (words if len(words) else readings).iloc[0]
    return (
        f"Column {readings.name!r} is not numeric: it holds {example!r}. If it tells the time or "
        "the series, name it in time_column or series_column. To pass it through, name the columns "
        "to fill in targets. Otherwise convert it to numbers or to a category, or drop it."
    )

"""Recognise the form of X, or of a mask."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from .containers import ArrayList, Container, Cube, Keys, Record, Rows, Single, unmasked
from .foreign import is_frame
from .frames import Frame, FrameList
from .values import is_beyond_floats


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and hasattr(X, "npartitions")


def open_container(X: Any, keys: Keys = Keys()) -> Container:
    """A Dask collection that gets this far is computed, as scikit-learn would."""
    X = X.compute() if is_dask(X) else X
    if nw.dependencies.is_polars_lazyframe(X):
        raise ValueError("X is a LazyFrame, whose rows cannot be read. Call its collect() first.")
    if isinstance(X, pd.Series) or nw.dependencies.is_polars_series(X):
        return Single(Frame(X.to_frame(), keys), X.name)
    if is_frame(X):
        return Frame(X, keys)
    is_sequence = isinstance(X, list | tuple) or (
        isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype == object
    )
    if is_sequence and len(X) and all(is_frame(item) for item in X):
        return FrameList(X, keys)
    if keys.columns:
        raise ValueError(
            f"X is a {type(X).__name__}, so it has no column named {keys.columns[0]!r}. "
            "Pass a data frame, or leave time_column and series_column out."
        )
    if is_sequence and len(X) and np.ndim(X[0]) == 2:
        return ArrayList(X)
    if isinstance(X, np.ma.MaskedArray) or getattr(X, "ndim", None) == 3:
        X = unmasked(X)
        return Cube(X) if X.ndim == 3 else Record(X)
    return Record(X)


def open_mask(mask: Any, rows: Any) -> np.ndarray:
    """A mask in any form of X, as booleans for the given rows."""
    flags = np.asarray(open_container(mask).rows, dtype=bool)
    if flags.shape != np.shape(rows):
        raise ValueError(
            f"The mask has shape {flags.shape}, but the features of X have {np.shape(rows)}. Make "
            "it from X with skts_impute.gaps, and name the same time_column and series_column."
        )
    return flags


def blank(rows: Any, mask: np.ndarray) -> Rows:
    """A copy of the rows with NaN where the mask is true."""
    if not isinstance(rows, pd.DataFrame):
        return np.where(mask, np.nan, rows)
    return with_room_for_gaps(rows, rows.columns[mask.any(axis=0)]).mask(mask)


def with_room_for_gaps(table: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """Plain booleans would turn into objects, and large integers lose digits as floats."""
    roomy = [
        name
        for name, column in table[names].select_dtypes([bool, "integer"]).items()
        if isinstance(column.dtype, np.dtype) and (column.dtype == bool or is_beyond_floats(column))
    ]
    return table.astype({name: table[name].convert_dtypes().dtype for name in roomy})

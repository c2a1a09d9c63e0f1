"""Write fills into a column, so that it keeps its type and its readings keep every digit."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

#: Above this, a float cannot hold every whole number.
_EXACT_IN_FLOATS = 2**53


def is_categorical(dtype: Any) -> bool:
    """pandas' own type, or an Arrow dictionary."""
    is_dictionary = isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type")
    return is_dictionary or isinstance(dtype, pd.CategoricalDtype)


def is_beyond_floats(integers: pd.Series) -> bool:
    readings = integers.dropna()
    return len(readings) > 0 and max(int(readings.max()), -int(readings.min())) > _EXACT_IN_FLOATS


def float_type(dtype: Any) -> type:
    return np.float32 if dtype.kind == "f" and getattr(dtype, "itemsize", 8) <= 4 else np.float64


def write_numbers(column: pd.Series, gaps: np.ndarray, completed: np.ndarray) -> Any:
    """The column with its ``gaps`` taken from ``completed``, where NaN means still missing.

    An integer column stays one, with whole fills, wherever its type can hold the result.
    """
    dtype, fills = column.dtype, completed[gaps]
    kind = pd.api.types.infer_dtype(column[~gaps]) if dtype.kind == "O" else dtype.kind
    if kind in ("i", "u", "integer"):
        is_large = is_beyond_floats(column[~gaps])
        # NumPy's integers have no place for a gap that stays.
        needs_null = isinstance(dtype, np.dtype) and np.isnan(fills).any()
        if is_large or (kind != "integer" and not needs_null):
            filled = column.where(~gaps, 0)
            is_plain = needs_null or kind == "integer"
            filled = (filled.convert_dtypes() if is_plain else filled).array.copy()
            limits = np.iinfo(getattr(filled.dtype, "numpy_dtype", np.int64))
            rounded = np.rint(fills).clip(limits.min, np.nextafter(limits.max + 1.0, 0)) // 1
            filled[gaps] = pd.array(rounded, dtype="Float64").astype(filled.dtype)
            return filled
    if kind == "decimal" or (isinstance(dtype, pd.ArrowDtype) and dtype.type is Decimal):
        return _write_decimals(column, gaps, fills)
    floats: np.ndarray = completed.astype(float_type(dtype))
    is_nullable_float = dtype.kind == "f" and not isinstance(dtype, np.dtype | pd.SparseDtype)
    return (
        pd.array(pd.Series(floats).convert_dtypes(convert_integer=False), dtype=dtype)
        if is_nullable_float
        else floats
    )


def write_levels(column: pd.Series, gaps: np.ndarray, fills: np.ndarray) -> Any:
    """The column with those objects in its gaps; None for a gap that stays."""
    if is_categorical(column.dtype) and isinstance(column.dtype, pd.ArrowDtype):
        texts = write_levels(column.astype(object), gaps, fills)
        return pd.array(list(texts), dtype=column.dtype)
    filled = column.array.copy()
    if isinstance(filled, pd.Categorical):
        filled = filled.add_categories(pd.Index(fills).dropna().difference(filled.categories))
    filled[gaps] = fills
    return filled


def _write_decimals(column: pd.Series, gaps: np.ndarray, fills: np.ndarray) -> Any:
    if isinstance(column.dtype, pd.ArrowDtype):
        arrow = column.dtype.pyarrow_dtype
        places = arrow.scale
        most = np.nextafter(10.0 ** (arrow.precision - places) - 10.0**-places, 0)
        fills = fills.clip(-most, most)
    else:
        places = max(-each.as_tuple().exponent for each in column[~gaps])
    decimals = [None if np.isnan(fill) else Decimal(f"{fill:.{max(places, 0)}f}") for fill in fills]
    return write_levels(column, gaps, np.array(decimals, dtype=object))

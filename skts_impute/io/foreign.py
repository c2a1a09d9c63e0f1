"""polars, Arrow and other frames, to pandas and back with their types intact."""

from collections.abc import Collection
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow


def is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or nw.dependencies.is_into_dataframe(X)


def as_foreign(X: Any) -> nw.DataFrame | None:
    return None if isinstance(X, pd.DataFrame) else nw.from_native(X, eager_only=True)


def as_pandas(X: Any) -> pd.DataFrame:
    if (foreign := as_foreign(X)) is None:
        return X
    frame = foreign.to_pandas()
    # NumPy's types would round integers that have gaps, and forget a decimal's precision.
    inexact = [
        name
        for name, dtype in foreign.schema.items()
        if dtype == nw.Decimal or (dtype.is_integer() and frame[name].dtype.kind == "f")
    ]
    if inexact:
        exact = foreign.select(inexact).to_arrow().to_pandas(types_mapper=pd.ArrowDtype)
        frame = frame.assign(**exact)
    return frame


def to_foreign(frame: pd.DataFrame, original: nw.DataFrame, unchanged: Collection[Any] = ()) -> Any:
    """A pandas frame in the library of ``original``, from which ``unchanged`` columns are taken."""
    changed = frame.drop(columns=list(unchanged), errors="ignore")
    restored = [
        (nw.col(name).cast(nw.String) if dtype == nw.Enum else nw.col(name)).cast(dtype)
        for name, dtype in original.schema.items()
        if name in changed.columns and dtype in (nw.Enum, nw.Date, nw.String)
        if changed[name].dtype.kind not in "bf"
        and (dtype != nw.String or changed[name].dtype.kind != "M")
    ]
    if not changed.shape[1]:
        return original.select(list(frame.columns)).to_native()
    result = _from_pandas(changed, original.implementation).with_columns(restored)
    if original.implementation.is_pyarrow():
        # Arrow has several spellings of text and dictionaries, which are all one to narwhals.
        table, given = result.to_native(), original.to_native().schema
        is_text = {
            name for name, dtype in original.schema.items() if dtype in (nw.String, nw.Categorical)
        }
        fields = [
            given.field(f.name) if f.name in is_text and changed[f.name].dtype.kind == "O" else f
            for f in table.schema
        ]
        result = nw.from_native(table.cast(pyarrow.schema(fields)))
    kept = [original[name] for name in frame.columns if name in unchanged]
    return result.with_columns(kept).select(list(frame.columns)).to_native()


def to_library(frame: pd.DataFrame, library: str) -> Any:
    return frame if library == "pandas" else _from_pandas(frame, library).to_native()


def _from_pandas(frame: pd.DataFrame, backend: Any) -> nw.DataFrame:
    return nw.from_arrow(pyarrow.Table.from_pandas(frame, preserve_index=False), backend=backend)

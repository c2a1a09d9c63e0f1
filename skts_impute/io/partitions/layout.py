"""How a Dask collection's rows are told apart."""

from typing import Any

import numpy as np
import pandas as pd

from ..containers import Keys
from ..frames import Frame


def is_array(X: Any) -> bool:
    return not hasattr(X, "columns")


def by_rows(X: Any) -> Any:
    """A Dask array that is split along its first axis alone."""
    if np.isnan(X.shape).any():
        raise ValueError(
            "The Dask array's chunk sizes are unknown. Call compute_chunk_sizes first."
        )
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))


def needs_steps(X: Any, keys: Keys) -> bool:
    """Whether no index tells time across partitions, so that rows must be counted."""
    if is_array(X):
        return True
    index = X._meta.index
    is_numbering = keys.time is None and index.names == [None] and index.dtype.kind in "iu"
    return is_numbering and (bool(keys.series_columns) or not X.known_divisions)


def series_of(part: pd.DataFrame, keys: Keys) -> np.ndarray:
    """A label for each row's series, the same in every partition."""
    if not has_series(part, keys) or not len(part):
        return np.zeros(len(part), dtype=np.uint64)
    frame = Frame(part, keys)
    if frame.series is None or frame.names is None:
        return np.zeros(len(part), dtype=np.uint64)
    return pd.util.hash_pandas_object(frame.names.to_frame(), index=False).to_numpy()[frame.series]


def has_series(frame: pd.DataFrame, keys: Keys) -> bool:
    return bool(keys.series_columns) or frame.index.nlevels > 1


def stamps_of(part: pd.DataFrame, keys: Keys) -> pd.Index:
    """What tells each row's time: a column, the index, or one of its levels."""
    stamps = Frame(part, keys).stamps
    return pd.RangeIndex(len(part)) if stamps is None else stamps


def settled(X: Any) -> Any:
    """X with the partitions that it will have when computed.

    Dask's optimiser joins small Parquet partitions once it knows which columns are read, so the
    number that X reports beforehand cannot be relied on.
    """
    if is_array(X):
        return by_rows(X)
    # It joins them only beneath another step, so give it one that changes nothing.
    return X.map_partitions(_same, meta=X._meta, enforce_metadata=False).optimize(fuse=False)


def _same(part: pd.DataFrame) -> pd.DataFrame:
    return part

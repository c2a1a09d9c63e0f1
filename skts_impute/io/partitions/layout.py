"""How a Dask collection's rows are told apart."""

from typing import Any

import numpy as np
import pandas as pd

from ..containers import Keys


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
    is_numbering = keys.time is None and index.name is None and index.dtype.kind in "iu"
    return is_numbering and (keys.series is not None or not X.known_divisions)


def series_of(part: pd.DataFrame, keys: Keys) -> np.ndarray:
    if keys.series is None:
        return np.zeros(len(part), dtype=np.int8)
    return np.asarray(part[keys.series] if keys.series in part.columns else part.index)

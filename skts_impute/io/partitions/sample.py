"""A part of a Dask collection that stands for all of it."""

from typing import Any

import numpy as np
import pandas as pd

from ...panel import MOST_SIDE_BY_SIDE, SAMPLE_CELLS
from ..containers import Keys
from ..forms import is_dask
from .boxes import each
from .by_time import sample_by_time
from .layout import has_series, is_array, needs_steps, series_of, settled
from .margins import Margins

_PARTITIONS = 16
_SHORTEST_STRETCH = 256


def take_sample(X: Any, keys: Keys) -> Any:
    """Whole stretches, or whole series, from partitions spread evenly; X itself if in memory."""
    if not is_dask(X):
        return X
    import dask

    X = settled(X)
    if not is_array(X) and has_series(X._meta, keys):
        sizes = pd.concat(dask.compute(*each(X, Margins.of(X, keys).census)))
        n_features = len(X.columns.difference(keys.columns))
        # A few series may share a clock, and can then only be learned from at the same times.
        if sizes.index.nunique() * n_features <= MOST_SIDE_BY_SIDE:
            share = SAMPLE_CELLS / (sizes.sum() * len(X.columns))
            return sample_by_time(X, keys, share) if share < 1 else _numbered(X.compute(), X, keys)
    parts = X.to_delayed().ravel() if is_array(X) else X.to_delayed()
    chosen = np.unique(np.linspace(0, len(parts) - 1, _PARTITIONS).round().astype(int))
    cut = dask.delayed(_stretch)
    pieces = dask.compute(*(cut(parts[n], SAMPLE_CELLS // len(chosen), keys) for n in chosen))
    if not is_array(X):
        return _numbered(pd.concat(pieces), X, keys)
    if X.ndim == 3:
        return np.concatenate(pieces)
    # True row numbers keep the seams as gaps, and the season in phase.
    starts = np.cumsum([0, *X.chunks[0]])[chosen]
    return pd.concat(
        pd.DataFrame(piece, index=start + np.arange(len(piece)))
        for start, piece in zip(starts, pieces, strict=True)
    )


def _numbered(sample: pd.DataFrame, X: Any, keys: Keys) -> pd.DataFrame:
    return sample.reset_index(drop=True) if needs_steps(X, keys) else sample


def _stretch(part: Any, n_cells: int, keys: Keys) -> Any:
    """The start of every series where each can have a fair stretch, or else the first few whole."""
    n_rows = max(n_cells // max(int(np.prod(part.shape[1:])), 1), 1)
    if len(part) <= n_rows:
        return part
    if isinstance(part, np.ndarray):
        return part[:n_rows].copy()
    series = pd.factorize(series_of(part, keys), use_na_sentinel=False)[0]
    sizes = np.bincount(series)
    sizes = np.minimum(sizes, max(n_rows // len(sizes), _SHORTEST_STRETCH))
    sizes[np.cumsum(sizes) - sizes > n_rows] = 0
    return part[part.groupby(series).cumcount().to_numpy() < sizes[series]]

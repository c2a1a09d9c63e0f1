"""Spread a fitted imputer's work over a Dask collection."""

from collections.abc import Callable
from typing import Any

from ..containers import Keys
from .by_time import map_by_time
from .layout import is_array, settled
from .lazy import map_with_margins
from .margins import Margins, Markers


def fill_lazily(
    X: Any, imputer: Any, fill: Callable[[Any], Any], meta: Any, keys: Keys, markers: Markers
) -> Any:
    """Apply ``fill`` to each partition, with all that the imputer needs of the others."""
    X = settled(X)
    spread = map_by_time if imputer.model_.context.other_series else map_with_margins
    result = spread(X, fill, meta, Margins.of(X, keys, imputer.context_rows_, markers))
    if is_array(X):
        return result
    if keys.keep == "index" and keys.columns:
        result = result.clear_divisions()
    # The result has two sources, X and the margins, so Dask would doubt that a filter of it lines
    # up with it, and shuffle both. Selecting all partitions makes it one source again.
    return result.partitions[list(range(result.npartitions))]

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
    keeps_index = is_array(X) or keys.keep != "index" or not keys.columns
    return result if keeps_index else result.clear_divisions()

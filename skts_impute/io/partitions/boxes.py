"""Any object to or from each partition, boxed as a table of one cell.

Unlike a task on ``to_delayed``, such a step is fused with the read of X, so its rows are freed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .layout import is_array


def each(X: Any, function: Callable[..., Any], tasks: list[Any] | None = None) -> list[Any]:
    """A task for the function of each partition, and of the result of its one of ``tasks``."""
    from dask import delayed

    boxing = partial(_boxing, function, is_array(X))
    if is_array(X):
        boxes = map_with(X, boxing, tasks, np.empty((0, 0), object), chunks=(1, 1))
        return list(map(delayed(_unbox), boxes.to_delayed().ravel()))
    return list(map(delayed(_unbox), map_with(X, boxing, tasks, (None, object)).to_delayed()))


def map_with(
    X: Any, function: Callable[..., Any], tasks: list[Any] | None, meta: Any, chunks: Any = None
) -> Any:
    """The collection that the function makes of each partition and of its task's result."""
    others, unboxing = [_beside(X, tasks)] if tasks else [], partial(_unboxing, function)
    if is_array(X):
        return X.map_blocks(unboxing, *others, meta=meta, dtype=meta.dtype, chunks=chunks)
    return X.map_partitions(unboxing, *others, meta=meta, enforce_metadata=False)


def _beside(X: Any, tasks: list[Any]) -> Any:
    """The tasks' results as a collection with X's partitions."""
    import dask.array
    import dask.dataframe

    boxes = [dask.delayed(_box)(task, is_array(X)) for task in tasks]
    if is_array(X):
        return dask.array.concatenate(
            [dask.array.from_delayed(box, (1, 1), object) for box in boxes]
        )
    with dask.config.set({"dataframe.convert-string": False}):
        return dask.dataframe.from_delayed(boxes, meta=(None, object), verify_meta=False)


def _box(content: Any, as_array: bool) -> Any:
    box = np.empty((1, 1), dtype=object)
    box[0, 0] = [content]
    return box if as_array else pd.Series(box[0])


def _unbox(box: Any) -> Any:
    return np.asarray(box).ravel()[0][0]


def _boxing(function: Callable[..., Any], as_array: bool, *arguments: Any) -> Any:
    return _box(function(*arguments), as_array)


def _unboxing(function: Callable[..., Any], part: Any, *boxes: Any) -> Any:
    return function(part, *map(_unbox, boxes))

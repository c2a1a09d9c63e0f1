"""The graph of a map that sees across partitions.

The data is read three times, so that no worker need keep it: to count each series' rows, to take
each partition's ends, and to fill each partition with the ends that were passed along to it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..panel.containers import Keys
from ..panel.frames import Frame
from ..panel.reading import Schema
from .layout import by_rows, is_array, needs_steps
from .margins import Margins, follow_series


def empty_output(X: Any, names: np.ndarray, schema: Schema, keys: Keys) -> Any:
    """The form of an imputer's result, where any column that can have gaps becomes floats."""
    if is_array(X):
        return np.empty((0,) * (X.ndim - 1) + (len(names),), "f4" if X.dtype == "f4" else float)
    container = Frame(X._meta, keys)
    rows, columns = container.rows, schema.columns
    if list(rows.columns) != list(columns.names):
        raise ValueError(
            f"X has the features {list(rows.columns)}, but fit saw {list(columns.names)}."
        )
    types = {
        name: kind if kind == "f4" else float
        for number, (name, kind) in enumerate(rows.dtypes.items())
        if number not in columns.levels
        if columns.markers or not (isinstance(kind, np.dtype) and kind.kind in "iu")
    }
    n_indicators = len(names) - rows.shape[1] - keys.keep * len(container.key_columns)
    indicators = dict.fromkeys(names[len(names) - n_indicators :], 0.0)
    return container.rebuild(rows.astype(types).assign(**indicators))


def map_with_margins(
    X: Any,
    function: Callable[[Any], Any],
    meta: Any,
    keys: Keys,
    n_rows: int,
    markers: Sequence[Any],
) -> Any:
    """Lazily apply a function from rows to as many rows, as if to all of X at once."""
    margins = Margins(keys, n_rows, markers, needs_steps(X, keys))
    apply = partial(_unboxing, partial(margins.apply, function, meta))
    if is_array(X):
        X = by_rows(X)
        shape = {"chunks": (*X.chunks[:-1], (meta.shape[-1],)), "meta": meta, "dtype": meta.dtype}
        if X.ndim == 3:
            return X.map_blocks(function, **shape)
        return X.map_blocks(apply, _beside(X, _surroundings(X, margins)), **shape)
    around = _beside(X, _surroundings(X, margins))
    result = X.map_partitions(apply, around, meta=meta, enforce_metadata=False)
    return result if keys.keep or not keys.columns else result.clear_divisions()


def _surroundings(X: Any, margins: Margins) -> list[Any]:
    """A task for each partition's margins. They are handed on, since a gap may span many."""
    from dask import delayed

    found, numbers = delayed(follow_series)(_each(X, margins.census)), range(X.npartitions)
    starts, passing = ([each[n] for n in numbers] for each in (found[0], found[1]))
    ends, carry = _each(X, margins.ends, _beside(X, starts)), delayed(margins.carry)
    before, after = [None], [None]
    for ahead, back in zip(numbers[:-1], numbers[:0:-1], strict=True):
        before.append(carry(before[-1], ends[ahead][1], passing[ahead], True))
        after.append(carry(after[-1], ends[back][0], passing[back - 1], False))
    return list(map(delayed(margins.around), before, after[::-1], starts))


# Any object travels as a table of one cell, so that Dask fuses its step with the read of X.


def _each(X: Any, method: Callable[..., Any], *beside: Any) -> list[Any]:
    """A task for the method's result on each partition."""
    from dask import delayed

    boxing = partial(_boxing, partial(_unboxing, method), is_array(X))
    if is_array(X):
        boxes = X.map_blocks(boxing, *beside, chunks=(1, 1), meta=np.empty((0, 0), object))
    else:
        boxes = X.map_partitions(boxing, *beside, meta=(None, object), enforce_metadata=False)
    return list(
        map(delayed(_unbox), boxes.to_delayed().ravel() if is_array(X) else boxes.to_delayed())
    )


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

"""The graph of a map that sees across partitions.

The data is read three times, so that no worker need keep it: to count each series' rows, to take
each partition's ends, and to fill each partition with the ends that were passed along to it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pandas.api.types import is_string_dtype

from ..containers import Keys
from ..frames import Frame
from ..reading import Schema
from ..values import float_type
from .boxes import each, map_with
from .layout import is_array
from .margins import Margins, follow_series


def empty_output(X: Any, names: np.ndarray, schema: Schema, keys: Keys, leaves_gaps: bool) -> Any:
    """The form of an imputer's result, with types that hold for any partition."""
    if is_array(X):
        return np.empty((0,) * (X.ndim - 1) + (len(names),), "f4" if X.dtype == "f4" else float)
    container = Frame(X._meta, keys)
    rows, columns = container.rows, schema.columns
    if list(rows.columns) != list(columns.names):
        raise ValueError(
            f"X has the features {list(rows.columns)}, but fit saw {list(columns.names)}."
        )
    types = {}
    for number, (name, dtype) in enumerate(rows.dtypes.items()):
        is_plain = isinstance(dtype, np.dtype)
        may_keep_gaps = is_plain and dtype.kind in "iu" and leaves_gaps and columns.markers[number]
        becomes_float = is_string_dtype(dtype) or (is_plain and dtype.kind in "Of")
        if (
            columns.is_target[number]
            and number not in columns.levels
            and (becomes_float or may_keep_gaps)
        ):
            types[name] = float_type(dtype)
    n_indicators = len(names) - rows.shape[1] - keys.stay * len(container.key_columns)
    indicators = dict.fromkeys(names[len(names) - n_indicators :], 0.0)
    return container.rebuild(rows.astype(types).assign(**indicators))


def map_with_margins(X: Any, function: Callable[[Any], Any], meta: Any, margins: Margins) -> Any:
    """Lazily apply a function from rows to as many rows, as if to all of X at once."""
    apply = partial(margins.apply, function, meta)
    if is_array(X):
        chunks = (*X.chunks[:-1], (meta.shape[-1],))
        if X.ndim == 3:
            return map_with(X, function, None, meta, chunks)
        return map_with(X, apply, _surroundings(X, margins), meta, chunks)
    return map_with(X, apply, _surroundings(X, margins), meta)


def _surroundings(X: Any, margins: Margins) -> list[Any]:
    """A task for each partition's margins. They are handed on, since a gap may span many."""
    from dask import delayed

    found, numbers = delayed(follow_series)(each(X, margins.census)), range(X.npartitions)
    starts, passing = ([lists[n] for n in numbers] for lists in (found[0], found[1]))
    ends, carry = each(X, margins.ends, starts), delayed(margins.carry)
    before, after = [None], [None]
    for ahead, back in zip(numbers[:-1], numbers[:0:-1], strict=True):
        before.append(carry(before[-1], ends[ahead][1], passing[ahead], True))
        after.append(carry(after[-1], ends[back][0], passing[back - 1], False))
    return list(map(delayed(margins.around), before, after[::-1], starts))

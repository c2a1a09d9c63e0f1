"""Bring together the rows of all series at each time, however a Dask frame is partitioned."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..clock import is_numeric, parse_stamps
from ..containers import Keys
from ..frames import Frame
from .boxes import each, map_with
from .layout import series_of, stamps_of
from .lazy import map_with_margins
from .margins import Margins, follow_series

_TIME, _SERIES, _INDEX, _HOME, _ROW, _SLOT = _TAGS = [
    f"__{name}__" for name in ("time", "series", "index", "home", "row", "slot")
]
_PROBES = 1000
_WINDOWS = 8


def sample_by_time(X: Any, keys: Keys, share: float) -> pd.DataFrame:
    """That share of the rows, in a few spans of time."""
    tagged = _tagged(X, keys)
    starts = (np.arange(_WINDOWS) + (1 - share) / 2) / _WINDOWS
    levels = np.column_stack([starts, starts + share / _WINDOWS]).ravel()
    slotted = _slotted(tagged, levels)
    chosen = map_with(slotted, _in_odd_slots, None, slotted._meta)
    return _untagged(chosen.compute(), X._meta.index.names)


def map_by_time(X: Any, function: Callable[[Any], Any], meta: Any, margins: Margins) -> Any:
    """`map_with_margins`, for a function that reads each series beside the others."""
    keys = margins.keys
    index_is_time = keys.time not in X.columns and X._meta.index.nlevels == 1
    index_is_time &= set(keys.series_columns) <= set(X.columns)
    if X.npartitions == 1 or (index_is_time and X.known_divisions and not margins.counts_steps):
        return map_with_margins(X, function, meta, margins)
    # Each row goes to the partition of its time, and comes back to its own once filled.
    moves = {"divisions": list(range(X.npartitions + 1)), "shuffle_method": "tasks"}
    slotted = _slotted(_tagged(X, keys), np.arange(1, X.npartitions) / X.npartitions)
    together = slotted.set_index(_SLOT, **moves).map_partitions(_sorted, _TIME)
    filled = map_with_margins(
        together,
        partial(_apply, function, X._meta.index.names),
        _with_tags(meta, together._meta),
        Margins.of(together, Keys(_TIME, _SERIES, keep=True), margins.n_rows, margins.markers),
    )
    back = filled.clear_divisions().set_index(_HOME, **moves)
    put_back = partial(_put_back, keys, meta)
    return X.map_partitions(put_back, back, meta=meta, enforce_metadata=False)


def _tagged(X: Any, keys: Keys) -> Any:
    """Each row with its time as a number, its series, its index, and where it came from."""
    from dask import delayed

    margins = Margins.of(X, keys)
    all_starts = delayed(follow_series)(each(X, margins.census))[0]
    places = [delayed(tuple)([n, all_starts[n]]) for n in range(X.npartitions)]
    meta = _tag(margins, X._meta, (0, pd.Series([], dtype=int)))
    return map_with(X, partial(_tag, margins), places, meta).clear_divisions()


def _tag(margins: Margins, part: pd.DataFrame, place: tuple[int, pd.Series]) -> pd.DataFrame:
    (home, starts), keys = place, margins.keys
    part, series = margins.numbered(part, starts), series_of(part, keys)
    stamps = parse_stamps(stamps_of(part, keys), declared=False)
    if stamps is None:
        times = margins.steps(part, starts)
    else:
        times = stamps.to_numpy() if is_numeric(stamps) else stamps.as_unit("us").asi8
    tags = {
        _TIME: times.astype(float),
        _SERIES: series,
        _INDEX: part.index.to_flat_index().array,
        _HOME: home,
    }
    return part.reset_index(drop=True).assign(**tags, **{_ROW: np.arange(len(part))})


def _untagged(rows: pd.DataFrame, index_names: Any) -> pd.DataFrame:
    if len(index_names) > 1:
        index = pd.MultiIndex.from_tuples(rows[_INDEX], names=index_names)
    else:
        index = pd.Index(rows[_INDEX].array, name=index_names[0] or _INDEX)
    return rows.drop(columns=_TAGS, errors="ignore").set_axis(index)


def _slotted(tagged: Any, levels: np.ndarray) -> Any:
    """With the number of the given quantiles of time that each row lies beyond."""
    from dask import delayed

    cuts = delayed(_quantiles)(each(tagged, _probe), levels)
    return map_with(tagged, _slot, [cuts] * tagged.npartitions, _slot(tagged._meta, levels))


def _probe(part: pd.DataFrame) -> pd.Series:
    """Some of the times, each with the number of rows that it stands for."""
    stride = len(part) // _PROBES + 1
    return pd.Series(stride, index=np.sort(part[_TIME])[::stride], dtype=float)


def _quantiles(probes: list[pd.Series], levels: np.ndarray) -> np.ndarray:
    counts = pd.concat(probes).sort_index().cumsum()
    return np.interp(levels * counts.iloc[-1], counts, counts.index)


def _slot(part: pd.DataFrame, cuts: np.ndarray) -> pd.DataFrame:
    return part.assign(**{_SLOT: np.searchsorted(cuts, part[_TIME])})


def _in_odd_slots(part: pd.DataFrame) -> pd.DataFrame:
    return part[part[_SLOT] % 2 == 1]


def _sorted(part: pd.DataFrame, name: str) -> pd.DataFrame:
    return part.sort_values(name, kind="stable")


def _with_tags(result: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    return result.set_axis(rows.index).assign(**{tag: rows[tag].array for tag in (_HOME, _ROW)})


def _apply(function: Callable[[Any], Any], index_names: Any, rows: pd.DataFrame) -> pd.DataFrame:
    return _with_tags(function(_untagged(rows, index_names)), rows)


def _put_back(keys: Keys, meta: pd.DataFrame, part: pd.DataFrame, filled: pd.DataFrame) -> Any:
    if not len(part):
        return meta
    rows = _sorted(filled, _ROW).drop(columns=_ROW).set_axis(part.index)
    return Frame(part, keys).rebuild(rows) if keys.keep == "index" else rows

"""Dask collections: a bounded sample to fit on, and a lazy map that sees across partitions.

The data is read twice. The first pass keeps each partition's ends and, however far away, each
feature's nearest readings; the second fills each partition with those rows around it. So no task
holds more than one partition, even where a gap spans many.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .panel.containers import Frame, Keys
from .panel.reading import Schema

_SAMPLE_CELLS = 8_000_000
_SAMPLE_PARTITIONS = 16
_NEAREST_READINGS = 100
_STEP = "__step__"


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and hasattr(X, "npartitions")


def take_sample(X: Any, keys: Keys) -> Any:
    """Whole stretches, or whole series, from partitions spread evenly through X."""
    import dask

    is_array = not hasattr(X, "columns")
    parts = _by_rows(X).to_delayed().ravel() if is_array else X.to_delayed()
    chosen = np.unique(np.linspace(0, len(parts) - 1, _SAMPLE_PARTITIONS).round().astype(int))
    cut = dask.delayed(_stretch)
    pieces = dask.compute(*(cut(parts[n], _SAMPLE_CELLS // len(chosen), keys) for n in chosen))
    if not is_array:
        sample = pd.concat(pieces)
        return sample.reset_index(drop=True) if _needs_steps(X, keys) else sample
    if X.ndim == 3:
        return np.concatenate(pieces)
    # True row numbers keep the seams as gaps, and the season in phase.
    starts = np.cumsum([0, *X.chunks[0]])[chosen]
    return pd.concat(
        pd.DataFrame(piece, index=start + np.arange(len(piece)))
        for start, piece in zip(starts, pieces, strict=True)
    )


def _stretch(part: Any, n_cells: int, keys: Keys) -> Any:
    n_rows = max(n_cells // max(int(np.prod(part.shape[1:])), 1), 1)
    if len(part) <= n_rows:
        return part
    if keys.series is not None:
        series = pd.factorize(_series_of(part, keys))[0]
        n_whole = np.searchsorted(np.cumsum(np.bincount(series)), n_rows)
        if n_whole >= 50:
            return part[series < n_whole]
    return part[:n_rows].copy() if isinstance(part, np.ndarray) else part.iloc[:n_rows].copy()


def empty_output(X: Any, names: np.ndarray, schema: Schema, keys: Keys) -> Any:
    """The form of an imputer's result, where any column that can have gaps becomes floats."""
    if not hasattr(X, "columns"):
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


def _by_rows(X: Any) -> Any:
    if np.isnan(X.shape).any():
        raise ValueError(
            "The Dask array's chunk sizes are unknown. Call compute_chunk_sizes first."
        )
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))


def _needs_steps(X: Any, keys: Keys) -> bool:
    """Whether the index fails to tell time across partitions, so that rows must be counted."""
    index = X._meta.index
    is_numbering = keys.time is None and index.name is None and index.dtype.kind in "iu"
    return is_numbering and (keys.series is not None or not X.known_divisions)


def _series_of(part: pd.DataFrame, keys: Keys) -> np.ndarray:
    if keys.series is None:
        return np.zeros(len(part), dtype=np.int8)
    return np.asarray(part[keys.series] if keys.series in part.columns else part.index)


@dataclass(frozen=True)
class Margins:
    """What a partition needs of the others: ``n_rows`` either side, and the nearest readings."""

    keys: Keys
    n_rows: int
    markers: Sequence[Any]
    counts_steps: bool

    def end(self, part: pd.DataFrame, last: bool) -> pd.DataFrame:
        """The rows at one end of each series that the partitions beyond it may need."""
        features = part.drop(columns=self.keys.columns, errors="ignore")
        series = _series_of(part, self.keys)
        kept = (
            part.groupby(series, sort=False).cumcount(ascending=not last).to_numpy() < self.n_rows
        )
        for _, column in features.items():
            rows = np.flatnonzero(
                column.notna() & ~column.isin(self.markers) if self.markers else column.notna()
            )
            if self.keys.series is not None:
                ranks = (
                    pd.Series(rows).groupby(series[rows], sort=False).cumcount(ascending=not last)
                )
                kept[rows[ranks.to_numpy() < _NEAREST_READINGS]] = True
            else:
                kept[rows[-_NEAREST_READINGS:] if last else rows[:_NEAREST_READINGS]] = True
        return part[kept]

    def census(self, part: Any) -> pd.Series:
        """The number of rows in each series."""
        return pd.Series(_series_of(pd.DataFrame(part), self.keys)).value_counts(sort=False)

    def numbered(self, part: Any, starts: pd.Series) -> pd.DataFrame:
        part = pd.DataFrame(part, copy=False)
        if not self.counts_steps:
            return part
        series = _series_of(part, self.keys)
        steps = part.groupby(series, sort=False).cumcount().to_numpy()
        return part.set_axis(
            pd.Index(steps + starts.reindex(series, fill_value=0).to_numpy(), name=_STEP)
        )

    def ends(self, part: Any, shared: pd.Index) -> list[pd.DataFrame]:
        """The first and the last rows of the series that go on in other partitions."""
        part = self.numbered(part, pd.Series([], dtype=int))
        part = (
            part[pd.Index(_series_of(part, self.keys)).isin(shared)] if self.keys.series else part
        )
        return [self.end(part, last) for last in (False, True)]

    def times(self, part: pd.DataFrame) -> pd.Series:
        times = part[self.keys.time] if self.keys.time in part.columns else part.index
        return pd.Series(times.array, index=_series_of(part, self.keys))


def map_with_margins(
    X: Any,
    function: Callable[[Any], Any],
    meta: Any,
    keys: Keys,
    n_rows: int,
    markers: Sequence[Any],
) -> Any:
    """Lazily apply a function from rows to as many rows, as if to all of X at once."""
    import dask

    is_array = not hasattr(X, "columns")
    if is_array:
        X = _by_rows(X)
        shape = {"chunks": (*X.chunks[:-1], (meta.shape[-1],)), "meta": meta, "dtype": meta.dtype}
        if X.ndim == 3:
            return X.map_blocks(function, **shape)
    margins = Margins(keys, n_rows, markers, is_array or _needs_steps(X, keys))

    def each(method: Callable[..., Any], *arguments: Any) -> list[Any]:
        # Boxed in a one-cell table, so that Dask fuses the step with the read and frees the rows.
        boxed = partial(_box, method, is_array)
        if is_array:
            mapped = X.map_blocks(boxed, *arguments, chunks=(1, 1), meta=np.empty((0, 0), object))
            return list(mapped.to_delayed().ravel())
        return X.map_partitions(boxed, *arguments, meta=(None, object)).to_delayed()

    counts = dask.delayed(_unbox)(each(margins.census))
    shared = dask.delayed(_shared_series)(counts)
    around = dask.delayed(_surround)(
        margins, counts, dask.delayed(_unbox)(each(margins.ends, shared))
    )
    apply = partial(_apply, function, margins, meta)
    if is_array:
        return X.map_blocks(partial(_apply_to_block, apply), around, **shape)
    result = X.map_partitions(
        partial(_apply_to_partition, apply), around, meta=meta, enforce_metadata=False
    )
    return result if keys.keep or not keys.columns else result.clear_divisions()


def _box(method: Callable[..., Any], is_array: bool, part: Any, *arguments: Any) -> Any:
    box = np.empty((1, 1), dtype=object)
    box[0, 0] = (method(part, *arguments),)
    return box if is_array else pd.Series(box[0])


def _unbox(boxes: list[Any]) -> list[Any]:
    return [np.asarray(box).ravel()[0][0] for box in boxes]


def _shared_series(counts: list[pd.Series]) -> pd.Index:
    labels = pd.concat(counts).index
    return labels[labels.duplicated()].unique()


Around = tuple[pd.DataFrame, pd.DataFrame, pd.Series]


def _surround(
    margins: Margins, counts: list[pd.Series], ends: list[list[pd.DataFrame]]
) -> list[Around]:
    """For each partition: the rows before it, those after it, and its series' first steps."""
    shared = _shared_series(counts)
    so_far, starts = pd.Series(0, index=shared), []
    for count, pair in zip(counts, ends, strict=True):
        starts.append(so_far[so_far.index.isin(count.index)])
        so_far = so_far + count.reindex(shared, fill_value=0)
        if margins.counts_steps:
            shifts = [
                starts[-1].reindex(_series_of(end, margins.keys), fill_value=0) for end in pair
            ]
            pair[:] = [
                end.set_axis(end.index + by.to_numpy())
                for end, by in zip(pair, shifts, strict=True)
            ]

    def sweep(order: range, last: bool) -> dict[int, pd.DataFrame]:
        carried, found = ends[0][0].iloc[:0], {}
        for number in order:
            is_here = pd.Index(_series_of(carried, margins.keys)).isin(counts[number].index)
            found[number] = carried[is_here]
            pieces = [found[number], ends[number][last]][:: 1 if last else -1]
            carried = pd.concat([carried[~is_here], margins.end(pd.concat(pieces), last)])
        return found

    forward = range(len(ends))
    before, after = sweep(forward, last=True), sweep(forward[::-1], last=False)
    return [(before[number], after[number], starts[number]) for number in forward]


def _apply_to_block(
    apply: Any, block: np.ndarray, around: list[Around], block_id: Any = None
) -> Any:
    return apply(block, around[block_id[0]])


def _apply_to_partition(
    apply: Any, part: Any, around: list[Around], partition_info: Any = None
) -> Any:
    return apply(part, around[partition_info["number"]])


def _apply(
    function: Callable[[Any], Any], margins: Margins, meta: Any, part: Any, around: Around
) -> Any:
    if not len(part):
        return meta
    before, after, starts = around
    whole = pd.concat([before, margins.numbered(part, starts), after])
    if len(whole) > len(part):
        _check_order(margins.times(whole), margins.keys.time)
    result = function(whole).iloc[len(before) : len(before) + len(part)]
    if isinstance(part, np.ndarray):
        return result.to_numpy(dtype=meta.dtype)
    result = result.astype({name: kind for name, kind in meta.dtypes.items() if kind.kind == "f"})
    if not margins.counts_steps:
        return result
    if result.index.nlevels == 1:
        return result.set_axis(part.index)
    return result.set_axis(
        pd.MultiIndex.from_arrays([result.index.get_level_values(0), part.index])
    )


def _check_order(times: pd.Series, name: Hashable) -> None:
    grouped = times.groupby(level=0, sort=False)
    if not (grouped.is_monotonic_increasing | grouped.is_monotonic_decreasing).all():
        # A clock change steps back an hour; only disorder on the scale of partitions misleads.
        ranks = grouped.rank(method="first").to_numpy()
        places, sizes = grouped.cumcount().to_numpy() + 1, grouped.transform("size").to_numpy()
        if min(np.abs(ranks - places).max(), np.abs(sizes + 1 - ranks - places).max()) > 64:
            raise ValueError(
                "A series spans partitions, but its rows are not in time order. Sort first, with "
                + (f"sort_values({name!r})." if name else "set_index on the time.")
            )

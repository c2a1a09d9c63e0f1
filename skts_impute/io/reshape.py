"""Reshaping that changes the number of rows, and so comes before a Pipeline."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ..panel.grid import MAX_GRID_CELLS
from ..panel.windows import Windows
from ..utils.parameters import check_count, check_flag
from .clock import Clock, is_numeric, parse_stamps
from .containers import Keys
from .foreign import is_frame, to_foreign
from .forms import open_container, with_room_for_gaps
from .frames import Frame
from .reading import read_with


def split_series(frame: Any, series_column: Any = None, *, return_names: bool = False) -> Any:
    """Cut a long frame into one frame for each series, in order of first appearance.

    ``GridSearchCV`` can pair such a list with one label for each series.

    Parameters
    ----------
    frame : pandas or polars frame
        With a ``(series, time)`` MultiIndex, or a ``series_column``.
    series_column : column name or list of them, default=None
        The columns that tell series apart. The parts lose them.
    return_names : bool, default=False
        Return the series' labels too.

    Returns
    -------
    parts : list of frames
        Of the frame's own library.
    names : pandas Index
        Each part's label, only if ``return_names``.

    See Also
    --------
    SeriesFeatures : Turns each part into one row.

    Examples
    --------
    >>> long = pd.DataFrame({"bed": ["a", "b", "a"], "pulse": [70, 90, 72]})
    >>> [part["pulse"].tolist() for part in split_series(long, "bed")]
    [[70, 72], [90]]
    """
    check_flag("return_names", return_names)
    container = _open_frame(frame, Keys(series=series_column))
    if container.series is None or container.names is None:
        raise ValueError(
            "The frame holds one series. Name the column that tells series apart in "
            "series_column, or give it a (series, time) MultiIndex."
        )
    order = np.argsort(container.series, kind="stable")
    stops = np.cumsum(np.bincount(container.series)).tolist()
    spans = zip([0, *stops[:-1]], stops, strict=True)
    if container.foreign is not None:
        rows = container.foreign.drop(map(str, container.key_columns))[order]
        parts = [rows[start:stop].to_native() for start, stop in spans]
    else:
        stamps = container.stamps
        rows = container.rows.set_axis(range(len(order)) if stamps is None else stamps).iloc[order]
        # Row numbers of the long frame say nothing about time within a series.
        is_numbering = stamps is None or (stamps.name is None and stamps.dtype.kind == "i")
        is_numbering &= container.frame.index.nlevels == 1
        parts = [rows.iloc[start:stop] for start, stop in spans]
        parts = [part.reset_index(drop=True) for part in parts] if is_numbering else parts
    return (parts, container.names) if return_names else parts


def regularize(
    frame: Any,
    every: Any = None,
    *,
    time_column: Hashable | None = None,
    series_column: Any = None,
) -> Any:
    """Add an empty row for every absent time step, and sort by series and time.

    No reading is moved, merged or dropped: rows between the steps stay where they are.

    Parameters
    ----------
    frame : pandas or polars frame
        With a time in its index or in ``time_column``.
    every : str, timedelta or number, default=None
        The step, such as ``"15min"`` or ``"MS"``. By default, the frame's usual one.
    time_column : column name, default=None
        As for the imputers.
    series_column : column name or list of them, default=None
        As for the imputers.

    Returns
    -------
    frame
        Of the same library and columns, with at least as many rows.

    See Also
    --------
    skts_impute.gaps.summary : Counts the gaps that the new rows bring to light.

    Examples
    --------
    >>> days = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-04"])
    >>> regularize(pd.DataFrame({"level": [1, 2, 4]}, index=days))["level"].tolist()
    [1.0, 2.0, nan, 4.0]
    """
    container = _open_frame(frame, Keys(time_column, series_column, keep=True))
    given = container.stamps
    stamps = parse_stamps(given, declared=True)
    is_numbering = isinstance(given, pd.RangeIndex) and time_column is None
    if stamps is None or given is None or is_numbering:
        raise ValueError("The frame has no time. Give it a datetime index, or name a time_column.")
    series = np.zeros(len(stamps), dtype=int) if container.series is None else container.series
    known = pd.DataFrame({"series": series, "time": stamps, "row": np.arange(len(stamps))})
    known = known.sort_values(["series", "time"])
    steps = _all_steps(known, every, frame.shape[1])
    merged = known.merge(steps, on=["series", "time"], how="outer", sort=True)

    rows = merged["row"].fillna(-1).to_numpy(dtype=int)
    table = with_room_for_gaps(container.frame.reset_index(drop=True), container.rows.columns)
    table = table.reindex(rows).reset_index(drop=True)
    first_rows = np.unique(series, return_index=True)[1][merged["series"]]
    times = pd.Index(merged["time"], name=given.name)
    times = times.to_period(given.freq) if isinstance(given, pd.PeriodIndex) else times
    for name in container.frame.columns.intersection(container.keys.series_columns):
        table[name] = container.frame[name].array.take(first_rows)
    if time_column in container.key_columns:
        table[time_column] = times
    if container.foreign is not None:
        return to_foreign(table, container.foreign)
    return table.set_axis(_regular_index(container, times, rows, first_rows))


def sliding_windows(
    X: Any, length: int, stride: int = 1, *, y: Any = None, **options: Any
) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
    """Cut X into windows in time order, none of which spans two series.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    length : int
        The rows in a window.
    stride : int, default=1
        The rows from the start of one window to the next.
    y : array of shape (n_rows,), default=None
        One label for each row of X.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    windows : ndarray of shape (n_windows, length, n_features)
        A column of levels holds each level's place in their order.
    labels : ndarray of shape (n_windows,)
        Each window's last label, only if ``y`` is given.

    See Also
    --------
    SeriesFeatures : Turns each window into one row.

    Examples
    --------
    >>> windows, labels = sliding_windows(np.zeros((5, 2)), 3, y=[0, 0, 1, 0, 1])
    >>> windows.shape, labels
    ((3, 3, 2), array([1, 0, 1]))
    """
    check_count("length", length)
    check_count("stride", stride)
    parsed = read_with(X, **options)
    panel = parsed.panel
    starts = np.flatnonzero((panel.position % stride == 0) & (panel.remaining >= length - 1))
    if not len(starts):
        raise ValueError(
            f"length={length} is more than the {panel.lengths.max()} rows of the longest series. "
            "Choose a shorter one."
        )
    windows = Windows.at(panel, starts, length).gather(panel.values)
    if y is None:
        return windows
    labels = np.asarray(y)
    if len(labels) != len(parsed.values):
        raise ValueError(
            f"y has {len(labels)} labels, but X has {len(parsed.values)} rows. Give one for each."
        )
    return windows, labels[parsed.timeline.caller_rows[starts + length - 1]]


def _open_frame(frame: Any, keys: Keys) -> Frame:
    container = open_container(frame, keys) if is_frame(frame) else None
    if not isinstance(container, Frame) or not len(frame):
        raise ValueError(f"Give a pandas or polars frame with rows, not {frame!r:.60}.")
    return container


def _all_steps(known: pd.DataFrame, every: Any, n_columns: int) -> pd.DataFrame:
    """Every step from each series' first time to its last."""
    stamps = pd.Index(known["time"])
    ends = known.groupby("series")["time"].agg(["first", "last"])
    if every is None:
        distinct = ~known.duplicated(["series", "time"]).to_numpy()
        starts = np.flatnonzero(np.diff(known["series"][distinct], prepend=-1))
        every = Clock.fit(stamps[distinct], starts).frequency(stamps)
    step = _parse_step(every, stamps)
    stride = (stamps[0] + step + step) - (stamps[0] + step)
    n_rows = ((ends["last"] - ends["first"]) / stride).sum()
    if n_rows * n_columns > MAX_GRID_CELLS:
        raise ValueError(
            f"A row every {every} would make {n_rows:,.0f} rows, from {stamps.min()} to "
            f"{stamps.max()}. Check for a wrong time, or choose a longer step."
        )
    grids = [_steps(first, last, step) for first, last in ends.itertuples(index=False)]
    times = grids[0].append(grids[1:])
    times = times if is_numeric(stamps) else times.astype(stamps.dtype)
    if stamps.dtype.kind == "f":
        times = _snap(times, stamps, step)
    return pd.DataFrame({"series": ends.index.repeat([len(g) for g in grids]), "time": times})


def _parse_step(every: Any, stamps: pd.Index) -> Any:
    try:
        step = (
            pd.to_numeric(every) if is_numeric(stamps) else pd.tseries.frequencies.to_offset(every)
        )
        advances = stamps[0] + step > stamps[0]
    except (TypeError, ValueError):
        advances = False
    if not advances:
        wanted = "a positive number" if is_numeric(stamps) else "a step such as '15min' or '1D'"
        raise ValueError(f"every={every!r} is not valid for these times. Give {wanted}.")
    return step


def _steps(first: Any, last: Any, step: Any) -> pd.Index:
    if isinstance(first, pd.Timestamp):
        return pd.date_range(first, last, freq=step)
    if isinstance(first, pd.Timedelta):
        return pd.timedelta_range(first, last, freq=step)
    return pd.Index(first + step * np.arange(int((last - first) / step + 1e-6) + 1))


def _snap(times: pd.Index, stamps: pd.Index, step: float) -> pd.Index:
    """Use the frame's own float where a step differs from it only by rounding."""
    own = stamps.unique().sort_values()
    nearest = own.get_indexer(times, method="nearest", tolerance=1e-6 * step)
    return pd.Index(np.where(nearest < 0, times, own[nearest]))


def _regular_index(
    container: Frame, times: pd.Index, rows: np.ndarray, first_rows: np.ndarray
) -> pd.Index:
    index = container.frame.index
    levels = []
    for level in (index.get_level_values(number) for number in range(index.nlevels)):
        if container.keys.time not in container.key_columns and level.equals(container.stamps):
            levels.append(times)
        elif index.nlevels > 1 or level.name in container.keys.series_columns:
            levels.append(level[first_rows])
        elif level.name is None and level.dtype.kind == "i":
            levels.append(pd.RangeIndex(len(rows)))
        else:
            levels.append(pd.Index(pd.Series(level).reindex(rows)))
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)

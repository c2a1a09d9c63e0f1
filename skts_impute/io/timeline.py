"""Put the caller's rows in time order, and back."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..panel import Panel
from ..panel.moments import row_chunks
from .clock import Clock, is_numeric, parse_stamps, seconds, ticks, usual_step
from .containers import Container


class RepeatedTimesError(ValueError):
    """More rows share a time than one series can explain."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """Where each of the caller's rows lies in a panel.

    Attributes
    ----------
    slots : ndarray of shape (n_caller_rows,) or None
        The panel's row for each of the caller's; None where they are the same.
    stamps : pandas Index or None
        The stamp of each of the panel's rows; None where only their order is known.
    """

    slots: np.ndarray | None
    offsets: np.ndarray
    stamps: pd.Index | None = None
    clock: Clock | None = None
    names: np.ndarray | None = None

    @property
    def caller_rows(self) -> np.ndarray:
        """For each of the panel's rows, one of the caller's that lies there."""
        rows = np.arange(self.offsets[-1])
        if self.slots is not None:
            rows[self.slots] = np.arange(len(self.slots))
        return rows

    @property
    def seconds(self) -> np.ndarray | None:
        return None if self.stamps is None or is_numeric(self.stamps) else seconds(self.stamps)

    def to_panel(self, values: np.ndarray, levels: Collection[int] = ()) -> Panel:
        """Order the caller's rows; those of one instant become their mean, or the first level."""
        n_rows = self.offsets[-1]
        if self.slots is not None and n_rows < len(values):
            instants, coded = pd.DataFrame(values).groupby(self.slots), list(levels)
            values = instants.mean().to_numpy(copy=True)
            values[:, coded] = instants[coded].first().to_numpy()
        elif self.slots is not None:
            values = _take_rows(values, self.caller_rows)
        values = _by_feature(values)
        if self.clock is None or self.stamps is None:
            times = np.arange(n_rows) - np.repeat(self.offsets[:-1], np.diff(self.offsets))
            return Panel(values, times.astype(float), self.offsets, names=self.names)
        times = self.clock.times(self.stamps, self.offsets[:-1])
        clock = self.clock
        return Panel(values, times, self.offsets, clock.step_seconds, clock.dated, self.names)

    def to_caller(self, values: np.ndarray) -> np.ndarray:
        return values if self.slots is None else _take_rows(values, self.slots)


def find_timeline(container: Container, values: np.ndarray, clock: Clock | None) -> Timeline:
    """Decide what orders the rows, and time them by ``clock`` if it can read their stamps."""
    series = np.zeros(len(values), dtype=np.intp) if container.series is None else container.series
    stamps = parse_stamps(container.stamps, container.declared)
    if clock is not None and clock.unit != "number" and not _can_read(clock, stamps):
        kind = "dates" if clock.dated else "durations"
        raise ValueError(
            f"This estimator was fitted on rows with {kind}, but X has none, so its rows cannot "
            f"be placed in time. Give X {kind} too, in its index or in time_column."
        )
    order = _sort(series, stamps)
    if stamps is not None and is_numeric(stamps) and not container.declared:
        stamps, order = _judge_index(stamps, order, series, values)

    slots = None
    if order is not None:
        series, stamps = series[order], None if stamps is None else stamps[order]
        slots = np.empty_like(order)
        slots[order] = np.arange(len(order))
    if stamps is not None and (repeats := _repeats(series, ticks(stamps))).any():
        _check_repeats(stamps, repeats)
        merged = np.cumsum(~repeats) - 1
        slots = merged if slots is None else merged[slots]
        series, stamps = series[~repeats], stamps[~repeats]

    offsets = np.append(np.flatnonzero(np.diff(series, prepend=-1)), len(series))
    if stamps is None:
        clock = None
    elif not _can_read(clock, stamps):
        clock = Clock.fit(stamps, offsets[:-1])
    names = None if container.names is None else container.names.to_numpy()
    return Timeline(slots, offsets, stamps, clock, names)


def _can_read(clock: Clock | None, stamps: pd.Index | None) -> bool:
    return clock is not None and stamps is not None and clock.reads(stamps)


def _by_feature(values: np.ndarray) -> np.ndarray:
    """Each feature's rows together in memory, as most work wants; copied in cache-sized parts."""
    if values.flags.f_contiguous:
        return values
    copy = np.empty_like(values, order="F")
    for rows in row_chunks(values, 50_000):
        copy[rows] = values[rows]
    return copy


def _take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if values.flags.f_contiguous:
        return np.take(values.T, rows, axis=1).T
    return np.take(values, rows, axis=0)


def _sort(series: np.ndarray, stamps: pd.Index | None) -> np.ndarray | None:
    """The order by series and then by stamp; None where the rows have it already."""
    keys = [series] if stamps is None else [ticks(stamps), series]
    in_order = series[1:] >= series[:-1]
    if stamps is not None:
        in_order &= (series[1:] > series[:-1]) | (keys[0][1:] >= keys[0][:-1])
    return None if in_order.all() else np.lexsort(keys)


def _repeats(series: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    return np.append(False, (stamps[1:] == stamps[:-1]) & (series[1:] == series[:-1]))


def _judge_index(
    index: pd.Index, order: np.ndarray | None, series: np.ndarray, values: np.ndarray
) -> tuple[pd.Index | None, np.ndarray | None]:
    """A numeric index may be time, mere order, or left over from a sort or a concatenation."""
    by_index = np.arange(len(index)) if order is None else order
    numbers, owners = index.to_numpy()[by_index], series[by_index]
    if _repeats(owners, numbers).any():
        return None, _sort(series, None)
    if not pd.api.types.is_integer_dtype(index):
        return index, order
    if order is not None:
        by_row = _sort(series, None)
        rows = np.arange(len(index)) if by_row is None else by_row
        if not np.array_equal(rows, order) and not _is_smoother(values, order, rows):
            return None, by_row
    intervals = np.diff(numbers)[owners[1:] == owners[:-1]].astype(float)
    numbers_the_rows = owners[-1] > 0 and index.name is None and index.is_unique
    return (index if usual_step(intervals)[1] and not numbers_the_rows else None), order


def _is_smoother(values: np.ndarray, order: np.ndarray, rival: np.ndarray) -> bool:
    """Whether neighbouring readings are clearly closer in ``order`` than in ``rival``."""
    ratios = []
    for column in values.T[:64]:
        ours, theirs = (np.diff(x[~np.isnan(x)]) for x in (column[order], column[rival]))
        if len(ours) and theirs.any():
            ratios.append(np.abs(ours).sum() / np.abs(theirs).sum())
    return bool(ratios) and bool(np.mean(np.log(np.maximum(ratios, 1e-9))) < np.log(0.9))


def _check_repeats(stamps: pd.Index, repeats: np.ndarray) -> None:
    repeated = stamps[repeats]
    if repeats.mean() < 0.01 or _is_clock_change(repeated, repeats):
        return
    raise RepeatedTimesError(
        f"{repeats.sum()} of {len(stamps)} rows repeat an earlier time, such as {repeated[0]}. "
        "If the rows come from several series, name the column that tells them apart in "
        "series_column; otherwise combine or drop the repeats."
    )


def _is_clock_change(repeated: pd.Index, repeats: np.ndarray) -> bool:
    """Whether naive stamps come twice only in one night hour of a day when clocks may go back."""
    if not isinstance(repeated, pd.DatetimeIndex) or repeated.tz is not None:
        return False
    hours = repeated.floor("h").unique()
    return bool(
        not (repeats[1:] & repeats[:-1]).any()
        and hours.hour.isin([23, 0, 1, 2, 3]).all()
        and hours.month.isin([2, 3, 4, 9, 10, 11]).all()
        and hours.to_period("M").is_unique
        # Daily stamps at midnight fall in such an hour too, but no clock change repeats them.
        and (repeats.mean() < 0.5 or hours.hour.all())
    )

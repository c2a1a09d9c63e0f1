"""Fills from a feature's own nearest readings: what every other method starts from or must beat."""

import numpy as np

from .core import Panel
from .neighbours import last_reading

_LINE_CELLS = 30_000


def interpolate(panel: Panel, fallback: np.ndarray | float = 0.0) -> np.ndarray:
    """Straight lines between readings, level beyond the first and the last.

    A series with no reading of a feature gets that feature's ``fallback``.
    """
    filled = panel.values.copy(order="F")
    fallbacks = np.broadcast_to(fallback, panel.n_features)
    # Short columns are joined end to end, and one rising axis runs through all their series,
    # so that one call of np.interp serves them all.
    size = max(min(_LINE_CELLS // panel.n_rows, panel.n_features), 1)
    is_lone = size == panel.n_series == 1
    axis = panel.times if is_lone else np.cumsum(np.tile(panel.intervals, size))
    offsets = np.append(0, np.cumsum(np.tile(panel.lengths, size)))
    for first in range(0, panel.n_features, size):
        group = slice(first, first + size)
        line, missing = (each[:, group].ravel(order="F") for each in (filled, panel.missing))
        if not is_lone or missing.all():
            levels = np.repeat(fallbacks[group], panel.n_series)
            missing = _hold_ends(line, missing, offsets[: len(levels) + 1], levels)
        gaps = np.flatnonzero(missing)
        if len(gaps):
            is_sparse = len(gaps) > len(line) // 2
            knots = np.flatnonzero(~missing) if is_sparse else _borders(gaps, len(line))
            line[gaps] = np.interp(axis[gaps], axis[knots], line[knots])
    return filled


def _borders(gaps: np.ndarray, n_rows: int) -> np.ndarray:
    """The rows either side of each run of missing rows."""
    ends = np.flatnonzero(np.diff(gaps) > 1)
    borders = np.empty(2 * len(ends) + 2, dtype=np.intp)
    borders[0], borders[-1] = gaps[0] - 1, gaps[-1] + 1
    borders[1:-1:2], borders[2:-1:2] = gaps[ends] + 1, gaps[ends + 1] - 1
    return borders[int(borders[0] < 0) : len(borders) - int(borders[-1] == n_rows)]


def _hold_ends(
    column: np.ndarray, missing: np.ndarray, offsets: np.ndarray, fallbacks: np.ndarray
) -> np.ndarray:
    """Give each series' first and last row its nearest reading; return what is still missing."""
    readings = np.flatnonzero(~missing)
    edges = np.searchsorted(readings, offsets)
    has_reading = edges[1:] > edges[:-1]
    missing = missing.copy()
    for ends, nearest in ((offsets[:-1], edges[:-1]), (offsets[1:] - 1, edges[1:] - 1)):
        column[ends[has_reading]] = column[readings[nearest[has_reading]]]
        column[ends[~has_reading]] = fallbacks[~has_reading]
        missing[ends] = False
    return missing


def carry_forward(panel: Panel, fallback: np.ndarray | float = 0.0) -> np.ndarray:
    """The last reading, and ``fallback`` before the first. No later row is read."""
    before = last_reading(panel.missing, panel.position)
    carried = np.take_along_axis(panel.values.T, before.T, axis=1).T
    carried = np.where(before < 0, np.asarray(fallback, dtype=carried.dtype), carried)
    return np.where(panel.missing, carried, panel.values)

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
        if len(gaps) > len(line) // 2:
            knots = np.flatnonzero(~missing)
            line[gaps] = np.interp(axis[gaps], axis[knots], line[knots])
        elif len(gaps):
            # With few gaps it is quicker to find their edges than to list all readings.
            left, right = _edges(gaps, len(line))
            start, value = axis[left], line[left].astype(float, copy=False)
            slope = (line[right] - value) / np.maximum(axis[right] - start, 1e-300)
            line[gaps] = slope * (axis[gaps] - start) + value
    return filled


def _edges(gaps: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The readings either side of each missing row; the same one twice at an end of the line."""
    is_break = gaps[1:] - gaps[:-1] > 1
    # Each run's first row hands its edge on to the rest, counted from either end of the line.
    left, right = gaps.copy(), n_rows - gaps
    left[1:] *= is_break
    right[:-1] *= is_break
    np.maximum.accumulate(left, out=left)
    np.maximum.accumulate(right[::-1], out=right[::-1])
    left, right = left - 1, n_rows + 1 - right
    if gaps[0] == 0:
        left = np.where(left < 0, right, left)
    if gaps[-1] == n_rows - 1:
        right = np.where(right == n_rows, left, right)
    return left, right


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

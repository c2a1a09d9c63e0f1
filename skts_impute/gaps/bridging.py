"""Fills from a feature's own nearest readings: what every other method starts from or must beat."""

import numpy as np

from ..panel import Panel
from .neighbours import last_reading


def interpolate(panel: Panel, fallback: np.ndarray | float = 0.0) -> np.ndarray:
    """Straight lines between readings, level beyond the first and the last.

    A series with no reading of a feature gets that feature's ``fallback``.
    """
    filled, is_missing = np.empty_like(panel.values, order="F"), panel.missing
    fallbacks = np.broadcast_to(fallback, panel.n_features)
    # One rising axis through all series, so that one call of np.interp serves them all.
    axis = panel.times if panel.n_series == 1 else np.cumsum(panel.intervals)

    def fill(feature: int) -> None:
        column, missing = filled[:, feature], is_missing[:, feature]
        column[:] = panel.values[:, feature]
        if panel.n_series > 1 or missing.all():
            missing = _hold_ends(column, missing, panel.offsets, fallbacks[feature])
        gaps = np.flatnonzero(missing)
        if len(gaps) > len(column) // 2:
            knots = np.flatnonzero(~missing)
            column[:] = np.interp(axis, axis[knots], column[knots])
        elif len(gaps):
            knots = _borders(gaps, len(column))
            column[gaps] = np.interp(axis[gaps], axis[knots], column[knots])

    panel.map_features(fill)
    return filled


def _borders(gaps: np.ndarray, n_rows: int) -> np.ndarray:
    """The rows either side of each run of missing rows."""
    ends = np.flatnonzero(np.diff(gaps) > 1)
    borders = np.empty(2 * len(ends) + 2, dtype=np.intp)
    borders[0], borders[-1] = gaps[0] - 1, gaps[-1] + 1
    borders[1:-1:2], borders[2:-1:2] = gaps[ends] + 1, gaps[ends + 1] - 1
    return borders[int(borders[0] < 0) : len(borders) - int(borders[-1] == n_rows)]


def _hold_ends(
    column: np.ndarray, missing: np.ndarray, offsets: np.ndarray, fallback: float
) -> np.ndarray:
    """Give each series' first and last row its nearest reading; return what is still missing."""
    readings = np.flatnonzero(~missing)
    edges = np.searchsorted(readings, offsets)
    has_reading = edges[1:] > edges[:-1]
    missing = missing.copy()
    for ends, nearest in ((offsets[:-1], edges[:-1]), (offsets[1:] - 1, edges[1:] - 1)):
        column[ends[has_reading]] = column[readings[nearest[has_reading]]]
        column[ends[~has_reading]] = fallback
        missing[ends] = False
    return missing


def carry_forward(panel: Panel, fallback: np.ndarray | float = 0.0) -> np.ndarray:
    """The last reading, and ``fallback`` before the first. No later row is read."""
    before = last_reading(panel.missing, panel.position)
    carried = np.take_along_axis(panel.values.T, before.T, axis=1).T
    carried = np.where(before < 0, np.asarray(fallback, dtype=carried.dtype), carried)
    return np.where(panel.missing, carried, panel.values)

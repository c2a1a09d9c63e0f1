"""Equal steps for the methods that need them."""

from dataclasses import replace

import numpy as np

from .core import Panel, ranges

MAX_GRID_CELLS = 400_000_000
#: The grid may have this many times the rows of the data.
_GROWTH = 6
#: Two rows are twins if the time between them is under this share of that to the rows around.
_TWINS = 0.02


def longest_jump(panel: Panel) -> int:
    """The most rows to spend on one jump in time, so that the grid stays a few times the data."""
    steps = _steps(panel)
    limit = 1024
    while limit > 8 and np.minimum(steps, limit).sum() > _GROWTH * panel.n_rows + 2048:
        limit //= 2
    return limit


def make_grid(panel: Panel, longest: int) -> tuple[Panel, np.ndarray | slice]:
    """Insert empty rows where time jumps; return the grid and the place of each old row in it.

    Rows are never merged, so no fill can see a later row by way of the grid. A jump of more than
    ``longest`` steps is cut to that, and the rows after it keep their true times.
    """
    steps = np.minimum(_steps(panel), longest).astype(np.intp)
    n_rows = int(steps.sum())
    if n_rows == panel.n_rows:
        return panel, slice(None)
    if n_rows * panel.n_features > MAX_GRID_CELLS:
        raise ValueError(
            f"The rows of X lie so far apart that equal steps would need {n_rows:,} rows. Resample "
            "X to the step that fit saw, transform it in parts, or use InterpolationImputer."
        )
    places = np.cumsum(steps) - 1
    values = np.full((n_rows, panel.n_features), np.nan, dtype=panel.values.dtype, order="F")
    values[places] = panel.values
    following = np.append(steps[1:], 1)
    times = np.repeat(panel.times, following) + ranges(np.zeros_like(following), following)
    offsets = np.append(places[panel.offsets[:-1]], n_rows)
    inserted = np.ones(n_rows, dtype=bool)
    inserted[places] = False if panel.inserted is None else panel.inserted
    return replace(panel, values=values, times=times, offsets=offsets, inserted=inserted), places


def draw_to_twins(panel: Panel, completed: np.ndarray, causal: bool) -> np.ndarray:
    """Move each fill toward a reading of almost the same instant, as from a second logger.

    On the grid such rows lie a whole step apart, so no method can tell how close they are.
    """
    before = np.where(panel.position > 0, panel.intervals, np.inf)
    around = np.roll(before, 1) if causal else np.minimum(np.roll(before, 1), np.roll(before, -1))
    later = np.flatnonzero(np.isfinite(around) & (before < _TWINS * around))
    shares = (before[later] / around[later])[:, None]
    for rows, twins in ((later, later - 1), (later - 1, later))[: 1 if causal else 2]:
        readings = panel.values[twins]
        drawn = readings + shares * (completed[rows] - readings)
        is_drawn = panel.missing[rows] & ~panel.missing[twins]
        completed[rows] = np.where(is_drawn, drawn, completed[rows])
    return completed


def _steps(panel: Panel) -> np.ndarray:
    return np.maximum(np.rint(panel.intervals), 1)

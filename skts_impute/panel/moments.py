"""The mean, spread and range of each feature's readings, in one quick pass."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..utils.threads import map_on_threads

#: About as many cells as stay in a processor's cache.
CHUNK_CELLS = 100_000


class Moments(NamedTuple):
    """A feature with no reading has mean 0, scale 1 and NaN for its range; a constant, scale 1."""

    mean: np.ndarray
    scale: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


def find_extremes(values: np.ndarray) -> np.ndarray:
    def of_group(group: slice) -> np.ndarray:
        # Both while a chunk is in the cache.
        chunks = (values[rows, group] for rows in row_chunks(values[:, group], CHUNK_CELLS))
        lows, highs = zip(*((np.fmin.reduce(c), np.fmax.reduce(c)) for c in chunks), strict=True)
        return np.array([np.fmin.reduce(lows), np.fmax.reduce(highs)], dtype=float)

    return _by_groups(of_group, values)


def find_moments(values: np.ndarray, missing: np.ndarray, extremes: np.ndarray) -> Moments:
    found = _by_groups(lambda g: _moments(values[:, g], missing[:, g], *extremes[:, g]), values)
    return Moments(*found, *extremes)


def _by_groups(function: Callable[[slice], np.ndarray], values: np.ndarray) -> np.ndarray:
    size = max(CHUNK_CELLS // len(values), 1)
    groups = [slice(first, first + size) for first in range(0, values.shape[1], size)]
    return np.hstack(list(map_on_threads(function, groups, values.size)))


def row_chunks(values: np.ndarray, n_cells: int) -> list[slice]:
    """Runs of rows of about that many cells, for work that should stay in the processor's cache."""
    size = max(n_cells // values.shape[1], 64)
    return [slice(start, start + size) for start in range(0, len(values), size)]


def _moments(
    values: np.ndarray, missing: np.ndarray, lowest: np.ndarray, highest: np.ndarray
) -> np.ndarray:
    """Each column's mean and scale, as two rows."""
    counts = np.maximum([len(values) - np.count_nonzero(column) for column in missing.T], 1)
    varies = lowest < highest
    span = np.where(varies, highest - lowest, 1.0)
    sums, squares = np.zeros((2, values.shape[1]))
    for rows in row_chunks(values, CHUNK_CELLS):
        # From 0 to 1, so that no square overflows; and fmax turns the gaps into harmless zeros.
        shares = np.subtract(values[rows], lowest, dtype=float)
        shares *= 1 / span
        np.fmax(shares, 0, out=shares)
        sums += shares.sum(axis=0)
        squares += np.einsum("ij,ij->j", shares, shares)
    mean = sums / counts
    scale = np.where(varies, span * np.sqrt(squares / counts - mean**2), 1.0)
    return np.array([np.nan_to_num(lowest) + span * mean, scale])

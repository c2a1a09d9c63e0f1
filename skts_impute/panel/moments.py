"""The mean, spread and range of each feature's readings, in one quick pass."""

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


def find_moments(values: np.ndarray, missing: np.ndarray) -> Moments:
    size = max(CHUNK_CELLS // len(values), 1)
    groups = [slice(first, first + size) for first in range(0, values.shape[1], size)]
    found = map_on_threads(lambda g: _moments(values[:, g], missing[:, g]), groups, values.size)
    return Moments(*np.hstack(list(found)))


def row_chunks(values: np.ndarray, n_cells: int) -> list[slice]:
    """Runs of rows of about that many cells, for work that should stay in the processor's cache."""
    size = max(n_cells // values.shape[1], 64)
    return [slice(start, start + size) for start in range(0, len(values), size)]


def _moments(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each column's mean, scale, lowest and highest reading, as four rows."""
    lowest, highest = (each.reduce(values).astype(float) for each in (np.fmin, np.fmax))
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
    return np.array([np.nan_to_num(lowest) + span * mean, scale, lowest, highest])

"""Each feature's location, spread and range."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..utils.threads import map_on_threads
from .core import Panel, row_chunks

_CHUNK_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Scaler:
    """Statistics of the observed cells; a feature with none has mean 0 and scale 1."""

    mean: np.ndarray
    scale: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def fit(cls, panel: Panel) -> Self:
        values, missing = panel.values, panel.missing
        size = max(_CHUNK_CELLS // panel.n_rows, 1)
        groups = [slice(first, first + size) for first in range(0, panel.n_features, size)]
        moments = map_on_threads(
            lambda group: _moments(values[:, group], missing[:, group]), groups, values.size
        )
        return cls(*np.hstack(list(moments)))

    @property
    def unseen(self) -> np.ndarray:
        return np.isnan(self.lowest)

    @property
    def varies(self) -> np.ndarray:
        return self.lowest < self.highest

    def with_one_scale(self) -> Self:
        """No centring and one scale for all, so that the features keep their relative sizes."""
        size = np.sqrt(np.mean(self.mean**2 + self.varies * self.scale**2)) or 1.0
        return replace(self, mean=np.zeros_like(self.mean), scale=np.full_like(self.scale, size))

    def standardize(self, panel: Panel) -> Panel:
        values = np.empty(panel.values.shape, dtype=np.float32, order="F")
        for rows in row_chunks(values, _CHUNK_CELLS):
            # Centre in float64: large readings can have a spread that float32 would round away.
            values[rows] = np.clip((panel.values[rows] - self.mean) / self.scale, -1e6, 1e6)
        # What was absent or constant in fit can tell a method nothing, and must not mislead it.
        values[:, ~self.varies] *= 0
        return panel.with_values(values)

    def restore(self, values: np.ndarray) -> np.ndarray:
        restored = values * self.scale
        restored += self.mean
        return restored


def _moments(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each column's mean, scale, lowest and highest reading, as four rows."""
    lowest, highest = (each.reduce(values).astype(float) for each in (np.fmin, np.fmax))
    counts = np.maximum([len(values) - np.count_nonzero(column) for column in missing.T], 1)
    varies = lowest < highest
    span = np.where(varies, highest - lowest, 1.0)
    sums, squares = np.zeros((2, values.shape[1]))
    for rows in row_chunks(values, _CHUNK_CELLS):
        # From 0 to 1, so that no square overflows; and fmax turns the gaps into harmless zeros.
        shares = np.subtract(values[rows], lowest, dtype=float)
        shares *= 1 / span
        np.fmax(shares, 0, out=shares)
        sums += shares.sum(axis=0)
        squares += np.einsum("ij,ij->j", shares, shares)
    mean = sums / counts
    scale = np.where(varies, span * np.sqrt(squares / counts - mean**2), 1.0)
    return np.array([np.nan_to_num(lowest) + span * mean, scale, lowest, highest])

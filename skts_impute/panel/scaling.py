"""Each feature's location, spread and range."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .core import Panel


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
        moments = panel.map_features(
            lambda n: _moments(values[:, n], len(values) - int(np.count_nonzero(missing[:, n])))
        )
        return cls(*np.array(moments).T)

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
        for rows in _chunks(panel):
            # Centre in float64: large readings can have a spread that float32 would round away.
            values[rows] = np.clip((panel.values[rows] - self.mean) / self.scale, -1e6, 1e6)
        # What was absent or constant in fit can tell a method nothing, and must not mislead it.
        values[:, ~self.varies] *= 0
        return panel.with_values(values)

    def restore(self, values: np.ndarray) -> np.ndarray:
        restored = values * self.scale
        restored += self.mean
        return restored


def _moments(column: np.ndarray, n_readings: int) -> tuple[float, float, float, float]:
    if not n_readings:
        return 0.0, 1.0, np.nan, np.nan
    lowest, highest = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
    if lowest == highest:
        return lowest, 1.0, lowest, highest
    # From 0 to 1, so that no square overflows; and fmax turns the gaps into harmless zeros.
    shares = np.subtract(column, lowest, dtype=float)
    shares *= 1 / (highest - lowest)
    np.fmax(shares, 0, out=shares)
    mean = shares.sum() / n_readings
    spread = np.sqrt(np.einsum("i,i", shares, shares) / n_readings - mean**2)
    return lowest + (highest - lowest) * mean, (highest - lowest) * spread, lowest, highest


def _chunks(panel: Panel) -> list[slice]:
    """Blocks of rows that fit in the processor's cache."""
    size = max(200_000 // panel.n_features, 64)
    return [slice(start, start + size) for start in range(0, panel.n_rows, size)]

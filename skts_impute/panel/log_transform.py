"""A log scale for the features that are better off on one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .core import Panel

_OFFSETS = np.array([3.0, 1.0, 0.5, 0.25, 0.1])


@dataclass(frozen=True, eq=False)
class LogTransform:
    """``log(x - floor + offset)``, standardised, and straight beyond the range seen in ``fit``.

    Floor and offset are relative to the readings, so that a change of units changes nothing.
    All arrays have one entry for each of the ``features`` that are transformed.
    """

    features: np.ndarray
    floor: np.ndarray
    ceiling: np.ndarray
    offset: np.ndarray
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def identity(cls) -> Self:
        return cls(np.empty(0, dtype=int), *np.empty((5, 0), dtype=np.float32))

    @classmethod
    def fit(cls, panel: Panel) -> Self:
        """Give each right-skewed feature the offset that leaves it most symmetric."""
        found = {}
        for feature, column in enumerate(panel.values.T):
            readings = column[~np.isnan(column)]
            if len(readings) < 20:
                continue
            sample = readings[:: len(readings) // 2000 + 1].astype(float)
            floor = np.partition(sample, len(sample) // 1000)[len(sample) // 1000]
            rise = (sample - floor).clip(0)
            if not rise.any():
                continue
            offsets = _OFFSETS * rise.mean()
            logs = np.log(rise + offsets[:, None])
            skews = np.abs(_skew(np.vstack([rise, logs])))
            if (best := skews.argmin() - 1) >= 0:
                moments = logs[best].mean(), logs[best].std()
                found[feature] = (floor, readings.max(), offsets[best], *moments)
        if not found:
            return cls.identity()
        return cls(np.array(list(found)), *np.array(list(found.values()), dtype=np.float32).T)

    def apply(self, panel: Panel) -> Panel:
        if not len(self.features):
            return panel
        values = panel.values.copy(order="F")
        shifted = values[:, self.features] - self.floor + self.offset
        inside = np.clip(shifted, self.offset, self.ceiling - self.floor + self.offset)
        logs = np.log(inside) + (shifted - inside) / inside
        values[:, self.features] = (logs - self.mean) / self.scale
        return panel.with_values(values)

    def invert(self, values: np.ndarray) -> np.ndarray:
        """Change ``values`` in place, and return them."""
        logs = values[:, self.features] * self.scale + self.mean
        inside = np.clip(logs, np.log(self.offset), np.log(self.ceiling - self.floor + self.offset))
        values[:, self.features] = np.exp(inside) * (1 + logs - inside) + self.floor - self.offset
        return values


def _skew(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return (centred * centred * centred).mean(axis=1) / centred.std(axis=1) ** 3

"""Each feature's location, spread and range."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .core import Panel
from .holdout import Holdout, Validation
from .moments import CHUNK_CELLS, row_chunks

#: In standard deviations: far beyond any reading, and far within what float32 can square.
_FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class Scaler:
    """Statistics of the observed cells; a feature with none has mean 0 and scale 1."""

    mean: np.ndarray
    scale: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def fit(cls, panel: Panel) -> Self:
        return cls(*panel.moments)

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
        return replace(panel, values=self.encode(panel.values), encodings=(*panel.encodings, self))

    def encode(self, values: np.ndarray) -> np.ndarray:
        encoded = np.empty(values.shape, dtype=np.float32, order="F")
        for rows in row_chunks(values, CHUNK_CELLS):
            # Centre in float64: large readings can have a spread that float32 would round away.
            encoded[rows] = np.clip((values[rows] - self.mean) / self.scale, -_FARTHEST, _FARTHEST)
        # What was absent or constant in fit can tell a method nothing, and must not mislead it.
        encoded[:, ~self.varies] *= 0
        return encoded

    def decode(self, values: np.ndarray) -> np.ndarray:
        decoded = values * self.scale
        decoded += self.mean
        return decoded

    def restore_cells(self, validation: Validation) -> Validation:
        """Fills of held-out cells of a standardised panel, in the units that it had before."""
        held, error_scale, offsets = validation.holdout, validation.error_scale, validation.offsets
        mean, scale = self.mean[held.cells.features], self.scale[held.cells.features]
        visible = held.visible.with_values(self.decode(held.visible.values))
        return validation._replace(
            holdout=Holdout(visible, held.cells, held.truth * scale + mean),
            fills=validation.fills * scale + mean,
            error_scale=None if error_scale is None else error_scale * scale,
            offsets=None if offsets is None else offsets * scale[:, None],
        )

"""Readings set aside, so that fills of them can be judged."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .core import Cells, Panel


@dataclass(frozen=True, eq=False)
class Holdout:
    """A panel with some readings hidden, and the truth under them.

    Attributes
    ----------
    visible : Panel
        All that a method may see.
    cells : Cells
        The hidden cells, feature by feature.
    truth : ndarray of shape (n_cells,)
    """

    visible: Panel
    cells: Cells
    truth: np.ndarray

    @classmethod
    def of(cls, panel: Panel, mask: np.ndarray) -> Self:
        """Hide the cells where the mask is true, all of which must be readings."""
        cells = Cells.where(mask)
        return cls(panel.hide(mask), cells, panel.values[cells])

    @property
    def mask(self) -> np.ndarray:
        mask = np.zeros(self.visible.values.shape, dtype=bool, order="F")
        mask[self.cells] = True
        return mask

    def errors(self, completed: np.ndarray) -> np.ndarray:
        """Each hidden cell's fill less its truth."""
        return completed[self.cells] - self.truth


class Validation(NamedTuple):
    """A model's fills of held-out cells, and its predicted error scale for each if it has one."""

    holdout: Holdout
    fills: np.ndarray
    error_scale: np.ndarray | None = None

"""Readings set aside, so that fills of them can be judged."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .core import Cells, Panel

#: The levels of the quantiles that a model may predict, beside its fill as the median.
LEVELS = (0.05, 0.25, 0.75, 0.95)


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

    @property
    def gaps(self) -> np.ndarray:
        """For each hidden cell, the number of the run of hidden cells that it lies in."""
        places = self.cells.features * (self.visible.n_rows + 1) + self.cells.rows
        return np.cumsum(np.diff(places, prepend=-2) != 1) - 1

    def errors(self, completed: np.ndarray) -> np.ndarray:
        """Each hidden cell's fill less its truth."""
        return completed[self.cells] - self.truth


class Validation(NamedTuple):
    """A model's fills of held-out cells, and what else it can tell of each.

    Attributes
    ----------
    holdout : Holdout
    fills : ndarray of shape (n_cells,)
    error_scale : ndarray of shape (n_cells,) or None
        The predicted absolute error.
    weights : ndarray of shape (n_cells,) or None
        Factors that bring the errors to the size to expect in the panel's real gaps, which may be
        longer or shorter than those that could be hidden.
    offsets : ndarray of shape (n_cells, len(LEVELS)) or None
        The predicted quantiles less the fill. Calibration uses them up, and passes None on.
    """

    holdout: Holdout
    fills: np.ndarray
    error_scale: np.ndarray | None = None
    weights: np.ndarray | None = None
    offsets: np.ndarray | None = None


def sample_of_gaps(panel: Panel, n_cells: int) -> Cells:
    """At most about that many of the cells to be filled, spread evenly within each feature."""
    share, rows = max(n_cells // panel.n_features, 20), []
    for column in panel.wanted.T:
        found = np.flatnonzero(column)
        # Golden-ratio steps, since a fixed stride could keep to one place in gaps that recur.
        picks = np.sort(np.arange(share) * 0.6180339887 % 1) * len(found)
        rows.append(found if len(found) <= share else found[picks.astype(int)])
    return Cells(np.concatenate(rows), np.repeat(np.arange(len(rows)), list(map(len, rows))))


def weights_toward(
    held: Cells, held_widths: np.ndarray, real: Cells, real_widths: np.ndarray
) -> np.ndarray:
    """`Validation.weights`: in each feature, the real gaps' mean predicted width over the held."""
    size = max(held.features.max(initial=0), real.features.max(initial=0)) + 1
    own, wanted = (
        np.bincount(cells.features, widths, size) / np.bincount(cells.features, None, size).clip(1)
        for cells, widths in ((held, held_widths), (real, real_widths))
    )
    return np.divide(wanted, own, out=np.ones(size), where=wanted * own > 0)[held.features]

"""Judge fills without labels, on readings hidden for the purpose."""

from collections.abc import Sequence

import numpy as np

from ..panel import Panel
from ..panel.hiding import GapShapes
from ..panel.holdout import Holdout, Validation
from ..panel.interpolation import interpolate

HIDDEN_SHARE = 0.1


class Trial:
    """A panel with some readings hidden in gaps shaped like its own.

    With the default seed the hidden cells depend on the panel alone, so that scores compare.
    """

    def __init__(self, panel: Panel, seed: int = 0, mask: np.ndarray | None = None) -> None:
        if mask is None:
            mask = GapShapes(panel).hide(HIDDEN_SHARE, np.random.default_rng(seed))
        self.holdout = Holdout.of(panel, mask)
        self.scale = panel.moments.scale[self.holdout.cells.features]

    def errors(self, fills: np.ndarray) -> np.ndarray:
        """In units of each feature's standard deviation."""
        return self.holdout.errors(fills) / self.scale

    def skill(self, fills: np.ndarray, baseline: np.ndarray) -> float:
        ours, theirs = (np.abs(self.errors(each)).sum() for each in (fills, baseline))
        # Errors at the level of rounding count as none.
        floor = 1e-6 * max(len(self.scale), 1)
        return float(1 - max(ours, floor) / max(theirs, floor))


def mean_errors(validations: Sequence[Validation], owners: np.ndarray) -> dict[str, np.ndarray]:
    """Each column's mean absolute error and linear interpolation's; NaN if none was held out."""
    totals = np.zeros((3, owners[-1] + 1))
    for held, fills, _ in validations:
        line = interpolate(held.visible, held.visible.moments.mean)
        sizes = [np.abs(fills - held.truth), np.abs(held.errors(line)), None]
        totals += [
            np.bincount(owners[held.cells.features], each, totals.shape[1]) for each in sizes
        ]
    ours, linear = totals[:2] / np.where(totals[2] > 0, totals[2], np.nan)
    return {"mae": ours, "linear_mae": linear}

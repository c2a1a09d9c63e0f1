"""Judge fills without labels, on readings hidden for the purpose."""

import numpy as np

from ..panel import Cells, Panel
from ..panel.hiding import GapShapes
from ..panel.scaling import Scaler

HIDDEN_SHARE = 0.1


class Trial:
    """A panel with some readings hidden in gaps shaped like its own.

    With the default seed the hidden cells depend on the panel alone, so that scores compare.
    """

    def __init__(self, panel: Panel, seed: int = 0, mask: np.ndarray | None = None) -> None:
        if mask is None:
            mask = GapShapes(panel).hide(HIDDEN_SHARE, np.random.default_rng(seed))
        self.mask = mask
        self.visible = panel.hide(mask)
        self.cells = Cells.where(mask)
        self.truth = panel.values[self.cells].astype(float)
        self.scale = Scaler.fit(panel).scale[self.cells.features]

    def errors(self, fills: np.ndarray) -> np.ndarray:
        """In units of each feature's standard deviation."""
        return (fills[self.cells] - self.truth) / self.scale

    def skill(self, fills: np.ndarray, baseline: np.ndarray) -> float:
        ours, theirs = (np.abs(self.errors(each)).sum() for each in (fills, baseline))
        # Errors at the level of rounding count as none.
        floor = 1e-6 * max(len(self.truth), 1)
        return float(1 - max(ours, floor) / max(theirs, floor))

"""Calibration on request, for the methods that hold nothing out on their own."""

from dataclasses import dataclass

import numpy as np

from ..base import BaseImputer
from ..ensemble.experts import Expert
from ..panel import Panel
from ..panel.hiding import GapShapes
from ..uncertainty.calibration import HeldOut

_CALIBRATION_CELLS = 1_500_000
_ENOUGH_HIDDEN = 30_000
_MAX_ROUNDS = 8


@dataclass(kw_only=True, eq=False, repr=False)
class ClassicalImputer(BaseImputer):
    calibrate: bool = False

    def _hold_out(self, panel: Panel, rng: np.random.Generator) -> list[HeldOut] | None:
        if not self.calibrate:
            return None
        panel = self._prepare(panel)[0].subsample(_CALIBRATION_CELLS, rng, self._cycle)
        shapes = GapShapes(panel, self._cycle)
        rounds: list[HeldOut] = []
        while len(rounds) < _MAX_ROUNDS and sum(len(r.truth) for r in rounds) < _ENOUGH_HIDDEN:
            mask = shapes.hide(0.08, rng, variety=0.1)
            visible = panel.hide(mask)
            fills = Expert(self).fit(visible, rng).fill(visible)
            rounds.append(HeldOut.of(panel, mask, fills))
        return rounds

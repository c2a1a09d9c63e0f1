"""Give a method equal steps of time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..panel import Panel
from ..panel.grid import draw_to_twins, longest_jump, make_grid
from .base import Complete, Fit, Fitted, Step, StepModel


class OnGrid(Step):
    def wrap(self, panel: Panel, fit_inner: Fit) -> Fitted:
        longest = longest_jump(panel)
        inner, validations = fit_inner(make_grid(panel, longest)[0])
        return OnGridModel(inner, longest), validations


@dataclass(eq=False)
class OnGridModel(StepModel):
    longest_jump: int

    def around(self, panel: Panel, complete: Complete) -> Sequence[np.ndarray]:
        grid, places = make_grid(panel, self.longest_jump)
        causal = self.context.causal
        return [draw_to_twins(panel, result[places], causal) for result in complete(grid)]

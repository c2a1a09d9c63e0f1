"""Give a model a large panel a block at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..methods.base import Context
from ..panel import Panel
from ..panel.blocks import Blocks
from .base import Complete, Fit, Fitted, Step, StepModel


@dataclass(frozen=True, eq=False)
class InBlocks(Step):
    """``threads`` suits elementwise work, for which NumPy has no threads of its own."""

    threads: bool = False

    def wrap(self, panel: Panel, fit_inner: Fit) -> Fitted:
        inner, validations = fit_inner(panel)
        return InBlocksModel(inner, self.threads), validations


@dataclass(eq=False)
class InBlocksModel(StepModel):
    threads: bool = False

    def around(self, panel: Panel, complete: Complete) -> Sequence[np.ndarray]:
        return blocks_for(self.context, panel).map(complete)

    def fill(self, panel: Panel) -> np.ndarray:
        def fill_block(block: Panel) -> list[np.ndarray]:
            return [self.inner.fill(block) if block.missing.any() else block.values.copy(order="K")]

        return blocks_for(self.context, panel).map(fill_block, self.threads)[0]


def blocks_for(context: Context, panel: Panel) -> Blocks:
    if context.other_series:
        return Blocks.whole(panel)
    # However short, a series may take the room of a whole cycle.
    return Blocks.of(panel, margin=context.rows, causal=context.causal, padding=context.cycle - 1)

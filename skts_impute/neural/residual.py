"""A small network that learns a correction to interpolation."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from ..context import Context, Relations
from ..gaps.hiding import GapShapes
from ..panel import Cells, Panel
from .base import ImputingNetwork, NetworkImputer
from .batches import Batch, Round
from .correction import Inputs
from .layers import BidirectionalLSTM, Dense, dropout, uniform


class ResidualNet(ImputingNetwork):
    """An LSTM reads the rows; a head, run on the wanted cells alone, weighs their candidates.

    The head's last layer starts at 0, so training starts from the anchor.
    """

    def __init__(self, first: Round, size: int, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        assert first.context is not None
        table = first.context.describe(Cells(np.zeros(1, dtype=int), np.zeros(1, dtype=int)))
        n_features, n_candidates, width = first.panel.n_features, len(table.candidates), 2 * size
        self.rate = rate
        self.inputs = Inputs(first)
        self.embed = Dense(Inputs.WIDTH * n_features, size, rng)
        self.lstm = BidirectionalLSTM(size, size, rng)
        self.mix = Dense(3 * size, width, rng)
        self.of_cell = Dense(n_candidates + len(table.signs), width, rng)
        self.of_feature = uniform(rng, 0.3, n_features, 3 * width)
        self.hidden = Dense(width, width, rng)
        self.weigh = Dense(width, n_candidates + 1, rng, gain=0.0)

    def forward(self, batch: Batch) -> Tensor:
        assert batch.cells is not None
        anchor, scale, features, candidates, signs = batch.table
        rows = self.embed(self.inputs(batch, batch.guide))
        states = torch.cat([rows, *self.lstm(rows, batch.ways)], dim=-1).flatten(0, 1)
        states = self.mix(dropout(states, self.rate, batch.rng))
        state = states.index_select(0, batch.cells // batch.values.shape[-1])
        # Each feature reads the shared state in its own way, and has a direct line from it.
        gain, shift, line = nn.functional.embedding(features, self.of_feature).chunk(3, dim=-1)
        x = torch.addcmul(self.of_cell(torch.cat([candidates, signs]).T) + shift, state, gain)
        x = nn.functional.silu(x)
        x = x + nn.functional.silu(self.hidden(x))
        weights = self.weigh(x)
        correction = (weights[:, 1:] * candidates.T).sum(dim=1) / 4 + weights[:, 0]
        correction = correction + (state * line).mean(dim=1)
        fills = anchor + scale * correction - batch.course.ravel()[batch.cells]
        return batch.guide.ravel().index_put((batch.cells,), fills).view_as(batch.guide)


@dataclass(kw_only=True, eq=False, repr=False)
class ResidualNetImputer(NetworkImputer):
    """A small network that learns a correction to interpolation.

    For each gap it weighs candidate estimates: nearby readings and their means, the same time in
    other cycles, and what related features did. A bidirectional LSTM over the rows guides it.

    Parameters
    ----------
    dropout : float, default=0.1
        On the LSTM's states, in training.
    hidden_size : int, default=64
    {network parameters}
    """

    dropout: float = 0.1
    lr: float = 6e-3

    def _set_up(self, visible: Panel, shapes: GapShapes, rng: np.random.Generator) -> None:
        super()._set_up(visible, shapes, rng)
        self.relations_ = Relations.fit(visible, self.season_)

    def _round(self, panel: Panel, wanted: np.ndarray) -> Round:
        return replace(super()._round(panel, wanted), context=Context(self.relations_, panel))

    def _build(self, first: Round, rng: np.random.Generator) -> ImputingNetwork:
        return ResidualNet(first, self.hidden_size, self.dropout, rng)

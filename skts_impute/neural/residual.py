"""A small network that learns a correction to interpolation."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from ..candidates import CrossRegressions, Describer, Relations
from ..panel import Cells, Panel
from ..panel.hiding import GapShapes
from ..panel.interpolation import interpolate
from ..utils.parameters import check_number
from .base import ImputingNetwork, NetworkImputer, hidden_error
from .batches import Batch, Round
from .correction import BRIDGE_RATES, CrossBridge, Inputs
from .layers import BidirectionalLSTM, Dense, dropout, uniform

_HEAD = 96


class ResidualNet(ImputingNetwork):
    """An LSTM reads the rows; a head, run on the wanted cells alone, weighs their candidates.

    The head's last layer starts at 0, so training starts from interpolation.
    """

    relative_rates = BRIDGE_RATES

    def __init__(self, first: Round, size: int, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        assert first.context is not None
        table = first.context.describe(Cells(np.zeros(1, dtype=int), np.zeros(1, dtype=int)))
        n_features, n_candidates = first.panel.n_features, len(table.estimates) + 1
        self.rate, width = rate, max(min(_HEAD, 2 * size), size)
        self.cross = CrossBridge(first, n_passes=2)
        self.inputs = Inputs(first)
        self.embed = Dense(Inputs.WIDTH * n_features, size, rng)
        self.lstm = BidirectionalLSTM(size, size, rng)
        self.mix = Dense(3 * size, width, rng)
        self.of_cell = Dense(n_candidates + len(table.covariates), width, rng)
        self.shifts = uniform(rng, 0.3, n_features, width)
        self.gains = uniform(rng, 0.3, n_features, width)
        self.hidden = Dense(width, width, rng)
        self.weigh = Dense(width, n_candidates + 1, rng, gain=0.0)

    def forward(self, batch: Batch) -> Tensor:
        return self.estimate(batch)[0]

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        fills, bridged = self.estimate(batch)
        return hidden_error(fills, target) + 0.3 * hidden_error(bridged, target)

    def estimate(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The fills, and the bridge that is one of their candidates."""
        assert batch.cells is not None
        anchor, scale, features, candidates, signs = batch.table
        anchor = anchor - batch.course.ravel()[batch.cells]
        bridged = self.cross(batch.guide, batch)
        apart = (bridged.ravel()[batch.cells] - anchor) / scale
        candidates = torch.cat([candidates, 2 * torch.asinh(apart / 2)[None]]).T

        rows = self.embed(self.inputs(batch, bridged.detach()))
        states = torch.cat([rows, *self.lstm(rows, batch.ways)], dim=-1).flatten(0, 1)
        states = self.mix(dropout(states, self.rate, batch.rng))
        state = states.index_select(0, batch.cells // batch.values.shape[-1])
        # Each feature reads the shared state in its own way.
        x = self.of_cell(torch.cat([candidates, signs.T], dim=1))
        x = x + self.shifts.index_select(0, features)
        x = nn.functional.silu(torch.addcmul(x, state, self.gains.index_select(0, features)))
        weights = self.weigh(x + nn.functional.silu(self.hidden(x)))
        fills = anchor + scale * ((weights[:, 1:] * candidates).sum(dim=1) / 4 + weights[:, 0])
        return batch.guide.ravel().index_put((batch.cells,), fills).view_as(batch.guide), bridged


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
    lr: float = 5e-3
    max_epochs: int = 30

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("dropout", self.dropout, high=1)

    def _set_up(self, visible: Panel, shapes: GapShapes, rng: np.random.Generator) -> None:
        super()._set_up(visible, shapes, rng)
        self.relations_ = Relations.fit(visible, self.season_)
        self.echoes_ = CrossRegressions.fit(visible, interpolate(visible), self.relations_.related)

    def _round(self, panel: Panel, wanted: np.ndarray) -> Round:
        """The anchor follows the season, and the echoes do not, so that their errors differ."""
        course = self.season_.component(panel)
        anchor = course + interpolate(panel.with_values(panel.values - course))
        echoes = self.echoes_.apply(panel, interpolate(panel))
        context = Describer(self.relations_, panel, [anchor], echoes)
        return replace(super()._round(panel, wanted), context=context)

    def _build(self, first: Round, rng: np.random.Generator) -> ImputingNetwork:
        return ResidualNet(first, self.hidden_size, self.dropout, rng)

"""A small network that learns a correction to interpolation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..candidates import CrossRegressions, Describer, Relations
from ..methods.season import Season
from ..panel import Cells, Panel
from ..panel.interpolation import interpolate
from .base import NetworkMethod, Preprocessor
from .batches import Batch, Round
from .correction import CorrectingNetwork
from .layers import BidirectionalLSTM, Dense, dropout, uniform
from .training import Network

_HEAD_WIDTH = 96
#: Candidates farther from the anchor than about this many scales count less than in proportion.
_SOFT = 1.5


class ResidualNet(CorrectingNetwork):
    """An LSTM reads the rows; a head, run on the wanted cells alone, weighs their candidates.

    The head's last layer starts at 0, so training starts from interpolation.
    """

    def __init__(self, first: Round, size: int, rate: float, rng: np.random.Generator) -> None:
        super().__init__(first)
        assert first.describer is not None
        table = first.describer.describe(Cells(np.zeros(1, dtype=int), np.zeros(1, dtype=int)))[0]
        n_features, n_candidates = first.panel.n_features, len(table.estimates) + 1
        self.rate, width = rate, max(min(_HEAD_WIDTH, 2 * size), size)
        self.embed = Dense(3 * n_features, size, rng)
        self.lstm = BidirectionalLSTM(size, size, rng)
        self.mix = Dense(3 * size, width, rng)
        self.of_cell = Dense(n_candidates + len(table.covariates), width, rng)
        self.shifts = uniform(rng, 0.3, n_features, width)
        self.gains = uniform(rng, 0.3, n_features, width)
        self.hidden = Dense(width, width, rng)
        self.weigh = Dense(width, n_candidates + 1, rng, gain=0.0)

    def estimate(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The fills, and the base estimate that is one of their candidates."""
        assert batch.cells is not None
        anchor, scale, features, candidates, covariates = batch.table
        anchor = anchor - batch.seasonal.ravel()[batch.cells]
        base = self.base_estimate(batch.guess, batch)
        offset = (base.ravel()[batch.cells] - anchor) / scale
        candidates = _SOFT * torch.asinh(torch.cat([candidates, offset[None]]).T / _SOFT)

        rows = self.embed(self.row_inputs(base, batch))
        states = torch.cat([rows, *self.lstm(rows, batch.ways)], dim=-1).flatten(0, 1)
        states = self.mix(dropout(states, self.rate, batch.rng))
        state = states.index_select(0, batch.cells // batch.values.shape[-1])
        # Each feature reads the shared state in its own way.
        x = self.of_cell(torch.cat([candidates, covariates.T], dim=1))
        x = x + self.shifts.index_select(0, features)
        x = nn.functional.silu(torch.addcmul(x, state, self.gains.index_select(0, features)))
        weights = self.weigh(x + nn.functional.silu(self.hidden(x)))
        fills = anchor + scale * ((weights[:, 1:] * candidates).sum(dim=1) / 4 + weights[:, 0])
        return batch.guess.ravel().index_put((batch.cells,), fills).view_as(batch.guess), base


@dataclass(frozen=True, eq=False)
class CandidatePreprocessor(Preprocessor):
    """Also describes each wanted cell by its candidates."""

    relations: Relations
    regressions: CrossRegressions

    def __call__(self, panel: Panel, wanted: np.ndarray) -> Round:
        # The anchor follows the season and the regressions do not, so that their errors differ.
        seasonal = self.season.component(panel)
        anchor = seasonal + interpolate(panel.with_values(panel.values - seasonal))
        regressed = self.regressions.apply(panel, interpolate(panel))
        describer = Describer(self.relations, panel, anchor, regressed)
        return replace(super().__call__(panel, wanted), describer=describer)


@dataclass(frozen=True, kw_only=True)
class ResidualNetMethod(NetworkMethod):
    """Trains a `ResidualNet`.

    With ``E`` the mean absolute error on hidden cells::

        fill = anchor + scale * (w[0] + sum_k w[k] * candidate[k] / 4)
        minimise  E(fill) + 0.3 * E(base estimate)
    """

    dropout: float = 0.1

    def fit_preprocessor(self, visible: Panel, season: Season, rng: np.random.Generator) -> Any:
        relations = Relations.fit(visible, season)
        regressions = CrossRegressions.fit(visible, interpolate(visible), relations.related)
        return CandidatePreprocessor(season, relations, regressions)

    def build_network(self, first: Round, n_batches: int, rng: np.random.Generator) -> Network:
        return ResidualNet(first, self.hidden_size, self.dropout, rng)

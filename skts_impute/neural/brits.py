"""BRITS: bidirectional recurrent imputation (Cao et al. 2018)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .base import CorrectedImputer, ImputingNetwork, hidden_error
from .batches import Batch, Round
from .correction import BRIDGE_RATES, Bridge, FeatureRegression, Readout, least_squares_start
from .layers import Dense, Stepwise, decay, lstm_step, masked_mean, uniform


class Estimates(NamedTuple):
    """Of both directions, each in its own order: (2, step, window, ...)."""

    history: Tensor
    features: Tensor
    combined: Tensor
    states: list[Tensor]


class RITS(nn.Module):
    """The two one-way networks, run as one batch. Every estimate is made before its row is read."""

    def __init__(self, start: np.ndarray, size: int, rng: np.random.Generator) -> None:
        super().__init__()
        n_features = len(start)
        self.state_decay = Dense(n_features, size, rng, copies=2, gain=0.3)
        self.input_decay = uniform(rng, 0.3, 2, 2, 1, 1, n_features)
        self.history = Dense(size, n_features, rng, copies=2)
        self.regression = FeatureRegression(np.stack([start, start]))
        self.offset = nn.Parameter(torch.zeros(2, 1, 1, n_features))
        self.balance = Dense(2 * n_features, n_features, rng, copies=2)
        self.mask_gates = Dense(n_features, 4 * size, rng, copies=2)
        self.gates = uniform(rng, (n_features + size) ** -0.5, 2, n_features + size, 4 * size)

    def forward(self, values: Tensor, observed: Tensor, gaps: Tensor) -> Estimates:
        fading = decay(self.state_decay(gaps))
        staleness = decay(self.input_decay[0] * gaps + self.input_decay[1])
        balance = torch.sigmoid(self.balance(torch.cat([staleness, observed], dim=-1)))
        from_history = Stepwise(self.history.weight, self.history.bias[:, None].expand_as(values))
        from_features = Stepwise(self.regression.matrix, self.offset.expand_as(values))
        # The mask is narrow: cheaper read at each step than spread over all gates beforehand.
        weight = torch.cat([self.gates, self.mask_gates.weight, self.mask_gates.bias], dim=1)
        gates = Stepwise(weight, weight.new_zeros(weight.shape[2]).expand(*values.shape[:3], -1))
        masks = nn.functional.pad(observed, (0, 1), value=1.0)
        state = cell = torch.zeros_like(fading[:, 0])
        steps = []
        inputs = (values, observed > 0, masks, fading, balance)
        for x, seen, mask, fade, share in zip(*(each.unbind(1) for each in inputs), strict=True):
            state = state * fade
            history = from_history(state)
            features = from_features(torch.where(seen, x, history))
            combined = torch.lerp(history, features, share)
            row = torch.where(seen, x, combined)
            state, cell = lstm_step(gates(torch.cat([row, state, mask], dim=-1)), cell)
            steps.append((history, features, combined, state))
        *estimates, states = zip(*steps, strict=True)
        history, features, combined = (torch.stack(each, dim=1) for each in estimates)
        return Estimates(history, features, combined, list(states))


class PublishedBRITS(ImputingNetwork):
    def __init__(self, start: np.ndarray, size: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.rits = RITS(start, size, rng)

    def estimate(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The fills, and the paper's loss."""
        _, ahead, back, loss = self._recur(batch, batch.values, batch.gaps_both_ways)
        return (ahead + back) / 2, loss

    def forward(self, batch: Batch) -> Tensor:
        return self.estimate(batch)[0]

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        return self.estimate(batch)[1]

    def _recur(
        self, batch: Batch, values: Tensor, gaps: Tensor
    ) -> tuple[Estimates, Tensor, Tensor, Tensor]:
        values, observed = batch.ways.split(values), batch.ways.split(batch.observed)
        found = self.rits(values, observed, gaps)
        errors = (torch.stack(found[:3]) - values).abs().sum(dim=0)
        ahead, back = batch.ways.align(found.combined)
        gap = (1 - batch.observed) * batch.real[..., None]
        return (
            found,
            ahead,
            back,
            masked_mean(errors, observed) + 0.1 * ((ahead - back).abs() * gap).mean(),
        )


class CorrectedBRITS(PublishedBRITS):
    """The estimate from the other features meets the gap's edges, and the states correct it."""

    relative_rates = BRIDGE_RATES

    def __init__(self, first: Round, size: int, rng: np.random.Generator) -> None:
        super().__init__(least_squares_start(first), size, rng)
        self.bridge = Bridge(first.panel.n_features)
        self.mix = Dense(2 * size, 64, rng)
        self.readout = Readout(64, first, 2, rng)

    def estimate(self, batch: Batch) -> tuple[Tensor, Tensor]:
        gaps = torch.log1p(batch.gaps_both_ways)
        found, ahead, back, loss = self._recur(batch, batch.values.clamp(-8, 8), gaps)
        bridged = self.bridge(torch.add(*batch.ways.align(found.features)) / 2, batch)
        states = torch.cat(batch.ways.align(torch.stack(found.states, dim=1)), dim=-1)
        state = torch.relu(self.mix(states))
        return self.readout(state, bridged, batch, batch.line, (ahead + back) / 2), loss

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        fills, published = self.estimate(batch)
        return hidden_error(fills, target) + 0.3 * published


@dataclass(kw_only=True, eq=False, repr=False)
class BRITSImputer(CorrectedImputer):
    """Two LSTMs, one in each direction, that fill each row from its history and other features.

    Parameters
    ----------
    form : {"corrected", "published"}, default="corrected"
        ``"corrected"`` takes out the season, makes the estimates meet each gap's edges, and trains
        on hidden cells as well.
    hidden_size : int, default=64
    {network parameters}
    """

    lr: float = 6e-3

    def _build(self, first: Round, rng: np.random.Generator) -> ImputingNetwork:
        if self._is_published:
            return PublishedBRITS(np.zeros((first.panel.n_features,) * 2), self.hidden_size, rng)
        return CorrectedBRITS(first, self.hidden_size, rng)

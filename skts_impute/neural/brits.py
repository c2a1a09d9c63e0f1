"""BRITS: bidirectional recurrent imputation (Cao et al. 2018)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from . import correction
from .base import ImputingNetwork, NetworkMethod, hidden_error
from .batches import Batch, Round
from .layers import Dense, Stepwise, decay, lstm_step, masked_mean, uniform
from .training import Network

_CONSISTENCY_WEIGHT, _READOUT_WIDTH = 0.1, 64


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
        self.regression = correction.FeatureRegression(np.stack([start, start]))
        self.offset = nn.Parameter(torch.zeros(2, 1, 1, n_features))
        self.balance = Dense(2 * n_features, n_features, rng, copies=2)
        self.mask_gates = Dense(n_features, 4 * size, rng, copies=2)
        self.gates = uniform(rng, (n_features + size) ** -0.5, 2, n_features + size, 4 * size)

    def forward(self, values: Tensor, observed: Tensor, gaps: Tensor) -> Estimates:
        fading = decay(self.state_decay(gaps))
        staleness = decay(self.input_decay[0] * gaps + self.input_decay[1])
        balance = torch.sigmoid(self.balance(torch.cat([staleness, observed], dim=-1)))
        from_history = Stepwise(self.history.weight, self.history.bias[:, None].expand_as(values))
        matrix = self.regression.weight * self.regression.others
        from_features = Stepwise(matrix, self.offset.expand_as(values))
        # The mask is much narrower than the gates, so it is cheaper to multiply it in at each step.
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
        return self.recur(batch, batch.values, batch.gaps_both_ways)[1:]

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        return self.estimate(batch)[1]

    def recur(self, batch: Batch, values: Tensor, gaps: Tensor) -> tuple[Estimates, Tensor, Tensor]:
        """Both directions' estimates, the mean of the combined ones, and the paper's loss."""
        values, observed = batch.ways.split(values), batch.ways.split(batch.observed)
        found = self.rits(values, observed, gaps)
        errors = (torch.stack(found[:3]) - values).abs().sum(dim=0)
        ahead, back = batch.ways.align(found.combined)
        gap = (1 - batch.observed) * batch.real[..., None]
        disagreement = ((ahead - back).abs() * gap).mean()
        loss = masked_mean(errors, observed) + _CONSISTENCY_WEIGHT * disagreement
        return found, (ahead + back) / 2, loss


class CorrectedBRITS(PublishedBRITS):
    """The estimate from the other features meets the gap's edges, and the states correct it."""

    relative_rates = correction.CORRECTION_RATES

    def __init__(self, first: Round, size: int, rng: np.random.Generator) -> None:
        super().__init__(correction.least_squares_start(first), size, rng)
        self.interpolation = correction.ResidualInterpolation(first.panel.n_features)
        self.mix = Dense(2 * size, _READOUT_WIDTH, rng)
        self.readout = correction.Readout(_READOUT_WIDTH, first, 2, rng)

    def estimate(self, batch: Batch) -> tuple[Tensor, Tensor]:
        gaps = torch.log1p(batch.gaps_both_ways)
        values = batch.values.clamp(-correction.INPUT_BOUND, correction.INPUT_BOUND)
        found, mean, loss = self.recur(batch, values, gaps)
        base = self.interpolation(torch.add(*batch.ways.align(found.features)) / 2, batch)
        states = torch.cat(batch.ways.align(torch.stack(found.states, dim=1)), dim=-1)
        state = torch.relu(self.mix(states))
        return self.readout(state, base, batch, batch.linear, mean), loss

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        fills, published = self.estimate(batch)
        return hidden_error(fills, target) + self.auxiliary_weight * published


@dataclass(frozen=True, kw_only=True)
class BRITSMethod(NetworkMethod):
    """Trains BRITS.

    With ``R`` and ``E`` the mean absolute errors on readings and hidden cells::

        L = R(history) + R(features) + R(combined) + 0.1 * mean |forward - backward| in the gaps
        published:  minimise  L
        corrected:  minimise  E(fill) + 0.3 * L
    """

    def build_network(self, first: Round, n_batches: int, rng: np.random.Generator) -> Network:
        if self.form == "corrected":
            return CorrectedBRITS(first, self.hidden_size, rng)
        return PublishedBRITS(np.zeros((first.panel.n_features,) * 2), self.hidden_size, rng)

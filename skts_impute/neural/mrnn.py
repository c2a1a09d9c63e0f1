"""M-RNN (Yoon et al. 2019) with dropout multiple imputation (Wang et al. 2022)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .base import ImputingNetwork, NetworkMethod, StochasticModel
from .batches import Batch, Round
from .correction import CorrectingNetwork, squash
from .layers import dropout, masked_mean, uniform
from .training import Network

#: Each stream's units in the cross-stream layer: enough that dropout never erases an estimate.
_UNITS = 8
#: States are capped, since a ReLU recurrence can grow without bound.
_MAX_STATE = 20


class _Scan(torch.autograd.Function):
    """``h[t + 1] = relu(h[t] W + z[t] V)`` and ``out[t] = h[t] . u``, for many small networks.

    Inputs are (network, step, window, n_in). Written by hand because autograd would spend most
    of its time on bookkeeping.
    """

    @staticmethod
    def forward(ctx: Any, z: Tensor, weight: Tensor, readout: Tensor) -> Tensor:
        n_networks, n_steps, n_windows, n_in = z.shape
        size = weight.shape[-1]
        # Each step's state lies beside its input, so that one product advances it.
        activations = z.new_empty(n_steps, n_networks, n_windows, size + n_in)
        activations[..., size:] = z.transpose(0, 1)
        activations[0, ..., :size] = 0
        rows = activations.unbind(0)
        for now, following in pairwise(rows):
            torch.clamp(torch.bmm(now, weight), 0, _MAX_STATE, out=following[..., :size])
        padded = nn.functional.pad(readout, (0, n_in))
        ctx.save_for_backward(activations, weight, readout)
        return torch.stack([torch.bmm(padded[:, None], row.mT)[:, 0] for row in rows], dim=1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        activations, weight, readout = ctx.saved_tensors
        size = weight.shape[-1]
        recurrent, readout = weight[:, :size].mT.contiguous(), readout[:, None]
        rows, outs = activations.unbind(0), gradient.transpose(0, 1).contiguous()[..., None]
        grad_weight, grad_readout = torch.zeros_like(weight), torch.zeros_like(rows[0][:, :1])
        delta = torch.zeros_like(rows[0][..., :size])
        for t in range(len(rows) - 1, 0, -1):
            grad_readout.baddbmm_(outs[t].mT, rows[t])
            delta.addcmul_(outs[t], readout)
            delta = torch.ops.aten.hardtanh_backward(delta, rows[t][..., :size], 0, _MAX_STATE)
            grad_weight.baddbmm_(rows[t - 1].mT, delta)
            delta = torch.bmm(delta, recurrent)
        return None, grad_weight, grad_readout[:, 0, :size]


class StreamInterpolation(nn.Module):
    """A small bidirectional RNN for each stream, blind to the step that it estimates."""

    def __init__(self, n_features: int, size: int, gain: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.weight = uniform(rng, 0.5, 2 * n_features, size + 4, size)
        with torch.no_grad():
            self.weight[:, :size] = self.weight[:, :size] / size**0.5 + 0.5 * torch.eye(size)
        self.readout = uniform(rng, gain / size**0.5, 2 * n_features, size)
        self.bias = nn.Parameter(torch.zeros(n_features))

    def forward(self, values: Tensor, batch: Batch) -> Tensor:
        ways, gaps = batch.ways, torch.log1p(batch.gaps_both_ways)
        inputs = [ways.split(values), ways.split(batch.observed), gaps, torch.ones_like(gaps)]
        z = torch.stack(inputs, dim=-1).permute(0, 3, 1, 2, 4).flatten(0, 1)
        both = _Scan.apply(z, self.weight, self.readout)
        return torch.add(*ways.align(both.unflatten(0, (2, -1)).permute(0, 2, 3, 1))) + self.bias


class StreamMixing(nn.Module):
    """Each stream's own hidden units, blind to its reading and to its mask, under dropout."""

    def __init__(self, n_features: int, n_own: int, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        n_in, self.rate = 3 * n_features, rate
        self.from_others = uniform(rng, n_in**-0.5, n_in, _UNITS * n_features)
        self.from_own = uniform(rng, 0.5, n_own, _UNITS, n_features)
        self.bias = nn.Parameter(torch.zeros(_UNITS * n_features))
        self.blind: Tensor
        self.register_buffer("blind", (1 - torch.eye(n_features)).repeat(3, _UNITS), False)

    def forward(self, others: Tensor, own: list[Tensor], batch: Batch) -> Tensor:
        """From three inputs for each feature to units (step, window, unit, feature)."""
        units = (others @ (self.from_others * self.blind) + self.bias).unflatten(-1, (_UNITS, -1))
        for signal, weight in zip(own, self.from_own, strict=True):
            units = torch.addcmul(units, signal[:, :, None], weight)
        # One mask for a whole window, so that a draw is smooth in time.
        return dropout(torch.relu(units), self.rate, batch.rng, *units.shape[1:])


class PublishedMRNN(ImputingNetwork):
    def __init__(self, n_features: int, size: int, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.streams = StreamInterpolation(n_features, size, 1.0, rng)
        self.mixing = StreamMixing(n_features, 1, rate, rng)
        self.output = uniform(rng, _UNITS**-0.5, _UNITS, n_features)
        self.offset = nn.Parameter(torch.zeros(n_features))

    def estimate(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The estimate across streams, and the one within each stream that it builds on."""
        within = self.streams(batch.values, batch)
        units = self.mixing(torch.cat([batch.values, within, batch.observed], -1), [within], batch)
        return (units * self.output).sum(dim=2) + self.offset, within

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        errors = (torch.stack(self.estimate(batch)) - batch.values) ** 2
        return masked_mean(errors.sum(dim=0), batch.observed)


class CorrectedMRNN(CorrectingNetwork):
    """The streams correct interpolation, and the cross-stream units the base estimate."""

    auxiliary_weight = 0.2

    def __init__(self, first: Round, size: int, rate: float, rng: np.random.Generator) -> None:
        super().__init__(first)
        n_features = first.panel.n_features
        self.streams = StreamInterpolation(n_features, size, 0.0, rng)
        self.mixing = StreamMixing(n_features, 3, rate, rng)
        self.output = uniform(rng, 0.01, 2, _UNITS, n_features)

    def estimate(self, batch: Batch) -> tuple[Tensor, Tensor]:
        within = batch.linear + self.jumps * self.streams(squash(batch.guess), batch)
        base = self.base_estimate(within, batch)
        offset, nearest = within - base, torch.log1p(torch.minimum(batch.since, batch.until))
        own = [squash(offset.detach() / self.jumps), squash(base.detach() + batch.seasonal)]
        units = self.mixing(self.row_inputs(base, batch), [*own, nearest], batch)
        shift, step = ((units * weight).sum(dim=2) for weight in self.output)
        return base + self.jumps * shift + step * offset, within


@dataclass(frozen=True, kw_only=True)
class MRNNMethod(NetworkMethod):
    """Trains M-RNN under dropout.

    With ``E`` the mean absolute error on hidden cells::

        published:  minimise  MSE(across streams) + MSE(within streams), on the readings
        corrected:  minimise  E(fill) + 0.2 * E(within streams)
    """

    dropout: float

    model_class = StochasticModel

    def build_network(self, first: Round, n_batches: int, rng: np.random.Generator) -> Network:
        if self.form == "corrected":
            return CorrectedMRNN(first, self.hidden_size, self.dropout, rng)
        return PublishedMRNN(first.panel.n_features, self.hidden_size, self.dropout, rng)

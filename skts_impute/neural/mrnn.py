"""M-RNN (Yoon et al. 2019) with dropout multiple imputation (Wang et al. 2022)."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..panel.limits import Limits
from ..utils.parameters import check_number
from .base import CorrectedImputer, ImputingNetwork, StochasticImputer, hidden_error
from .batches import Batch, Round
from .correction import BRIDGE_RATES, CrossBridge, Inputs, squash
from .layers import dropout, masked_mean, uniform

_UNITS = 8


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
        trail = z.new_empty(n_steps, n_networks, n_windows, size + n_in)
        trail[..., size:] = z.transpose(0, 1)
        trail[0, ..., :size] = 0
        rows = trail.unbind(0)
        for now, following in pairwise(rows):
            torch.clamp(torch.bmm(now, weight), 0, 20, out=following[..., :size])
        padded = nn.functional.pad(readout, (0, n_in))
        ctx.save_for_backward(trail, weight, readout)
        return torch.stack([torch.bmm(padded[:, None], row.mT)[:, 0] for row in rows], dim=1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        trail, weight, readout = ctx.saved_tensors
        size = weight.shape[-1]
        recurrent, readout = weight[:, :size].mT.contiguous(), readout[:, None]
        of_weight, of_readout = torch.zeros_like(weight), torch.zeros_like(trail[0, :, :1])
        rows, outs = trail.unbind(0), gradient.transpose(0, 1).contiguous()[..., None].unbind(0)
        pull = torch.zeros_like(rows[0][..., :size])
        for t in range(len(rows) - 1, 0, -1):
            of_readout.baddbmm_(outs[t].mT, rows[t])
            pull = torch.ops.aten.hardtanh_backward(
                pull.addcmul_(outs[t], readout), rows[t][..., :size], 0, 20
            )
            of_weight.baddbmm_(rows[t - 1].mT, pull)
            pull = torch.bmm(pull, recurrent)
        return None, of_weight, of_readout[:, 0, :size]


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
        z = torch.stack(
            [ways.split(values), ways.split(batch.observed), gaps, torch.ones_like(gaps)], -1
        )
        both = _Scan.apply(z.permute(0, 3, 1, 2, 4).flatten(0, 1), self.weight, self.readout)
        return torch.add(*ways.align(both.unflatten(0, (2, -1)).permute(0, 2, 3, 1))) + self.bias


class StreamMixing(nn.Module):
    """Each stream's own hidden units, blind to its reading and to its mask, under dropout."""

    def __init__(
        self, n_features: int, n_others: int, n_own: int, rate: float, rng: np.random.Generator
    ) -> None:
        super().__init__()
        n_in, self.rate = n_others * n_features, rate
        self.from_others = uniform(rng, n_in**-0.5, n_in, _UNITS * n_features)
        self.from_own = uniform(rng, 0.5, n_own, _UNITS, n_features)
        self.bias = nn.Parameter(torch.zeros(_UNITS * n_features))
        self.blind: Tensor
        self.register_buffer("blind", (1 - torch.eye(n_features)).repeat(n_others, _UNITS), False)

    def forward(self, others: Tensor, own: list[Tensor], batch: Batch) -> Tensor:
        """The units, shaped (step, window, unit, feature)."""
        units = (others @ (self.from_others * self.blind) + self.bias).unflatten(-1, (_UNITS, -1))
        for signal, weight in zip(own, self.from_own, strict=True):
            units = torch.addcmul(units, signal[:, :, None], weight)
        # One mask for a whole window, so that a draw is smooth in time.
        return dropout(torch.relu(units), self.rate, batch.rng, *units.shape[1:])


class PublishedMRNN(ImputingNetwork):
    def __init__(self, n_features: int, size: int, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.streams = StreamInterpolation(n_features, size, 1.0, rng)
        self.mixing = StreamMixing(n_features, 3, 1, rate, rng)
        self.output = uniform(rng, _UNITS**-0.5, _UNITS, n_features)
        self.offset = nn.Parameter(torch.zeros(n_features))

    def estimate(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Within each stream, and then across them."""
        within = self.streams(batch.values, batch)
        units = self.mixing(torch.cat([batch.values, within, batch.observed], -1), [within], batch)
        return within, (units * self.output).sum(dim=2) + self.offset

    def forward(self, batch: Batch) -> Tensor:
        return self.estimate(batch)[1]

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        return masked_mean(
            ((torch.stack(self.estimate(batch)) - batch.values) ** 2).sum(dim=0), batch.observed
        )


class CorrectedMRNN(ImputingNetwork):
    """The streams correct interpolation, and the cross-stream units correct a bridge."""

    relative_rates = BRIDGE_RATES

    def __init__(self, first: Round, size: int, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        n_features = first.panel.n_features
        self.streams = StreamInterpolation(n_features, size, 0.0, rng)
        self.cross = CrossBridge(first, n_passes=2)
        self.inputs = Inputs(first)
        self.mixing = StreamMixing(n_features, Inputs.WIDTH, 3, rate, rng)
        self.output = uniform(rng, 0.01, 2, _UNITS, n_features)

    def estimate(self, batch: Batch) -> tuple[Tensor, Tensor]:
        jumps = self.inputs.jumps
        within = batch.line + jumps * self.streams(squash(batch.guide), batch)
        bridged = self.cross(within, batch)
        apart, nearest = within - bridged, torch.log1p(torch.minimum(batch.since, batch.until))
        own = [squash(apart.detach() / jumps), squash(bridged.detach() + batch.course), nearest]
        units = self.mixing(self.inputs(batch, bridged.detach()), own, batch)
        shift, step = ((units * weight).sum(dim=2) for weight in self.output)
        return within, bridged + jumps * shift + step * apart

    def forward(self, batch: Batch) -> Tensor:
        return self.estimate(batch)[1]

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        within, fills = self.estimate(batch)
        return hidden_error(fills, target) + 0.2 * hidden_error(within, target)


@dataclass(kw_only=True, eq=False, repr=False)
class DropoutMultipleImputer(CorrectedImputer, StochasticImputer):
    """M-RNN: interpolate within each stream, then impute across streams, under dropout.

    ``sample`` leaves dropout on. ``transform`` gives the exact mean of such draws.

    Parameters
    ----------
    form : {"corrected", "published"}, default="corrected"
        ``"corrected"`` takes out the season, learns a correction to interpolation, and trains on
        hidden cells.
    dropout : float, default=0.1
    hidden_size : int, default=10
        Units in each stream's RNN.
    {network parameters}
    """

    dropout: float = 0.1
    hidden_size: int = 10
    lr: float = 6e-3

    # Its cross-stream block has 24 weights for each pair of features.
    _limits: ClassVar[Limits] = replace(StochasticImputer._limits, features=1_000)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("dropout", self.dropout, high=1)

    def _build(self, first: Round, rng: np.random.Generator) -> ImputingNetwork:
        if self._is_published:
            return PublishedMRNN(first.panel.n_features, self.hidden_size, self.dropout, rng)
        return CorrectedMRNN(first, self.hidden_size, self.dropout, rng)

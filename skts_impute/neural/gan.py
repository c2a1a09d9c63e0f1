"""The GAN imputer, and our conditional generator."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..utils.parameters import check_choice, check_count, check_number
from .adversarial import E2GAN, Adversarial, Critic, TwoStageGAN
from .base import ImputingNetwork, StochasticImputer, hidden_error
from .batches import Batch, Round
from .correction import BRIDGE_RATES, CrossBridge, Inputs, Readout, squash
from .grui import GRUICell
from .layers import Dense, normal
from .training import Move

_NOISE = 16
_CRITIC_EVERY = 4


class ConditionalGAN(Adversarial):
    """A bidirectional GRUI encoder, and a GRUI decoder that sees its states and noise at each step.

    Without noise it gives the fill, which is trained for absolute error. With noise it gives a
    draw, which is trained by the energy score, so that noise cannot be ignored, and by the critic.
    """

    relative_rates = BRIDGE_RATES
    betas = (0.9, 0.99)

    def __init__(
        self, first: Round, size: int, adversarial: float, rng: np.random.Generator
    ) -> None:
        super().__init__()
        n_features, self.adversarial = first.panel.n_features, adversarial
        self.cross = CrossBridge(first, n_passes=2)
        self.inputs = Inputs(first)
        self.embed = Dense(Inputs.WIDTH * n_features, size, rng)
        self.encoder = GRUICell(size, size, n_features, copies=2, rng=rng)
        self.mix = Dense(3 * size, size, rng)
        self.readout = Readout(size, first, 1, rng)
        self.first_state = Dense(_NOISE, size // 2 + 1, rng)
        self.decoder = GRUICell(size + 2 * _NOISE, size // 2 + 1, 1, rng=rng)
        self.scatter = Dense(size // 2 + 1, n_features, rng)
        self.critic = Critic(2 * n_features, n_features, size // 2 + 1, rng)

    def forward(self, batch: Batch) -> Tensor:
        fills, state, _ = self.encode(batch)
        return fills if batch.rng is None else fills + self.draw(state, batch, 1)[0]

    def encode(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        bridged = self.cross(batch.line, batch)
        rows = self.embed(self.inputs(batch, bridged.detach()))
        states = self.encoder.scan(batch.ways.split(rows), torch.log1p(batch.gaps_both_ways))
        state = torch.relu(self.mix(torch.cat([rows, *batch.ways.align(states)], dim=-1)))
        return self.readout(state, bridged, batch, batch.line), state, bridged

    def draw(self, state: Tensor, batch: Batch, n_draws: int) -> tuple[Tensor, ...]:
        """Departures from the fills, which grow with the distance from the nearest reading."""
        assert batch.rng is not None
        n_steps, n_windows = len(state), n_draws * len(batch)
        z = normal(batch.rng, state, n_windows, _NOISE)
        noise = [z.expand(n_steps, -1, -1), normal(batch.rng, state, n_steps, n_windows, _NOISE)]
        x = torch.cat([state.repeat(1, n_draws, 1), *noise], dim=-1)
        states = self.decoder.scan(x, x.new_ones(n_steps, n_windows, 1), self.first_state(z))
        reach = self.inputs.jumps * (1 + torch.log1p(torch.minimum(batch.since, batch.until)))
        return tuple(each * reach for each in self.scatter(states).chunk(n_draws, dim=1))

    def moves(self, batch: Batch, target: Tensor, step: int) -> Iterator[Move]:
        fills, state, bridged = self.encode(batch)
        loss = hidden_error(fills, target) + 0.3 * hidden_error(bridged, target)
        if step % 2 == 0:
            one, other = self.draw(state, batch, 2)
            misses = target - fills.detach()
            energy = hidden_error(one, misses) + hidden_error(other, misses)
            loss = loss + 0.3 * (energy - hidden_error(one - other, 0 * target))
        if self.adversarial and step % _CRITIC_EVERY == 0:
            # Real and fake differ in the hidden cells alone, and have the same holes.
            hidden, gaps = ~target.isnan(), torch.log1p(batch.since)
            true, fake = (self._shown(x, hidden, batch) for x in (target, fills + one))
            yield self.critic.move(true, fake, gaps, batch)
            loss = loss - self.adversarial * self.critic(fake, gaps, batch.real, batch.rng).mean()
        yield loss, self.generator_parameters()

    def _shown(self, x: Tensor, hidden: Tensor, batch: Batch) -> Tensor:
        values = torch.where(hidden, x, batch.values)
        surprise = (values - batch.line) * (hidden + batch.observed) / self.inputs.jumps
        return squash(torch.cat([values, surprise], dim=-1))


@dataclass(kw_only=True, eq=False, repr=False)
class GANImputer(StochasticImputer):
    """Generative adversarial imputation with GRUI cells.

    Parameters
    ----------
    method : {"conditional", "e2gan", "two_stage"}, default="conditional"
        The last two are as published, and fill little better than the mean. ``"conditional"``
        repairs them: every step sees the readings around it, and it trains on hidden cells.
    adversarial_weight : float, default=0.02
        The critic's share in the loss of ``"conditional"``; 0 trains without a critic.
    search_steps : int, default=400
        Steps of the search for each window's vector in ``"two_stage"``.
    hidden_size : int, default=64
    {network parameters}
    """

    method: str = "conditional"
    adversarial_weight: float = 0.02
    search_steps: int = 400
    lr: float = 5e-3

    @property
    def _is_published(self) -> bool:
        return self.method != "conditional"

    @property
    def _validates(self) -> bool:
        return self.method != "two_stage"  # its search costs more than an epoch

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("method", self.method, ("conditional", "e2gan", "two_stage"))
        check_number("adversarial_weight", self.adversarial_weight)
        check_count("search_steps", self.search_steps)

    def _build(self, first: Round, rng: np.random.Generator) -> ImputingNetwork:
        if self.method == "conditional":
            return ConditionalGAN(first, self.hidden_size, self.adversarial_weight, rng)
        sizes = first.panel.n_features, self.hidden_size, min(5, self.max_epochs // 2) * self.steps_
        return (
            E2GAN(*sizes, rng)
            if self.method == "e2gan"
            else TwoStageGAN(*sizes, self.search_steps, rng)
        )

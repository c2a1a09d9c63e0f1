"""Our conditional GAN, and the method that trains it or a published first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .adversarial import E2GAN, Adversarial, Critic, TwoStageGAN
from .base import NetworkMethod, StochasticModel, hidden_error
from .batches import Batch, Round
from .correction import CorrectingNetwork, Readout, squash
from .grui import GRUICell
from .layers import Dense, normal
from .training import Network, Update

_NOISE_SIZE, _ENERGY_WEIGHT = 16, 0.3
#: Draws are costly, so they train on every second step and the critic on every second of those.
_STEPS_PER_DRAW, _STEPS_PER_CRITIC = 2, 4
#: The published generators first learn to reconstruct, for at most this many epochs.
_WARM_UP_EPOCHS = 5


class ConditionalGAN(CorrectingNetwork, Adversarial):
    """A bidirectional GRUI encoder, and a GRUI decoder that sees its states and noise at each step.

    Without noise it gives the fill, which is trained for absolute error. With noise it gives a
    draw, which is trained by the energy score, so that noise cannot be ignored, and by the critic.
    """

    betas = (0.9, 0.99)

    def __init__(self, first: Round, size: int, weight: float, rng: np.random.Generator) -> None:
        super().__init__(first)
        n_features, self.critic_weight = first.panel.n_features, weight
        self.embed = Dense(3 * n_features, size, rng)
        self.encoder = GRUICell(size, size, n_features, copies=2, rng=rng)
        self.mix = Dense(3 * size, size, rng)
        self.readout = Readout(size, first, 1, rng)
        self.first_state = Dense(_NOISE_SIZE, size // 2 + 1, rng)
        self.decoder = GRUICell(size + 2 * _NOISE_SIZE, size // 2 + 1, 1, rng=rng)
        self.scatter = Dense(size // 2 + 1, n_features, rng)
        self.critic = Critic(2 * n_features, n_features, size // 2 + 1, rng)

    def forward(self, batch: Batch) -> Tensor:
        fills, state, _ = self.estimate(batch)
        return fills if batch.rng is None else fills + self.draw(state, batch, 1)[0]

    def estimate(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The fills, the encoder's states, and the base estimate."""
        base = self.base_estimate(batch.linear, batch)
        rows = self.embed(self.row_inputs(base, batch))
        states = self.encoder.scan(batch.ways.split(rows), torch.log1p(batch.gaps_both_ways))
        state = torch.relu(self.mix(torch.cat([rows, *batch.ways.align(states)], dim=-1)))
        return self.readout(state, base, batch, batch.linear), state, base

    def draw(self, state: Tensor, batch: Batch, n_draws: int) -> tuple[Tensor, ...]:
        """Departures from the fills, which grow with the distance from the nearest reading."""
        assert batch.rng is not None
        n_steps, n_windows = len(state), n_draws * len(batch)
        z = normal(batch.rng, state, n_windows, _NOISE_SIZE)
        noise = normal(batch.rng, state, n_steps, n_windows, _NOISE_SIZE)
        x = torch.cat([state.repeat(1, n_draws, 1), z.expand_as(noise), noise], dim=-1)
        states = self.decoder.scan(x, x.new_ones(n_steps, n_windows, 1), self.first_state(z))
        spread = self.jumps * (1 + torch.log1p(torch.minimum(batch.since, batch.until)))
        return tuple(each * spread for each in self.scatter(states).chunk(n_draws, dim=1))

    def updates(self, batch: Batch, target: Tensor, step: int) -> Iterator[Update]:
        fills, state, base = self.estimate(batch)
        loss = hidden_error(fills, target) + self.auxiliary_weight * hidden_error(base, target)
        if step % _STEPS_PER_DRAW == 0:
            first, second = self.draw(state, batch, 2)
            residuals = target - fills.detach()
            energy = hidden_error(first, residuals) + hidden_error(second, residuals)
            loss = loss + _ENERGY_WEIGHT * (energy - hidden_error(first - second, 0 * target))
        if self.critic_weight and step % _STEPS_PER_CRITIC == 0:
            # Real and fake differ in the hidden cells alone, and have the same gaps.
            hidden, gaps = ~target.isnan(), torch.log1p(batch.since)
            true, fake = (self._critic_inputs(x, hidden, batch) for x in (target, fills + first))
            yield self.critic.update(true, fake, gaps, batch)
            loss = loss - self.critic_weight * self.critic(fake, gaps, batch.real, batch.rng).mean()
        yield loss, self.generator_parameters()

    def _critic_inputs(self, x: Tensor, hidden: Tensor, batch: Batch) -> Tensor:
        values = torch.where(hidden, x, batch.values)
        departure = (values - batch.linear) * (hidden + batch.observed) / self.jumps
        return squash(torch.cat([values, departure], dim=-1))


@dataclass(frozen=True, kw_only=True)
class GANMethod(NetworkMethod):
    """Trains a GAN, whose ``form`` is ``"corrected"``, ``"e2gan"`` or ``"two_stage"``.

    With ``E`` the mean absolute error on hidden cells, ``C`` the critic, and ``d`` and ``d'`` two
    draws, the corrected generator minimises::

        E(fill) + 0.3 * E(base estimate) + 0.3 * (E(d) + E(d') - mean |d - d'|)
        - adversarial_weight * C(d)

    `E2GAN` and `TwoStageGAN` give their own objectives.
    """

    adversarial_weight: float
    search_steps: int

    model_class = StochasticModel

    def build_network(self, first: Round, n_batches: int, rng: np.random.Generator) -> Network:
        if self.form == "corrected":
            return ConditionalGAN(first, self.hidden_size, self.adversarial_weight, rng)
        warm_up = min(_WARM_UP_EPOCHS, self.training.max_epochs // 2) * n_batches
        sizes = first.panel.n_features, self.hidden_size, warm_up
        if self.form == "e2gan":
            return E2GAN(*sizes, rng)
        return TwoStageGAN(*sizes, self.search_steps, rng)

    def validation_batches(self, round_: Round, truth: np.ndarray, window: int) -> list[Any]:
        """None for the two-stage form, whose search costs more than an epoch."""
        return [] if self.form == "two_stage" else super().validation_batches(round_, truth, window)

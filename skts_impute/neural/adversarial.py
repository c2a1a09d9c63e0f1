"""The critic, and the two GRUI GANs as published (Luo et al. 2018, 2019)."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from .base import ImputingNetwork
from .batches import Batch
from .grui import GRUICell, last_state
from .layers import Dense, dropout, masked_mean, normal
from .training import Update

_WEIGHT_BOUND, _DROPOUT = 0.99, 0.5
#: E2GAN: the noise on its input, the weight of reconstruction, and steps for each critic's step.
_INPUT_NOISE, _RECONSTRUCTION_WEIGHT, _STEPS_PER_CRITIC = 0.01, 50, 7
#: The two-stage GAN: steps for each generator's step, and the search's rate and critic's weight.
_STEPS_PER_GENERATOR, _SEARCH_RATE, _SEARCH_CRITIC_WEIGHT = 8, 7e-3, 0.15


class Critic(nn.Module):
    """A Wasserstein critic: one unbounded score for a window, high for real ones."""

    def __init__(self, n_in: int, n_gaps: int, size: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.cell = GRUICell(n_in, size, n_gaps, rng=rng)
        self.score = Dense(size, 1, rng)

    def forward(
        self, x: Tensor, gaps: Tensor, real: Tensor, rng: np.random.Generator | None
    ) -> Tensor:
        return self.score(dropout(last_state(self.cell.scan(x, gaps), real), _DROPOUT, rng))[:, 0]

    def update(self, true: Tensor, fake: Tensor, gaps: Tensor, batch: Batch) -> Update:
        """The critic's loss, ``mean C(fake) - mean C(true)``, with its weights clipped first."""
        for weight in self.parameters():
            if weight.requires_grad:
                weight.detach().clamp_(-_WEIGHT_BOUND, _WEIGHT_BOUND)
        both = torch.cat([fake.detach(), true], dim=1)
        scores = self(both, gaps.repeat(1, 2, 1), batch.real.repeat(1, 2), batch.rng)
        of_fake, of_true = scores.chunk(2)
        return of_fake.mean() - of_true.mean(), self.parameters()


class Adversarial(ImputingNetwork):
    """A network with a critic, whose own updates leave the critic's weights alone."""

    critic: Critic
    betas = (0.5, 0.99)

    def generator_parameters(self) -> list[nn.Parameter]:
        return [p for name, p in self.named_parameters() if not name.startswith("critic")]


class Decoder(nn.Module):
    """Unrolls a window from one vector, feeding each output back as the next input."""

    def __init__(self, n_features: int, size: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.first = Dense(size, n_features, rng)
        self.cell = GRUICell(n_features, size, rng=rng)
        self.output = Dense(size, n_features, rng)
        self.norm = nn.BatchNorm1d(n_features)

    def forward(self, z: Tensor, batch: Batch, teacher: Tensor | None = None) -> Tensor:
        """With a ``teacher``, its rows are fed back instead."""
        x, state, outputs, rng = self.first(z), None, [], batch.rng if self.training else None
        for step in range(len(batch.values)):
            state = self.cell(x, torch.full_like(x, min(step, 1)), state)
            outputs.append(self.output(dropout(state, _DROPOUT, rng)))
            x = outputs[-1] if teacher is None else teacher[step]
        rows = torch.stack(outputs)
        return rows.masked_scatter(batch.real[..., None], self.norm(rows[batch.real]))


class _Published(Adversarial):
    weight_decay = 0.0

    def __init__(self, n_features: int, size: int, warm_up: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.size, self.warm_up = size, warm_up
        self.decoder = Decoder(n_features, size, rng)
        self.critic = Critic(n_features, n_features, size, rng)

    def _judge(self, fake: Tensor, batch: Batch, rng: np.random.Generator | None) -> Tensor:
        # A fake gets the real window's gaps, or the critic could tell it by having none.
        return self.critic(fake * batch.observed, batch.since, batch.real, rng)

    def _critic_update(self, fake: Tensor, batch: Batch) -> Update:
        return self.critic.update(batch.values, fake * batch.observed, batch.since, batch)

    @staticmethod
    def _squared_error(fake: Tensor, batch: Batch) -> Tensor:
        return masked_mean((fake - batch.values) ** 2, batch.observed)


class E2GAN(_Published):
    """An encoder squeezes the noisy window into the decoder's vector.

    The generator minimises ``50 * MSE(G(x + noise), x) - C(G(x + noise))`` on the readings.
    """

    def __init__(self, n_features: int, size: int, warm_up: int, rng: np.random.Generator) -> None:
        super().__init__(n_features, size, warm_up, rng)
        self.encoder = GRUICell(n_features, size, rng=rng)
        self.code = Dense(size, size, rng)

    def forward(self, batch: Batch) -> Tensor:
        x = batch.values
        x = x if batch.rng is None else x + _INPUT_NOISE * normal(batch.rng, x, *x.shape)
        state = last_state(self.encoder.scan(x, batch.since), batch.real)
        return self.decoder(self.code(dropout(state, _DROPOUT, batch.rng)), batch)

    def updates(self, batch: Batch, target: Tensor, step: int) -> Iterator[Update]:
        fake = self(batch)
        loss = _RECONSTRUCTION_WEIGHT * self._squared_error(fake, batch)
        if step >= self.warm_up:
            if step % _STEPS_PER_CRITIC == 0:
                yield self._critic_update(fake, batch)
            loss = loss - self._judge(fake, batch, batch.rng).mean()
        yield loss, self.generator_parameters()


class TwoStageGAN(_Published):
    """A GAN of whole windows; a fill searches for the vector whose window fits the readings.

    The generator minimises ``-C(G(z))``, and the search ``MSE(G(z), x) - 0.15 * C(G(z))`` over z.
    """

    relative_rates = (("critic*", 1 / 8),)

    def __init__(
        self, n_features: int, size: int, warm_up: int, n_searches: int, rng: np.random.Generator
    ) -> None:
        super().__init__(n_features, size, warm_up, rng)
        self.n_searches = n_searches
        self.start: Tensor
        self.register_buffer("start", 0.1 * normal(rng, torch.empty(0), size))

    def forward(self, batch: Batch) -> Tensor:
        z = self.start.repeat(len(batch), 1)
        z = z if batch.rng is None else 0.1 * normal(batch.rng, z, *z.shape)
        optimizer = torch.optim.Adam([z.requires_grad_()], lr=_SEARCH_RATE)
        with torch.enable_grad():
            for _ in range(self.n_searches):
                optimizer.zero_grad()
                self.search_loss(z, batch).backward(inputs=[z])
                optimizer.step()
        return self.decoder(z, batch).detach()

    def search_loss(self, z: Tensor, batch: Batch) -> Tensor:
        """A sum over windows, so that each is searched as if alone."""
        fake = self.decoder(z, batch)
        errors = (((fake - batch.values) * batch.observed) ** 2).mean(dim=2).sum(dim=0)
        scores = self._judge(fake, batch, None)
        return (errors / batch.real.sum(dim=0) - _SEARCH_CRITIC_WEIGHT * scores).sum()

    def updates(self, batch: Batch, target: Tensor, step: int) -> Iterator[Update]:
        assert batch.rng is not None
        z = normal(batch.rng, batch.values, len(batch), self.size)
        if step < self.warm_up:
            forecasts = self.decoder(z, batch, teacher=batch.values)
            yield self._squared_error(forecasts, batch), self.generator_parameters()
            return
        is_generators_turn = step % _STEPS_PER_GENERATOR == 0
        with torch.set_grad_enabled(is_generators_turn):
            fake = self.decoder(z, batch)
        yield self._critic_update(fake, batch)
        if is_generators_turn:
            yield -self._judge(fake, batch, batch.rng).mean(), self.generator_parameters()

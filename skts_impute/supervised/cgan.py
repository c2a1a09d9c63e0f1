"""Regression with a conditional GAN (Aggarwal et al. 2019)."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy import stats
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor, nn
from torch.nn.functional import elu, softplus

from ..neural.layers import Dense, normal
from ..neural.training import Feed, Move, Network, Trained
from ..utils.parameters import check_count, check_number, draw_seed

_N_QUADRATURE = 256
_N_ENERGY = 6
_N_MIDPOINTS = 32
_CHUNK = 16_000


class _Tower(nn.Module):
    """Two inputs through layers of their own, and then together through two more."""

    def __init__(
        self, n_left: int, n_right: int, n_out: int, size: int, depth: int, rng: np.random.Generator
    ) -> None:
        super().__init__()

        def stack(*sizes: int) -> nn.Sequential:
            layers = [Dense(a, b, rng, gain=2.0) for a, b in itertools.pairwise(sizes)]
            return nn.Sequential(*(part for layer in layers for part in (layer, nn.ELU())))

        self.left, self.right = stack(n_left, *[size] * depth), stack(n_right, *[size] * depth)
        self.join_left, self.join_right = (Dense(size, size, rng, gain=1.5) for _ in range(2))
        self.joint, self.output = stack(size, size), Dense(size, n_out, rng)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        """``right`` may have a first axis of draws, for all of which ``left`` is computed once."""
        joined = self.join_left(self.left(left)) + self.join_right(self.right(right))
        return self.output(self.joint(elu(joined)))


class CGAN(Network):
    """The generator draws y given x; the discriminator tells its pairs from real ones."""

    betas = (0.5, 0.99)
    relative_rates = (("generator*", 0.3),)

    def __init__(
        self, n_in: int, n_out: int, size: int, energy_weight: float, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.rng, self.energy_weight = rng, energy_weight
        self.generator = _Tower(n_in, n_out, n_out, size, 3, rng)
        self.discriminator = _Tower(n_in, n_out, 1, size, 1, rng)
        # Evenly spread noise, the same for every row, makes predictions exact and repeatable.
        points = stats.qmc.Sobol(n_out, seed=rng).random(_N_QUADRATURE).clip(1e-6, 1 - 1e-6)
        self.grid: Tensor
        self.register_buffer("grid", torch.tensor(stats.norm.ppf(points), dtype=torch.float32))

    def forward(self, x: Tensor) -> Tensor:
        return self.generator(x, self.grid[:, None])

    def mean(self, x: Tensor) -> Tensor:
        """As one draw. Along a single axis of noise, a few midpoints are as good as the grid."""
        noise = self.grid
        if noise.shape[1] == 1:
            levels = (torch.arange(_N_MIDPOINTS).to(x) + 0.5) / _N_MIDPOINTS
            noise = torch.special.ndtri(levels)[:, None]
        return self.generator(x, noise[:, None]).mean(dim=0, keepdim=True)

    def draw(self, x_and_noise: Tensor) -> Tensor:
        n_noise = self.grid.shape[1]
        return self.generator(x_and_noise[:, :-n_noise], x_and_noise[:, -n_noise:])

    def moves(self, x: Tensor, y: Tensor, step: int) -> Iterator[Move]:
        fakes = self.generator(
            x, normal(self.rng, x, _N_ENERGY if self.energy_weight else 1, *y.shape)
        )
        of_real, of_fake = self.discriminator(x, torch.stack([y, fakes[0].detach()]))
        yield (softplus(-of_real) + softplus(of_fake)).mean(), self.discriminator.parameters()
        loss = softplus(-self.discriminator(x, fakes[:2])).mean()
        yield loss + self.energy_weight * energy_score(fakes, y), self.generator.parameters()

    def validation_loss(self, x: Tensor, y: Tensor) -> Tensor:
        return energy_score(self.generator(x, self.grid[:32, None]), y)


def energy_score(draws: Tensor, y: Tensor) -> Tensor:
    """Least when the draws follow y's distribution; a collapse to one value scores badly."""
    apart = torch.linalg.vector_norm(draws - draws[:, None], dim=-1).mean()
    spread = apart * len(draws) / max(len(draws) - 1, 1)
    return torch.linalg.vector_norm(draws - y, dim=-1).mean() - spread / 2


@dataclass(kw_only=True, eq=False, repr=False)
class CGANRegressor(Trained, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Learn the whole distribution of y given X, with several modes if need be.

    Inputs and outputs are scaled inside. The epoch kept is the one whose draws score best on
    held-out rows.

    Parameters
    ----------
    energy_weight : float, default=3.0
        The weight of the energy score in the generator's loss, which steadies training on few
        rows. 0 gives the published loss.
    validation_fraction : float, default=0.1
    hidden_size : int, default=40
    max_epochs, steps_per_epoch, patience : int
        An epoch is that many batches; ``"auto"`` is 100, or fewer on under 200 rows.
    lr : float, default=3e-3
        The discriminator's peak learning rate; the generator's is 0.3 of it.
    batch_size : int or "auto", default="auto"
        ``"auto"`` is 100.
    device, callbacks, random_state, verbose
        As for the imputers.

    Attributes
    ----------
    net_ : skorch.NeuralNet
    """

    energy_weight: float = 3.0
    validation_fraction: float = 0.1
    hidden_size: int = 40
    max_epochs: int = 30
    patience: int = 30
    random_state: Any = None
    verbose: bool | str = "auto"

    def fit(self, X: Any, y: Any) -> Self:
        """X has shape (n, n_inputs), and y (n,) or (n, n_outputs)."""
        self._check_training()
        check_number("energy_weight", self.energy_weight)
        check_number("validation_fraction", self.validation_fraction, high=1)
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True)
        self.seed_, self.is_flat_ = draw_seed(self.random_state), y.ndim == 1
        rng, y = np.random.default_rng(self.seed_), y.reshape(len(y), -1).astype(float)
        self.x_scaler_, self.y_scaler_ = (_scaler().fit(each) for each in (X, y))
        inputs, outputs = (
            torch.tensor(scaler.transform(each), dtype=torch.float32)
            for scaler, each in ((self.x_scaler_, X), (self.y_scaler_, y))
        )
        n_held = min(int(self.validation_fraction * len(X)), 1000)
        held, kept = np.split(rng.permutation(len(X)), [n_held])
        size = 100 if isinstance(self.batch_size, str) else self.batch_size
        picks = (rng.choice(kept, size) for _ in itertools.count())
        steps = int(np.clip(len(X) ** 2 / 400, 2, 100))
        feed = Feed(
            ((inputs[rows], outputs[rows]) for rows in picks),
            steps if isinstance(self.steps_per_epoch, str) else self.steps_per_epoch,
            [(inputs[held], outputs[held])] if n_held >= 10 else [],
        )
        network = CGAN(X.shape[1], y.shape[1], self.hidden_size, self.energy_weight, rng)
        self._train(network, feed, self.verbose)
        network.double()  # so that a row's prediction does not depend on its batch
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The mean of y given X."""
        return np.concatenate([means[..., 0] for means in self._run(X, "mean")])

    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> np.ndarray:
        """Quantiles of y given X, along a last axis if several are asked for."""
        found = [np.quantile(draws, quantiles, axis=-1) for draws in self._run(X, "forward")]
        return np.concatenate([np.moveaxis(q, 0, -1) if np.ndim(quantiles) else q for q in found])

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """Independent draws, shaped (n, n_samples) or (n, n_outputs, n_samples).

        Without a ``random_state`` the seed from ``fit`` is used.
        """
        check_count("n_samples", n_samples)
        parts, run = self._parts(X, n_samples), self._runner()
        rng = np.random.default_rng(self.seed_ if random_state is None else draw_seed(random_state))
        samples = []
        for x in parts:
            noise = rng.standard_normal((n_samples * len(x), self.y_scaler_.n_features_in_))
            draws = run(torch.from_numpy(np.hstack([np.tile(x, (n_samples, 1)), noise])), "draw")
            samples.append(self._restore(draws.view(n_samples, len(x), -1)))
        return np.concatenate(samples)

    def _parts(self, X: Any, n_draws: int) -> list[np.ndarray]:
        check_is_fitted(self, "net_")
        X = self.x_scaler_.transform(validate_data(self, X, dtype=float, reset=False))
        return np.array_split(X, min(len(X) * n_draws // _CHUNK + 1, len(X)))

    def _run(self, X: Any, method: str) -> Iterator[np.ndarray]:
        n_draws = _N_MIDPOINTS if method == "mean" else _N_QUADRATURE
        parts, run = self._parts(X, n_draws), self._runner()
        return (self._restore(run(torch.from_numpy(x), method)) for x in parts)

    def _restore(self, draws: Tensor) -> np.ndarray:
        """From (draw, row, output) in inner units to (row, output, draw) in the user's."""
        restored = np.moveaxis(draws.numpy() * self.y_scaler_.scale_ + self.y_scaler_.mean_, 0, -1)
        return restored[:, 0] if self.is_flat_ else restored


def _scaler() -> StandardScaler:
    return StandardScaler().set_output(transform="default")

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

from ..neural.devices import Runner, plain_torch
from ..neural.layers import Dense, as_tensor, normal
from ..neural.training import Feed, Network, Training, Update, or_auto
from ..utils.fitting import fitting
from ..utils.parameters import check_count, check_flag, check_number, draw_seed

#: Draws for each row: for quantiles, for the mean of one output, in training, and in validation.
_N_QUADRATURE, _N_MIDPOINTS, _N_ENERGY, _N_VALIDATION = 256, 32, 6, 32
_DRAWS_AT_ONCE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 16_000, 10, 1000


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
        self.register_buffer("grid", as_tensor(stats.norm.ppf(points)))

    def forward(self, x: Tensor) -> Tensor:
        return self.generator(x, self.grid[:, None])

    def mean(self, x: Tensor) -> Tensor:
        """The mean, shaped like one draw. For one output, midpoints do as well as the grid."""
        noise = self.grid
        if noise.shape[1] == 1:
            levels = (np.arange(_N_MIDPOINTS) + 0.5) / _N_MIDPOINTS
            noise = x.new_tensor(stats.norm.ppf(levels[:, None]))
        return self.generator(x, noise[:, None]).mean(dim=0, keepdim=True)

    def draw(self, x_and_noise: Tensor) -> Tensor:
        n_noise = self.grid.shape[1]
        return self.generator(x_and_noise[:, :-n_noise], x_and_noise[:, -n_noise:])

    def updates(self, x: Tensor, y: Tensor, step: int) -> Iterator[Update]:
        n_draws = _N_ENERGY if self.energy_weight else 1
        fakes = self.generator(x, normal(self.rng, x, n_draws, *y.shape))
        of_real, of_fake = self.discriminator(x, torch.stack([y, fakes[0].detach()]))
        yield (softplus(-of_real) + softplus(of_fake)).mean(), self.discriminator.parameters()
        loss = softplus(-self.discriminator(x, fakes[:2])).mean()
        yield loss + self.energy_weight * energy_score(fakes, y), self.generator.parameters()

    def validation_loss(self, x: Tensor, y: Tensor) -> Tensor:
        return energy_score(self.generator(x, self.grid[:_N_VALIDATION, None]), y)


def energy_score(draws: Tensor, y: Tensor) -> Tensor:
    """``mean |d - y| - mean |d - d'| / 2``, which is least when draws follow y's distribution."""
    distance = torch.linalg.vector_norm(draws - draws[:, None], dim=-1).mean()
    spread = distance * len(draws) / max(len(draws) - 1, 1)
    return torch.linalg.vector_norm(draws - y, dim=-1).mean() - spread / 2


@dataclass(kw_only=True, eq=False, repr=False)
class CGANRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Learn the whole distribution of y given X, with several modes if need be.

    A generator ``G`` draws y from X and noise z, and a discriminator ``D`` tells its pairs from
    real ones [1]_. With ``ES`` the energy score of the draws, they minimise::

        D:  softplus(-D(x, y)) + softplus(D(x, G(x, z)))
        G:  softplus(-D(x, G(x, z))) + energy_weight * ES

    Inputs and outputs are scaled inside. The epoch kept is the one whose draws score best on
    held-out rows.

    Parameters
    ----------
    energy_weight : float, default=3.0
        The weight of the energy score in the generator's loss, which steadies training on few
        rows. 0 gives the published loss.
    validation_fraction : float, default=0.1
        The share of the rows, up to 1,000, that chooses the epoch to keep. If that is under 10
        rows, the last epoch is kept.
    hidden_size : int, default=40
        Units in each layer.
    max_epochs : int, default=30
        The most epochs to train for.
    steps_per_epoch : int or "auto", default="auto"
        Batches in an epoch; ``"auto"`` is 100, or fewer on under 200 rows.
    patience : int, default=30
        Stop after this many epochs with no gain on the held-out rows.
    lr : float, default=3e-3
        The discriminator's peak learning rate; the generator's is 0.3 of it.
    batch_size : int or "auto", default="auto"
        Rows in a batch; ``"auto"`` is 100.
    device : str, default="auto"
        Any torch device; ``"auto"`` uses a CUDA GPU where there is one. The fitted network is
        stored on the CPU, and runs there on a machine that lacks the device.
    callbacks : list, default=None
        Any skorch callbacks, copied for each fit. An ``LRScheduler`` replaces the warm-up
        and cosine decay, and a ``GradientNormClipping`` the clipping at a norm of 1.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.
    verbose : bool or "auto", default="auto"
        ``"auto"`` shows progress on a terminal or in a notebook once work passes two seconds.

    Attributes
    ----------
    net_ : skorch.NeuralNet
        With the torch module in ``module_`` and the losses in ``history``.
    n_iter_ : int
        The number of epochs that were run.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if all were strings.
    x_scaler_, y_scaler_ : sklearn.preprocessing.StandardScaler
        The scaling of the inputs and of the outputs.
    is_flat_ : bool
        Whether y had one dimension, so that results have no axis of outputs.
    seed_ : int
        The seed that was drawn from ``random_state``.

    See Also
    --------
    MultipleImputationRegressor : Carries the uncertainty of gaps in X into predictions.
    skts_impute.metrics.nlpd : Scores the draws of ``sample_y``.

    References
    ----------
    .. [1] Aggarwal et al., 2019: regression with a conditional GAN.

    Examples
    --------
    >>> from skts_impute import CGANRegressor
    >>> from skts_impute.datasets import make_conditional
    >>> X, y = make_conditional("multimodal", random_state=0)
    >>> model = CGANRegressor(max_epochs=2, steps_per_epoch=5, random_state=0).fit(X, y)
    >>> model.predict(X[:3]).shape, model.sample_y(X[:3], n_samples=100).shape
    ((3,), (3, 100))
    """

    energy_weight: float = 3.0
    validation_fraction: float = 0.1
    hidden_size: int = 40
    max_epochs: int = 30
    steps_per_epoch: int | str = "auto"
    patience: int = 30
    lr: float = 3e-3
    batch_size: int | str = "auto"
    device: str = "auto"
    callbacks: list[Any] | None = None
    random_state: Any = None
    verbose: bool | str = "auto"

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the distribution of y given X.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The inputs, without gaps.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The outputs.

        Returns
        -------
        self
            The fitted regressor.
        """
        with fitting(self), plain_torch():
            self._fit(X, y, Training.of(self))
        return self

    def _fit(self, X: Any, y: Any, training: Training) -> None:
        check_flag("verbose", self.verbose, also=("auto",))
        check_number("energy_weight", self.energy_weight)
        check_number("validation_fraction", self.validation_fraction, high=1)
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True)
        self.seed_, self.is_flat_ = draw_seed(self.random_state), y.ndim == 1
        rng, y = np.random.default_rng(self.seed_), y.reshape(len(y), -1).astype(float)
        self.x_scaler_ = StandardScaler().set_output(transform="default").fit(X)
        self.y_scaler_ = StandardScaler().set_output(transform="default").fit(y)
        inputs = torch.tensor(self.x_scaler_.transform(X)).float()
        outputs = torch.tensor(self.y_scaler_.transform(y)).float()
        n_held = min(int(self.validation_fraction * len(X)), _MOST_HELD_OUT)
        held, kept = np.split(rng.permutation(len(X)), [n_held])
        picks = (rng.choice(kept, or_auto(self.batch_size, 100)) for _ in itertools.count())
        feed = Feed(
            ((inputs[rows], outputs[rows]) for rows in picks),
            or_auto(self.steps_per_epoch, np.clip(len(X) ** 2 / 400, 2, 100)),
            [(inputs[held], outputs[held])] if n_held >= _FEWEST_HELD_OUT else [],
        )
        network = CGAN(X.shape[1], y.shape[1], self.hidden_size, self.energy_weight, rng)
        self.net_ = training.run(network, feed)
        self.n_iter_ = self.net_.n_iter_

    def predict(self, X: Any) -> np.ndarray:
        """Predict the mean of y given X.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The inputs, without gaps.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The means, the same on every call.
        """
        return np.concatenate([means[..., 0] for means in self._run(X, "mean")])

    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> np.ndarray:
        """Predict quantiles of y given X.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The inputs, without gaps.
        quantiles : float or array-like of shape (n_quantiles,), default=(0.05, 0.5, 0.95)
            Levels from 0 to 1.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles) or (n_rows, n_outputs, n_quantiles)
            The quantiles, without the last axis if ``quantiles`` is one number.
        """
        found = [np.quantile(draws, quantiles, axis=-1) for draws in self._run(X, "forward")]
        return np.concatenate([np.moveaxis(q, 0, -1) if np.ndim(quantiles) else q for q in found])

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """Draw y given X.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The inputs, without gaps.
        n_samples : int, default=1
            Draws for each row.
        random_state : int, RandomState, Generator or None, default=None
            None uses the seed from ``fit``, so that the same call gives the same draws.

        Returns
        -------
        ndarray of shape (n_rows, n_samples) or (n_rows, n_outputs, n_samples)
            Independent draws.
        """
        check_count("n_samples", n_samples)
        parts, run = self._prepare(X, n_samples)
        rng = np.random.default_rng(self.seed_ if random_state is None else draw_seed(random_state))
        samples = []
        for x in parts:
            noise = rng.standard_normal((n_samples * len(x), self.y_scaler_.n_features_in_))
            draws = run(torch.from_numpy(np.hstack([np.tile(x, (n_samples, 1)), noise])), "draw")
            samples.append(self._restore(draws.view(n_samples, len(x), -1)))
        return np.concatenate(samples)

    def _prepare(self, X: Any, n_draws: int) -> tuple[list[np.ndarray], Runner]:
        """The scaled rows, in parts that bound memory, and the network to run on them."""
        check_is_fitted(self, "net_")
        X = self.x_scaler_.transform(validate_data(self, X, dtype=float, reset=False))
        parts = np.array_split(X, min(len(X) * n_draws // _DRAWS_AT_ONCE + 1, len(X)))
        return parts, Runner(self.net_.module_, self.device, precise=True)

    def _run(self, X: Any, method: str) -> Iterator[np.ndarray]:
        parts, run = self._prepare(X, _N_MIDPOINTS if method == "mean" else _N_QUADRATURE)
        return (self._restore(run(torch.from_numpy(x), method)) for x in parts)

    def _restore(self, draws: Tensor) -> np.ndarray:
        """From (draw, row, output) in inner units to (row, output, draw) in the user's."""
        restored = np.moveaxis(draws.numpy() * self.y_scaler_.scale_ + self.y_scaler_.mean_, 0, -1)
        return restored[:, 0] if self.is_flat_ else restored

"""The small network that learns which of a cell's candidates to trust."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ..candidates import Candidates

_BATCH = 512
_CHUNK = 2048
_RATE = 6e-3
_BETA_1, _BETA_2 = 0.9, 0.99
_ERROR_SCALE_WEIGHT = 0.5


class Examples(NamedTuple):
    """Hidden cells; ``target`` is the truth less the anchor, in units of ``scale``."""

    inputs: np.ndarray
    features: np.ndarray
    target: np.ndarray
    scale: np.ndarray
    n_candidates: int

    @classmethod
    def of(cls, table: Candidates, truth: np.ndarray) -> Self:
        target = (truth - table.anchor) / table.scale
        return cls(
            _inputs(table, slice(None)), table.features, target, table.scale, len(table.estimates)
        )

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        """The inputs are the largest thing in a fit, so they grow in place and are held once."""
        inputs, others = np.empty((0, 0), dtype=np.float32), []
        for part in parts:
            start = len(inputs)
            inputs.resize((start + len(part.inputs), part.inputs.shape[1]), refcheck=False)
            inputs[start:] = part.inputs
            others.append((part.features, part.target, part.scale))
        features, target, scale = map(np.concatenate, zip(*others, strict=True))
        return cls(inputs, features, target, scale, part.n_candidates)


class BlenderNetwork:
    """A small network that outputs a weight for each candidate, trained for absolute error.

    It is written in NumPy so that the fast effort needs no torch; scikit-learn's own network has
    neither this loss nor this output.
    """

    def __init__(self, width: int, n_features: int) -> None:
        self.width, self.n_features = width, n_features

    def fit(self, examples: Examples, n_steps: int, rng: np.random.Generator) -> Self:
        inputs, features, target, scale, n_candidates = examples
        n_in, n_out, half = inputs.shape[1], n_candidates + 2, self.width // 2
        shapes = [(n_in, self.width), (self.n_features, self.width), (self.width, half), (half,)]
        shapes += [(half, n_out), (n_out,)]
        flat = np.zeros(sum(map(np.prod, shapes)), dtype=np.float32)
        gradient, first_moment, second_moment = np.zeros((3, len(flat)), dtype=np.float32)
        self.weights, gradients = _views(flat, shapes), _views(gradient, shapes)
        for weight in self.weights[0], self.weights[2]:
            weight[:] = rng.standard_normal(weight.shape) / np.sqrt(len(weight))
        cost = scale / scale.mean()
        # The more often each cell is seen, the more the weights must be held back.
        decay = float(np.clip(1e5 / len(inputs), 0.1, 0.7))
        for step in range(n_steps):
            cells = rng.integers(len(inputs), size=_BATCH)
            self._differentiate(
                inputs[cells], features[cells], target[cells], cost[cells], gradients
            )
            # AdamW, with a rate that warms up and then fades.
            beta_2 = min(_BETA_2, step / (step + 1))  # a plain mean at first, so it has no bias
            first_moment[:] = _BETA_1 * first_moment + (1 - _BETA_1) * gradient
            second_moment[:] = beta_2 * second_moment + (1 - beta_2) * gradient**2
            rate = _RATE * min((step + 1) / (0.05 * n_steps), 1 - step / n_steps)
            flat -= rate * (first_moment / (np.sqrt(second_moment) + 1e-8) + decay * flat)
        return self

    def forward(self, x: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, ...]:
        first, of_feature, second, second_bias, last, last_bias = self.weights
        activations_1 = x @ first
        activations_1 += of_feature[features]
        np.maximum(activations_1, 0, out=activations_1)
        activations_2 = activations_1 @ second
        activations_2 += second_bias
        np.maximum(activations_2, 0, out=activations_2)
        shares = activations_2 @ last
        shares += last_bias
        correction = np.einsum("nk,nk->n", shares[:, :-1], x[:, : len(last_bias) - 1]) / 4
        return correction, np.exp(shares[:, -1].clip(-6, 6)), activations_1, activations_2

    def _differentiate(
        self,
        x: np.ndarray,
        features: np.ndarray,
        target: np.ndarray,
        cost: np.ndarray,
        out: list[np.ndarray],
    ) -> None:
        correction, error_scale, activations_1, activations_2 = self.forward(x, features)
        deltas = np.clip((correction - target) * 20, -1, 1) * cost / len(x)
        deltas = deltas[:, None] * x[:, : len(out[5])]
        # The last output is the log of the error's expected size, under a Laplace likelihood.
        deltas[:, -1] = (
            _ERROR_SCALE_WEIGHT
            * (1 - np.minimum(np.abs(correction - target) / error_scale, 10))
            / len(x)
        )
        out[4][:], out[5][:] = activations_2.T @ deltas, deltas.sum(axis=0)
        deltas = (deltas @ self.weights[4].T) * (activations_2 > 0)
        out[2][:], out[3][:] = activations_1.T @ deltas, deltas.sum(axis=0)
        deltas = (deltas @ self.weights[2].T) * (activations_1 > 0)
        out[0][:] = x.T @ deltas
        ones, starts = np.ones(len(x), dtype=np.float32), np.arange(len(x) + 1)
        out[1][:] = sparse.csc_array((ones, features, starts), (self.n_features, len(x))) @ deltas


def predict(networks: Sequence[BlenderNetwork], table: Candidates) -> np.ndarray:
    """The networks' mean fills, and the errors that they expect of them: shaped (2, n_cells)."""
    found = np.zeros((2, len(table.anchor)), dtype=np.float32)
    for start in range(0, len(table.anchor), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        inputs = _inputs(table, chunk)
        for network in networks:
            found[:, chunk] += network.forward(inputs, table.features[chunk])[:2]
    found *= table.scale / len(networks)
    found[0] += table.anchor
    return found


def _inputs(table: Candidates, cells: slice) -> np.ndarray:
    """A constant, the candidates and the covariates, as (n_cells, n_inputs)."""
    parts = [
        np.ones_like(table.anchor[None, cells]),
        table.estimates[:, cells],
        table.covariates[:, cells],
    ]
    return np.concatenate(parts).T


def _views(flat: np.ndarray, shapes: Iterable[tuple[int, ...]]) -> list[np.ndarray]:
    shapes = list(shapes)
    parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

"""Tensor completion by the nuclear norm: HaLRTC, LRTC-TNN and LATC.

Tensors are shaped (feature, slice, step).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .lagged import OwnLags
from .solvers import Groups, conjugate_gradients

_WEIGHT = 1 / 3
_SLICES = 1
_FLOOR = 2e-4
_WARM_UP = 4.0


def unfold(tensor: np.ndarray, mode: int) -> np.ndarray:
    """The matrix with ``mode`` on its rows."""
    if mode == 2:
        return tensor.reshape(-1, tensor.shape[2]).T
    return tensor.swapaxes(0, mode).reshape(tensor.shape[mode], -1)


def fold(matrix: np.ndarray, mode: int, shape: tuple[int, ...]) -> np.ndarray:
    if mode == 2:
        return matrix.T.reshape(shape)
    return matrix.reshape(shape[mode], shape[1 - mode], shape[2]).swapaxes(0, mode)


def singular_values(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values, largest first, and the vectors of the shorter side.

    The eigenvectors of the small Gram matrix cost a tenth of a full SVD.
    """
    wide = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
    squares, vectors = np.linalg.eigh((wide @ wide.T).astype(float))
    return np.sqrt(squares[::-1].clip(0)), vectors[:, ::-1].astype(matrix.dtype)


def shrink(matrix: np.ndarray, threshold: float, spared: int) -> np.ndarray:
    """Lower all singular values but the ``spared`` largest by ``threshold``, down to 0."""
    values, vectors = singular_values(matrix)
    gains = np.maximum(1 - threshold / values.clip(1e-30), 0).astype(matrix.dtype)
    gains[:spared] = 1
    vectors, gains = vectors[:, gains > 0], gains[gains > 0]
    is_wide = matrix.shape[0] <= matrix.shape[1]
    shrunk = _apply(vectors, gains, matrix if is_wide else matrix.T)
    return shrunk if is_wide else shrunk.T


def _apply(vectors: np.ndarray, gains: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``vectors diag(gains) vectors' matrix``, in the matrix's own memory order."""
    factors = [vectors * gains, vectors.T]
    if 2 * len(gains) > len(vectors):
        factors = [factors[0] @ factors[1]]
    for factor in reversed(factors):
        matrix = factor @ matrix if matrix.flags.c_contiguous else (matrix.T @ factor.T).T
    return matrix


@dataclass(frozen=True, eq=False)
class Smoothness:
    """LATC's penalty: ``weights / 2`` times each feature's squared autoregression residuals."""

    model: OwnLags
    weights: np.ndarray

    @classmethod
    def fit(cls, tensor: np.ndarray, position: np.ndarray, strength: float) -> Self:
        """Weigh by the inverse size of the residuals, as the nuclear norm weighs its directions."""
        series = tensor.reshape(len(tensor), -1)
        lags = range(1, int(np.clip(position.max() // 12, 1, 6)) + 1)[: position.max()]
        model = OwnLags.fit(series, lags, position, ridge=1e-6)
        sizes = np.linalg.norm(model.residuals(series, position), axis=1)
        floor = _FLOOR * np.linalg.norm(series) / np.sqrt(len(series)) + 1e-6
        return cls(model, (strength / np.maximum(sizes, floor))[:, None, None])

    def gradient(self, tensor: np.ndarray, position: np.ndarray) -> np.ndarray:
        gradient = self.model.gradient(tensor.reshape(len(tensor), -1), position)
        return self.weights * gradient.reshape(tensor.shape)


def complete(
    start: np.ndarray,
    missing: np.ndarray,
    spared: Sequence[int],
    iterations: Iterable[int],
    growth: float,
    tol: float,
    smoothness: float = 0.0,
    position: np.ndarray | None = None,
    forget: bool = False,
) -> tuple[np.ndarray, int]:
    """Minimise the mean over modes of the truncated nuclear norm, by ADMM.

    With ``smoothness`` the objective gains LATC's autoregressive term, over the steps of each
    series as counted by ``position``. With ``forget``, the first steps spare nothing.
    Returns the completion and the number of iterations.
    """
    z, free = start.copy(), missing.astype(start.dtype)
    size = np.linalg.norm(z * (1 - free))
    if not size or not missing.any():
        return z, 1
    # rho carries units: a fixed one would threshold standardised data away in the first step.
    rho = _WEIGHT / (0.5 * min(singular_values(unfold(z, mode))[0][0] for mode in range(3)))
    duals = [np.zeros_like(z) for _ in range(3)]  # the multipliers over rho
    done = 0
    for done in iterations:
        rho *= growth
        # Spared singular values would keep the start's errors for good.
        is_warm = not forget or growth**done > _WARM_UP
        for mode, dual in enumerate(duals):
            dual /= growth
            shrunk = shrink(unfold(z - dual, mode), _WEIGHT / rho, spared[mode] * is_warm)
            dual += fold(shrunk, mode, z.shape)
        step = (duals[0] + duals[1] + duals[2]) / 3 - z
        if smoothness and position is not None:
            if done % 5 == 0:
                penalty = Smoothness.fit(z, position, smoothness)
            # One proximal gradient step stands in for the paper's banded solve.
            stiffness = penalty.weights * penalty.model.norm[:, None, None] / float(3 * rho)
            step = (step - penalty.gradient(z, position) / float(3 * rho)) / (1 + stiffness)
        step *= free
        z += step
        for dual in duals:
            dual -= z
        # The first steps can change nothing, because the threshold is still above every value.
        if np.linalg.norm(step) < tol * size and _WEIGHT / rho < 10 * tol * size:
            break
    return z, done + 1


@dataclass(frozen=True, eq=False)
class _Metric:
    """One mode's frozen penalty ``a' W^-1 a``: given weights along ``vectors``."""

    vectors: np.ndarray
    weights: np.ndarray
    floor: float

    @classmethod
    def fit(cls, matrix: np.ndarray, spared: int) -> Self:
        """For the columns of the matrix."""
        values, vectors = singular_values(matrix)
        floor = float(_FLOOR * values[0]) + 1e-6
        if len(vectors) < len(matrix):
            kept = values > floor
            values, vectors = values[kept], matrix @ (vectors[:, kept] / values[kept].astype("f4"))
        weights = _WEIGHT / np.maximum(values, floor)
        weights[:spared] = 0
        return cls(vectors, weights.astype(matrix.dtype), floor)

    def outside(self, matrix: np.ndarray) -> np.ndarray | float:
        """The weight off the vectors' span: for each column, that which its own size there sets."""
        if self.vectors.shape[0] == self.vectors.shape[1]:
            return 0.0
        rest = matrix - self.vectors @ (self.vectors.T @ matrix)
        return _WEIGHT / np.maximum(np.linalg.norm(rest, axis=0), np.float32(self.floor))

    def gradient(self, matrix: np.ndarray, outside: np.ndarray | float) -> np.ndarray:
        if np.ndim(outside) == 0:
            return _apply(self.vectors, self.weights, matrix)
        inside = (self.vectors.T @ matrix) * (self.weights[:, None] - outside)
        return self.vectors @ inside + outside * matrix


@dataclass(frozen=True, eq=False)
class FrozenNorm:
    """What a completed tensor teaches about new slices.

    The nuclear norm of A is the minimum over W of ``(tr(A' W^-1 A) + tr W) / 2``. With each
    unfolding's W frozen, what is left is a quadratic problem for each series alone, and on the
    training data its solution is the training completion.
    """

    metrics: list[_Metric]
    smoothness: Smoothness | None

    @classmethod
    def fit(cls, tensor: np.ndarray, spared: Sequence[int], smoothness: Smoothness | None) -> Self:
        metrics = [_Metric.fit(_columns(tensor, mode), spared[mode]) for mode in range(3)]
        return cls(metrics, smoothness)

    def complete(
        self, start: np.ndarray, missing: np.ndarray, series: np.ndarray, position: np.ndarray
    ) -> np.ndarray:
        """``series`` and ``position`` describe the steps of all slices, end to end."""
        gaps = np.flatnonzero(missing)
        groups = Groups(series[gaps % len(series)])
        z, buffer = start.copy(), np.zeros_like(start)
        is_thin = any(len(metric.weights) < len(metric.vectors) for metric in self.metrics)
        for max_iter in (5, 5, 8, 8, 14) if is_thin else (40,):
            outside = [metric.outside(_columns(z, k)) for k, metric in enumerate(self.metrics)]

            def gradient(tensor: np.ndarray, outside: list = outside) -> np.ndarray:
                total = np.zeros_like(tensor)
                for mode, metric in enumerate(self.metrics):
                    part = metric.gradient(_columns(tensor, mode), outside[mode])
                    total += fold(part.T if mode == _SLICES else part, mode, tensor.shape)
                if self.smoothness is not None:
                    total += self.smoothness.gradient(tensor, position)
                return total.ravel()[gaps]

            def hessian(direction: np.ndarray) -> np.ndarray:
                buffer.ravel()[gaps] = direction
                return gradient(buffer)

            scaling = (1 / self._diagonal(z.shape, outside)).ravel()[gaps]
            z.ravel()[gaps] += conjugate_gradients(
                hessian, gradient(z), scaling.__mul__, groups, max_iter
            )
        return z

    def _diagonal(self, shape: tuple[int, ...], outside: list) -> np.ndarray:
        total = np.full(shape, 1e-12, dtype=np.float32)
        for mode, metric in enumerate(self.metrics):
            squares = metric.vectors**2
            part = (squares @ metric.weights)[:, None]
            part = part + (1 - squares.sum(axis=1, keepdims=True)).clip(0) * outside[mode]
            part = np.broadcast_to(part, (len(part), total.size // len(part)))
            total += fold(part.T if mode == _SLICES else part, mode, shape)
        if self.smoothness is not None:
            total += self.smoothness.weights * self.smoothness.model.diagonal[:, None, None]
        return total


def _columns(tensor: np.ndarray, mode: int) -> np.ndarray:
    """The unfolding whose columns each lie within one slice."""
    return unfold(tensor, mode).T if mode == _SLICES else unfold(tensor, mode)

"""Factor models by alternating least squares: CP for tensors, MF and TRMF for matrices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .lagged import OwnLags
from .solvers import Groups, conjugate_gradients

#: TRMF's plain ridge on the time factors, relative to their autoregressive penalty.
ETA = 0.03


def _outer(factor: np.ndarray) -> np.ndarray:
    """Each row's outer product with itself, flattened."""
    return (factor[:, :, None] * factor[:, None, :]).reshape(len(factor), -1)


def _ridge(grams: np.ndarray, moments: np.ndarray, alpha: float) -> np.ndarray:
    """One ridge solution for each row of flattened Gram matrices and of right-hand sides."""
    rank = moments.shape[1]
    grams = grams.reshape(-1, rank, rank).astype(float)
    # In float32 a Gram matrix can be a little indefinite, which a tiny alpha would not cover.
    ridges = alpha + 1e-6 * np.einsum("nii->n", grams)[:, None, None] / rank
    return np.linalg.solve(grams + ridges * np.eye(rank), moments[..., None])[..., 0].astype("f4")


def _has_settled(history: list[float], tol: float) -> bool:
    return len(history) > 3 and history[-2] - history[-1] <= tol * history[-2]


@dataclass(frozen=True, eq=False)
class CP:
    """``y[d, n, t] ~ sum(features[d] * slices[n] * steps[t])``, with a ridge on all three."""

    features: np.ndarray
    steps: np.ndarray
    alpha: float
    objectives: list[float]

    @classmethod
    def fit(
        cls,
        tensor: np.ndarray,
        rank: int,
        alpha: float,
        sweeps: Iterable[int],
        tol: float,
        rng: np.random.Generator,
    ) -> Self:
        y, seen = np.nan_to_num(tensor), (~np.isnan(tensor)).astype(np.float32)
        n_features, n_slices, length = y.shape
        features, steps = (rng.standard_normal((n, rank), np.float32) for n in (n_features, length))
        total, objectives = float(np.sum(y * y, dtype=float)), []
        for _ in sweeps:
            grams, moments = _sum_out_features(y, seen, features)
            slices = _solve_mode("ntr,tr->nr", grams, moments, steps, alpha)
            steps = _solve_mode("ntr,nr->tr", grams, moments, slices, alpha)
            design = (slices[:, None] * steps).reshape(n_slices * length, rank)
            grams = seen.reshape(n_features, -1) @ _outer(design)
            moments = y.reshape(n_features, -1) @ design
            features = _ridge(grams, moments, alpha)
            # At a ridge solution, misfit plus penalty is the total less solution . moment.
            others = np.sum(slices**2) + np.sum(steps**2)
            objectives.append(total - np.sum(features * moments, dtype=float) + alpha * others)
            if _has_settled(objectives, tol):
                break
            # Equal sizes leave the product as it is, at the least penalty.
            sizes = [np.linalg.norm(f, axis=0).clip(1e-12) for f in (features, slices, steps)]
            even = np.cbrt(sizes[0]) * np.cbrt(sizes[1]) * np.cbrt(sizes[2])
            features, steps = features * (even / sizes[0]), steps * (even / sizes[2])
        return cls(features, steps, alpha, objectives)

    def complete(self, tensor: np.ndarray) -> np.ndarray:
        """Fit each slice's own coefficients, with the other factors frozen."""
        seen = (~np.isnan(tensor)).astype(np.float32)
        grams, moments = _sum_out_features(np.nan_to_num(tensor), seen, self.features)
        slices = _solve_mode("ntr,tr->nr", grams, moments, self.steps, self.alpha)
        return (self.features[:, None] * slices) @ self.steps.T


def _sum_out_features(
    y: np.ndarray, seen: np.ndarray, features: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return np.tensordot(seen, _outer(features), (0, 0)), np.tensordot(y, features, (0, 0))


def _solve_mode(
    contraction: str, grams: np.ndarray, moments: np.ndarray, other: np.ndarray, alpha: float
) -> np.ndarray:
    grams = np.einsum(contraction, grams, _outer(other))
    return _ridge(grams, np.einsum(contraction, moments, other), alpha)


@dataclass(frozen=True, eq=False)
class Factorization:
    """``y[d, t] ~ loadings[d] . factors[:, t]``. With ``dynamics`` it is TRMF, and otherwise MF."""

    loadings: np.ndarray
    dynamics: OwnLags | None
    alpha: float

    @classmethod
    def fit(
        cls,
        matrix: np.ndarray,
        position: np.ndarray,
        rank: int,
        lags: Sequence[int],
        alpha: float,
        sweeps: Iterable[int],
        tol: float,
        rng: np.random.Generator,
    ) -> tuple[Self, list[float]]:
        """The model, and its objective after each sweep."""
        y, seen = np.nan_to_num(matrix), (~np.isnan(matrix)).astype(np.float32)
        sketch = y @ (y.T @ rng.standard_normal((len(y), rank), np.float32))
        dynamics = OwnLags(lags, np.zeros((rank, len(lags)), dtype=np.float32)) if lags else None
        model = cls(np.linalg.qr(sketch)[0] * np.float32(len(y) ** 0.5), dynamics, alpha)
        factors, objectives = np.zeros((rank, y.shape[1]), dtype=np.float32), []
        for _ in sweeps:
            factors = model._solve_factors(y, seen, position, factors, max_iter=6)
            loadings = _ridge(seen @ _outer(factors.T), y @ factors.T, alpha)
            penalty = np.sum(factors**2, axis=1)
            if lags:
                dynamics = OwnLags.fit(factors, lags, position, ridge=1.0)
                penalty = ETA * penalty + np.sum(dynamics.residuals(factors, position) ** 2, axis=1)
            # Trade size between loadings and factors, which alternation alone does very slowly.
            sizes = np.sum(loadings**2, axis=0)
            trade = ((penalty + 1e-12) / (sizes + 1e-12)) ** 0.25
            loadings, factors = loadings * trade, factors / trade[:, None]
            model = cls(loadings, dynamics, alpha)
            penalties = np.sum(sizes * trade**2 + penalty / trade**2, dtype=float)
            penalties += np.sum(dynamics.coefficients**2) if dynamics else 0.0
            misfit = np.sum((seen * (loadings @ factors) - y) ** 2, dtype=float)
            objectives.append(float(misfit + alpha * penalties))
            if _has_settled(objectives, tol):
                break
        return model, objectives

    def complete(self, matrix: np.ndarray, position: np.ndarray) -> np.ndarray:
        y, seen = np.nan_to_num(matrix), (~np.isnan(matrix)).astype(np.float32)
        start = np.zeros((self.loadings.shape[1], y.shape[1]), dtype=np.float32)
        return self.loadings @ self._solve_factors(y, seen, position, start, max_iter=100)

    def _solve_factors(
        self,
        y: np.ndarray,
        seen: np.ndarray,
        position: np.ndarray,
        start: np.ndarray,
        max_iter: int,
    ) -> np.ndarray:
        loadings, dynamics = self.loadings, self.dynamics
        rank, moments = len(start), loadings.T @ y

        def curve(flat: np.ndarray) -> np.ndarray:
            factors = flat.reshape(rank, -1)
            penalty = factors
            if dynamics is not None:
                penalty = ETA * factors + dynamics.gradient(factors, position)
            return (loadings.T @ (seen * (loadings @ factors)) + self.alpha * penalty).ravel()

        # Every step's block of the Hessian is near the same one, scaled by how much it observes.
        strengths, axes = np.linalg.eigh(loadings.T @ loadings)
        own = 1.0 if dynamics is None else ETA + float(dynamics.diagonal.mean())
        scaling = 1 / (strengths.clip(0)[:, None] * seen.mean(axis=0) + self.alpha * own)
        step = conjugate_gradients(
            curve,
            curve(start.ravel()) - moments.ravel(),
            lambda flat: (axes @ (scaling * (axes.T @ flat.reshape(rank, -1)))).ravel(),
            Groups(np.tile(np.cumsum(position == 0) - 1, rank)),
            max_iter,
            tol=1e-4,
        )
        return start + step.reshape(rank, -1)

"""Fit one stage of a vector autoregression to complete data."""

from dataclasses import dataclass

import numpy as np

N_CROSS_LAGS = 2
#: The coefficients that all features share count as this many rows of each feature's own.
_POOLED_ROWS = 30.0
_RIDGES = np.logspace(-4, 2, 13)
_SHRINKAGES = np.array([1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.06, 0.1, 0.2, 0.35, 0.6, 1.0])


@dataclass(frozen=True, eq=False)
class Stage:
    """``y[t] = sum(weights[lag] . y[t - lag]) + noise``, for rows with ``depth`` rows before them.

    A weight is a matrix over all features, or a column that scales each feature's own past.
    """

    weights: dict[int, np.ndarray]
    precision: np.ndarray

    @property
    def depth(self) -> int:
        return max(self.weights, default=0)

    def stacked(self) -> tuple[np.ndarray, np.ndarray]:
        """The lags, and the matrix that takes the rows at those lags, joined, to a forecast."""
        eye = np.eye(len(self.precision))
        full = [apply_weight(weight, eye).T for weight in self.weights.values()]
        return np.array(list(self.weights), dtype=int), np.vstack([eye[:0], *full])


def apply_weight(weight: np.ndarray, values: np.ndarray, transpose: bool = False) -> np.ndarray:
    """Apply one of a stage's weights to values of shape (n_features, n_rows)."""
    if weight.shape[1] == 1:
        return weight * values
    return (weight.T if transpose else weight) @ values


def fit_stage(y: np.ndarray, observed: np.ndarray, rows: np.ndarray, lags: list[int]) -> Stage:
    """Regress the ``rows`` of y, shaped (n_features, n_rows), on the given lags.

    Each feature's own lags are shrunk toward the coefficients of all features pooled. The other
    features enter at the first two lags, under a ridge that generalised cross-validation chooses.
    """
    target, observed = np.take(y, rows, axis=1), np.take(observed, rows, axis=1)
    if not lags:
        return Stage({}, _precision(target, observed))
    # Adjacent lags enter as differences: on smooth data the raw ones are too alike to separate.
    basis = np.eye(len(lags), dtype=np.float32)
    basis[1:, :-1] -= np.diag(np.diff(lags) == 1)
    past = np.stack([np.take(y, rows - lag, axis=1) for lag in lags])
    change = target - past[0]
    for k in np.flatnonzero(np.diff(lags) == 1)[::-1]:
        past[k + 1] -= past[k]
    sizes = np.sqrt(np.einsum("kdt,kdt->kd", past, past)).clip(1e-12)
    past /= sizes[:, :, None]

    own, cross = _solve(past, change, sizes)
    n_cross, n_features = min(N_CROSS_LAGS, len(lags)), len(y)
    residuals = change - np.einsum("kd,kdt->dt", own, past)
    residuals -= cross @ past[:n_cross].reshape(n_cross * n_features, -1)

    own = basis.T @ (own / sizes)
    own[0] += 1
    cross = cross.reshape(n_features, n_cross, n_features) / sizes[:n_cross]
    cross = np.einsum("kl,dke->lde", basis[:n_cross, :n_cross], cross)
    weights = {
        lag: cross[k] + np.diag(own[k]) if k < n_cross else own[k][:, None]
        for k, lag in enumerate(lags)
    }
    return Stage(weights, _precision(residuals, observed))


def _solve(past: np.ndarray, change: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Own coefficients (n_lags, n_features) and cross ones (n_features, n_cross * n_features)."""
    n_lags, n_features, n_rows = past.shape
    by_feature = past.swapaxes(0, 1)
    gram = (by_feature @ by_feature.swapaxes(1, 2)).astype(float)
    moment = np.einsum("kdt,dt->dk", past, change).astype(float)
    penalty = (_POOLED_ROWS / n_rows if n_features > 1 else 0.0) + 1e-6
    prior = _pooled(gram, moment, sizes.T.astype(float))
    own = _solve_each(gram, moment, penalty, prior)

    shared = past[:N_CROSS_LAGS].reshape(-1, n_rows)
    overlap = (shared @ past.reshape(-1, n_rows).T).astype(float)
    eigenvalues, eigenvectors = np.linalg.eigh(overlap[:, : len(shared)])
    overlap = (eigenvectors.T @ overlap).reshape(-1, n_lags, n_features).transpose(2, 1, 0)
    projection = (change @ shared.T) @ eigenvectors
    total = np.einsum("dt,dt->d", change, change) - np.einsum(
        "dk,dk->d", own, 2 * moment - np.einsum("dkl,dl->dk", gram, own)
    )
    left = projection - np.einsum("dk,dkj->dj", own, overlap)
    inverse = _ridge_inverse(eigenvalues.clip(0), left, total, n_rows) * (n_features > 1)

    # Eliminate the shared block, which is the same for every feature.
    weighted = overlap * inverse
    gram -= weighted @ overlap.swapaxes(1, 2)
    own = _solve_each(gram, moment - np.einsum("dkj,dj->dk", weighted, projection), penalty, prior)
    cross = ((projection - np.einsum("dk,dkj->dj", own, overlap)) * inverse) @ eigenvectors.T
    return own.T.astype(np.float32), cross.astype(np.float32)


def _pooled(gram: np.ndarray, moment: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The least-squares coefficients that all features would share, in each feature's units."""
    pooled_gram = (gram * sizes[:, :, None] * sizes[:, None, :]).sum(axis=0)
    pooled = np.linalg.lstsq(pooled_gram, (moment * sizes).sum(axis=0), rcond=1e-10)[0]
    return pooled * sizes


def _solve_each(
    gram: np.ndarray, moment: np.ndarray, penalty: float, prior: np.ndarray
) -> np.ndarray:
    """Shrink toward the prior only as far as it lies within each estimate's own noise."""
    eye = np.eye(gram.shape[1])
    free = np.linalg.solve(gram + 1e-5 * eye, moment[..., None])[..., 0]
    # A feature whose own fit differs from the pool's by as much as it explains is of another kind.
    apart = np.einsum("dk,dkl,dl->d", free - prior, gram, free - prior)
    explained = np.einsum("dk,dk->d", free, moment)
    penalties = (penalty * np.clip(explained / apart.clip(1e-30), 0, 1) ** 2 + 1e-5)[:, None]
    return np.linalg.solve(
        gram + penalties[..., None] * eye, (moment + (penalties - 1e-5) * prior)[..., None]
    )[..., 0]


def _ridge_inverse(
    eigenvalues: np.ndarray, projection: np.ndarray, total: np.ndarray, n_rows: int
) -> np.ndarray:
    """``1 / (eigenvalues + ridge)`` for the best ridge."""
    inverses = 1 / (eigenvalues + _RIDGES[:, None])
    explained = projection**2 @ (inverses * (2 - eigenvalues * inverses)).T
    shares = np.clip(1 - explained / total.clip(1e-20)[:, None], 1e-3, None)
    # Each parameter counts double, since real residuals are neither independent nor Gaussian.
    freedom = np.clip(1 - 2 * (eigenvalues * inverses).sum(axis=1) / n_rows, 1e-6, None)
    return inverses[np.argmin(np.log(shares).mean(axis=0) - 2 * np.log(freedom))]


def _precision(residuals: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The inverse covariance, shrunk toward its diagonal as far as held-out rows advise."""
    n_features, n_rows = residuals.shape
    spread = np.sqrt(np.einsum("dt,dt->d", residuals, residuals) / n_rows).clip(1e-5)
    scaled = residuals / spread[:, None]
    correlation = (scaled @ scaled.T).astype(float) / n_rows
    shrinkage = 1.0
    held = np.flatnonzero(np.arange(n_rows) * 20 // n_rows % 5 == 2)[:: n_rows // 5000 + 1]
    if n_features > 1 and len(held) > 1:
        test = scaled[:, held]
        rest = (correlation * n_rows - test @ test.T) / (n_rows - len(held))
        eigenvalues, eigenvectors = np.linalg.eigh(rest)
        rotated, seen = (eigenvectors.T @ test).astype(np.float32), observed[:, held]
        shrunk = (1 - _SHRINKAGES[:, None]) * eigenvalues.clip(0) + _SHRINKAGES[:, None]
        solved = eigenvectors / shrunk[:, None]
        solved /= np.einsum("sij,ij->si", solved, eigenvectors)[:, :, None]
        # Each feature's error when the others predict it.
        seen = seen.astype(np.float32).ravel()
        errors = [np.abs(each @ rotated).ravel() @ seen for each in solved.astype(np.float32)]
        shrinkage = _SHRINKAGES[len(errors) - 1 - np.argmin(errors[::-1])]
    shrunk = (1 - shrinkage) * correlation + shrinkage * np.eye(n_features)
    np.fill_diagonal(shrunk, 1.0)
    return np.linalg.inv(shrunk) / np.outer(spread, spread)

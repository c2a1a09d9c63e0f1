"""Separate autoregressions for the rows of a matrix, used as a penalty on roughness."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class OwnLags:
    """``(P z)[i, t] = z[i, t] - sum(coefficients[i, k] * z[i, t - lags[k]])``.

    ``position`` counts the steps since each column's series began; where the lags would reach
    into another series, the residual is 0.
    """

    lags: Sequence[int]
    coefficients: np.ndarray

    @classmethod
    def fit(cls, z: np.ndarray, lags: Sequence[int], position: np.ndarray, ridge: float) -> Self:
        depth = max(lags, default=0)
        usable = position[depth:] >= depth
        shifted = np.stack([z[:, depth - lag : z.shape[1] - lag] for lag in (0, *lags)], axis=1)
        shifted[..., ~usable] = 0
        gram = (shifted @ shifted.swapaxes(1, 2)).astype(float)
        ridges = (ridge + 1e-6 * gram[:, :1, :1]) * np.eye(len(lags))
        coefficients = np.linalg.solve(gram[:, 1:, 1:] + ridges, gram[:, 1:, :1])
        return cls(lags, coefficients[..., 0].astype(z.dtype))

    def residuals(self, z: np.ndarray, position: np.ndarray) -> np.ndarray:
        residuals = z.copy()
        for lag, coefficient in zip(self.lags, self.coefficients.T, strict=True):
            residuals[:, lag:] -= coefficient[:, None] * z[:, :-lag]
        residuals *= position >= max(self.lags, default=0)
        return residuals

    def gradient(self, z: np.ndarray, position: np.ndarray) -> np.ndarray:
        """``P'P z``: the gradient of half the squared residuals."""
        residuals = self.residuals(z, position)
        gradient = residuals.copy()
        for lag, coefficient in zip(self.lags, self.coefficients.T, strict=True):
            gradient[:, :-lag] -= coefficient[:, None] * residuals[:, lag:]
        return gradient

    @property
    def diagonal(self) -> np.ndarray:
        """The diagonal of ``P'P``, for each row."""
        return 1 + (self.coefficients**2).sum(axis=1)

    @property
    def norm(self) -> np.ndarray:
        """A bound on the largest eigenvalue of ``P'P``, for each row."""
        return (1 + np.abs(self.coefficients).sum(axis=1)) ** 2

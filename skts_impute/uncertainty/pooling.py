"""Rubin's rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from ..utils.parameters import check_number


@dataclass(frozen=True, eq=False)
class Pooled:
    """An estimate pooled over draws. Each field has the shape of one draw's estimate.

    Attributes
    ----------
    estimate
        The mean over draws.
    variance
        The mean variance within draws, plus ``1 + 1 / n_draws`` times that between them.
    df
        Degrees of freedom.
    missing_information
        The share of the information about the estimate that the gaps cost.
    covariance
        The full pooled matrix, if matrices were given.
    """

    estimate: Any
    variance: Any
    df: Any
    missing_information: Any
    covariance: np.ndarray | None = None

    def interval(self, coverage: float = 0.95) -> tuple[Any, Any]:
        """The lower and upper end of a confidence interval."""
        check_number("coverage", coverage, high=1, strict=True)
        reach = stats.t.ppf((1 + coverage) / 2, self.df) * np.sqrt(self.variance)
        return self.estimate - reach, self.estimate + reach


def pool(estimates: Any, variances: Any, df_complete: float | None = None) -> Pooled:
    """Combine one analysis, repeated on several draws, into one estimate (Rubin 1987).

    Parameters
    ----------
    estimates : array of shape (n_draws,) or (n_draws, k)
    variances : array of the same shape, or (n_draws, k, k)
        Squared standard errors, or covariance matrices.
    df_complete : float, optional
        The analysis's degrees of freedom on complete data, such as rows less coefficients. It
        gives the small-sample correction of Barnard and Rubin (1999); by default it is infinite.

    Examples
    --------
    >>> pooled = pool([1, 2, 3], [1, 1, 1])
    >>> float(pooled.estimate), round(float(pooled.variance), 3)
    (2.0, 2.333)
    """
    estimates, variances = np.asarray(estimates, dtype=float), np.asarray(variances, dtype=float)
    check_number("df_complete", df_complete, strict=True, also=(None, np.inf))
    if estimates.ndim == 0 or len(estimates) < 2:
        raise ValueError("Pooling needs estimates from at least two draws. Give one for each draw.")
    inflation, covariance = 1 + 1 / len(estimates), None
    if estimates.ndim == 2 and variances.shape == (*estimates.shape, estimates.shape[1]):
        covariance = variances.mean(axis=0) + inflation * np.cov(estimates, rowvar=False)
        variances = np.diagonal(variances, axis1=1, axis2=2)
    if variances.shape != estimates.shape:
        raise ValueError(
            f"estimates has shape {estimates.shape}, but variances has {variances.shape}. Give one "
            "variance for each estimate, or one covariance matrix for each draw."
        )
    if not (np.isfinite(estimates).all() and np.isfinite(variances).all()) or (variances < 0).any():
        raise ValueError("Estimates must be finite, and variances finite and not negative.")

    between = inflation * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    share = between / np.where(total > 0, total, 1.0)
    with np.errstate(divide="ignore"):
        df = (len(estimates) - 1) / share**2
        if df_complete is not None and np.isfinite(df_complete):
            observed = (df_complete + 1) / (df_complete + 3) * df_complete * (1 - share)
            df = 1 / (1 / df + 1 / observed)
    return Pooled(estimates.mean(axis=0), total, df, share + (1 - share) * 2 / (df + 3), covariance)

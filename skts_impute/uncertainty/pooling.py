"""Rubin's rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..utils.parameters import check_number


@dataclass(frozen=True, eq=False)
class Pooled:
    """An estimate pooled over draws. Each field has the shape of one draw's estimate.

    Parameters
    ----------
    estimate : float, ndarray or Series
        The mean over draws.
    variance : float, ndarray or Series
        The mean variance within draws, plus ``1 + 1 / n_draws`` times that between them.
    df : float, ndarray or Series
        Degrees of freedom.
    missing_information : float, ndarray or Series
        The share of the information about the estimate that the gaps cost.
    covariance : ndarray or DataFrame of shape (k, k), default=None
        The full pooled matrix, if matrices were given.

    See Also
    --------
    skts_impute.pool : Makes one.

    Examples
    --------
    >>> lower, upper = pool([1, 2, 3], [1, 1, 1]).interval(0.5)
    >>> round(float(lower), 2), round(float(upper), 2)
    (0.91, 3.09)
    """

    estimate: Any
    variance: Any
    df: Any
    missing_information: Any
    covariance: Any = None

    def interval(self, coverage: float = 0.95) -> tuple[Any, Any]:
        """Find a confidence interval.

        Parameters
        ----------
        coverage : float, default=0.95
            The confidence level.

        Returns
        -------
        lower : float, ndarray or Series
            Like ``estimate``.
        upper : float, ndarray or Series
            Likewise.
        """
        check_number("coverage", coverage, high=1, strict=True)
        reach = stats.t.ppf((1 + coverage) / 2, self.df) * np.sqrt(self.variance)
        return self.estimate - reach, self.estimate + reach


def pool(estimates: Any, variances: Any, df_complete: float | None = None) -> Pooled:
    """Combine one analysis, repeated on several draws, into one estimate [1]_.

    Parameters
    ----------
    estimates : array of shape (n_draws,) or (n_draws, k)
        One for each draw. A list of Series or dicts, or a frame, keeps the coefficients' names.
    variances : array of the same shape, or (n_draws, k, k)
        Squared standard errors, or covariance matrices.
    df_complete : float, optional
        The analysis's degrees of freedom on complete data, such as rows less coefficients. It
        gives the small-sample correction [2]_; by default it is infinite.

    Returns
    -------
    Pooled
        The estimate, its variance and its degrees of freedom.

    See Also
    --------
    skts_impute.base.BaseImputer.sample : Makes the draws.

    References
    ----------
    .. [1] D. B. Rubin, Multiple Imputation for Nonresponse in Surveys, Wiley, 1987.
    .. [2] J. Barnard and D. B. Rubin, "Small-sample degrees of freedom with multiple imputation",
       Biometrika 86(4), 1999.

    Examples
    --------
    >>> pooled = pool([1, 2, 3], [1, 1, 1])
    >>> float(pooled.estimate), round(float(pooled.variance), 3)
    (2.0, 2.333)
    """
    names = _names(estimates)
    estimates, variances = (_in_order(each, names) for each in (estimates, variances))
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
    fields = [estimates.mean(axis=0), total, df, share + (1 - share) * 2 / (df + 3)]
    if names is not None:
        fields = [pd.Series(field, index=names) for field in fields]
        covariance = None if covariance is None else pd.DataFrame(covariance, names, names)
    return Pooled(*fields, covariance=covariance)  # type: ignore[misc]


def _names(estimates: Any) -> pd.Index | None:
    if isinstance(estimates, pd.DataFrame):
        return estimates.columns
    first = estimates[0] if isinstance(estimates, list | tuple) and estimates else None
    return pd.Series(first).index if isinstance(first, pd.Series | Mapping) else None


def _in_order(draws: Any, names: pd.Index | None) -> np.ndarray:
    """One row for each draw, with any named coefficients in the order of ``names``."""
    if names is None:
        return np.asarray(draws, dtype=float)
    rows = []
    for draw in draws.to_dict("records") if isinstance(draws, pd.DataFrame) else draws:
        draw = pd.Series(draw) if isinstance(draw, Mapping) else draw
        if isinstance(draw, pd.Series | pd.DataFrame):
            if set(draw.index) != set(names):
                raise ValueError(
                    f"One draw has the coefficients {list(draw.index)}, and another {list(names)}. "
                    "Run the same analysis on every draw."
                )
            draw = draw.loc[names] if draw.ndim == 1 else draw.loc[names, names]
        rows.append(draw)
    return np.asarray(rows, dtype=float)

"""Generated data."""

from typing import Any

import numpy as np
from scipy.signal import lfilter

from ..utils.parameters import check_choice, check_count, check_number, draw_seed

CONDITIONAL_KINDS = ("exponential", "heteroscedastic", "multimodal", "butterfly")


def make_panel(
    n_series: int = 100,
    n_steps: int = 48,
    n_features: int = 5,
    *,
    n_classes: int = 2,
    period: int = 12,
    noise: float = 0.1,
    missing: float = 0.0,
    random_state: Any = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Generate labelled series whose features mix a cycle, a drift and a trend set by the class.

    Parameters
    ----------
    n_series, n_steps, n_features : int, default=100, 48 and 5
        The shape of the panel.
    n_classes : int, default=2
        The number of labels.
    period : int, default=12
        The steps in the cycle.
    noise : float, default=0.1
        The standard deviation of each reading's own error.
    missing : float, default=0.0
        The share of cells to remove at random.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.

    Returns
    -------
    X : ndarray of shape (n_series, n_steps, n_features)
        The readings.
    y : ndarray of shape (n_series,)
        The classes.

    See Also
    --------
    load_pedestrians : A real record.

    Examples
    --------
    >>> X, y = make_panel(10, 24, 3, missing=0.2, random_state=0)
    >>> X.shape, y.shape
    ((10, 24, 3), (10,))
    """
    sizes = {"n_series": n_series, "n_steps": n_steps, "n_features": n_features}
    for name, size in (sizes | {"n_classes": n_classes, "period": period}).items():
        check_count(name, size)
    check_number("missing", missing, high=1)
    rng = np.random.default_rng(draw_seed(random_state))
    y = rng.permutation(n_series) % n_classes
    steps = np.arange(n_steps)
    cycle = rng.uniform(0.7, 1.3, (n_series, 1)) * np.sin(2 * np.pi * steps / period)
    drift = lfilter([0.3], [1, -0.9], rng.standard_normal((n_series, n_steps + 30)))[:, 30:]
    trend = (y[:, None] - (n_classes - 1) / 2) * np.linspace(-2, 2, n_steps)
    X = np.stack([cycle, drift, trend], axis=-1) @ rng.standard_normal((3, n_features))
    X += noise * rng.standard_normal(X.shape)
    X[rng.random(X.shape) < missing] = np.nan
    return X, y


def make_conditional(
    kind: str, n_samples: int = 200, *, random_state: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Generate one input, and an output whose distribution no Gaussian fits.

    Parameters
    ----------
    kind : {"exponential", "heteroscedastic", "multimodal", "butterfly"}
        The first three are from Aggarwal et al. (2019).
    n_samples : int, default=200
        The number of rows.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
        The input.
    y : ndarray of shape (n_samples,)
        The output.

    See Also
    --------
    skts_impute.CGANRegressor : Learns such distributions.

    Examples
    --------
    >>> make_conditional("butterfly", 50, random_state=0)[0].shape
    (50, 1)
    """
    check_choice("kind", kind, CONDITIONAL_KINDS)
    check_count("n_samples", n_samples)
    rng = np.random.default_rng(draw_seed(random_state))
    x, e = rng.standard_normal((2, n_samples))
    u, is_upper = rng.random(n_samples), rng.random(n_samples) < 0.5
    if kind == "exponential":
        y = x + np.exp(e)
    elif kind == "heteroscedastic":
        y = x + (0.001 + 0.5 * np.abs(x)) * (1 + e)
    elif kind == "multimodal":
        x = u + 0.02 * x
        left = np.where(is_upper, u + 0.6, 1.2 * u + 0.2) + 0.03 * e
        middle = np.where(is_upper, 0.6, 0.5) * u + 0.01 * e
        y = np.select([u < 0.4, u < 0.6], [left, middle], 0.5 + 0.02 * e)
    else:
        x = 2 * u - 1
        y = np.where(is_upper, 1, -1) * rng.uniform(0.2, 1, n_samples) * x + 0.02 * e
    return x[:, None], y

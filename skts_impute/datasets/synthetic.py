"""Generated data."""

from typing import Any

import numpy as np
from scipy.signal import lfilter

from ..parameters import check_count, check_number, draw_seed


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
    """Labelled series whose features mix a cycle, a slow drift and a trend set by the class.

    Parameters
    ----------
    noise : float, default=0.1
        The standard deviation of each reading's own error.
    missing : float, default=0.0
        The share of cells to remove at random.

    Returns
    -------
    X : ndarray of shape (n_series, n_steps, n_features)
    y : ndarray of shape (n_series,)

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
    trend = (y[:, None] - (n_classes - 1) / 2) * np.linspace(-1, 1, n_steps)
    X = np.stack([cycle, drift, trend], axis=-1) @ rng.standard_normal((3, n_features))
    X += noise * rng.standard_normal(X.shape)
    X[rng.random(X.shape) < missing] = np.nan
    return X, y

"""Generated inputs of sizes and shapes that nothing was tuned for."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def record(n_rows, n_features, seed=0, missing=0.1):
    """A daily cycle and shared drifts, with a share of the cells missing."""
    rng = np.random.default_rng(seed)
    sources = lfilter([0.3], [1, -0.95], rng.standard_normal((n_rows, 4)), axis=0)
    sources[:, 0] += np.sin(np.arange(n_rows) * np.pi / 12)
    X = sources @ rng.standard_normal((4, n_features))
    X += 0.1 * rng.standard_normal(X.shape, dtype="f4")
    X[rng.random(X.shape, dtype="f4") < missing] = np.nan
    return X


def short_series(n_series, **options):
    return record(10 * n_series, 4, **options).reshape(n_series, 10, 4)


def long_among_short(**options):
    return [record(50_000, 4, **options), *short_series(5_000, **options)]


def far_stamp(**options):
    stamps = pd.date_range("2024", periods=9_999, freq="min").append(pd.DatetimeIndex(["2044"]))
    return pd.DataFrame(record(10_000, 5, **options), stamps)


SHAPES = {
    "100 rows": lambda **options: record(100, 5, **options),
    "100k rows": lambda **options: record(100_000, 10, **options),
    "1M rows": lambda **options: record(1_000_000, 10, **options),
    "2000 features": lambda **options: record(500, 2000, **options),
    "10k series": lambda **options: short_series(10_000, **options),
    "100k series": lambda **options: short_series(100_000, **options),
    "long among short": long_among_short,
    "far stamp": far_stamp,
}

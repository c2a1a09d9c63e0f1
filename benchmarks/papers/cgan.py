"""CGAN regression against a Gaussian process with a Matern-3/2 kernel."""

import time
import warnings

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.model_selection import train_test_split

from benchmarks.papers.data import paper_options, show
from skts_impute import AutoregressiveImputer, CGANRegressor, gaps
from skts_impute.datasets import make_conditional
from skts_impute.datasets.synthetic import CONDITIONAL_KINDS
from skts_impute.metrics import nlpd


def score_cgan(train, tune, test, seed, settings):
    start = time.perf_counter()
    model = CGANRegressor(random_state=seed, **settings).fit(*train)
    seconds = time.perf_counter() - start
    tuning, draws = model.sample_y(tune[0], 100, seed), model.sample_y(test[0], 100, seed + 1)
    widths = np.std(train[1]) * np.logspace(-2.5, 0.5, 30)
    bandwidth = min(widths, key=lambda width: nlpd(tune[1], tuning, width))
    return {
        "mse": np.mean((model.predict(test[0]) - test[1]) ** 2),
        "mae": np.mean(np.abs(model.predict_quantiles(test[0], 0.5) - test[1])),
        "nlpd": nlpd(test[1], draws, bandwidth),
        "seconds": seconds,
    }


def score_process(train, test):
    kernel = kernels.ConstantKernel() * kernels.Matern(nu=1.5) + kernels.WhiteKernel()
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = GaussianProcessRegressor(kernel, normalize_y=True).fit(*train)
    seconds = time.perf_counter() - start
    mean, spread = model.predict(test[0], return_std=True)
    return {
        "mse": np.mean((mean - test[1]) ** 2),
        "mae": np.mean(np.abs(mean - test[1])),
        "nlpd": -stats.norm.logpdf(test[1], mean, spread).mean(),
        "seconds": seconds,
    }


def synthetic(kind, size, seed):
    return [
        make_conditional(kind, n, random_state=10 * seed + k)
        for k, n in enumerate((size, 1000, 2000))
    ]


def diabetes(seed):
    """A fifth of the cells removed, and imputed by a model of the training rows."""
    X, y = load_diabetes(return_X_y=True)
    X = gaps.hide(X, gaps.point_mask(X, 0.2, random_state=seed))
    train, rest = train_test_split(np.arange(len(y)), train_size=200, random_state=seed)
    imputer = AutoregressiveImputer(random_state=seed).fit(X[train])
    return [(imputer.transform(X[rows]) * 20, y[rows]) for rows in (train, rest[:60], rest[60:])]


def main():
    options = paper_options(__doc__, seeds=5, sizes=["200", "1000"], energy_weight=3.0)
    settings = options.brief | {"energy_weight": options.energy_weight}
    sizes = [30] if options.quick else list(map(int, options.sizes))
    rows = {}
    for seed in range(1 if options.quick else options.seeds):
        sets = {(kind, n): synthetic(kind, n, seed) for n in sizes for kind in CONDITIONAL_KINDS}
        for key, (train, tune, test) in (sets | {("diabetes", 200): diabetes(seed)}).items():
            rows[*key, "CGAN", seed] = score_cgan(train, tune, test, seed, settings)
            rows[*key, "GP", seed] = score_process(train, test)
    show("Mean over seeds", pd.DataFrame(rows).T.groupby(level=[1, 0, 2]).mean().unstack())


if __name__ == "__main__":
    main()

"""Dropout multiple imputation against the mean and random-forest iterative imputation."""

import warnings

from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.preprocessing import minmax_scale

import skts_impute as si
from benchmarks.papers.data import load, paper_options, run_all, show
from skts_impute import gaps, metrics

RATES = (0.01, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
N_ROWS = 3000


def trial(imputer, truth, rate, seed):
    mask = gaps.point_mask(truth, rate, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        filled = imputer.fit_transform(gaps.hide(truth, mask))
    return {"RMSE": metrics.rmse(truth, filled, mask)}


def imputers(options, seed):
    trees = RandomForestRegressor(
        2 if options.quick else 20, max_features=0.5, min_samples_leaf=2, random_state=seed
    )
    return {
        "mean": si.InterpolationImputer(method="mean"),
        "linear": si.InterpolationImputer(),
        "random forest": IterativeImputer(trees, max_iter=3, random_state=seed),
        "ours": si.DropoutMultipleImputer(random_state=seed, **options.brief),
    }


def main():
    options = paper_options(__doc__, seeds=3)
    records = {}
    for name, source in {"ETTh1": "suite/ett_point", "boiler": "papers/sasa_boiler1"}.items():
        X = load(options, source, (1, 200, 3))[0]
        X = X.reshape(-1, X.shape[-1])[:N_ROWS]
        records[name] = minmax_scale(
            X[:, X.std(axis=0) > 0.01]
        )  # the paper scales each stream to 0..1
    jobs = {
        (name, f"{rate:.0%}", method, seed): (trial, imputer, truth, rate, seed)
        for name, truth in records.items()
        for rate in (RATES[-1:] if options.quick else RATES)
        for seed in range(1 if options.quick else options.seeds)
        for method, imputer in imputers(options, seed).items()
    }
    results = run_all(jobs, options)["RMSE"].groupby(level=[0, 1, 2], sort=False).mean()
    show("RMSE x 100", 100 * results.unstack(sort=False))


if __name__ == "__main__":
    main()

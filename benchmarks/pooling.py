"""Coverage of pooled intervals on simulated vector autoregressions with gaps in blocks."""

import numpy as np
import pandas as pd
from scipy import linalg

from benchmarks.options import parse_options
from benchmarks.tasks import make_estimator
from skts_impute import gaps, pool

TRANSITION = np.array([[0.7, 0.1, 0.0], [0.2, 0.6, 0.0], [0.0, 0.3, 0.5]])
NOISE = np.array([[1.0, 0.4, 0.2], [0.4, 1.0, 0.3], [0.2, 0.3, 1.0]])
STATIONARY = linalg.solve_discrete_lyapunov(TRANSITION, NOISE)
TRUTH = np.array([STATIONARY[0, 1] / STATIONARY[0, 0], 0.0])
N_WAVES = 30


def simulate(n_rows, rng):
    rows = rng.multivariate_normal(np.zeros(3), NOISE, n_rows + 100)
    for t in range(1, len(rows)):
        rows[t] += TRANSITION @ rows[t - 1]
    return rows[100:]


def analyse(X):
    """The second feature's slope on the first, and its mean; with long-run variances."""
    x, y = (X[:, :2] - X[:, :2].mean(axis=0)).T
    slope = x @ y / (x @ x)
    scores = np.column_stack([x * (y - slope * x) / np.mean(x**2), y])
    # The equal-weighted cosine estimator, whose degrees of freedom are its number of terms.
    waves = np.sqrt(2 / len(X)) * np.cos(
        np.pi * np.outer(np.arange(1, N_WAVES + 1), np.arange(len(X)) + 0.5) / len(X)
    )
    return np.array([slope, X[:, 1].mean()]), ((waves @ scores) ** 2).mean(axis=0) / len(X)


def covers(completions):
    estimates, variances = zip(
        *map(analyse, completions * (2 if len(completions) == 1 else 1)), strict=True
    )
    lower, upper = pool(estimates, variances, df_complete=N_WAVES).interval(0.95)
    return (lower <= TRUTH) & (upper >= TRUTH)


def lag_one(X, mask):
    both = mask[1:] & mask[:-1]
    return np.corrcoef(X[1:][both], X[:-1][both])[0, 1]


def main():
    options = parse_options(
        __doc__, imputer="AutoregressiveImputer(calibrate=True)", runs=200, rows=1000
    )
    coverage, memory = {"complete data": [], "single fill": [], "10 draws pooled": []}, []
    for seed in range(options.runs):
        truth = simulate(options.rows, np.random.default_rng(seed))
        mask = gaps.block_mask(truth, 0.3, (5, 25), random_state=seed)
        X = gaps.hide(truth, mask)
        imputer = make_estimator(options.imputer, seed).fit(X)
        draws, filled = imputer.sample(X, 10), imputer.transform(X)
        for name, completions in zip(coverage, ([truth], [filled], draws), strict=True):
            coverage[name].append(covers(completions))
        memory.append([lag_one(each, mask) for each in (truth, filled, draws[0])])
    print(
        pd.DataFrame(
            {name: np.mean(hits, axis=0) for name, hits in coverage.items()}, ["slope", "mean"]
        ).T
    )
    print(
        "lag-1 autocorrelation in gaps: truth {:.3f}, fill {:.3f}, draws {:.3f}".format(
            *np.mean(memory, axis=0)
        )
    )


if __name__ == "__main__":
    main()

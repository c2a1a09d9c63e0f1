"""Seeded awkward inputs through every imputer: each must be filled soundly, or refused clearly."""

import collections
import traceback
import warnings

import numpy as np
import pandas as pd

from benchmarks.options import parse_options
from benchmarks.tasks import make_estimator

BRIEF = "max_epochs=1, steps_per_epoch=2, hidden_size=8"
IMPUTERS = [
    *(
        f"InterpolationImputer(method={m!r})"
        for m in ("linear", "pchip", "previous", "seasonal", "mean", "median")
    ),
    *(f"TensorCompletionImputer(method={m!r})" for m in ("latc", "tnn", "halrtc", "cp")),
    *(f"MatrixFactorizationImputer(method={m!r})" for m in ("trmf", "mf")),
    *(
        f"AutoregressiveImputer({each})"
        for each in ("", "log=True", "causal=True", "calibrate=True")
    ),
    *(f"AutoImputer({each})" for each in ("", "effort='fast'", "causal=True")),
    f"TCBRNNImputer(n_folds=2, {BRIEF})",
    *(f"{name}Imputer({BRIEF})" for name in ("BRITS", "DropoutMultiple", "GAN", "ResidualNet")),
]
REFUSALS = ("no reading at all", "repeat an earlier time")


def awkward_column(rng, n_rows, earlier):
    walk = rng.standard_normal(n_rows).cumsum()
    shapes = [
        walk,
        np.full(n_rows, 7.0),
        earlier[-1] if earlier else walk,
        walk + 1e6 * (rng.random(n_rows) < 0.02),
        np.sin(np.arange(n_rows) * np.pi / 6),
        np.arange(n_rows, dtype=float),
        (rng.random(n_rows) < 0.1).astype(float),
        np.exp(3 * rng.standard_normal(n_rows)),
    ]
    return shapes[rng.integers(len(shapes))] * rng.choice([1, 1, 1e-12, 1e12]) + rng.choice(
        [0, 0, 0, 1e12]
    )


def awkward_index(rng, n_rows):
    hours = pd.date_range("2024-10-26 20:00", periods=n_rows, freq="h", tz="Europe/Paris")
    uneven = pd.Timestamp("2024") + pd.to_timedelta(rng.exponential(size=n_rows).cumsum(), "min")
    indexes = [
        pd.RangeIndex(n_rows),
        hours,
        hours.tz_localize(None),
        hours[::-1],
        hours[rng.permutation(n_rows)],
        hours[:-1].append(hours[-1:] + pd.Timedelta(days=9000)),
        uneven,
        pd.date_range("1990", periods=n_rows, freq="ME"),
        pd.date_range("2024-03", periods=n_rows, freq="B", tz="America/New_York"),
        pd.MultiIndex.from_arrays([np.sort(rng.integers(4, size=n_rows)), hours]),
    ]
    return indexes[rng.integers(len(indexes))]


def make_case(seed):
    rng = np.random.default_rng(seed)
    n_rows, columns = rng.choice([1, 2, 3, 7, 30, 120, 400, 1200], p=[*[0.13] * 7, 0.09]), []
    for _ in range(rng.integers(1, 6)):
        columns.append(awkward_column(rng, n_rows, columns))
    values = np.column_stack(columns).astype(rng.choice(["f8", "f8", "f4"]))
    values[
        rng.random(values.shape) < rng.choice([0.02, 0.2, 0.6, 0.99], p=[0.3, 0.4, 0.2, 0.1])
    ] = np.nan
    values[rng.integers(n_rows) :][: rng.integers(n_rows // 3 + 1)] = np.nan
    return pd.DataFrame(values, index=awkward_index(rng, n_rows))


def check_case(seed):
    """``"filled"`` or ``"refused"``; anything else raises."""
    X, imputer = make_case(seed), make_estimator(IMPUTERS[seed % len(IMPUTERS)], seed)
    original = X.copy()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            warnings.simplefilter("ignore", UserWarning)
            results = [imputer.fit_transform(X), imputer.transform(X[: len(X) // 2 + 1])]
            if imputer.calibration_ is not None:
                results += [*imputer.transform_interval(X), *imputer.sample(X, 1)]
            assert np.isfinite(imputer.score(X))
    except ValueError as error:
        if not any(cause in str(error) for cause in REFUSALS):
            raise
        return "refused"
    pd.testing.assert_frame_equal(X, original)
    for result in results:
        given = X[: len(result)]
        assert np.isfinite(result).all(axis=None)
        assert (result.min() >= 0)[~(X < 0).any()].all()
        pd.testing.assert_frame_equal(
            result.where(given.notna().to_numpy()), given, check_exact=True
        )
    return "filled"


if __name__ == "__main__":
    options = parse_options(__doc__, cases=5000, first=0)
    outcomes = collections.Counter()
    for seed in range(options.first, options.first + options.cases):
        try:
            outcomes[check_case(seed)] += 1
        except Exception as error:
            outcomes["failed"] += 1
            place = [
                f
                for f in traceback.extract_tb(error.__traceback__)
                if "site-packages" not in f.filename
            ][-1]
            print(
                seed,
                IMPUTERS[seed % len(IMPUTERS)],
                f"{place.name}:{place.lineno}",
                repr(error)[:120],
                flush=True,
            )
    print(dict(outcomes))
    raise SystemExit(bool(outcomes["failed"]))

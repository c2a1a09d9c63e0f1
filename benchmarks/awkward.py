"""Seeded awkward inputs through every estimator: each gives a sound result or a clear refusal."""

import collections
import re
import traceback
import warnings

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

import skts_impute as si
from benchmarks.options import parse_options
from benchmarks.tasks import make_estimator

BRIEF = "max_epochs=1, steps_per_epoch=2, hidden_size=8"
ESTIMATORS = [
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
    *(f"{name}Imputer(form='published', {BRIEF})" for name in ("BRITS", "DropoutMultiple")),
    f"TCBRNNImputer(form='published', n_folds=2, {BRIEF})",
    *(f"GANImputer(method={m!r}, search_steps=1, {BRIEF})" for m in ("e2gan", "two_stage")),
    *(f"SeriesFeatures({kind!r})" for kind in ("summary", "flatten")),
    *(f"MultipleImputation{kind}(n_draws=2)" for kind in ("Classifier", "Regressor")),
    *(f"{name}({BRIEF})" for name in ("CGANRegressor", "SASAClassifier", "SASARegressor")),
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


def planted_columns(rng, n_rows):
    """One column of each kind that forbids some values, by name."""
    hours, walk = np.arange(n_rows), rng.standard_normal(n_rows).cumsum()
    sun = np.sin(hours * np.pi / 12).round(9).clip(0) * rng.uniform(1, 2, n_rows)
    marked = np.where(rng.random(n_rows) < 0.03, -9999, 20 + np.sin(hours / 4))
    return {
        "meter": 500 + sun.cumsum(),
        "sun": sun,
        "north": 15 * rng.standard_normal(n_rows) % 360,
        "code": rng.choice([1, 3, 17, 25], n_rows // 6 + 1).repeat(6)[:n_rows],
        "capped": (97 + 8 * np.sin(hours / 2) + rng.standard_normal(n_rows)).clip(max=100),
        "people": np.exp(9 + 6 * hours / n_rows + 0.01 * walk),
        "marked": marked,
    }


def check_possible(imputer, X, result, is_fill):
    """What each kind promises; and for the planted columns, given data enough, what they ask."""
    series = X.index.get_level_values(0) if X.index.nlevels > 1 else np.zeros(len(X))
    is_literal = isinstance(imputer, si.InterpolationImputer)
    is_causal = getattr(imputer, "causal", False)
    for name, kind in imputer.kinds_.items():
        given, values = X[name], result[name]
        fills, is_plain = values[given.isna()], given.count() >= 100
        if kind == "category" or (name == "code" and is_plain):
            assert set(fills) <= set(given), name
        if kind == "static" and not is_causal:
            is_constant = given.groupby(series).nunique() <= 1
            assert (values.groupby(series).nunique()[is_constant] == 1).all(), name
        if kind == "positive" or (name == "people" and is_plain):
            assert (fills > 0).all() or getattr(imputer, "method", "") == "seasonal", name
        if not is_plain:
            continue
        is_in_order = X.index.is_monotonic_increasing and X.index.is_unique
        if name == "meter" and is_in_order and not is_literal and (is_fill or not is_causal):
            assert not (values.groupby(series).diff() < 0).any(), name
        if name == "north" and is_fill:
            assert not fills.between(90, 270).mean() > 0.02, name
        assert name != "capped" or not (fills > 100).any(), name
        assert name != "marked" or not (fills < 0).any(), name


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
    planted = planted_columns(rng, n_rows)
    names = [str(name) for name in rng.choice(list(planted), rng.integers(4), replace=False)]
    columns += [planted[name] for name in names]
    names = [f"x{number}" for number in range(len(columns) - len(names))] + names
    values = np.column_stack(columns).astype(rng.choice(["f8", "f8", "f4"]))
    values[
        rng.random(values.shape) < rng.choice([0.02, 0.2, 0.6, 0.99], p=[0.3, 0.4, 0.2, 0.1])
    ] = np.nan
    values[rng.integers(n_rows) :][: rng.integers(n_rows // 3 + 1)] = np.nan
    return pd.DataFrame(values, index=awkward_index(rng, n_rows), columns=names)


def check_imputer(imputer, X, rng):
    results = [imputer.fit_transform(X), imputer.transform(X[: len(X) // 2 + 1])]
    if imputer.expected_error_ is not None:
        results += [*imputer.transform_interval(X), *imputer.sample(X, 1)]
    assert np.isfinite(imputer.score(X))
    for result in results:
        given = X[: len(result)]
        assert np.isfinite(result).all(axis=None)
        assert (result.min() >= 0)[~(X < 0).any()].all()
        kept = result.where(given.notna().to_numpy())
        pd.testing.assert_frame_equal(kept, given, check_exact=True)
        if len(result) == len(X):
            check_possible(imputer, X, result, is_fill=result is results[0])


def as_panel(X):
    return si.split_series(X) if X.index.nlevels > 1 else [X, X[: len(X) // 2 + 1]]


def check_features(features, X, rng):
    parts = as_panel(X)
    tables = features.fit_transform(parts).reshape(len(parts), X.shape[1], -1)
    for table, part in zip(tables, parts, strict=True):
        for found, (_, column) in zip(table, part.items(), strict=True):
            assert np.isfinite(found).all() or features.kind == "flatten" or not column.count()
            readings = found[2:4] if features.kind == "summary" else found
            assert column.count() == 0 or column.min() <= np.nanmin(readings)
            assert column.count() == 0 or np.nanmax(readings) <= column.max()


def check_predictor(predictor, X, rng):
    name, target = type(predictor).__name__, {}
    if not name.startswith("MultipleImputation"):
        X = si.InterpolationImputer().fit_transform(X)
    if name.startswith("SASA"):
        X = as_panel(X)
        target = {"X_target": X}
    y = awkward_column(rng, len(X), [])
    y = y > np.median(y) if is_classifier(predictor) else y
    predictions = predictor.fit(X, y, **target).predict(X)
    assert predictions.shape == y.shape
    assert np.isfinite(predictions).all()
    if is_classifier(predictor):
        np.testing.assert_allclose(predictor.predict_proba(X).sum(axis=1), 1)


def check_case(seed):
    """``"sound"`` or ``"refused"``; anything else raises."""
    X, estimator = make_case(seed), make_estimator(ESTIMATORS[seed % len(ESTIMATORS)], seed)
    check = check_imputer if hasattr(estimator, "transform_interval") else check_predictor
    check = check_features if isinstance(estimator, si.SeriesFeatures) else check
    original = X.copy()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            warnings.simplefilter("ignore", UserWarning)
            check(estimator, X, np.random.default_rng(seed))
    except ValueError as error:
        if not any(cause in str(error) for cause in REFUSALS):
            raise
        return "refused"
    pd.testing.assert_frame_equal(X, original)
    return "sound"


def main():
    options = parse_options(__doc__, cases=5000, first=0, only="")
    outcomes = collections.Counter()
    for seed in range(options.first, options.first + options.cases):
        expression = ESTIMATORS[seed % len(ESTIMATORS)]
        if not re.search(options.only, expression):
            continue
        try:
            outcomes[check_case(seed)] += 1
        except Exception as error:
            outcomes["failed"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            print(seed, expression, f"{place.name}:{place.lineno}", repr(error)[:120], flush=True)
    print(dict(outcomes))
    raise SystemExit(bool(outcomes["failed"]))


if __name__ == "__main__":
    main()

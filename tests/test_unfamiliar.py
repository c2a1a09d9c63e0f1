"""Fills and intervals on levels, trends, rates and scales that hiding cells in fit never shows."""

import functools

import numpy as np
import pandas as pd
import pytest
from helpers import _, ar1, dated, each, make

from skts_impute import AutoImputer, gaps

LEARNED = ["auto", "autoregressive"]


def sensors(n_rows=1500, n_features=3, seed=0):
    """Hourly and related, about 20 +- 3."""
    day = np.sin(np.arange(n_rows)[:, None] * np.pi / 12 + 0.3 * np.arange(n_features))
    own = 0.2 * ar1(n_rows, n_features, 0.95, seed + 100) + 0.15 * ar1(
        n_rows, n_features, 0, seed + 200
    )
    return 20 + 3 * day + 0.5 * ar1(n_rows, 1, 0.95, seed) + own


def holes(truth, seed=1):
    points = gaps.point_mask(truth, 0.05, random_state=seed)
    return points | gaps.block_mask(truth, 0.06, 10, random_state=seed)


@functools.cache
def fitted(name):
    truth = sensors()
    return make(name, calibrate=True).fit(dated(gaps.hide(truth, holes(truth))))


def judge(imputer, X, truth, scored=None, rival="linear"):
    """The error over the rival's, and the share of the truth within the 90% intervals."""
    scored = np.isnan(np.asarray(X)) if scored is None else scored
    lower, upper = map(np.asarray, imputer.transform_interval(X))
    ours, theirs = (
        np.abs(np.asarray(filled) - truth)[scored].mean()
        for filled in (imputer.transform(X), make(rival).fit_transform(X))
    )
    return ours / theirs, ((lower <= truth) & (truth <= upper))[scored].mean()


@each(LEARNED)
@pytest.mark.parametrize(("shift", "gain"), [(30, 1), (100, 1), (-1000, 1), (0, 2), (0, 10)])
def test_another_level_or_volatility_than_in_fit(name, shift, gain):
    truth = (sensors(seed=5) - 20) * gain + 20 + shift
    ratio, coverage = judge(fitted(name), dated(gaps.hide(truth, holes(truth, 3))), truth)
    assert ratio < 0.6
    assert coverage > (0.8 if name == "auto" else 0.7)


@each(LEARNED)
@pytest.mark.parametrize("rows", [slice(-200, None), slice(200)], ids=["last", "first"])
def test_a_trend_is_carried_on_and_intervals_widen(name, rows):
    truth = sensors(1000, 2) + np.arange(1000)[:, None] * [0.1, 0]
    scored = np.zeros(truth.shape, dtype=bool)
    scored[rows, 0] = True
    X = dated(gaps.hide(truth, scored | holes(truth)))
    imputer = make(name, calibrate=True).fit(X)
    ratio, coverage = judge(imputer, X, truth, scored)
    assert ratio < 0.5
    assert coverage > 0.8
    lower, upper = imputer.transform_interval(X)
    widths = (upper - lower).to_numpy()[scored][:: -1 if rows.start is None else 1]
    assert widths[-24:].mean() > 1.3 * widths[:12].mean()


@each(["auto_causal", "autoregressive_causal"])
def test_causal_fills_follow_a_trend_past_the_range_of_fit(name):
    truth = sensors(1000, 2) + np.arange(1000)[:, None] * [0.1, 0]
    X = dated(gaps.hide(truth, holes(truth)))
    scored = X.isna().to_numpy() & (np.arange(1000) >= 500)[:, None] & [True, False]
    ratio, coverage = judge(make(name, calibrate=True).fit(X[:500]), X, truth, scored, "previous")
    assert ratio < 0.9
    assert coverage > 0.75


@each(LEARNED)
def test_the_smallest_series_of_a_panel_is_filled_at_its_own_scale(name):
    truth = np.stack([sensors(300, 2, seed) * 10 ** (seed / 2) for seed in range(9)])
    X = gaps.hide(truth, holes(truth))
    scored = np.isnan(X) & (np.arange(9) == 0)[:, None, None]
    ratio, coverage = judge(make(name, calibrate=True, kinds=None).fit(X), X, truth, scored)
    assert ratio < 0.8
    assert coverage > 0.75


@each(LEARNED)
@pytest.mark.parametrize("every", [6, 24])
def test_a_feature_read_less_often_than_the_others(name, every):
    truth = sensors()
    X = truth.copy()
    X[np.arange(len(X)) % every > 0, 0] = _
    imputer = make(name, calibrate=True).fit(dated(X))
    ratio, coverage = judge(imputer, dated(X), truth)
    assert ratio < 0.85
    assert coverage > 0.75
    if every == 6:
        error = np.abs(imputer.transform(dated(X)) - truth).to_numpy()[np.isnan(X)].mean()
        assert 0.5 * error < imputer.expected_error_.loc["a", "mae"] < 2 * error


def test_two_loggers_a_few_seconds_apart():
    truth = dated(sensors(700, 2))
    late = truth[["b"]].set_axis(truth.index + pd.Timedelta("3s"))
    X = pd.concat([truth[["a"]], late], sort=True)
    expected = truth.reindex(X.index, method="ffill").to_numpy()
    assert judge(make("auto").fit(X), X, expected)[0] < 1.05


@each(LEARNED)
@pytest.mark.parametrize("spike", [999, -9999])
def test_a_spike_that_is_trusted_does_bounded_harm(name, spike):
    truth = sensors()
    X = gaps.hide(truth, holes(truth))
    imputer = make(name, outliers="trust").fit(X)
    X[728, :2] = spike, _
    assert imputer.transform(X)[728, 1] == pytest.approx(truth[728, 1], abs=3)


@each(LEARNED)
def test_the_expected_error_is_of_the_gaps_that_there_are(name):
    truth = ar1(2000, 1, memory=1)
    short, long = truth.copy(), truth.copy()
    short[5::50], long[1000:1400] = _, _
    said = [make(name, calibrate=True).fit(X).expected_error_["mae"].item() for X in (short, long)]
    # A random walk's errors are 0.56 beside readings, and 6.3 on average in a gap of 400.
    assert 0.4 < said[0] < 0.8
    assert 3 < said[1] < 12


@each(LEARNED)
def test_rain_gives_no_other_feature_wild_draws(name):
    rain = np.maximum(ar1(3000, 1, 0.7, seed=7) - 2, 0) ** 3
    truth = np.hstack([sensors(3000, 2), rain])
    X = gaps.hide(truth, holes(truth))
    draws = np.vstack(make(name, calibrate=True, kinds=None).fit(X).sample(X, 10))[:, :2]
    room = 2 * truth[:, :2].std(axis=0)
    assert (draws.max(axis=0) < truth[:, :2].max(axis=0) + room).all()
    assert (draws.min(axis=0) > truth[:, :2].min(axis=0) - room).all()


def test_intervals_are_skewed_where_errors_are():
    truth = np.exp(ar1(3000, 1, 0.5))
    X = gaps.hide(truth, holes(truth))
    imputer = AutoImputer(kinds=None, random_state=0).fit(X)
    filled, (lower, upper) = imputer.transform(X), imputer.transform_interval(X)
    assert (upper - filled).sum() > 2.5 * (filled - lower).sum()
    for misses in (truth < lower, truth > upper):
        assert 0.015 < misses[np.isnan(X)].mean() < 0.1

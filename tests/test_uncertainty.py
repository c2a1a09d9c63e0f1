"""Intervals, draws, pooling, and fills that do not look ahead."""

import functools

import numpy as np
import pytest
from helpers import _, ar1, column, dated, each, gap_error, long_frame, make, punch, record
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import skts_impute as si
from skts_impute import gaps, metrics, pool
from skts_impute.datasets import make_panel

TRUTH = ar1(5000, 2) @ [[1, 0.6], [0, 0.8]]
MASK = gaps.block_mask(TRUTH, 0.12, 9, random_state=0) | gaps.outage_mask(
    TRUTH, 0.08, 9, random_state=1
)
X = gaps.hide(TRUTH, MASK)


@functools.cache
def calibrated(name):
    return make(name, calibrate=True).fit(X)


@each(["linear", "autoregressive", "autoregressive_causal", "latc", "auto", "dropout", "gan"])
def test_intervals_cover_as_promised(name):
    for share, slack in ((0.9, 0.05), (0.5, 0.07)):
        found = metrics.coverage(TRUTH, *calibrated(name).transform_interval(X, share), MASK)
        assert found == pytest.approx(share, abs=slack)


@each(["linear", "autoregressive", "auto"])
def test_intervals_are_widest_mid_gap(name):
    cube = TRUTH[:4000].reshape(100, 40, 2).copy()
    cube[:, 15:24] = _
    lower, upper = calibrated(name).transform_interval(cube)
    widths = (upper - lower)[:, 15:24].mean(axis=(0, 2))
    assert widths[4] > 1.2 * max(widths[0], widths[-1])


def test_intervals_follow_local_volatility():
    truth = ar1(6000, memory=0.5) * np.repeat(np.tile([1, 5], 15), 200)[:, None]
    gappy = punch(truth)
    lower, upper = make("linear", calibrate=True).fit(gappy).transform_interval(gappy)
    calm, wild = (upper - lower).reshape(15, 2, 200).mean(axis=(0, 2))
    assert wild > 3 * calm


@each(["linear", "autoregressive", "auto"])
def test_draws_are_joint_in_time_and_across_features(name):
    def likeness(values):
        in_gap, together = MASK[1:] & MASK[:-1], MASK.all(axis=1)
        return np.corrcoef(values[1:][in_gap], values[:-1][in_gap])[0, 1], np.corrcoef(
            values[together].T
        )[0, 1]

    draws = calibrated(name).sample(X, 4)
    found = np.mean([likeness(draw) for draw in draws], axis=0)
    assert (np.abs(found - likeness(TRUTH)) < [0.05, 0.12]).all()
    assert metrics.crps(TRUTH, draws, MASK) < 0.8 * metrics.mae(
        TRUTH, calibrated(name).transform(X), MASK
    )


def test_calibration_leaves_the_fills_as_they_are():
    assert_array_equal(
        calibrated("autoregressive").transform(X), make("autoregressive").fit_transform(X)
    )


def test_pooling_by_rubins_rules():
    pooled = pool([1, 2, 3], [1, 1, 1])
    assert (pooled.estimate, pooled.variance, pooled.df) == pytest.approx(
        (2, 7 / 3, 2 * (7 / 4) ** 2)
    )
    assert pooled.missing_information == pytest.approx((4 / 3 + 2 / (6.125 + 3)) / (7 / 3))
    observed = 11 / 13 * 10 * 3 / 7
    assert pool([1, 2, 3], [1, 1, 1], df_complete=10).df == pytest.approx(
        1 / (1 / 6.125 + 1 / observed)
    )
    assert pool([5, 5], [4, 4]).interval(0.95) == pytest.approx((5 - 3.92, 5 + 3.92), abs=1e-3)


def test_pooling_vectors_and_covariances():
    pooled = pool([[1, 2], [2, 4], [3, 6]], [np.eye(2)] * 3)
    assert_allclose(pooled.covariance, np.eye(2) + 4 / 3 * np.array([[1, 2], [2, 4]]))
    assert_allclose(pooled.variance, np.diag(pooled.covariance))
    for estimates, variances, message in (
        ([1], [1], "two draws"),
        ([1, 2], [1], "shape"),
        ([1, 2], [1, -1], "negative"),
    ):
        with pytest.raises(ValueError, match=message):
            pool(estimates, variances)


def test_multiple_imputation_spreads_only_where_there_are_gaps():
    model = si.MultipleImputationRegressor(estimator=LinearRegression(), random_state=0).fit(
        X, TRUTH.sum(axis=1)
    )
    mean, spread = model.predict(X, return_std=True)
    assert np.corrcoef(mean, TRUTH.sum(axis=1))[0, 1] > 0.95
    assert spread[MASK.all(axis=1)].mean() > 20 * spread[~MASK.any(axis=1)].mean()


@pytest.mark.parametrize("classifier", [LogisticRegression(), LinearSVC()])
def test_multiple_imputation_classifies_panels(classifier):
    cube, y = make_panel(80, 24, missing=0.3, random_state=0)
    labels, estimator = np.array(["no", "yes"])[y], make_pipeline(si.SeriesFeatures(), classifier)
    model = si.MultipleImputationClassifier(estimator=estimator, n_draws=3, random_state=0).fit(
        cube[:50], labels[:50]
    )
    assert model.score(cube[50:], labels[50:]) > 0.85
    assert hasattr(model, "predict_proba") == hasattr(classifier, "predict_proba")


CAUSAL = ["previous", "seasonal", "mean", "autoregressive", "auto"]


@functools.cache
def causal(name, is_dated):
    past = punch(record(1100) + 3)
    return make(name, causal=True, max_gap=6, calibrate=True).fit(dated(past) if is_dated else past)


@each(CAUSAL)
@settings(max_examples=12)
@given(cut=st.integers(1, 59), seed=st.integers(0, 1000), is_dated=st.booleans())
def test_no_later_row_changes_a_causal_fill(name, cut, seed, is_dated):
    first = punch(record(60, seed=seed) + 0.5, 0.5, seed).clip(0)
    first[:3] = _
    second = first.copy()
    second[cut:] = punch(-50 * record(60, seed=seed + 1), 0.5, seed + 1)[cut:]
    imputer, wrap = causal(name, is_dated), dated if is_dated else np.asarray
    results = [
        np.array([imputer.transform(wrap(each)), *imputer.transform_interval(wrap(each))])[:, :cut]
        for each in (first, second, first[:cut])
    ]
    assert_allclose(results[0], results[1], atol=1e-5)  # float32 products round by batch shape
    assert_allclose(results[0], results[2], atol=1e-3)


def test_causal_stations_do_not_look_ahead():
    frame = long_frame(punch(ar1(500, 2) + 0.1 * ar1(1500, 2, seed=1).reshape(3, 500, 2)))
    imputer = make("auto_causal").fit(frame)
    assert imputer.model_.context.other_series
    is_past = frame.index.get_level_values("time") < "2024-01-10"
    changed = frame.mul(np.where(is_past, 1, -9), axis=0)
    assert_allclose(
        imputer.transform(changed)[is_past], imputer.transform(frame)[is_past], atol=1e-5
    )


@each(["autoregressive", "auto"])
def test_a_leading_gap_does_not_see_the_first_reading(name):
    imputer = make(name, causal=True).fit(ar1(200))
    assert_array_equal(
        imputer.transform(column(_, _, 5, 6))[:2], imputer.transform(column(_, _, -9, 6))[:2]
    )


def test_causal_fills_beat_carrying_forward():
    truth = record(1200)
    gappy = punch(truth)
    error = gap_error(make("auto_causal").fit_transform(gappy), truth, gappy)
    assert error < 0.5 * gap_error(make("previous").fit_transform(gappy), truth, gappy)

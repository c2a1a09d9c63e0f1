"""The mathematics of the classical imputers."""

import numpy as np
import pandas as pd
import pytest
from helpers import _, ar1, column, each, gap_error, make, punch, record
from numpy.testing import assert_allclose
from scipy.interpolate import PchipInterpolator
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from skts_impute.methods import nuclear
from skts_impute.methods.regression import Stage
from skts_impute.methods.var import VectorAutoregression
from skts_impute.panel import Panel
from skts_impute.steps.base import innermost


@pytest.mark.parametrize("rate", [0.2, 0.8])
def test_linear_matches_pandas(rate):
    cube = punch(ar1(400, 3).reshape(4, 100, 3), rate)
    expected = [pd.DataFrame(series).interpolate(limit_direction="both") for series in cube]
    assert_allclose(make("linear").fit_transform(cube), expected)


@pytest.mark.parametrize("seed", range(5))
def test_pchip_matches_scipy(seed):
    times = np.cumsum(np.random.default_rng(seed).uniform(0.5, 3, 40))
    X = punch(ar1(40, seed=seed), 0.6, seed)
    X[[0, -1]] = [[1], [2]]
    seen = ~np.isnan(X[:, 0])
    expected = PchipInterpolator(times[seen], X[seen])(times)
    assert_allclose(make("pchip").fit_transform(pd.DataFrame(X, index=times)), expected)


@pytest.mark.parametrize(
    ("name", "expected"), [("previous", [4, 5]), ("mean", [4, 4]), ("median", [2, 2])]
)
def test_statistics_come_from_fit(name, expected):
    assert (
        make(name).fit(column(1, 2, 9)).transform(column(_, 5, _))[[0, 2], 0].tolist() == expected
    )


@each(["seasonal", "autoregressive", "latc", "tnn", "halrtc", "cp", "trmf", "auto"])
def test_a_missing_cycle(name):
    truth = np.sin(np.arange(480) * np.pi / 12)[:, None]
    X = truth.copy()
    X[200:224] = _
    assert gap_error(make(name).fit_transform(X), truth, X) < 0.1


@each(["autoregressive", "autoregressive_causal", "auto"])
def test_a_helper_signal_is_followed_to_both_edges(name):
    truth = ar1(400) * [1, 2]
    X = truth.copy()
    X[150:230, 1] = _
    assert np.abs(make(name).fit_transform(X) - truth).max() < 0.15


@each(["autoregressive", "latc", "tnn", "halrtc", "cp", "trmf", "mf", "auto"])
def test_complete_training_data_teaches_useful_fills(name):
    truth = record(900, 5)
    X = punch(truth[600:])
    filled = make(name).fit(truth[:600]).transform(X)
    assert gap_error(filled, truth[600:], X) < 0.8 * gap_error(
        make("linear").fit_transform(X), truth[600:], X
    )


@each(["autoregressive", "auto"])
def test_one_row_is_filled_from_its_other_feature(name):
    assert make(name).fit(ar1(500) * [2, 1]).transform([[_, 3]])[0, 0] == pytest.approx(6, abs=0.3)


@each(["autoregressive", "auto"])
def test_rows_that_are_no_series_do_as_well_as_iterative_imputation(name):
    rng = np.random.default_rng(0)
    truth = rng.standard_normal((600, 2)) @ rng.standard_normal((2, 6)) + 0.3 * rng.standard_normal(
        (600, 6)
    )
    X = punch(truth)
    rival = gap_error(IterativeImputer(max_iter=30, tol=0.01).fit_transform(X), truth, X)
    assert gap_error(make(name).fit_transform(X), truth, X) < 1.03 * rival


@each(["autoregressive", "auto"])
def test_very_smooth_data_beats_straight_lines(name):
    steps = np.arange(4000)[:, None]
    truth = np.sin(steps / [83, 131]) + np.sin(steps / [211, 47])
    X = punch(truth, 0.3)
    X[1000:1030] = _
    assert gap_error(make(name).fit_transform(X), truth, X) < gap_error(
        make("linear").fit_transform(X), truth, X
    )


def test_the_smoother_gives_the_gaussian_conditional_mean_and_variance():
    A, noise = np.array([[0.7, 0.2], [-0.1, 0.8]], dtype="f4"), np.array([[1, 0.5], [0.5, 1]])
    model = VectorAutoregression(
        [Stage({}, np.eye(2)), Stage({1: A}, np.linalg.inv(noise))], np.zeros(2), 0
    )
    X = punch(ar1(15, 2), 0.4).astype("f4")
    whiten = np.eye(30) - np.kron(np.eye(15, k=-1), A)
    weights = np.kron(np.eye(15), np.linalg.inv(noise))
    weights[:2, :2] = np.eye(2)
    precision, gaps = whiten.T @ weights @ whiten, np.isnan(X).ravel()
    covariance = np.linalg.inv(precision[gaps][:, gaps])
    expected = -covariance @ precision[gaps][:, ~gaps] @ X.ravel()[~gaps]
    assert_allclose(
        model.mean(Panel.from_array(X), causal=False).ravel()[gaps], expected, atol=0.01
    )
    copies = Panel.from_array(np.tile(X, (4000, 1, 1)))
    draws = next(model.deviations(copies, False, np.random.default_rng(0))).reshape(4000, 30)
    assert_allclose(np.cov(draws[:, gaps].T), covariance, atol=0.12)


def test_a_trend_does_not_explode_past_the_last_reading():
    X = np.exp(np.arange(400) / 40)[:, None]
    X[200:] = _
    assert make("autoregressive").fit_transform(X).max() < 20 * np.nanmax(X)


@pytest.mark.parametrize("shape", [(6, 40), (40, 6)])
def test_shrinking_matches_a_full_svd(shape):
    matrix = np.random.default_rng(0).standard_normal(shape)
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    values[2:] = np.maximum(values[2:] - 5.5, 0)
    assert_allclose(nuclear.shrink(matrix, 5.5, spared=2), (left * values) @ right, atol=1e-8)


def low_rank_cube(n_series, seed):
    steps = np.linspace(0, 6, 30)
    factors = np.random.default_rng(seed).standard_normal((n_series, 2))
    loadings = np.random.default_rng(9).standard_normal((10, 2))
    return np.einsum(
        "nr,tr,dr->ntd", factors, np.column_stack([np.sin(steps), np.cos(steps)]), loadings
    )


@each(["halrtc", "tnn", "latc", "cp"])
@pytest.mark.parametrize("seed", [0, 1], ids=["training_series", "new_series"])
def test_a_rank_two_tensor_is_recovered(name, seed):
    imputer = make(name, standardize=False, max_iter=100, alpha=0.01, rank=2)
    imputer.fit(punch(low_rank_cube(20, 0), 0.3))
    truth = low_rank_cube(20, seed)
    assert np.linalg.norm(imputer.transform(punch(truth, 0.3)) - truth) < 0.01 * np.linalg.norm(
        truth
    )


@each(["mf", "trmf", "cp"])
def test_objectives_never_rise(name):
    imputer = make(name, tol=0, rank=3).fit(punch(record(300, 6), 0.3))
    objectives = np.array(
        innermost(imputer.model_).structure.objectives if name == "cp" else imputer.objectives_
    )
    assert (np.diff(objectives) < 1e-4 * objectives[1:]).all()
    assert objectives[-1] < objectives[0]


@each(["trmf", "latc"])
def test_dynamics_bridge_an_empty_row_where_mf_cannot(name):
    truth = record(240, 6)
    X = truth.copy()
    X[[63, 141]] = _
    assert gap_error(make(name).fit_transform(X), truth, X) < 0.3 * gap_error(
        make("mf").fit_transform(X), truth, X
    )


def test_very_wide_data_is_modelled_in_groups_of_related_features(monkeypatch):
    monkeypatch.setattr("skts_impute.methods.groups.WIDEST_GROUP", 4)
    truth = np.tile(ar1(400, 2), 4) + 0.05 * ar1(400, 8, memory=0, seed=1)
    X, imputer = punch(truth), make("autoregressive", calibrate=True)
    assert gap_error(imputer.fit_transform(X), truth, X) < 0.1
    assert sorted(sorted(group) for group in innermost(imputer.model_).dynamics.groups) == [
        [0, 2, 4, 6],
        [1, 3, 5, 7],
    ]
    assert gap_error(imputer.sample(X, 1)[0], truth, X) < 0.2

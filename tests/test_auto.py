"""AutoImputer's experts, efforts, weights and stations."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import ar1, gap_error, long_frame, make, punch, record
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator
from sklearn.impute import KNNImputer

from skts_impute import AutoImputer, gaps
from skts_impute.ensemble import plan, stations
from skts_impute.ensemble.weights import choose_weights
from skts_impute.io.reading import read
from skts_impute.steps.base import innermost


def error_ratio(imputer, truth, X):
    return gap_error(imputer.fit_transform(X), truth, X) / gap_error(
        make("linear").fit_transform(X), truth, X
    )


def has_stations(imputer):
    return isinstance(innermost(imputer.model_), stations.StationsModel)


def test_the_blend_beats_every_expert_and_reports_it():
    """A product of two features is beyond any linear expert."""
    a, b = np.exp(0.2 * ar1(3000, 2)).T
    truth = np.column_stack([a, b, a * b])
    X = punch(truth, 0.1)
    imputer = make("auto")
    assert error_ratio(imputer, truth, X) < 0.9 * error_ratio(make("autoregressive"), truth, X)
    report = imputer.report_
    assert (report.index[0], report.index[-1]) == ("linear interpolation", "blend")
    assert report.loc["blend", "mae"] <= report["mae"][:-2].min()
    assert report["weight"][:-1].sum() == pytest.approx(1)
    assert (imputer.expected_error_["mae"] < imputer.expected_error_["linear_mae"]).all()


@pytest.mark.parametrize(("n_rows", "slack"), [(12, 1.15), (100, 1.08), (3000, 1.03)])
@pytest.mark.parametrize("rate", [0.2, 0.9])
def test_it_is_close_to_interpolation_where_that_is_optimal(n_rows, slack, rate):
    """Only long records show that they are random walks, and have no trend or level to keep to."""
    ratios = []
    for seed in range(1 if n_rows > 100 else 8):
        truth = ar1(n_rows, 2, memory=1, seed=seed)
        X = punch(truth, rate, seed)
        X[[0, n_rows // 2]] = truth[[0, n_rows // 2]]
        ratios.append(error_ratio(make("auto"), truth, X))
    assert np.mean(ratios) < slack


def test_own_experts_replace_the_built_in_ones():
    imputer = make("auto", experts={"neighbours": KNNImputer(), "profile": make("seasonal")})
    imputer.fit(punch(record(200)))
    names = ["linear interpolation", "neighbours", "profile", "blender", "blend"]
    assert list(imputer.report_.index) == names
    with pytest.raises(ValueError, match="not a scikit-learn imputer"):
        make("auto", experts=["linear"]).fit(record())
    with pytest.raises(ValueError, match="may read later rows"):
        make("auto_causal", experts=[KNNImputer()]).fit(record())


@pytest.fixture
def small_efforts(monkeypatch):
    small = replace(plan.EFFORTS["best"], most_rounds=2, network_epochs=1)
    monkeypatch.setitem(plan.EFFORTS, "best", small)
    monkeypatch.setattr(plan, "_FEWEST_FOR_NETWORK", 0)


@pytest.mark.usefixtures("small_efforts")
def test_the_best_effort_adds_a_network_and_keeps_series_apart():
    truth = record(1200, 4)
    X, imputer = punch(truth), AutoImputer(effort="best", random_state=0)
    assert error_ratio(imputer, truth, X) < 0.5
    assert {"residual network", "blender", "low rank"} <= set(imputer.report_.index)
    series = [X[:300], X[300:305], X[400:]]
    for one, expected in zip(series, imputer.transform(series), strict=True):
        assert_allclose(imputer.transform([one])[0], expected, atol=0.01)


def test_stations_inform_each_other_and_a_new_one_is_still_filled():
    truth = long_frame(ar1(400, 2) + 0.1 * ar1(400 * 4, 2, seed=1).reshape(4, 400, 2))
    X = gaps.hide(truth, gaps.block_mask(truth, 0.15, 15, random_state=0))
    imputer = make("auto")
    assert error_ratio(imputer, truth, X) < 0.3
    with_new = pd.concat([X, X.loc[["s0"]].rename(index={"s0": "new"})])
    filled = imputer.transform(with_new)
    pd.testing.assert_frame_equal(filled.loc[X.index], imputer.transform(X))
    pd.testing.assert_frame_equal(
        filled.loc[["new"]], imputer.transform(with_new.loc[["new"]]), atol=1e-3
    )
    lower, upper = imputer.transform_interval(X)
    assert 0.8 < ((lower <= truth) & (truth <= upper)).to_numpy()[X.isna()].mean() < 0.97


def test_unrelated_series_are_not_taken_for_stations():
    assert not has_stations(make("auto").fit(long_frame(punch(ar1(800, 2).reshape(4, 200, 2)))))


def test_series_that_share_only_a_season_are_not_laid_side_by_side():
    cube = punch(
        np.sin(np.arange(600) * np.pi / 6)[:, None] + 0.3 * ar1(2400, 2).reshape(4, 600, 2)
    )
    assert not has_stations(make("auto").fit(long_frame(cube)))


def test_stations_that_tell_each_other_nothing_are_filled_apart(monkeypatch):
    monkeypatch.setattr(stations, "_WEAKEST_LINK", 0)
    monkeypatch.setattr(stations, "_STANDARD_ERRORS", 0)
    own = ar1(40 * 120, 1, memory=0.3).reshape(40, 120, 1)
    truth = long_frame(np.concatenate([own, own**2, np.abs(own)], axis=2))
    X = gaps.hide(truth, gaps.point_mask(truth, 0.2, random_state=0))
    imputer = make("auto").fit(X)
    assert stations.Stations.find(read(X).panel, ())
    assert not has_stations(imputer)


class Product(BaseEstimator):
    """Knows that the third feature is the product of the first two, and nothing else."""

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        filled = np.nan_to_num(X)
        filled[:, 2] = filled[:, 0] * filled[:, 1]
        return filled


def test_tuning_learns_for_which_feature_an_expert_is_right():
    a, b = ar1(5000, 2, memory=0.6).T
    truth = np.column_stack([a, b, a * b]) / [a.std(), b.std(), a.std() * b.std()]
    X = punch(truth, 0.1)
    experts = [make("autoregressive"), Product()]
    alone, advised = (
        make("auto", experts=each).fit_transform(X) for each in (experts[:1], experts)
    )
    errors = [np.abs(each - truth).sum(axis=0) for each in (alone, advised)]
    assert errors[1][2] < 0.6 * errors[0][2]
    assert errors[1][:2].sum() < 1.05 * errors[0][:2].sum()


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_the_blend_keeps_up_with_an_expert_that_is_nearly_exact(effort):
    steps = np.arange(3000)[:, None]
    truth = np.sin(steps / [23, 31]) + np.sin(steps / [61, 17])
    X = gaps.hide(truth, gaps.block_mask(truth, 0.15, (1, 20), random_state=0))
    ours = error_ratio(make("auto", effort=effort), truth, X)
    assert ours < 1.25 * error_ratio(make("autoregressive"), truth, X)


def test_heavy_tailed_errors_do_not_hide_a_sure_gain():
    rng = np.random.default_rng(0)
    sizes = rng.standard_cauchy(200)
    errors = pd.DataFrame({"usual": sizes, "exact": 0.01 * rng.standard_normal(200)})
    assert choose_weights(errors, np.arange(200), usual={"usual": 1}) == {"exact": 1.0}


def test_a_gain_that_may_be_chance_moves_no_weight():
    errors = pd.DataFrame(np.random.default_rng(0).standard_normal((600, 2)) * [1, 1.3])
    errors[1] = errors[0] + 0.05 * errors[1]
    assert choose_weights(errors.rename(columns=str), np.arange(600), usual={"1": 1}) == {"1": 1.0}


def test_the_default_imports_no_torch():
    code = (
        "import sys, numpy as np, skts_impute as si\n"
        "X = np.random.default_rng(0).standard_normal((2000, 2)).cumsum(axis=0)\n"
        "X[::7, 0] = np.nan\n"
        "si.AutoImputer().fit(X).transform_interval(X); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

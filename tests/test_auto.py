import numpy as np
import pandas as pd
import pytest
from helpers import ar1, gap_error, long_frame, make, punch, record
from numpy.testing import assert_allclose
from sklearn.impute import KNNImputer

from skts_impute import AutoImputer, gaps
from skts_impute.candidates import Candidates
from skts_impute.ensemble import network as gate
from skts_impute.ensemble import plan, stations


def error_ratio(imputer, truth, X):
    return gap_error(imputer.fit_transform(X), truth, X) / gap_error(
        make("linear").fit_transform(X), truth, X
    )


def test_the_blend_beats_every_expert_and_reports_it():
    """A product of two features is beyond any linear expert."""
    a, b = np.exp(0.2 * ar1(3000, 2)).T
    truth = np.column_stack([a, b, a * b])
    X = punch(truth, 0.1)
    imputer = make("auto")
    assert error_ratio(imputer, truth, X) < 0.9 * error_ratio(make("autoregressive"), truth, X)
    report = imputer.report_
    assert (report.index[0], report.index[-1]) == ("linear interpolation", "blend")
    assert report.loc["blend", "mae"] <= report["mae"].min() + 1e-6
    assert report["weight"][:-1].sum() == pytest.approx(1)
    assert (imputer.expected_error_["mae"] < imputer.expected_error_["linear_mae"]).all()


@pytest.mark.parametrize("n_rows", [12, 100, 3000])
@pytest.mark.parametrize("rate", [0.2, 0.9])
def test_it_is_no_worse_than_interpolation_where_that_is_optimal(n_rows, rate):
    truth = ar1(n_rows, 2, memory=1)
    X = punch(truth, rate)
    X[0] = truth[0]
    assert error_ratio(make("auto"), truth, X) < 1.02


def test_own_experts_replace_the_built_in_ones():
    imputer = make("auto", experts={"neighbours": KNNImputer(), "profile": make("seasonal")})
    imputer.fit(punch(record(200)))
    assert list(imputer.report_.index) == ["linear interpolation", "neighbours", "profile", "blend"]
    with pytest.raises(ValueError, match="must be a scikit-learn imputer"):
        make("auto", experts=["linear"]).fit(record())
    with pytest.raises(ValueError, match="may read later rows"):
        make("auto_causal", experts=[KNNImputer()]).fit(record())


@pytest.fixture
def small_efforts(monkeypatch):
    small = plan.Effort(10**6, 1e4, 3, 0.15, 2, 32, 10, 300, True, 2)
    monkeypatch.setitem(plan.EFFORTS, "best", small)
    monkeypatch.setattr(plan, "_FEWEST_FOR_NETWORK", 0)


@pytest.mark.usefixtures("small_efforts")
def test_the_best_effort_adds_a_network_and_keeps_series_apart():
    truth = record(1200, 4)
    X, imputer = punch(truth), AutoImputer(effort="best", random_state=0)
    assert error_ratio(imputer, truth, X) < 0.5
    assert {"residual network", "blender", "log autoregression"} <= set(imputer.report_.index)
    assert imputer.stack_.blender.gates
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
    assert make("auto").fit(long_frame(punch(ar1(800, 2).reshape(4, 200, 2)))).stations_ is None


def test_a_gate_learns_which_candidate_a_sign_points_to_and_how_far_it_errs():
    rng = np.random.default_rng(0)
    candidates, sign = rng.standard_normal((2, 9000), dtype="f4"), rng.integers(2, size=9000)
    misses = candidates[sign, np.arange(9000)] + np.where(sign, 0.3, 0.03) * rng.standard_normal(
        9000
    )
    table = Candidates(
        np.zeros(9000, "f4"), np.ones(9000, "f4"), 0 * sign, candidates, sign[None].astype("f4")
    )
    fills, doubts = gate.predict(
        [gate.Gate(32, 1).fit(gate.Examples.of(table, misses.astype("f4")), 800, rng)], table
    )
    assert np.abs(fills - misses)[sign == 0].mean() < 0.05
    assert doubts[sign == 1].mean() > 4 * doubts[sign == 0].mean()


def test_series_that_share_only_a_season_are_not_laid_side_by_side():
    cube = punch(
        np.sin(np.arange(600) * np.pi / 6)[:, None] + 0.3 * ar1(2400, 2).reshape(4, 600, 2)
    )
    assert make("auto").fit(long_frame(cube)).stations_ is None


def test_stations_that_tell_each_other_nothing_are_filled_apart(monkeypatch):
    monkeypatch.setattr(stations, "_WEAKEST_LINK", 0)
    monkeypatch.setattr(stations, "_STANDARD_ERRORS", 0)
    own = ar1(40 * 120, 1, memory=0.3).reshape(40, 120, 1)
    truth = long_frame(np.concatenate([own, own**2, np.abs(own)], axis=2))
    X = gaps.hide(truth, gaps.point_mask(truth, 0.2, random_state=0))
    imputer = make("auto").fit(X)
    assert stations.Stations.find(imputer._prepare(imputer._read(X).panel)[0], None, 256)
    assert imputer.stations_ is None

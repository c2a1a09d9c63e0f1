"""Life inside scikit-learn: its checks, Pipelines and searches."""

import numpy as np
import pandas as pd
import pytest
from helpers import _, dated, long_frame, make, punch, record
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

import skts_impute as si
from skts_impute import gaps
from skts_impute.datasets import make_panel

pytestmark = pytest.mark.filterwarnings("ignore:The row order")
NAMES = ["linear", "autoregressive", "latc", "cp", "trmf", "tcbrnn", "brits", "dropout", "gan"]
TRANSFORMERS = [make(name) for name in [*NAMES, "residual"]]
TRANSFORMERS += [si.AutoImputer(), si.SeriesFeatures(), si.SeriesFeatures("flatten")]
PREDICTORS = [
    si.MultipleImputationClassifier(make("mean"), LogisticRegression(), n_draws=2),
    si.MultipleImputationRegressor(estimator=Ridge(), n_draws=2),
    si.CGANRegressor(max_epochs=2, steps_per_epoch=25, lr=0.02),
    si.SASAClassifier(max_epochs=1, steps_per_epoch=2),
    si.SASARegressor(max_epochs=1, steps_per_epoch=2),
]


LEARNING = ["check_classifiers_train", "check_classifiers_classes", "check_regressors_train"]


def type_name(value):
    return type(value).__name__


@pytest.mark.parametrize("estimator", TRANSFORMERS + PREDICTORS, ids=type_name)
def test_check_estimator(estimator):
    is_brief = type_name(estimator).startswith("SASA")
    elsewhere = dict.fromkeys(LEARNING if is_brief else [], "run below, with full training")
    checks.check_estimator(estimator, on_skip=None, expected_failed_checks=elsewhere)
    checks.check_dataframe_column_names_consistency(type_name(estimator), estimator)


@pytest.mark.parametrize("check", LEARNING)
def test_the_checks_for_which_sasa_must_learn(check):
    estimator = si.SASARegressor() if "regressors" in check else si.SASAClassifier()
    getattr(checks, check)(type_name(estimator), estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=type_name)
def test_the_checks_that_check_estimator_leaves_out(transformer):
    for check in (
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
    ):
        check(type_name(transformer), transformer)


@pytest.mark.parametrize("as_list", [False, True])
def test_a_panel_reaches_a_forest_under_grid_search(as_list):
    X, y = make_panel(60, 24, 5, missing=0.4, random_state=0)
    X = [dated(series[: 16 + number % 8]) for number, series in enumerate(X)] if as_list else X
    forest = RandomForestClassifier(20, random_state=0)
    pipeline = make_pipeline(make("latc"), si.SeriesFeatures(), forest)
    grid = {"tensorcompletionimputer__method": ["latc", "cp"]}
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.8


def test_a_dated_frame_reaches_a_forest_row_by_row():
    truth = record(400)
    X = dated(punch(truth)).reset_index()
    pipeline = make_pipeline(
        make("latc", time_column="time"), RandomForestRegressor(20, random_state=0)
    )
    folds = KFold(3, shuffle=True, random_state=0)
    assert cross_val_score(pipeline, X, truth.sum(axis=1), cv=folds).min() > 0.9


def test_a_bare_imputer_is_tuned_without_labels():
    grid = {"method": ["mean", "seasonal", "previous"]}
    search = GridSearchCV(make("linear"), grid, cv=3, error_score="raise").fit(
        dated(punch(record(600)))
    )
    assert search.best_params_ == {"method": "seasonal"}
    assert (
        GridSearchCV(make("latc"), {"truncation": [0.1, 0.2]}, cv=2)
        .fit(punch(record(600)))
        .best_score_
        > 0
    )


def test_summaries_match_pandas_and_are_indexed_by_series():
    X = long_frame(punch(record(60).reshape(3, 20, 3), 0.3))
    X.loc["s1", "b"] = _
    table = si.SeriesFeatures().fit_transform(X.sample(frac=1, random_state=0)).sort_index()
    for statistic in ("mean", "min", "max", "first", "last", "count"):
        expected = X.groupby("site").agg(statistic).add_suffix(f"_{statistic}").astype(float)
        pd.testing.assert_frame_equal(table[list(expected)], expected)
    readings = X.loc["s0", "a"].reset_index(drop=True).dropna()
    assert_allclose(
        table.loc["s0", ["a_slope", "a_std"]],
        [np.polyfit(readings.index, readings, 1)[0], readings.std(ddof=0)],
    )


def test_flatten_pads_and_never_cuts():
    features = si.SeriesFeatures("flatten").fit([np.ones((3, 2))])
    row = features.transform([np.array([[1, 2], [3, 4]])])
    assert_array_equal(row, [[1, 3, _, 2, 4, _]])
    assert features.get_feature_names_out()[4] == "x1_t1"
    with pytest.raises(ValueError, match="kind='summary'"):
        features.transform([np.ones((4, 2))])


def test_compare_ranks_on_cells_that_no_imputer_saw():
    X = dated(punch(record(400))).fillna(-200).reset_index()
    memoriser = KNNImputer(n_neighbors=1)
    ours = make("autoregressive", time_column="time", missing_values=-200, max_gap=0)
    table = si.compare(
        {"mean": make("mean"), "ar": ours, "knn": memoriser, "line": make("linear")}, X
    )
    assert (table.index[0], table.index[-1]) == ("ar", "mean")
    assert table.loc["line", "skill"] == 0
    assert table.loc["knn", "mae"] > 0.05
    assert not hasattr(ours, "schema_")


def test_compare_on_a_given_mask():
    X = record(200, 1)
    mask = gaps.block_mask(X, random_state=0)
    filled = clone(make("previous")).fit_transform(gaps.hide(X, mask))
    expected = si.metrics.mae(X, filled, mask) / X.std()
    assert si.compare([make("previous")], X, mask=mask)["mae"].item() == pytest.approx(expected)

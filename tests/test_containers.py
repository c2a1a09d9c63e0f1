"""What goes in comes back whole and in its place."""

import datetime
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from helpers import _, dated, long_frame, make, punch, record
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import skts_impute as si
from skts_impute import InterpolationImputer, gaps, metrics

pytestmark = pytest.mark.filterwarnings("ignore:The row order")
N = 12
STEPS = np.arange(N)
DAYS = pd.date_range("2024-03-25", periods=N)
COLUMNS = {
    "float64": pd.Series(STEPS / 7),
    "float32": pd.Series(STEPS / 7, dtype="float32"),
    "Float64": pd.Series(STEPS / 7, dtype="Float64"),
    "double[arrow]": pd.Series(STEPS / 7, dtype="double[pyarrow]"),
    "Int8": pd.Series(STEPS, dtype="Int8"),
    "UInt64": pd.Series([2**63 + 3 * int(n) for n in STEPS], dtype="UInt64"),
    "Int64": pd.Series(2**60 + STEPS, dtype="Int64"),
    "int64[arrow]": pd.Series(2**60 + STEPS, dtype="int64[pyarrow]"),
    "boolean": pd.Series(STEPS > 5, dtype="boolean"),
    "category": pd.Series(pd.Categorical(np.repeat(["lo", "hi"], 6), ["lo", "no", "hi"], True)),
    "text": pd.Series(np.repeat(["on", "off"], 6), dtype="string"),
    "dictionary": pd.Series(
        list("uuvvww") * 2, dtype=pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string()))
    ),
    "decimal": pd.Series(
        [Decimal(int(n)) / 4 for n in STEPS], dtype=pd.ArrowDtype(pa.decimal128(5, 2))
    ),
}
WITHOUT_GAPS = {"int64": pd.Series(2**60 + STEPS), "uint8": pd.Series(STEPS, dtype="uint8")}
INDEXES = [
    pd.RangeIndex(N),
    pd.Index(STEPS[::-1] * 3 + 100),
    pd.Index([7] * N),
    pd.Index([f"row {n}" for n in STEPS], name="label"),
    DAYS.tz_localize("Europe/Paris"),
    DAYS.to_period("D"),
    pd.MultiIndex.from_product([["a", "b"], DAYS[:6]]),
    pd.MultiIndex.from_product([DAYS[:6].date, [1, 2]], names=["date", "station"]),
]


def fill(X, **parameters):
    return InterpolationImputer(**parameters).fit_transform(X)


@st.composite
def frames(draw):
    names = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4, unique=True))
    columns = {name: COLUMNS[name].copy() for name in names}
    for column in columns.values():
        column.iloc[draw(st.lists(st.integers(1, N - 2), max_size=3))] = None
    return pd.DataFrame(columns | WITHOUT_GAPS)


def assert_only_gaps_changed(filled, X):
    assert filled.notna().all(axis=None)
    assert_series_equal(filled.dtypes, X.dtypes)
    pd.testing.assert_index_equal(filled.index, X.index)
    for name in X:
        observed = X[name].notna().to_numpy()
        assert filled[name][observed].tolist() == X[name][observed].tolist()


@settings(max_examples=150)
@given(frames(), st.sampled_from(INDEXES), st.booleans(), st.booleans())
def test_only_the_gaps_of_a_pandas_frame_change(X, index, has_time, as_list):
    X, keys = X.set_axis(index), {}
    if has_time:
        X, keys = X.assign(when=DAYS), {"time_column": "when", "keep_keys": True}
    before = X.copy()
    if as_list and index.nlevels == 1:
        parts = [X[:8], X[8:].astype({"uint8": "int16"})]
        for filled, part in zip(fill(parts, **keys), parts, strict=True):
            assert_only_gaps_changed(filled, part)
    else:
        assert_only_gaps_changed(fill(X, **keys), X)
    assert_frame_equal(X, before)


@given(frames(), st.sampled_from(["polars", "arrow"]))
def test_only_the_gaps_of_a_polars_or_arrow_table_change(frame, library):
    table = pa.Table.from_pandas(frame.assign(day=DAYS.date)).replace_schema_metadata()
    X = pl.from_arrow(table) if library == "polars" else table
    filled = fill(X, time_column="day", keep_keys=True)
    assert type(filled) is type(X)
    assert filled.schema == X.schema
    for name in table.column_names:
        before, after = (list(map(str, pl.Series(each[name]))) for each in (X, filled))
        assert all(
            new != "None" and old in ("None", new) for old, new in zip(before, after, strict=True)
        )


def test_filled_columns_can_be_assigned_back_and_joined_to_others():
    X = pd.DataFrame({"t": [1, 2, 3, 4], "x": [1, _, 3, 4], "site": 7}, index=list("abcd"))
    imputer = InterpolationImputer(time_column="t")
    X[["y"]] = imputer.fit_transform(X[["t", "x"]])
    assert X["y"].tolist() == [1, 2, 3, 4]
    by_column = ColumnTransformer([("fill", imputer, ["t", "x"])], remainder="passthrough")
    for joined in (by_column, make_union(imputer, FunctionTransformer(lambda X: X[["site"]] * 2))):
        result = joined.set_output(transform="pandas").fit_transform(X)
        assert list(result.index) == list("abcd")
        assert result.iloc[:, 0].tolist() == [1, 2, 3, 4]


LONG = long_frame(punch(record(60).reshape(3, 20, 3))).reset_index()
KEYS = {"time_column": "time", "series_column": "site"}


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("keep_keys", [False, "index"])
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_the_series_reach_the_next_steps(convert, keep_keys, output):
    first = InterpolationImputer(max_gap=1, keep_keys=keep_keys, **KEYS)
    steps = make_pipeline(first, InterpolationImputer(), si.SeriesFeatures())
    table = steps.set_output(transform=output).fit_transform(convert(LONG))
    expected = si.SeriesFeatures().fit_transform(fill(LONG.set_index(["site", "time"])))
    assert_allclose(table.to_numpy(), expected, atol=1e-12)


def test_series_that_a_step_between_has_lost_are_asked_for():
    steps = make_pipeline(InterpolationImputer(**KEYS), StandardScaler(), si.SeriesFeatures())
    with pytest.raises(ValueError, match="keep_keys='index'"):
        steps.fit(LONG, [0, 1, 0])
    with pytest.warns(UserWarning, match="keep_keys='index'"):
        steps.set_output(transform="pandas").fit(LONG)
    steps[0].set_params(keep_keys="index")
    assert len(steps.fit_transform(LONG)) == 3


def test_records_with_no_series_are_refused():
    for records in (LONG.drop(columns="time"), dd.from_pandas(LONG[["a"]], 2)):
        with pytest.raises(ValueError, match="nothing in it tells its series"):
            si.SeriesFeatures().fit(records)


def test_an_output_that_was_reordered_in_place_has_no_stale_series():
    filled = fill(LONG, **KEYS)
    filled.sort_values("a", inplace=True)
    with pytest.warns(UserWarning, match="no series"):
        si.SeriesFeatures().fit(filled)


STAMPS = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-11"])


@pytest.mark.parametrize("stations", [["x", "y"], [8, 9]])
@pytest.mark.parametrize(
    "times",
    [
        STAMPS,
        STAMPS.date,
        STAMPS.astype(str),
        STAMPS.astype("timestamp[us][pyarrow]"),
        pd.CategoricalIndex(STAMPS),
        pd.Index([2000, 2001, 2010], name="year"),
    ],
)
def test_time_may_be_the_first_level(times, stations):
    index = pd.MultiIndex.from_product([times, stations])
    X = pd.DataFrame({"a": [0, 100, _, 100, 10, 100]}, index)
    assert fill(X, **{"time_column": "year"} if index.names[0] else {})["a"].iloc[2] == 1
    assert 1 <= fill(X)["a"].iloc[2] <= 5


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ([[2000, 2001, 2002], [8, 9]], "which of the index levels"),
        ([["Jan", "Feb", "Mar"], ["x", "y"]], "which of the index levels"),
        ([STAMPS, STAMPS[:2]], "which of the index levels"),
        ([["01/02/2024", "02/02/2024", "03/02/2024"], [8, 9]], "pandas.to_datetime"),
    ],
)
def test_levels_that_cannot_be_told_apart_are_asked_about(levels, message):
    with pytest.raises(ValueError, match=message):
        fill(pd.DataFrame({"a": [0, 100, _, 100, 10, 100]}, pd.MultiIndex.from_product(levels)))


def test_row_numbers_left_by_concat_are_no_series():
    part = pd.DataFrame({"t": [0, 1, 10], "a": [0, _, 10]})
    X = pd.concat({"x": part, "y": part + 100})
    assert fill(X, time_column="t")["a"].tolist() == [0, 1, 10, 100, 101, 110]


def test_integer_names_in_another_order_are_refused():
    X = pd.DataFrame(punch(record()), columns=[101, 102, 103])
    with pytest.raises(ValueError, match=r"\[102, 101, 103\], but fit saw"):
        InterpolationImputer().fit(X).transform(X[[102, 101, 103]])


def test_integers_stay_integers_where_they_can():
    X = pd.DataFrame({"n": np.array([250, 0, 254, 0, 0, 255], dtype="uint8")})
    assert_frame_equal(
        fill(X, missing_values=0),
        pd.DataFrame({"n": [250, 252, 254, 254, 255, 255]}, dtype="uint8"),
    )
    assert fill(X, missing_values=0, max_gap=1)["n"].dtype == float
    large = fill(X.astype("int64") * (2**54 + 1), missing_values=0, max_gap=1)["n"]
    assert (large[0], large[3] is pd.NA) == (250 * (2**54 + 1), True)
    hidden = gaps.hide(X.astype("int64") * (2**54 + 1), X == 0)
    assert hidden["n"][0] == 250 * (2**54 + 1)


@pytest.mark.parametrize("library", [pd, pl])
def test_draws_and_intervals_obey_set_output(library):
    X = punch(record())
    imputer = make("linear", calibrate=True).set_output(transform=library.__name__)
    imputer = sklearn.clone(imputer).fit(X)
    for result in (imputer.transform(X), *imputer.sample(X, 1), *imputer.transform_interval(X)):
        assert isinstance(result, library.DataFrame)
        assert list(result.columns) == ["x0", "x1", "x2"]


def test_a_series_comes_back_as_one():
    X = pd.Series([0, _, 10], STAMPS, name="level")
    assert_series_equal(fill(X), X.fillna(1))
    assert fill(X.rename(None)).name is None
    assert fill(pl.Series("level", [1.0, None, 3.0])).equals(pl.Series("level", [1.0, 2.0, 3.0]))
    with pytest.raises(ValueError, match=r"collect\(\)"):
        fill(pl.LazyFrame({"a": [1.0, None]}))


def test_several_columns_tell_the_series():
    X = pd.DataFrame({"site": list("xxxxxx"), "depth": [1, 2] * 3, "t": [0, 0, 1, 1, 3, 3]})
    X["a"] = [0, 100, _, _, 3, 400]
    keys = {"series_column": ["site", "depth"], "time_column": "t"}
    assert fill(X, **keys)["a"].tolist() == [0, 100, 1, 200, 3, 400]
    assert fill(X, series_column=("site", "depth"), time_column="t").equals(fill(X, **keys))
    assert fill(X, keep_keys="index", **keys).loc[("x", 2, 1), "a"] == 200
    assert len(si.regularize(X, 1, **keys).dropna(subset=["site", "depth"])) == 8
    assert len(si.split_series(X, ["site", "depth"])) == 2


def test_markers_and_gap_limits_by_column():
    X = dated([[1, 1], [0, 0], [0, _], [4, _], [5, 6]])
    filled = fill(X, missing_values={"a": 0}, max_gap={"a": "3h", "b": 1})
    assert_array_equal(filled, [[1, 1], [2, 0], [3, _], [4, _], [5, 6]])
    with pytest.raises(ValueError, match=r"max_gap names \['c'\]"):
        fill(X, max_gap={"c": 1})


def test_metrics_leave_keys_out_and_match_rows_and_columns_by_label():
    truth = pd.DataFrame(
        {"t": [1, 2, 3], "site": "x", "day": datetime.date.min, "a": [1, 2, 3.0], "b": 0.0}
    )
    filled = truth.assign(a=[1, 8, 3.0])
    assert metrics.mae(truth, filled[["b", "a"]][::-1]) == 1
    assert metrics.mae(truth, filled, time_column="t") == 1
    assert metrics.mae(truth, filled, truth[["a", "b"]] == 2) == 6


def test_pool_keeps_the_coefficients_names():
    estimates = [pd.Series({"slope": 1.0, "level": 10.0}), pd.Series({"level": 12.0, "slope": 3.0})]
    covariances = [pd.DataFrame(np.diag(each / 10), each.index, each.index) for each in estimates]
    pooled = si.pool(estimates, covariances)
    assert pooled.estimate.to_dict() == {"slope": 2, "level": 11}
    assert pooled.covariance.loc["level", "level"] == pooled.variance["level"] == pytest.approx(4.1)
    assert list(pooled.interval()[0].index) == ["slope", "level"]


@pytest.mark.parametrize("routed", [False, True])
def test_sample_weight_reaches_the_model(routed):
    X, y = punch(record()), np.repeat([0.0, 9.0], 60)
    with sklearn.config_context(enable_metadata_routing=routed):
        scaler = (
            StandardScaler().set_fit_request(sample_weight=False) if routed else StandardScaler()
        )
        ridge = Ridge().set_fit_request(sample_weight=True) if routed else Ridge()
        model = si.MultipleImputationRegressor(
            make("linear"), make_pipeline(scaler, ridge), n_draws=2
        )
        outer = make_pipeline(model)
        name = "sample_weight" if routed else "multipleimputationregressor__sample_weight"
        assert_allclose(outer.fit(X, y, **{name: y}).predict(X), 9)

"""The parameters that all imputers share, and their errors."""

import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import _, column, dated, long_frame, punch, record
from numpy.testing import assert_array_equal

from skts_impute import AutoregressiveImputer, InterpolationImputer, TensorCompletionImputer


def fill(X, **params):
    return InterpolationImputer(**params).fit_transform(X)


def at_minutes(minutes, values):
    return pd.DataFrame({"a": values}, index=pd.Timestamp("2024") + pd.to_timedelta(minutes, "min"))


def test_a_long_gap_stays_missing_whole():
    assert_array_equal(fill(column(1, _, 3, _, _, _, 7), max_gap=2), column(1, 2, 3, _, _, _, 7))
    assert_array_equal(fill(column(_, _, 3, _, _, _), max_gap=2), column(3, 3, 3, _, _, _))


@pytest.mark.parametrize("max_gap", ["1h", pd.Timedelta(hours=1), 5])
def test_a_jump_in_time_lengthens_a_gap(max_gap):
    assert fill(at_minutes([0, 1, 600], [1, _, 3]), max_gap=max_gap)["a"].isna().sum() == 1
    assert fill(at_minutes([0, 30, 60], [1, _, 3]), max_gap=max_gap)["a"].tolist() == [1, 2, 3]


def test_a_gap_ends_with_its_series():
    filled = fill([column(1, _, _), column(_, _, 5)], max_gap=2)
    assert_array_equal(filled, [column(1, 1, 1), column(5, 5, 5)])


def test_causal_max_gap_counts_from_the_last_reading():
    filled = fill(column(1, _, _, _, 5), method="previous", causal=True, max_gap=2)
    assert_array_equal(filled, column(1, 1, 1, _, 5))


def test_a_sign_not_seen_in_fit():
    imputer = InterpolationImputer().fit(column(1, 2, 3))
    assert imputer.transform(column(-5, _, -7))[1] == -6


def test_a_negative_reading_frees_only_its_own_series():
    imputer = AutoregressiveImputer(random_state=0).fit(2 + np.sin(np.arange(400) / 9)[:, None])
    falling = column(2, 1.5, 1, 0.5, 0.01, _, _)
    assert imputer.transform([falling, falling - 0.02])[0].min() == 0
    assert imputer.transform([falling, falling - 0.02])[1].min() < -0.1


def test_bounds_by_name():
    X = pd.DataFrame({"a": [0, _, 10], "b": [0, _, 10]})
    assert fill(X, max_value={"b": 2}).iloc[1].tolist() == [5, 2]


def test_indicators_and_their_names():
    imputer = InterpolationImputer(add_indicator=True, missing_values=-1)
    filled = imputer.fit_transform(pd.DataFrame({"a": [1, -1, 3], "b": [1.0, 2.0, 3.0]}))
    assert list(filled) == list(imputer.get_feature_names_out())
    assert filled.to_dict("list") == {
        "a": [1, 2, 3],
        "b": [1, 2, 3],
        "missingindicator_a": [0, 1, 0],
        "missingindicator_b": [0, 0, 0],
    }


def test_keys_leave_the_output_unless_kept_or_moved_to_the_index():
    X = long_frame(punch(record(40).reshape(2, 20, 3)))
    table, keys = (
        X.reset_index()[["a", "time", "b", "site", "c"]],
        {"time_column": "time", "series_column": "site"},
    )
    pd.testing.assert_frame_equal(fill(table, keep_keys="index", **keys), fill(X))
    pd.testing.assert_frame_equal(fill(table, **keys), fill(X).reset_index(drop=True))
    imputer = InterpolationImputer(keep_keys=True, **keys)
    pd.testing.assert_frame_equal(imputer.fit_transform(table), fill(X).reset_index()[list(table)])
    assert list(imputer.get_feature_names_out(list(table))) == list(table)
    assert imputer.n_features_in_ == 3


def test_pandas_output_makes_a_panel_long():
    cube = punch(record(40).reshape(2, 20, 3))
    filled = InterpolationImputer().set_output(transform="pandas").fit_transform(cube)
    assert filled.index.names == ["series", "time"]
    assert list(filled) == ["x0", "x1", "x2"]
    assert_array_equal(filled.loc[1], fill(cube)[1])
    imputer = InterpolationImputer(calibrate=True).set_output(transform="pandas").fit(cube)
    assert imputer.sample(cube)[0].columns.equals(filled.columns)


def test_column_types():
    X = pd.DataFrame(
        {
            "nullable": pd.array([1, None, 4], dtype="Int64"),
            "whole": [2**62 + 1, 2, 3],
            "single": np.array([1, _, 2], dtype="float32"),
            "objects": np.array([1, None, 2.0], dtype=object),
            "flag": [True, None, True],
            "level": pd.Categorical(["x", None, "x"], categories=["w", "x"]),
        }
    )
    filled = fill(X)
    assert filled.iloc[1].tolist() == [2, 2, 1.5, 1.5, True, "x"]
    assert filled["whole"][0] == 2**62 + 1
    assert list(map(str, filled.dtypes)) == [
        "Int64",
        "int64",
        "float32",
        "float64",
        "object",
        "category",
    ]


def test_polars_types():
    levels = pl.Enum(["on", "off"])
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 1, 3), eager=True)
    X = pl.DataFrame({"day": days, "n": [1, None, 3], "flag": [True, None, True]})
    X = X.with_columns(state=pl.Series(["off", None, "off"], dtype=levels))
    filled = fill(X, time_column="day", keep_keys=True)
    assert filled.row(1) == (days[1], 2, True, "off")
    assert filled.dtypes == [pl.Date, pl.Int64, pl.Boolean, levels]


def test_masked_arrays_and_several_markers():
    assert fill(np.ma.masked_equal(column(1, 9, 3), 9))[1] == 2
    assert_array_equal(
        fill(column(1, np.inf, -9, 4), missing_values=[np.inf, -9]), column(1, 2, 3, 4)
    )
    assert fill(column(1, -999.9, 3).astype("float32"), missing_values=-999.9)[1] == 2


def test_score_of_interpolation_is_zero_and_a_better_method_scores_above():
    X = punch(record(400))
    assert InterpolationImputer().fit(X).score(X) == 0
    assert AutoregressiveImputer(random_state=0).fit(X).score(X) > 0.3
    assert InterpolationImputer().fit(np.ones((9, 1))).score(np.ones((9, 1))) == 0


def test_only_shuffled_undated_rows_are_warned_of():
    X = np.random.default_rng(0).permutation(punch(record(300)))
    with pytest.warns(UserWarning, match="row order"):
        TensorCompletionImputer().fit(X)
    with warnings.catch_warnings(action="error"):
        AutoregressiveImputer().fit(X)
        InterpolationImputer().fit(record(300))


GOOD = pd.DataFrame({"a": [1.0, _, 3.0], "b": [1.0, 2.0, 3.0]})


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        (GOOD.assign(b=["1", "ERR", "2"]), {}, "'b' is not numeric: it holds 'ERR'.*series_column"),
        (GOOD.assign(b=pd.date_range("2024", periods=3)), {}, "'b'.*time_column"),
        (GOOD.assign(b=[1, np.inf, 2]), {}, "'b' holds an infinity in row 1.*missing_values"),
        (GOOD * _, {}, "no reading at all"),
        (GOOD[:0], {}, "0 rows"),
        (GOOD, {"time_column": "when"}, "time_column='when' is not in X"),
        (GOOD, {"time_column": "a"}, "Row 1 has no valid time in 'a'"),
        (GOOD, {"series_column": "a"}, "Row 1 has no value in 'a'"),
        (GOOD.assign(b=["1/2/24"] * 3), {"time_column": "b"}, "to_datetime"),
        (GOOD.to_numpy(), {"time_column": "b"}, "Pass a data frame"),
        (GOOD, {"max_gap": "6h"}, "no dates"),
        (GOOD, {"max_gap": -1}, "max_gap=-1 is not valid"),
        (GOOD, {"max_gap": "soon"}, "max_gap='soon' is not valid"),
        (GOOD, {"min_value": [1, 2, 3]}, "3 entries"),
        (GOOD, {"min_value": 2, "max_value": 1}, "above max_value for column 'a'"),
        (GOOD, {"max_value": {"c": 1}}, r"names \['c'\]"),
        (GOOD, {"method": "cubic"}, "Choose one of 'linear'"),
        (GOOD, {"causal": True}, "Use method='previous'"),
        ([GOOD, GOOD[["b", "a"]]], {}, "Series 1 has the columns"),
        ([np.ones((3, 2)), np.ones((3, 1))], {}, "Series 1 has shape"),
    ],
)
def test_bad_input_names_the_cause_and_the_cure(X, params, message):
    with pytest.raises(ValueError, match=message):
        fill(X, **params)


def test_uncalibrated_intervals_say_what_to_do():
    with pytest.raises(ValueError, match="calibrate=True"):
        InterpolationImputer().fit(GOOD).transform_interval(GOOD)


def test_progress_is_shown_on_request_only(capsys):
    AutoregressiveImputer().fit(dated(punch(record())))
    assert capsys.readouterr() == ("", "")
    AutoregressiveImputer(verbose=True).fit(dated(punch(record())))
    assert "AutoregressiveImputer" in capsys.readouterr().err


def test_work_without_a_network_is_silent_and_leaves_torch_out():
    code = (
        "import sys, numpy as np, skts_impute as si\n"
        "X = np.sin(np.arange(3000.) / 5).reshape(-1, 2); X[::7, 0] = np.nan\n"
        "si.AutoImputer(effort='fast').fit(X).sample(X)\n"
        "assert 'torch' not in sys.modules"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")

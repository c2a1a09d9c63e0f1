import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import _, column, dated, long_frame, record
from numpy.testing import assert_array_equal

from skts_impute import regularize, sliding_windows, split_series

LONG = long_frame(record(24).reshape(2, 12, 3))


@pytest.mark.parametrize("freq", ["15min", "D", "B", "MS", "ME", "QS"])
@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_regularize_restores_absent_steps(freq, zone):
    full = dated(record(40), freq, start="2024-03-10").tz_localize(zone)
    absent = full.index[[3, 4, 25]]
    result = regularize(full.drop(absent).iloc[::-1])
    full.loc[absent] = _
    pd.testing.assert_frame_equal(result, full, check_freq=False)


def test_regularize_keeps_readings_between_steps_and_repeats():
    X = pd.DataFrame({"t": [0, 10, 10, 13, 30], "v": [1, 2, 3, 4, 5], "ok": True})
    result = regularize(X, 10, time_column="t")
    assert result["t"].tolist() == [0, 10, 10, 13, 20, 30]
    assert_array_equal(result["v"], [1, 2, 3, 4, _, 5])
    assert result["ok"].dtype == "boolean"


def test_regularize_adds_no_twin_of_a_rounded_float():
    X = pd.DataFrame({"v": 1.0}, index=[0.1, 0.2, 0.3, 0.4, 0.6, 0.7])
    assert len(regularize(X)) == 7


def test_regularize_each_series_in_every_long_form():
    holey, expected = LONG.drop(LONG.index[[2, 17]]), LONG.copy()
    expected.iloc[[2, 17]] = _
    keys = {"time_column": "time", "series_column": "site"}
    pd.testing.assert_frame_equal(regularize(holey), expected)
    pd.testing.assert_frame_equal(regularize(holey.reset_index(), **keys), expected.reset_index())
    result = regularize(pl.from_pandas(holey.reset_index()), **keys)
    assert result.equals(pl.from_pandas(expected.reset_index()))


def test_regularize_refuses_what_it_cannot_do():
    with pytest.raises(ValueError, match="no time"):
        regularize(pd.DataFrame({"a": [1, 2]}))
    with pytest.raises(ValueError, match="longer step"):
        regularize(dated(record(40), "YS"), "1s")
    with pytest.raises(ValueError, match="every='often'"):
        regularize(LONG, "often")


def test_split_series():
    parts, names = split_series(LONG.iloc[::-1], return_names=True)
    assert list(names) == ["s1", "s0"]
    pd.testing.assert_frame_equal(parts[0], LONG.loc["s1"].iloc[::-1], check_freq=False)
    table = pl.from_pandas(LONG.reset_index())
    assert split_series(table, "site")[1].equals(table[12:].drop("site"))
    with pytest.raises(ValueError, match="series_column"):
        split_series(LONG.loc["s0"])


def test_windows_stay_within_series_and_follow_time():
    windows = sliding_windows([column(1, 2, 3, 4), column(5), column(6, 7)], 2, stride=2)
    assert windows[..., 0].tolist() == [[1, 2], [3, 4], [6, 7]]
    windows, labels = sliding_windows(dated(column(1, 2, 3)).iloc[::-1], 2, y=["c", "b", "a"])
    assert (windows[..., 0].tolist(), labels.tolist()) == ([[1, 2], [2, 3]], ["b", "c"])
    with pytest.raises(ValueError, match="shorter"):
        sliding_windows(np.ones((3, 1)), 4)

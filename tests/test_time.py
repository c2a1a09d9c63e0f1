"""Where time comes from, and the round trip of containers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import _, ar1, column, dated, gap_error, punch, record
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_allclose, assert_array_equal

from skts_impute import AutoregressiveImputer, InterpolationImputer
from skts_impute.io.reading import read, read_with
from skts_impute.methods.period import find_period
from skts_impute.methods.season import Season
from skts_impute.panel import Panel

DAYS = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-11"])


def fill(index, values):
    return (
        InterpolationImputer().fit_transform(pd.DataFrame({"a": values}, index=index))["a"].tolist()
    )


@pytest.mark.parametrize(
    "index",
    [
        DAYS,
        DAYS.as_unit("s"),
        DAYS.tz_localize("Asia/Tokyo"),
        DAYS.to_period("D"),
        DAYS - DAYS[0],
        DAYS.strftime("%Y-%m-%d"),
        DAYS.strftime("%Y-%m-%dT%H:%M:%S+02:00"),
        pd.Index(DAYS.date),
        pd.Index([1, 2, 11]),
        pd.Index([0.1, 0.2, 1.1]),
    ],
)
def test_distances_are_real(index):
    assert fill(index, [0, _, 10]) == pytest.approx([0, 1, 10])


@pytest.mark.parametrize("freq", ["MS", "ME", "QS", "YE", "B", "W"])
def test_calendar_steps_are_regular(freq):
    index = pd.date_range("2020-01-01", periods=30, freq=freq)
    assert_allclose(read(pd.DataFrame({"a": 1.0}, index=index)).panel.times, np.arange(30))


def test_a_day_of_23_hours_is_a_day():
    index = pd.date_range("2024-03-30", periods=3, freq="D", tz="Europe/Paris")
    assert fill(index, [0, _, 2]) == [0, 1, 2]


def test_record_numbers_give_order_only():
    index = np.sort(np.random.default_rng(0).choice(10**9, 50, replace=False))
    assert fill(index, [0, _, 2] + [2] * 47)[1] == 1


def test_an_index_from_a_shuffle_is_followed_and_one_from_a_sort_is_not():
    X = pd.DataFrame(punch(ar1(300, 2)))
    expected = InterpolationImputer().fit_transform(X)
    shuffled = X.sample(frac=1, random_state=0)
    assert_array_equal(InterpolationImputer().fit_transform(shuffled), expected.loc[shuffled.index])
    assert_array_equal(InterpolationImputer().fit_transform(X.set_axis(shuffled.index)), expected)


def test_a_repeating_index_from_concat_is_row_order():
    assert fill([0, 1, 0, 1], [0, _, _, 3]) == [0, 1, 2, 3]


def test_row_numbers_of_interleaved_series_are_not_time():
    X = pd.DataFrame({"id": list("aabbbbba"), "v": [0, _, 1, 1, 1, 1, 1, 2]})
    assert InterpolationImputer(series_column="id").fit_transform(X)["v"].iloc[1] == 1


def test_a_clock_change_repeats_an_hour():
    index = pd.date_range("2024-10-27", periods=6, freq="h", tz="Europe/Paris").tz_localize(None)
    assert fill(index, [0, _, 2, 4, _, 5]) == [0, 1.5, 2, 4, 4, 5]


def test_many_repeats_name_series_column():
    with pytest.raises(ValueError, match="series_column"):
        fill(DAYS.repeat(2), [1, 2, 3, 4, 5, _])


def test_fit_with_dates_needs_dates():
    X = dated(record())
    with pytest.raises(ValueError, match="fitted on rows with dates"):
        InterpolationImputer().fit(X).transform(X.reset_index(drop=True))


def test_absent_rows_are_the_same_as_empty_ones():
    X = dated(punch(record(300)))
    X.iloc[100:130] = _
    imputer = AutoregressiveImputer(random_state=0).fit(X)
    fewer = X.drop(X.index[100:130])
    pd.testing.assert_frame_equal(imputer.transform(fewer), imputer.transform(X).loc[fewer.index])


def test_one_stamp_years_away_costs_little():
    X = dated(punch(record(300)), freq="s")
    X.index = X.index[:-1].append(pd.DatetimeIndex(["2044-01-01"]))
    assert gap_error(AutoregressiveImputer(random_state=0).fit_transform(X), record(300), X) < 0.12


def test_an_undated_record_may_start_at_any_phase():
    truth = column(*np.tile([0, 0, 1, 5, 9, 2, 0, 0, 3, 0], 40)) + 0.01 * ar1(400)
    imputer = InterpolationImputer(method="seasonal").fit(truth[:300])
    later = punch(truth[303:], 0.3)
    assert gap_error(imputer.transform(later), truth[303:], later) < 0.1


def test_so_may_one_whose_model_saw_only_excerpts():
    record = Panel.from_array(np.tile([0, 0, 1, 5, 9, 2, 0, 0, 3, 0], 400)[:, None].astype("f4"))
    season = Season.fit(record.subsample(1000, np.random.default_rng(0), 10), 10)
    assert season.phases(Panel.from_array(record.values[3:50]))[0] == 3


@pytest.mark.parametrize("period", [7, 24, 108, 365])
def test_the_period_is_found_despite_trend_harmonics_and_gaps(period):
    steps = np.arange(period * 12)[:, None] * 2 * np.pi / period
    X = np.sin(steps) + 0.6 * np.sin(2 * steps) + steps / 20 + 0.1 * ar1(len(steps), 2)
    assert abs(find_period(Panel.from_array(punch(X, 0.3))) - period) <= period // 200


@pytest.mark.parametrize("memory", [0, 0.9])
def test_noise_has_no_period(memory):
    assert find_period(Panel.from_array(ar1(3000, 3, memory))) is None


cells = st.one_of(st.just(np.nan), st.floats(-1e6, 1e6, width=32))
panels = st.lists(
    npst.arrays(float, st.tuples(st.integers(1, 6), st.just(2)), elements=cells),
    min_size=1,
    max_size=4,
)


def round_trip(X, **keys):
    reading = read_with(X, **keys)
    return reading.container.rebuild(reading.complete(reading.panel.values)), reading.panel


@given(panels)
def test_lists_round_trip(series):
    for returned, original in zip(round_trip(series)[0], series, strict=True):
        assert_array_equal(returned, original)
    frames = [dated(each) for each in series]
    for returned, original in zip(round_trip(frames)[0], frames, strict=True):
        pd.testing.assert_frame_equal(returned, original)


@given(
    npst.arrays(
        st.sampled_from(["f4", "f8"]), npst.array_shapes(min_dims=2, max_dims=3), elements=cells
    )
)
def test_arrays_round_trip(X):
    assert_array_equal(round_trip(X)[0], X, strict=True)


@given(panels, st.integers(0, 100))
def test_shuffled_long_frames_round_trip(series, seed):
    X = pd.concat(dict(enumerate(map(dated, series))), names=["id"]).sample(
        frac=1, random_state=seed
    )
    returned, panel = round_trip(X)
    pd.testing.assert_frame_equal(returned, X)
    assert_array_equal(panel.values, np.concatenate([series[name] for name in panel.names]))
    table = pl.from_pandas(X.reset_index())
    assert round_trip(table, time_column="time", series_column="id")[0].equals(
        table.drop("id", "time")
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_weak_cycle_under_slow_drift_is_not_taken_for_a_multiple(seed):
    X = 0.5 * ar1(20_000, 4, 0.95, seed) + np.sin(np.arange(20_000) * np.pi / 12)[:, None] * 0.8
    assert find_period(Panel.from_array(X)) == 24

"""What every imputer promises."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import _, column, dated, each, gap_error, long_frame, make, punch, record
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

pytestmark = [each(), pytest.mark.filterwarnings("ignore:The row order")]
CUBE = punch(record(240).reshape(4, 60, 3))


def test_readings_return_exactly_and_gaps_are_filled(name):
    X = punch(record() + 123456789.123)
    X.setflags(write=False)
    filled = make(name).fit_transform(X)
    assert np.isfinite(filled).all()
    assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])
    assert not np.shares_memory(filled, X)


def test_float32_stays_float32(name):
    assert make(name).fit_transform(punch(record()).astype("float32")).dtype == np.float32


def test_fit_transform_is_fit_then_transform_and_changes_no_state(name):
    X = punch(record())
    fitted = make(name).fit(X)
    state = pickle.dumps(fitted)
    first = fitted.transform(X)
    fitted.transform(punch(record(50, seed=3)))
    assert_array_equal(fitted.transform(X), first)
    assert_array_equal(pickle.loads(state).transform(X), first)
    assert_array_equal(make(name).fit_transform(X), first)


def test_every_form_of_a_panel_gives_the_same_fills(name):
    expected = make(name).fit_transform(CUBE)
    assert expected.shape == CUBE.shape
    assert_array_equal(make(name).fit_transform(list(CUBE)), expected)
    frames = make(name).fit_transform([pd.DataFrame(series) for series in CUBE])
    assert_array_equal(frames, expected)


def test_long_frames_come_back_in_the_callers_order(name):
    X = long_frame(CUBE)
    imputer = make(name).fit(X)
    shuffled = X.sample(frac=1, random_state=0)
    filled = imputer.transform(shuffled)
    pd.testing.assert_frame_equal(filled, imputer.transform(X).loc[shuffled.index], atol=1e-3)
    assert imputer.n_features_in_ == 3


def test_polars_comes_back_as_polars(name):
    X = dated(punch(record()))
    filled = make(name, time_column="time").fit_transform(pl.from_pandas(X.reset_index()))
    assert isinstance(filled, pl.DataFrame)
    assert_array_equal(filled.to_numpy(), make(name).fit_transform(X))


def test_shuffled_dates_get_the_same_fills(name):
    X = dated(punch(record()))
    shuffled = X.sample(frac=1, random_state=0)
    expected = make(name).fit_transform(X).loc[shuffled.index]
    pd.testing.assert_frame_equal(make(name).fit_transform(shuffled), expected)


def test_units_do_not_matter(name):
    X = punch(record())
    plain = make(name, min_value=None).fit_transform(X)
    assert_allclose(
        make(name, min_value=None).fit_transform(1000 + 10 * X), 1000 + 10 * plain, atol=0.02
    )


def test_a_series_is_filled_without_regard_to_the_others(name):
    imputer = make(name).fit(CUBE)
    series = [punch(record(length, seed=length), 0.3) for length in (5, 70, 9, 1)]
    together = imputer.transform(series)
    assert [len(each) for each in together] == [5, 70, 9, 1]
    for one, expected in zip(series, together, strict=True):
        assert_allclose(imputer.transform([one])[0], expected, atol=5e-3)


def test_new_series_of_another_length(name):
    imputer = make(name).fit(punch(record(60, 2).reshape(3, 20, 2)))
    assert np.isfinite(imputer.transform(punch(record(155, 2).reshape(5, 31, 2)))).all()


def test_an_empty_series_is_finite_and_independent(name):
    X = np.array([[1, 2], [_, _], [42, 2]])[..., None]
    imputer = make(name).fit(X)
    before = imputer.transform(X)[1]
    X[0], X[2] = 7, -3
    assert np.isfinite(before).all()
    assert_allclose(imputer.transform(X)[1], before, atol=1e-4)


@pytest.mark.parametrize("X", [column(1, _), column(_, 5, _), column(3), punch(record(50, 1))])
def test_degenerate_records_are_finite(name, X):
    assert np.isfinite(make(name).fit_transform(X)).all()


def test_a_constant_is_filled_with_itself(name):
    assert_array_equal(make(name).fit_transform(column(7, 7, _, 7)), column(7, 7, 7, 7))


def test_a_marker_is_the_same_as_nan(name):
    X = punch(record())
    marked = make(name, missing_values=-999).fit_transform(np.nan_to_num(X, nan=-999))
    assert_array_equal(marked, make(name).fit_transform(X))


def test_no_negative_fill_draw_or_interval_for_a_concentration(name):
    X = column(25, 21, 17, 13, 9, 5, 1, _, _)
    imputer = make(name, calibrate=True).fit(X)
    results = [imputer.transform(X), *imputer.sample(X), *imputer.transform_interval(X)]
    assert np.min(results) >= 0


def test_bounds_hold_for_fills_and_leave_readings_alone(name):
    X = punch(record())
    filled = make(name, min_value=[-0.1, -0.2, None], max_value=0.3).fit_transform(X)
    fills = np.where(np.isnan(X), filled, 0)
    assert (fills.min(axis=0)[:2] >= [-0.1, -0.2]).all()
    assert fills.max() <= 0.3
    assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])


def test_a_feature_never_observed_in_fit(name):
    X = punch(record())
    X[:, 1] = _
    with pytest.warns(UserWarning, match=r"\['b'\] have no reading"):
        imputer = make(name).fit(dated(X))
    assert (imputer.transform(dated(X))["b"] == 0).all()
    X[0, 1] = 50
    assert (imputer.transform(dated(X))["b"] == 50).all()


def test_one_new_row(name):
    assert np.isfinite(make(name).fit(record(n_features=2)).transform([[_, 3]])).all()


def test_levels_are_filled_with_levels(name):
    X = dated(record())
    X["wind"] = pd.Categorical(np.repeat(["north", "east", "south"], 40))
    X["open"] = pd.array(np.repeat([True, False], 60), dtype="boolean")
    X.iloc[[20, 70], 3:] = None
    filled = make(name).fit_transform(X)
    pd.testing.assert_series_equal(filled.dtypes, X.dtypes)
    assert filled.notna().all(axis=None)


def test_intervals_and_draws_keep_the_form_and_the_readings(name):
    X = dated(punch(record()))
    imputer = make(name, calibrate=True).fit(X)
    filled, (lower, upper), draws = (
        imputer.transform(X),
        imputer.transform_interval(X),
        imputer.sample(X, 3),
    )
    assert ((lower <= filled) & (filled <= upper)).all(axis=None)
    assert (lower < upper).equals(X.isna())
    assert len(draws) == 3
    assert gap_error(draws[0], draws[1], X) > 0
    for result in (lower, upper, *draws):
        pd.testing.assert_frame_equal(result.where(X.notna()), X)
    pd.testing.assert_frame_equal(imputer.sample(X, 3)[1], draws[1])


def test_score_ignores_output_options(name):
    X = punch(record())
    score = make(name).fit(X).score(X)
    assert score < 1
    assert make(name, max_gap=0, add_indicator=True).fit(X).score(X) == score


def test_not_fitted(name):
    with pytest.raises(NotFittedError):
        make(name).transform(record())

"""Never an impossible value: kinds of column, caps, targets and bad readings."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import _, ar1, column, dated, each, gap_error, long_frame, make, punch, record
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import skts_impute as si
from skts_impute import gaps, plot

pytestmark = pytest.mark.filterwarnings("ignore:The row order")
LEARNED = ["autoregressive", "autoregressive_causal", "latc", "trmf", "auto", "residual"]


def station(n_rows=1200):
    rng, hours = np.random.default_rng(0), np.arange(n_rows)
    noise = ar1(n_rows, 5).T
    power = np.sin((hours - 6) * np.pi / 12).round(9).clip(0) * (1.5 + np.tanh(noise[0] / 3))
    columns = {
        "power": power,
        "meter": 7000 + power.cumsum(),
        "wind": (12 * noise[1]) % 360,
        "rain": np.where(noise[2] > 2.5, rng.exponential(size=n_rows).round(1) + 0.1, 0),
        "humidity": (88 + 6 * noise[3]).clip(max=100),
        "status": rng.choice([1, 3, 17, 25], n_rows // 30).repeat(30).astype(float),
        "temperature": 5 + noise[4],
    }
    return pd.DataFrame(columns, pd.date_range("2024-06-01", periods=n_rows, freq="h"))


TRUTH = station()
MASK = gaps.block_mask(TRUTH, 0.15, (1, 8), random_state=0)
X = TRUTH.mask(MASK)
KINDS = ["intermittent", "cumulative", "circular", "intermittent", "real", "category", "real"]


def kind_of(values, **options):
    return gaps.summary(values, **options)["kind"].item()


def turn(angles):
    return np.abs((angles + 180) % 360 - 180)


@each(LEARNED)
def test_fills_draws_and_intervals_are_all_possible(name):
    imputer = make(name, calibrate=True).fit(X)
    assert list(imputer.kinds_.values()) == KINDS
    filled, (lower, upper), draws = (
        imputer.transform(X),
        imputer.transform_interval(X),
        imputer.sample(X, 10),
    )
    is_causal = name.endswith("causal")
    for result in (filled, lower, upper, *draws):
        assert_frame_equal(result.where(~MASK), X)
        assert result["meter"].is_monotonic_increasing or (is_causal and result is not filled)
        assert result["wind"].between(0, 360).all()
        assert result["humidity"].max() == 100
        assert result[["power", "rain"]].min().min() == 0
        assert set(result["status"]) == {1, 3, 17, 25}
    is_night = (X.index.hour < 5) | (X.index.hour > 19)
    assert (filled["power"][is_night] == 0).all()
    assert turn(filled["wind"] - TRUTH["wind"])[MASK["wind"]].mean() < 25
    assert (filled["status"] == TRUTH["status"])[MASK["status"]].mean() > 0.8
    wet = np.mean([(draw["rain"][MASK["rain"]] > 0).mean() for draw in draws])
    assert wet == pytest.approx((TRUTH["rain"] > 0).mean(), rel=0.4)
    ordered = ((lower <= filled) & (filled <= upper)).drop(columns="wind")
    assert ordered.all(axis=None)
    inside = (TRUTH["wind"] - lower["wind"]) % 360 <= (upper["wind"] - lower["wind"]) % 360
    assert inside[MASK["wind"]].mean() > 0.8
    assert 5 < imputer.expected_error_.loc["wind", "mae"] < 30
    assert imputer.score(X) > (-0.5 if is_causal else 0)


def test_a_meter_follows_the_sun_through_a_gap_and_meets_its_next_reading():
    holed = TRUTH[["meter"]].copy()
    holed.iloc[606:666] = _
    errors = [
        gap_error(make(name).fit_transform(holed), TRUTH[["meter"]], holed)
        for name in ("autoregressive", "linear")
    ]
    assert errors[0] < 0.5 * errors[1]


def test_a_meter_falls_only_across_its_resets():
    truth = TRUTH["power"].add(0.1).groupby(np.arange(len(TRUTH)) // 100).cumsum().to_frame()
    holed = truth.mask(punch(np.ones(truth.shape), 0.2) != 1)
    holed.iloc[295:306] = _
    imputer = make("autoregressive")
    filled = imputer.fit_transform(holed)["power"]
    assert imputer.kinds_ == {"power": "cumulative"}
    assert (filled.diff() < 0).sum() == 11
    assert (filled - truth["power"]).abs().median() == 0
    assert abs(filled.diff().iloc[295:307].argmin() - 5) <= 4


def test_a_meter_that_is_seldom_read_or_slips_once_is_still_one():
    truth = TRUTH[["meter"]].copy()
    truth.iloc[700] -= 3
    assert kind_of(truth) == "cumulative"
    holed = TRUTH[["meter"]].where(np.arange(len(truth))[:, None] % 5 == 0)
    imputer = make("autoregressive", calibrate=True).fit(holed)
    assert imputer.transform(holed)["meter"].is_monotonic_increasing
    assert si.metrics.coverage(TRUTH, *imputer.transform_interval(holed), holed.isna()) > 0.7


def test_a_marker_is_known_among_few_readings_or_none():
    with pytest.warns(UserWarning, match="hold -9999,"):
        assert make("linear").fit_transform(column(1, -9999, _, 4))[2] == 3
    assert gaps.summary(np.full((9, 1), -9999))["markers"].item() == 9


def test_interpolation_changes_only_where_its_line_would_be_impossible():
    filled = make("linear").fit_transform(X)
    plain = ["power", "meter", "rain", "humidity", "temperature"]
    assert_frame_equal(filled[plain], X[plain].interpolate(limit_direction="both"))
    assert set(filled["status"]) == {1, 3, 17, 25}
    north = column(348, 355, 352, _, 8, 4, 357, _, 3, 11, 6, 359)
    assert turn(make("linear").fit_transform(north)[[3, 7]]).max() < 1e-9
    assert make("linear", kinds=None).fit_transform(north)[3] == 180
    hours = make("linear", kinds={0: ("circular", 24)}).fit(column(22, 23, 1))
    assert_allclose(hours.transform(column(23, _, 3)), column(23, 1, 3))
    assert hours.kinds_ == {0: ("circular", 24)}


def countries():
    growth = 0.05 * np.arange(20) + 0.02 * ar1(20, 40).T
    sizes = np.exp(np.linspace(9, 21, 40)[:, None] + growth)
    return long_frame(sizes[..., None]).rename(columns={"a": "people"})


@each(["autoregressive", "auto", "latc"])
def test_small_countries_are_filled_as_well_as_large_ones(name):
    truth = countries()
    holed = truth.mask(punch(np.ones(truth.shape)) != 1)
    imputer = make(name, calibrate=True).fit(holed)
    assert imputer.kinds_ == {"people": "positive"}
    assert (imputer.transform(holed) / truth - 1).abs()[holed.isna()].mean().item() < 0.08
    assert min(draw.min().item() for draw in imputer.sample(holed)) > 1000


def test_concentrations_are_positive_unless_logarithms_would_hide_their_sum():
    parts = np.exp(0.5 * ar1(2000, 1) + 0.3 * ar1(2000, 2, seed=1))
    assert gaps.summary(parts)["kind"].tolist() == ["positive"] * 2
    assert set(gaps.summary(np.column_stack([parts, parts.sum(axis=1)]))["kind"]) == {"real"}


def patients():
    rng = np.random.default_rng(0)
    table = long_frame(ar1(300).reshape(30, 10, 1))
    table["age"] = rng.uniform(30, 80, 30).repeat(10)
    return table.assign(sex=rng.choice(["female", "male"], 30).repeat(10))


@each(["linear", "mean", "autoregressive", "auto"])
@pytest.mark.parametrize("read_once", [False, True])
def test_what_is_static_stays_so(name, read_once):
    truth = patients()
    rows = np.arange(300)
    holed = truth.copy()
    holed.loc[(rows % 10 != 4 if read_once else rows % 3 == 0) | (rows < 10), ["age", "sex"]] = None
    imputer = make(name, calibrate=True).fit(holed)
    assert imputer.kinds_ == {"a": "real", "age": "static", "sex": "static"}
    lower, upper = imputer.transform_interval(holed)
    for result in (imputer.transform(holed), lower, upper, *imputer.sample(holed, 3)):
        assert_frame_equal(result[10:], truth[10:])
        assert result[:10][["age", "sex"]].nunique().tolist() == [1, 1]
    assert upper["age"].iloc[0] - lower["age"].iloc[0] > 30


@pytest.mark.parametrize(
    "values",
    [
        50 + 8 * ar1(500)[:, 0],  # a percentage, within 0 to 360
        np.random.default_rng(0).uniform(0, 360, 2000),  # as wide as a circle, but never round it
        1000 * 1.02 ** np.arange(50),  # a population that rises, but is no meter
        np.random.default_rng(0).poisson(6, 500),  # a count that is no code
        np.rint(20 + ar1(500, memory=0.99)[:, 0] / 3),  # a coarse thermometer
        np.random.default_rng(0).integers(1, 6, 500),  # a rating
    ],
)
def test_in_doubt_a_column_is_real(values):
    assert kind_of(punch(values[:, None].astype(float))) == "real"


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (np.radians(TRUTH["wind"]), "circular"),
        (TRUTH["wind"] - 180, "circular"),
        (np.random.default_rng(0).choice([200, 404, 500], 300, p=[0.8, 0.1, 0.1]), "category"),
        (np.random.default_rng(0).poisson(0.4, 500), "intermittent"),
    ],
)
def test_other_spellings_of_a_kind(values, kind):
    assert kind_of(np.asarray(values, dtype=float)[:, None]) == kind


@pytest.mark.parametrize("name", ["meter", "wind", "status", "power"])
def test_a_later_series_that_breaks_its_kind_is_filled_as_real(name):
    imputer = make("autoregressive", calibrate=True).fit(X[[name]])
    truth = dated(-500 + 5 * ar1(300)).set_axis([name], axis=1)
    holed = truth.mask(punch(np.ones(truth.shape)) != 1)
    assert_allclose(imputer.transform(holed), holed.interpolate(limit_direction="both"))
    assert si.metrics.coverage(truth, *imputer.transform_interval(holed), holed.isna()) > 0.75


@each(["linear", "previous", "autoregressive"])
def test_levels_first_seen_in_transform_are_filled_with(name):
    def frame(values, dtype):
        return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})

    for dtype in ("category", "string", object):
        imputer = make(name).fit(frame(list("aabbcc"), dtype))
        assert imputer.transform(frame(["d", "d", None, "d"], dtype))["x"][2] == "d"
    imputer = make(name).fit(frame([False] * 5, "boolean"))
    assert imputer.transform(frame([True, True, None, True], "boolean"))["x"][2]


def test_a_price_that_starts_late_is_never_carried_back_to_zero():
    truth = dated(
        np.column_stack([np.linspace(0, 100, 200), np.linspace(-40, 60, 200).clip(10)])
        + 0.1 * ar1(200, 2)
    )
    holed = truth.copy()
    holed.iloc[:110, 1] = _
    filled = make("autoregressive").fit_transform(holed)["b"]
    assert filled.min() > 0.1
    assert make("autoregressive", min_value=None).fit_transform(holed)["b"].min() < filled.min()


def test_a_dry_spell_of_held_out_cells_does_not_promise_exact_rain():
    rain = np.zeros((96, 1))
    rain[[10, 11, 39, 64, 80], 0], rain[40:64] = [0.4, 0.2, 11, 0.8, 1.1], _
    imputer = make("auto")
    assert imputer.fit_transform(rain)[40:64].sum() < 11
    assert imputer.expected_error_["mae"].item() > 0.1


def test_a_cap_gives_way_to_a_series_that_passes_it():
    imputer = make("autoregressive").fit(X[["humidity"]])
    assert imputer.transform(X[["humidity"]] + 30).where(MASK).max().max() > 110
    for max_value in ("auto", None):
        imputer = make("autoregressive", max_value=max_value, calibrate=True).fit(X[["humidity"]])
        assert (imputer.transform_interval(X[["humidity"]])[1].max().item() > 100) == (
            not max_value
        )


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"rain": "positive"}, "'rain' cannot be 'positive', since it has a reading of 0"),
        ({"wind": "round"}, "Choose one of"),
        ({"wind": ("circular", -1)}, "not a positive number"),
        ({"snow": "real"}, r"kinds names \['snow'\]"),
    ],
)
def test_a_kind_that_cannot_hold_is_refused(kinds, message):
    with pytest.raises(ValueError, match=message):
        make("linear", kinds=kinds).fit(X)


@each(["linear", "autoregressive"])
def test_kinds_hold_across_dask_partitions(name):
    imputer = make(name, limit_area="inside").fit(X)
    lazy = imputer.transform(dd.from_pandas(X, npartitions=4))
    assert_frame_equal(
        lazy.compute(scheduler="sync"), imputer.transform(X), atol=0.01, check_freq=False
    )


@each(["autoregressive_causal", "auto_causal"])
def test_causal_kinds_and_screens_read_nothing_ahead(name):
    holed = X.copy()
    holed.iloc[898, -1], holed.iloc[899, -1] = 40, _
    imputer = make(name).fit(X[:600])
    assert_allclose(imputer.transform(holed)[:900], imputer.transform(holed[:900]), atol=1e-3)


def test_only_targets_are_filled_and_the_rest_inform():
    truth = dated(record(300))
    holed = truth.mask(punch(np.ones(truth.shape)) != 1).fillna({"b": -200})
    holed = holed.assign(note=[f"entry {n}" for n in range(300)], seen=holed.index)
    imputer = make("autoregressive", targets="a", missing_values=-200)
    filled = imputer.fit_transform(holed)
    assert_frame_equal(filled.drop(columns="a"), holed.drop(columns="a"))
    alone = make("autoregressive").fit_transform(holed[["a"]])
    errors = [gap_error(each["a"], truth["a"], holed["a"]) for each in (filled, alone)]
    assert errors[0] < 0.7 * errors[1]
    assert list(imputer.kinds_) == ["a", "b", "c"]
    assert si.compare([imputer], holed)["skill"].item() > 0.5
    with pytest.raises(ValueError, match=r"'note' is not numeric.*targets"):
        make("linear").fit(holed)
    assert_array_equal(
        make("linear", targets=[1]).fit_transform([[1, 1], [_, _]]), [[1, 1], [_, 1]]
    )


def test_text_that_spells_numbers_or_dates_is_no_category():
    for words in (["1.5", "ERR", "1.5", "2.5"] * 3, ["2024-01-01", "2024-01-02"] * 6):
        with pytest.raises(ValueError, match="not numeric"):
            make("linear").fit(pd.DataFrame({"x": words, "y": 1.0}))
    with pytest.warns(UserWarning, match="series_column='site'"):
        make("linear").fit(pd.DataFrame({"site": list("aaabbb"), "y": [1, 2, _, 7, 8, 9]}))


def test_inside_fills_only_between_readings_of_a_series():
    cube = np.array([[_, 1, _, 3, _], [5, _, 7, _, _]])[..., None]
    expected = np.array([[_, 1, 2, 3, _], [5, 6, 7, _, _]])[..., None]
    assert_array_equal(make("linear", limit_area="inside").fit_transform(cube), expected)
    with pytest.raises(ValueError, match="cannot be causal"):
        make("autoregressive_causal", limit_area="inside").fit(cube)


CLEAN = 20 + 3 * record(1500)
HOLED = punch(CLEAN)
BAD = (np.random.default_rng(2).random(CLEAN.shape) < 0.01) & ~np.isnan(HOLED)


@each(["linear", "autoregressive", "autoregressive_causal", "latc", "auto"])
@pytest.mark.parametrize("fault", ["marker", "spike"])
def test_bad_readings_come_back_untouched_and_inform_nothing(name, fault):
    spikes = CLEAN + np.random.default_rng(3).uniform(40, 400, CLEAN.shape)
    spoiled = np.where(BAD, -9999 if fault == "marker" else spikes, HOLED)
    with warnings.catch_warnings(record=True, action="always") as caught:
        filled = make(name).fit_transform(spoiled)
    named = [each for each in caught if "missing_values=[-9999]" in str(each.message)]
    assert len(named) == (fault == "marker")
    assert_array_equal(filled[BAD], spoiled[BAD])
    clean = make(name).fit_transform(HOLED)
    assert gap_error(filled, CLEAN, HOLED) < 1.1 * gap_error(clean, CLEAN, HOLED)
    assert_array_equal(gaps.suspect(spoiled) == fault, BAD)


@pytest.mark.filterwarnings("ignore:The columns")
def test_a_gap_at_the_same_instant_as_a_marker_is_not_filled_with_it():
    twice = dated(np.arange(200.0)[:, None]).iloc[[*range(51), *range(50, 200)]]
    twice.iloc[50:52] = column(-9999, _)
    assert make("linear").fit_transform(twice)["a"].iloc[50:52].tolist() == [-9999, 50]


def test_a_fault_first_seen_in_transform_is_distrusted_too():
    imputer, later = make("autoregressive", calibrate=True).fit(HOLED), CLEAN[:200].copy()
    later[100] = [999, _, 700.5]
    with pytest.warns(UserWarning, match=r"missing_values=\[999\]"):
        lower, upper = imputer.transform_interval(later)
    assert CLEAN[100, 1] - 4 < lower[100, 1] < upper[100, 1] < CLEAN[100, 1] + 4


def test_replace_fills_faults_and_trust_keeps_them():
    spoiled = CLEAN.copy()
    spoiled[50, 0], spoiled[80, 1], spoiled[200:240, 2] = -9999, 300, CLEAN[200, 2]
    filled = make("autoregressive", outliers="replace", add_indicator=True).fit_transform(spoiled)
    assert np.abs(filled[:, :3] - CLEAN).max() < 1.5
    assert filled[:, 3:].sum(axis=0).tolist() == [1, 1, 39]
    assert gaps.summary(spoiled)[["markers", "spikes", "stuck"]].sum().tolist() == [1, 1, 39]
    spoiled[51, 0] = _
    assert make("linear", outliers="trust").fit_transform(spoiled)[51, 0] < -4000


def test_floors_caps_storms_sales_peaks_and_level_shifts_are_no_faults():
    shift = np.repeat([0, 80], 600) + TRUTH["temperature"]
    machine = np.where(TRUTH["power"] > 0, 1500, TRUTH["temperature"].abs() + 200)
    sales = np.geomspace(5, 500, 1200) * np.tile([1] * 11 + [1.6], 100)
    counts = gaps.suspect(X.assign(shift=shift, machine=machine, sales=sales)).count()
    assert counts[counts > 0].to_dict() == {}


def test_plots_mark_suspect_readings_and_keep_their_scale():
    spoiled = HOLED[:200].copy()
    spoiled[50, 0] = -9999
    ax = plot.fills(spoiled, np.nan_to_num(spoiled, nan=20), 0, rows=slice(None))
    (marks,) = (line for line in ax.lines if line.get_label() == "suspect")
    assert marks.get_xdata().tolist() == [50]
    assert ax.get_ylim()[0] > 0
    assert plot.gaps(spoiled).collections[0].get_offsets().tolist() == [[50, 0]]


def test_stale_photovoltaic_readings_are_found(shared_data):
    table = pd.read_csv(shared_data / "faults" / "records" / "pv_stale.csv")
    is_stuck = gaps.suspect(table["value_normalized"]) == "stuck"
    assert is_stuck[table["stale_data_mask"]].mean() > 0.9
    assert not is_stuck[~table["stale_data_mask"]].any()

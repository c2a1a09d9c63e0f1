"""Cycles: several at once, as durations, and found unasked."""

import numpy as np
import pandas as pd
import pytest
from helpers import IMPUTERS, ar1, dated, each, gap_error, make, punch

from skts_impute import gaps

WITH_PERIOD = ["seasonal", "autoregressive", "latc", "trmf", "auto", "brits", "tcbrnn", "residual"]


def office(n_weeks):
    """Hourly: busy by day, and nearly shut at weekends."""
    hours = np.arange(168 * n_weeks)
    busy = np.exp(2 * np.cos((hours - 13) * np.pi / 12)) * np.where(hours // 24 % 7 < 5, 1, 0.2)
    return dated(busy[:, None] + 0.1 * ar1(len(hours), memory=0.5))


@each(WITH_PERIOD)
def test_every_imputer_takes_several_cycles_and_durations(name):
    assert "period" in IMPUTERS[name].get_params()
    X = dated(punch(office(2).to_numpy()))
    imputer = make(name, period=["7D", pd.Timedelta(days=1)]).fit(X)
    assert imputer.period_ == 24
    expected = make(name, period=(24, 168)).fit_transform(X)
    pd.testing.assert_frame_equal(imputer.transform(X), expected)


@pytest.mark.parametrize("period", ["soon", "24", 0, 2.5, [24, None], "-1D"])
def test_a_period_that_is_none_is_refused(period):
    with pytest.raises(ValueError, match="Give a whole number of steps, a duration"):
        make("autoregressive", period=period).fit(office(1))


def test_a_duration_needs_times():
    with pytest.raises(ValueError, match="no dates or durations"):
        make("auto", period="1D").fit(office(1).to_numpy())


@each(["seasonal", "autoregressive", "auto"])
def test_a_lost_weekend_is_filled_as_a_weekend(name):
    truth = office(5)
    X = truth.copy()
    X.iloc[2 * 168 + 120 : 3 * 168] = np.nan
    assert gap_error(make(name).fit_transform(X), truth, X) < 0.25


@each(["seasonal", "autoregressive"])
def test_cycles_that_do_not_nest_are_both_followed(name):
    steps = np.arange(1500)[:, None] * 2 * np.pi
    truth = np.sin(steps / 12) + 2 * np.sin(steps / 53) + 0.05 * ar1(1500)
    X = gaps.hide(truth, gaps.block_mask(truth, 0.15, 40, random_state=0))
    one, both = (gap_error(make(name, period=p).fit_transform(X), truth, X) for p in (12, [12, 53]))
    assert both < 0.15
    assert both < one


def test_a_gap_follows_the_cycles_that_are_like_its_own():
    """Days are of two kinds at random, so neither the profile nor the day before can tell."""
    hours, kinds = np.arange(24), np.random.default_rng(0).integers(2, size=60)
    shapes = np.array([np.sin(hours * np.pi / 12), np.sin(hours * np.pi / 4)])
    truth = dated(shapes[kinds].reshape(-1, 1) + 0.05 * ar1(1440, memory=0))
    X = truth.mask((truth.index.hour.isin(range(9, 16)) & (truth.index.day % 4 == 0))[:, None])
    ours, theirs = (
        gap_error(make(n).fit_transform(X), truth, X) for n in ("auto", "autoregressive")
    )
    assert ours < 0.75 * theirs

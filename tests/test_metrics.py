import numpy as np
import pandas as pd
import pytest
from helpers import _, column
from scipy import stats

from skts_impute import metrics


def test_errors_are_pooled_over_cells_of_any_container():
    truth, filled = [column(1, 2, _), column(-5)], [column(1, 5, 9), column(-1)]
    assert metrics.mae(truth, filled) == pytest.approx(7 / 3)
    assert metrics.rmse(truth, filled) == pytest.approx((25 / 3) ** 0.5)
    frames = [pd.DataFrame(np.vstack(each)) for each in (truth, filled)]
    assert metrics.mre(*frames, mask=column(0, 1, 1, 1) > 0) == 1


def test_unfilled_or_mismatched_cells_are_refused():
    with pytest.raises(ValueError, match="1 scored cells were not filled"):
        metrics.mae(column(1, 2), column(1, _))
    with pytest.raises(ValueError, match="shape"):
        metrics.mae(column(1, 2), column(1))


def test_interval_measures():
    arguments = column(0, 3), column(-1, -1), column(1, 1)
    assert metrics.coverage(*arguments) == 0.5
    assert metrics.interval_score(*arguments, coverage=0.9) == pytest.approx(2 + 20 * 2 / 2)


def test_crps_of_a_standard_normal():
    values = np.random.default_rng(0).standard_normal((5, 20000, 1))
    assert metrics.crps(values[0], list(values[1:])) == pytest.approx(np.pi**-0.5, abs=0.01)


def test_parzen_with_one_sample_is_gaussian_even_far_away():
    y = np.array([0.3, 1e4])
    assert metrics.nlpd(y, np.zeros((2, 1)), 0.5) == pytest.approx(
        -stats.norm.logpdf(y, scale=0.5).mean()
    )

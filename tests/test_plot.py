import numpy as np
import pandas as pd
import pytest
from helpers import _, dated, make, punch, record
from matplotlib import pyplot
from numpy.testing import assert_array_equal

from skts_impute import SASAClassifier, plot
from skts_impute.datasets import make_panel


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")


def test_gaps_show_the_mask_and_stay_small():
    X = punch(record())
    assert_array_equal(plot.gaps(dated(X)).images[0].get_array(), np.isnan(X).T)
    ax = plot.gaps(punch(np.ones((5000, 200))))
    assert ax.images[0].get_array().shape == (200, 1000)
    assert len(ax.get_yticklabels()) <= 40


def test_gap_lengths_count_cells():
    bars = plot.gap_lengths(np.array([[1, _, 1, _, _, _, 1]]).T).patches
    assert [bar.get_height() for bar in bars] == [1, 0, 3]
    assert plot.gap_lengths(np.ones((3, 1))).patches[0].get_height() == 0


def test_fills_show_the_longest_gap_with_interval_and_truth():
    truth = dated(record(900))
    X = truth.copy()
    X.iloc[500:530, 1] = _
    X, truth = X[::-1], truth[::-1]
    imputer = make("linear", calibrate=True).fit(X)
    ax = plot.fills(X, imputer.transform(X), interval=imputer.transform_interval(X), truth=truth)
    lines = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert ax.get_title("left") == "b"
    assert_array_equal(lines["truth"][~np.isnan(lines["truth"])], truth["b"][::-1].iloc[499:531])
    assert len(ax.collections) == 1


def test_a_long_record_is_thinned_without_losing_a_spike():
    X = punch(np.zeros((200_000, 1)))
    X[12345] = 80
    readings = plot.fills(X, np.nan_to_num(X), rows=slice(None)).lines[-1].get_ydata()
    assert len(readings) <= 4000
    assert np.nanmax(readings) == 80


def test_models():
    assert plot.comparison(pd.DataFrame({"mae": [2, 1]}, ["a", "b"])).patches[-1].get_width() == 1
    model = SASAClassifier(max_epochs=2).fit(*make_panel(120, 6, 3))
    assert [len(line.get_xdata()) for line in plot.training(model).lines] == [2, 2]
    assert_array_equal(plot.structure(model).images[0].get_array(), model.structure_)
    with pytest.raises(ValueError, match="no trained network"):
        plot.training(make("linear"))

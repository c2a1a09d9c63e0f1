import numpy as np
import pandas as pd
import pytest
from helpers import _, ar1, column, dated, long_frame, punch

from skts_impute import gaps

FULL = ar1(4000, 6)
MASKS = [
    gaps.point_mask,
    gaps.block_mask,
    gaps.outage_mask,
    gaps.value_dependent_mask,
    gaps.copied_mask,
]


def test_time_since_a_reading_is_recomputed_backward():
    X = pd.DataFrame(column(1, _, _, 1, _, 1), index=[0.0, 2, 7, 9, 14, 15])
    step = 1.0
    assert (gaps.time_since_reading(X)[0] * step).tolist() == [0, 2, 7, 9, 5, 6]
    assert (gaps.time_since_reading(X, backward=True)[0] * step).tolist() == [9, 7, 2, 6, 1, 0]


def test_time_since_a_reading_ignores_the_cell_itself():
    assert (
        gaps.time_since_reading(column(1, _, 1))[2] == gaps.time_since_reading(column(1, _, _))[2]
    )


def test_gaps_end_with_their_series():
    X = [column(1, _, _), column(_, 2)]
    assert gaps.gap_lengths(X).tolist() == [2, 1]
    assert gaps.summary(X).iloc[0].tolist() == [2, 3, 0.6, 2, 1.5, 2, "real", 0, 0, 0]


@pytest.mark.parametrize("simulate", MASKS)
def test_masks_hide_the_asked_share_of_readings_in_the_form_of_x(simulate):
    X = long_frame(punch(FULL).reshape(4, 1000, 6)).sample(frac=1, random_state=0)
    mask = simulate(X, 0.2, random_state=0)
    assert mask.index.equals(X.index)
    assert not (mask & X.isna()).any(axis=None)
    assert mask.sum().sum() / X.count().sum() == pytest.approx(0.2, abs=0.03)
    assert gaps.hide(X, mask).isna().equals(mask | X.isna())
    assert mask.equals(simulate(X, 0.2, random_state=0))


def test_each_mask_has_its_shape():
    blocks = gaps.hide(FULL, gaps.block_mask(FULL, 0.05, 10, random_state=0))
    assert gaps.gap_lengths(blocks).median() == 10
    outages = gaps.outage_mask(FULL, random_state=0)
    assert (outages.all(axis=1) == outages.any(axis=1)).all()
    assert FULL[gaps.value_dependent_mask(FULL, random_state=0)].mean() > 1


def test_copies_keep_lengths_outages_and_scatter():
    X = gaps.hide(FULL, gaps.outage_mask(FULL, 0.05, 15, random_state=0))
    copied = gaps.copied_mask(X, random_state=1)
    assert (copied.all(axis=1) == copied.any(axis=1)).all()
    assert gaps.gap_lengths(gaps.hide(FULL, copied)).median() == 15
    scattered = gaps.copied_mask(punch(FULL, 0.3), random_state=1)
    assert gaps.gap_lengths(gaps.hide(FULL, scattered)).mean() < 1.15


def test_hide_keeps_the_keys():
    X = dated(FULL[:50]).reset_index()
    mask = gaps.point_mask(X, 0.5, time_column="time", random_state=0)
    hidden = gaps.hide(X, mask, time_column="time")
    assert hidden["time"].equals(X["time"])
    assert hidden.isna().sum().sum() == mask.sum().sum() > 0


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"rate=1\.5"):
        gaps.point_mask(FULL, 1.5)
    with pytest.raises(ValueError, match="The mask has shape"):
        gaps.hide(FULL, np.ones((2, 2), dtype=bool))

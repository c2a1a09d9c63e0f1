"""Errors on a bundled and a generated record, which show a loss of accuracy without shared data.

Each ceiling is about 5% above the error that was measured, as a share of linear interpolation's.
"""

import functools

import numpy as np
import pytest
from helpers import ar1, dated, gap_error, make

from skts_impute import AutoImputer, gaps
from skts_impute.datasets import load_pedestrians

#: On the pedestrians, and on the generated record.
CEILINGS = {
    "default": (0.37, 0.39),
    "auto": (0.39, 0.39),
    "auto_causal": (0.44, 0.49),
    "autoregressive": (0.41, 0.38),
    "autoregressive_log": (0.38, 0.38),
    "autoregressive_causal": (0.44, 0.47),
    "seasonal": (0.53, 0.7),
    "pchip": (1.05, 0.99),
    "latc": (0.42, 0.55),
    "tnn": (0.42, 0.67),
    "halrtc": (0.46, 0.9),
    "cp": (0.45, 0.64),
    "trmf": (0.49, 0.58),
    "mf": (0.67, 1.27),
}


@functools.cache
def task(record):
    """The truth in standard deviations, and a copy with points and blocks lost."""
    if record == "pedestrians":
        truth = load_pedestrians().iloc[:1200, :5].astype(float).interpolate(limit_direction="both")
    else:
        day = np.sin(np.arange(1000)[:, None] * np.pi / 12 + np.arange(4))
        shared = ar1(1000, 2, 0.97) @ np.random.default_rng(0).uniform(0.1, 0.3, (2, 4))
        truth = dated(day + shared + 0.15 * ar1(1000, 4, 0.7, seed=1))
    truth = truth / truth.std()
    mask = gaps.point_mask(truth, 0.1, random_state=0)
    return truth, gaps.hide(truth, mask | gaps.block_mask(truth, 0.15, (3, 20), random_state=0))


def error_ratio(name, record):
    truth, X = task(record)
    imputer = AutoImputer(random_state=0) if name == "default" else make(name)
    ours, linear = (
        gap_error(each.fit_transform(X), truth, X) for each in (imputer, make("linear"))
    )
    return ours / linear


@pytest.mark.parametrize("record", ["pedestrians", "generated"])
@pytest.mark.parametrize("name", list(CEILINGS))
def test_the_error_has_not_risen(name, record):
    assert error_ratio(name, record) < CEILINGS[name][record == "generated"]

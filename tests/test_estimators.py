"""Parameters, the state that fit leaves, and imputers as parts of others."""

from dataclasses import fields

import numpy as np
import pytest
from helpers import IMPUTERS, dated, gap_error, make, punch, record
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer

from skts_impute.imputers.experts import as_method
from skts_impute.io.reading import read
from skts_impute.panel.scaling import Scaler

TRUTH = dated(50 + record(600) * [1, 10, 5])
X = TRUTH.mask(punch(np.ones(TRUTH.shape)) != 1)
ONE_OF_EACH = {type(each): name for name, each in IMPUTERS.items()}.values()


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_word_is_no_boolean(name):
    flags = [each.name for each in fields(make(name)) if isinstance(each.default, bool)]
    for flag in [*flags, "verbose"]:
        with pytest.raises(ValueError, match=f"{flag}='False' is not valid"):
            make(name, **{flag: "False"}).fit(X)


def test_a_refit_leaves_nothing_stale_and_a_failed_one_nothing_at_all():
    imputer = make("seasonal", calibrate=True).fit(X)
    imputer.set_params(method="linear", calibrate=False).fit(X.to_numpy())
    assert (imputer.period_, imputer.expected_error_) == (None, None)
    assert not hasattr(imputer, "feature_names_in_")
    with pytest.raises(ValueError, match="no reading at all"):
        imputer.fit(X * np.nan)
    assert vars(imputer) == vars(make("linear"))
    with pytest.raises(NotFittedError):
        imputer.transform(X)


def as_expert(imputer, X):
    """What the imputer fills when it is one of an ensemble's experts."""
    parsed = read(X)
    scaler = Scaler.fit(parsed.panel)
    panel = scaler.standardize(parsed.panel)
    model = as_method(imputer, parsed.schema).fit(panel, np.random.default_rng(0))
    return np.where(panel.missing, scaler.decode(model.fill(panel)), X)


@pytest.mark.parametrize("settings", [{"standardize": False}, {"max_value": {"b": 50}}])
def test_an_expert_keeps_its_own_settings(settings):
    expected = make("tnn", **settings).fit_transform(X)
    assert_allclose(as_expert(make("tnn", **settings), X), expected, atol=0.05)
    assert gap_error(as_expert(make("tnn"), X), expected, X) > 0.1


@pytest.mark.parametrize("imputer", [make("seasonal"), KNNImputer()], ids=["ours", "outside"])
def test_a_frozen_expert_fills_as_it_does_alone(imputer):
    frozen, later = FrozenEstimator(imputer.fit(TRUTH[:300])), X[305:]
    assert_allclose(as_expert(frozen, later), imputer.transform(later), atol=1e-3)
    ensemble = make("auto", experts={"frozen": frozen}).fit(later)
    assert ensemble.report_.loc["frozen", "skill"] > 0
    with pytest.raises(ValueError, match="other columns"):
        ensemble.fit(later[["b", "a", "c"]])

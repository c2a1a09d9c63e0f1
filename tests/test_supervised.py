"""CGAN regression and SASA."""

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from helpers import make, punch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skts_impute import CGANRegressor, SASAClassifier, SASARegressor
from skts_impute.datasets import make_conditional, make_panel
from skts_impute.supervised.associations import SASA, SegmentLSTMs, discrepancy, sparsemax
from skts_impute.supervised.validation import split_blocks

BRIEF = {"max_epochs": 4, "steps_per_epoch": 40, "random_state": 0}
TINY = BRIEF | {"max_epochs": 2, "steps_per_epoch": 3}
CUBE, LABELS = make_panel(300, 12, 4, random_state=0)


@pytest.mark.parametrize(
    ("kind", "mean", "floor"),
    [
        ("exponential", lambda x: x + np.exp(0.5), 4.67),
        ("heteroscedastic", lambda x: x + 0.001 + 0.5 * np.abs(x), 0.251),
        ("butterfly", lambda x: 0 * x, 0.138),
    ],
)
def test_the_synthetic_sets_reach_their_floors(kind, mean, floor):
    X, y = make_conditional(kind, 400_000, random_state=0)
    assert np.mean((y - mean(X[:, 0])) ** 2) == pytest.approx(floor, rel=0.04)


def test_cgan_draws_both_modes():
    model = CGANRegressor(max_epochs=15, random_state=0).fit(
        *make_conditional("multimodal", random_state=0)
    )
    draws = model.sample_y([[0.2]], 1000)[0]
    assert min(np.mean(np.abs(draws - mode) < 0.09) for mode in (0.44, 0.8)) > 0.25


def test_cgan_learns_spread_in_raw_units_for_several_outputs():
    X, y = make_conditional("heteroscedastic", 600, random_state=0)
    model = CGANRegressor(max_epochs=8, random_state=0).fit(
        1000 + 50 * X, np.column_stack([y, 300 - 20 * y])
    )
    probes = [[1000], [1100]]
    draws, quantiles = model.sample_y(probes, 500), model.predict_quantiles(probes, [0.1, 0.9])
    assert (draws.shape, quantiles.shape) == ((2, 2, 500), (2, 2, 2))
    assert (draws[1].std(axis=1) > 2 * draws[0].std(axis=1)).all()
    assert np.corrcoef(draws[1])[0, 1] < -0.8
    assert_allclose(model.predict(probes), [[0, 300], [3, 240]], atol=0.5, rtol=0.04)


def test_sparsemax():
    scores = torch.tensor([1, 0.5, -1.0])
    assert sparsemax(scores + 7).tolist() == [0.75, 0.25, 0]
    assert torch.autograd.gradcheck(
        sparsemax, torch.tensor([[0.3, 0.1, -2, 0.45]], dtype=float, requires_grad=True)
    )


def network():
    rng = np.random.default_rng(0)
    return SASA(
        SegmentLSTMs(4, 5, [2, 6, 12], rng), 2, torch.nn.functional.cross_entropy, (1, 1), 0, rng
    )


def test_attention_sums_to_one_and_skips_the_variable_itself():
    _, alpha, beta = network().attend(torch.tensor(CUBE[:9], dtype=torch.float32))
    assert_allclose(alpha.sum(dim=-1).detach(), 1, atol=1e-5)
    assert_allclose(beta.sum(dim=(2, 3)).detach(), 1, atol=1e-5)
    assert not beta.diagonal(dim1=1, dim2=2).any()


@pytest.mark.parametrize("which", [1, 2], ids=["alpha", "beta"])
def test_alignment_is_zero_for_equal_batches_and_otherwise_trains_the_lstms(which):
    model, x = network(), torch.tensor(CUBE[:9], dtype=torch.float32)
    assert discrepancy(model.attend(torch.cat([x, x]))[which], 9) < 1e-12
    discrepancy(model.attend(torch.cat([x, x + 1]))[which], 9).backward()
    assert model.segments.of_state.weight.grad.abs().max() > 0


def test_a_segment_ignores_older_values_and_other_variables():
    x = torch.tensor(CUBE[:1], dtype=torch.float32, requires_grad=True)
    network().segments(x)[0, 2, 1].sum().backward()
    assert x.grad[0].nonzero().tolist() == [[step, 2] for step in range(6, 12)]


def test_validation_blocks_share_the_episodes_and_keep_a_margin():
    labels = np.zeros(10_000)
    labels[1000:1600] = labels[7000:7500] = 1
    kept, held = split_blocks(labels, 0.2, 6, np.random.default_rng(0))
    assert 0.1 < labels[held].sum() / labels.sum() < 0.4
    assert np.abs(kept[:, None] - held[np.abs(np.gradient(held)) > 1]).min() == 7


def test_sasa_learns_and_tells_its_structure():
    model = SASAClassifier(**BRIEF).fit(CUBE[:200], LABELS[:200])
    assert model.score(CUBE[200:], LABELS[200:]) > 0.9
    assert_allclose(model.structure_.sum(axis=1), 1)
    y = 100 + 10 * CUBE[:, -1, 0]
    assert (
        SASARegressor(**BRIEF | {"max_epochs": 6})
        .fit(CUBE[:200], y[:200])
        .score(CUBE[200:], y[200:])
        > 0.8
    )


def test_alignment_brings_the_domains_structures_together():
    def distance(weight):
        model = SASAClassifier(
            alpha_weight=weight, beta_weight=weight, validation_fraction=0, **BRIEF
        )
        model.fit(CUBE, LABELS, X_target=CUBE + 1.5)
        both = (np.concatenate([CUBE, CUBE + 1.5]) - CUBE.mean(axis=(0, 1))) / CUBE.std(axis=(0, 1))
        return discrepancy(model.net_.module_.attend(torch.tensor(both).float())[2], len(CUBE))

    assert distance(5) < 0.5 * distance(0)


def test_the_target_is_imputed_on_its_way_through_a_pipeline():
    source, target = punch(CUBE[:200]), punch(CUBE[200:] + 1)
    steps = [("impute", make("linear")), ("sasa", SASAClassifier(**TINY))]
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(ValueError, match="transform_input"):
            Pipeline(steps).fit(source, LABELS[:200], X_target=target)
        pipeline = Pipeline(steps, transform_input=["X_target"]).fit(
            source, LABELS[:200], X_target=target
        )
    source, filled = map(pipeline[0].transform, (source, target))
    by_hand = SASAClassifier(**TINY).fit(source, LABELS[:200], X_target=filled)
    assert_array_equal(pipeline.predict_proba(target), by_hand.predict_proba(filled))
    alone = SASAClassifier(**TINY).fit(source, LABELS[:200])
    assert not np.allclose(alone.predict_proba(filled), by_hand.predict_proba(filled))


@pytest.mark.parametrize("kind", [CGANRegressor, SASAClassifier, SASARegressor])
def test_a_refit_forgets_the_last_fit_and_a_failed_one_leaves_none(kind):
    model = kind(**TINY).fit(pd.DataFrame(CUBE[:, 0], columns=list("abcd")), LABELS)
    assert not hasattr(model.fit(CUBE[:, 0], LABELS), "feature_names_in_")
    with pytest.raises(ValueError, match="5"):
        model.fit(CUBE[:, 0], LABELS[:5])
    with pytest.raises(NotFittedError):
        check_is_fitted(model)


@pytest.mark.parametrize("kind", [CGANRegressor, SASAClassifier])
def test_verbose_must_be_a_boolean(kind):
    with pytest.raises(ValueError, match="verbose='False'"):
        kind(verbose="False").fit(CUBE[:, 0], LABELS)

"""The networks' accuracy, and their own properties."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import NEURAL, ar1, each, gap_error, make, punch, record
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV

from skts_impute import AutoregressiveImputer
from skts_impute.methods.season import Season
from skts_impute.neural import GRUICell
from skts_impute.neural.adversarial import Critic
from skts_impute.neural.base import hidden_error
from skts_impute.neural.batches import Round
from skts_impute.neural.correction import FeatureRegression, SparseRegression
from skts_impute.neural.mrnn import _Scan
from skts_impute.neural.tcbrnn import GapGate
from skts_impute.panel import Panel
from skts_impute.panel.interpolation import interpolate
from skts_impute.panel.windows import Windows

pytestmark = pytest.mark.filterwarnings("ignore:The row order")
X = punch(record(96))
LONGER = {"max_epochs": 5, "steps_per_epoch": 20, "hidden_size": 16, "window": 12, "lr": 0.02}


def batch_of(values, length=12):
    panel = Panel.from_array(values.astype("f4"))
    return Round(panel, panel.missing, guess=interpolate(panel)).batch(
        Windows.covering(panel, length, length)
    )


def trained(name, **params):
    return make(name, steps_per_epoch=5, **params).fit(X).net_.module_


def influence(function, batch, cell):
    """How the output at one cell depends on each input value."""
    changes = torch.zeros(len(batch.values), batch.values.shape[2])
    for step, feature in np.ndindex(changes.shape):
        values = batch.values.clone()
        values[step, cell[1], feature] += 1
        changes[step, feature] = (function(replace(batch, values=values)) - function(batch))[
            cell
        ].detach()
    return changes


#: Each network's error as a share of linear interpolation's: just over its worst of three seeds.
BOUNDS = {
    "tcbrnn": 0.205,
    "tcbrnn_published": 0.46,
    "brits": 0.25,
    "brits_published": 0.45,
    "dropout": 0.2,
    "dropout_published": 0.58,
    "gan": 0.2,
    "e2gan": 1.8,
    "residual": 0.26,
}


@each(BOUNDS)
def test_it_is_as_accurate_as_it_has_been(name):
    truth = record(400, 4)
    gappy = punch(truth)
    gappy[100:110, 0] = gappy[300:320, 2] = np.nan
    error = gap_error(make(name, **LONGER).fit_transform(gappy), truth, gappy)
    assert error < BOUNDS[name] * gap_error(make("linear").fit_transform(gappy), truth, gappy)


@each(["brits", "brits_published", "dropout", "gan", "residual"])
def test_a_copy_of_white_noise_is_filled_from_its_twin(name):
    truth = ar1(600, memory=0) * [1, 1]
    gappy = truth.copy()
    gappy[::7, 1] = np.nan
    assert (
        gap_error(make(name, **LONGER | {"max_epochs": 10}).fit_transform(gappy), truth, gappy)
        < 0.25
    )


def first_round(name, panel):
    method, rng = make(name).build_method(), np.random.default_rng(0)
    prepare = method.fit_preprocessor(panel, Season.fit(panel, None), np.random.default_rng(0))
    hidings = method.hidings(panel, None, rng)
    return next(method.training_rounds(hidings, panel.values.size, prepare, rng))


@each(NEURAL)
def test_hidden_cells_reach_the_network_only_as_targets(name):
    panel = Panel.from_array(X.astype("f4"))
    round_, truth = first_round(name, panel)
    batch = round_.batch(windows := Windows.covering(panel, 24, 24))
    assert not (batch.observed.bool() & ~round_.target(windows, truth).isnan()).any()
    assert np.isnan(round_.panel.values[round_.wanted]).all()


@each(["tcbrnn", "residual"])
def test_held_out_cells_do_not_train_the_network(name):
    method = make(name, period=12, max_epochs=1).build_method()
    panel = Panel.from_array(X.astype("f4"))
    (first,) = method.fit_and_validate(panel, np.random.default_rng(0))[1]
    changed = panel.with_values(np.where(first.holdout.mask, np.float32(9), panel.values))
    (second,) = method.fit_and_validate(changed, np.random.default_rng(0))[1]
    assert (second.holdout.truth == 9).all()
    assert_array_equal(first.fills, second.fills)


def test_a_folds_completion_does_not_know_the_fold():
    panel = Panel.from_array(X.astype("f4"))
    first = first_round("tcbrnn", panel)[0]
    changed = panel.with_values(np.where(first.wanted, np.float32(99), panel.values))
    assert first.wanted.any()
    assert_array_equal(first_round("tcbrnn", changed)[0].guess, first.guess)


def test_backward_gaps_are_recomputed():
    values = np.array([1, np.nan, np.nan, 1, np.nan, 1], dtype="f4")[:, None]
    panel = Panel(values, np.array([0.0, 2, 7, 9, 14, 15]), np.array([0, 6]))
    batch = Round(panel, panel.missing).batch(Windows.covering(panel, 6, 6))
    assert batch.gaps_both_ways.flatten(1).tolist() == [[0, 2, 7, 9, 5, 6], [0, 1, 6, 2, 7, 9]]


def test_a_batch_with_no_target_is_harmless():
    estimate = torch.ones(3, requires_grad=True)
    loss = hidden_error(estimate, torch.full((3,), torch.nan))
    assert loss == 0
    assert torch.autograd.grad(loss, estimate)[0].eq(0).all()


def test_brits_never_reads_the_cell_or_the_future():
    rits = trained("brits_published").rits

    def ahead(batch):
        return rits(
            *map(batch.ways.split, (batch.values, batch.observed)), batch.gaps_both_ways
        ).combined[0]

    effects = influence(ahead, batch_of(record(12)), (5, 0, 1))
    assert effects[5, 1] == 0
    assert not effects[6:].any()
    assert effects[5, 0] != 0
    assert effects[4, 1] != 0


def test_mrnn_never_reads_the_cell_and_its_streams_keep_apart():
    network, batch = trained("dropout_published"), batch_of(record(24))
    across = influence(network, batch, (5, 0, 1))
    assert across[5, 1] == 0
    assert across[5, 0] != 0
    within = influence(lambda each: network.estimate(each)[1], batch, (5, 0, 1))
    assert not within[:, [0, 2]].any()
    assert within[[4, 6], 1].all()
    swapped = batch_of(np.roll(record(24), 12, axis=0).reshape(2, 12, 3))
    assert_allclose(
        network(swapped).flip(1).detach(),
        network(batch_of(record(24).reshape(2, 12, 3))).detach(),
        atol=1e-6,
    )


def test_the_handwritten_gradients_are_right():
    torch.manual_seed(0)
    z, weight, readout = (
        torch.randn(shape, dtype=float) for shape in ((2, 5, 3, 4), (2, 7, 3), (2, 3))
    )
    assert torch.autograd.gradcheck(
        _Scan.apply, (z, weight.requires_grad_(), readout.requires_grad_())
    )
    cell, x = GRUICell(2, 3, rng=0), torch.rand(4, 5, 2)
    state = None
    for row in x:
        state = cell(row, row, state)
    stepwise = torch.autograd.grad(state.sum(), list(cell.parameters()))
    torch.testing.assert_close(
        torch.autograd.grad(cell.scan(x, x)[-1].sum(), list(cell.parameters())), stepwise
    )


def test_dropout_draws_are_identical_at_rate_zero():
    first, second = make("dropout", dropout=0).fit(X).sample(X, 2)
    assert_array_equal(first, second)


@each(["gan", "dropout"])
def test_draws_really_differ(name):
    truth = ar1(600, 2)
    gappy = punch(truth)
    draws = make(name, **LONGER).fit(gappy).sample(gappy, 2)
    assert 0.5 < gap_error(*draws, gappy) / gap_error(draws[0], truth, gappy) < 1.5


def test_the_published_tcbrnn_loss_is_minimised_by_ignoring_the_network():
    network, batch = trained("tcbrnn", form="published_loss"), batch_of(X)
    assert network.loss(batch, batch.values) > 0.1
    network.gate.bias.data.fill_(50)
    assert network.loss(batch, batch.values) < 1e-12
    assert_allclose(network(batch).detach(), batch.guess)


def test_the_gate_falls_as_a_gap_grows():
    shares = GapGate(1)(torch.arange(20.0).view(1, -1, 1, 1))
    assert (shares.diff(dim=1) < 0).all()


def test_honest_training_beats_the_completer_where_low_rank_cannot_help():
    truth = ar1(900, 3, memory=0.97)
    gappy = punch(truth)
    error = gap_error(make("tcbrnn_published", **LONGER).fit_transform(gappy), truth, gappy)
    assert error < 0.95 * gap_error(make("halrtc").fit_transform(gappy), truth, gappy)


@pytest.mark.parametrize("completer", [SimpleImputer(), AutoregressiveImputer()])
def test_any_imputer_completes(completer):
    filled = make("tcbrnn", completer=completer).fit_transform(X)
    assert np.isfinite(filled).all()
    assert not np.allclose(filled, make("tcbrnn").fit_transform(X))


def test_the_default_completer_is_searchable():
    grid = {"completer__method": ["cp", "tnn"], "hidden_size": [4]}
    search = GridSearchCV(make("tcbrnn"), grid, cv=2, error_score="raise").fit(punch(record(200)))
    assert search.best_estimator_.completer.method == search.best_params_["completer__method"]
    assert len(set(search.cv_results_["mean_test_score"])) == 2


def test_grui_is_a_gru_without_decay_and_forgets_after_a_long_gap():
    cell, x, h = GRUICell(2, 3, rng=0), torch.rand(4, 2), torch.rand(4, 3)
    cell.fading.weight.data.zero_()
    u, r = torch.sigmoid(x @ cell.gate_inputs.weight + h @ cell.gate_weight).chunk(2, dim=1)
    fresh = torch.tanh(x @ cell.fresh_inputs.weight + (r * h) @ cell.fresh_weight)
    torch.testing.assert_close(cell(x, 9 * x, h), (1 - u) * h + u * fresh)
    cell.fading.weight.data.fill_(1)
    torch.testing.assert_close(cell(x, x + 1e4, h), cell(x, x + 1e4))


def test_a_critic_step_raises_real_scores_over_fake_ones():
    critic, batch = Critic(3, 3, 8, np.random.default_rng(0)), batch_of(record(48))
    fake = 0 * batch.values + 1

    def margin():
        return (
            critic(batch.values, batch.since, batch.real, None)
            - critic(fake, batch.since, batch.real, None)
        ).mean()

    before, (loss, parameters) = margin(), critic.update(batch.values, fake, batch.since, batch)
    loss.backward()
    torch.optim.SGD(parameters, lr=0.05).step()
    assert margin() > before


def test_the_second_stage_fits_the_readings_and_changes_no_weight():
    network, batch = trained("two_stage"), batch_of(record(24))
    weights = [each.clone() for each in network.state_dict().values()]
    misfits = []
    for network.n_searches in (0, 30):
        misfits.append(((network(batch) - batch.values) ** 2).mean())
    assert misfits[1] < misfits[0]
    torch.testing.assert_close(list(network.state_dict().values()), weights, atol=0, rtol=0)


@each(NEURAL)
def test_padding_changes_nothing(name):
    imputer = make(name).fit(X)
    assert_allclose(
        imputer.transform([X[:7], X[10:40]])[0], imputer.transform([X[:7]])[0], atol=1e-4
    )


def test_no_jump_at_a_seam():
    truth = np.sin(np.arange(103) / 15)[:, None] * [1, 2]
    gappy = truth.copy()
    gappy[10:, 1] = np.nan
    filled = make("residual", **LONGER | {"window": 24}).fit(truth).transform(gappy)
    assert np.abs(np.diff(filled[:, 1])).max() < 0.25


def test_the_sparse_regression_learns_as_the_dense_one():
    rng = np.random.default_rng(0)
    start = rng.standard_normal((9, 9)) * (rng.random((9, 9)) < 0.3) * (1 - np.eye(9))
    x = torch.tensor(rng.standard_normal((5, 4, 9)), dtype=torch.float32)
    layers = [FeatureRegression(start), SparseRegression(start, np.count_nonzero(start, 0).max())]
    for layer in layers:
        layer(x).square().sum().backward()
        torch.optim.SGD(layer.parameters(), lr=0.01).step()
    torch.testing.assert_close(layers[0](x), layers[1](x))

"""The networks' own properties, and their training."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import NEURAL, ar1, each, gap_error, make, punch, record
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from skorch.callbacks import Callback

from skts_impute import AutoregressiveImputer
from skts_impute.neural import GRUICell
from skts_impute.neural.adversarial import Critic
from skts_impute.neural.base import hidden_error
from skts_impute.neural.batches import Round
from skts_impute.neural.mrnn import _Scan
from skts_impute.neural.tcbrnn import GapGate, PublishedTCBRNN
from skts_impute.panel import Panel
from skts_impute.panel.interpolation import interpolate
from skts_impute.panel.windows import Windows

pytestmark = pytest.mark.filterwarnings("ignore:The row order")
X = punch(record(96))
CORRECTED = ["tcbrnn", "brits", "dropout", "gan", "residual"]
LONGER = {"max_epochs": 5, "steps_per_epoch": 20, "hidden_size": 16, "window": 12, "lr": 0.02}


def batch_of(values, length=12):
    panel = Panel.from_array(values.astype("f4"))
    return Round(panel, panel.missing, guide=interpolate(panel)).batch(
        Windows.covering(panel, length, length)
    )


def trained(name):
    return make(name, steps_per_epoch=5).fit(X).net_.module_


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


@each([*CORRECTED, "tcbrnn_published", "brits_published", "dropout_published"])
def test_it_beats_the_mean_clearly(name):
    truth = record(400, 4)
    gappy = punch(truth)
    error = gap_error(make(name, **LONGER).fit_transform(gappy), truth, gappy)
    assert error < 0.4 * gap_error(make("mean").fit_transform(gappy), truth, gappy)


@each(["brits", "brits_published", "dropout", "gan", "residual"])
def test_a_copy_of_white_noise_is_filled_from_its_twin(name):
    truth = ar1(600, memory=0) * [1, 1]
    gappy = truth.copy()
    gappy[::7, 1] = np.nan
    assert (
        gap_error(make(name, **LONGER | {"max_epochs": 10}).fit_transform(gappy), truth, gappy)
        < 0.25
    )


@each(NEURAL)
def test_hidden_cells_reach_the_network_only_as_targets(name):
    imputer, rng = make(name).fit(X), np.random.default_rng(0)
    panel = Panel.from_array(X.astype("f4"))
    round_, truth = next(imputer._rounds(panel, rng))
    batch = round_.batch(windows := Windows.covering(panel, 24, 24))
    assert not (batch.observed.bool() & ~round_.target(windows, truth).isnan()).any()
    assert np.isnan(round_.panel.values[round_.wanted]).all()


def test_a_folds_completion_does_not_know_the_fold():
    imputer, panel = make("tcbrnn").fit(X), Panel.from_array(X.astype("f4"))
    first = next(imputer._rounds(panel, np.random.default_rng(0)))[0]
    changed = panel.with_values(np.where(first.wanted, np.float32(99), panel.values))
    assert first.wanted.any()
    assert_array_equal(
        next(imputer._rounds(changed, np.random.default_rng(0)))[0].guide, first.guide
    )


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

    pull = influence(ahead, batch_of(record(12)), (5, 0, 1))
    assert pull[5, 1] == 0
    assert not pull[6:].any()
    assert pull[5, 0] != 0
    assert pull[4, 1] != 0


def test_mrnn_never_reads_the_cell_and_its_streams_keep_apart():
    network, batch = trained("dropout_published"), batch_of(record(24))
    across = influence(network, batch, (5, 0, 1))
    assert across[5, 1] == 0
    assert across[5, 0] != 0
    within = influence(lambda each: network.estimate(each)[0], batch, (5, 0, 1))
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
    network, batch = PublishedTCBRNN(3, 8, 0.1, False, np.random.default_rng(0)), batch_of(X)
    assert network.loss(batch, batch.values) > 0.1
    network.gate.bias.data.fill_(50)
    assert network.loss(batch, batch.values) < 1e-12
    assert_allclose(network(batch).detach(), batch.guide)


def test_the_gate_falls_as_a_gap_grows():
    trust = GapGate(1, 0.1, 0.1)(torch.arange(20.0).view(1, -1, 1, 1))
    assert (trust.diff(dim=1) < 0).all()


def test_honest_training_beats_the_completer_where_low_rank_cannot_help():
    truth = ar1(900, 3, memory=0.97)
    gappy = punch(truth)
    error = gap_error(make("tcbrnn_published", **LONGER).fit_transform(gappy), truth, gappy)
    assert error < 0.95 * gap_error(make("halrtc").fit_transform(gappy), truth, gappy)


@pytest.mark.parametrize("completer", [SimpleImputer(), AutoregressiveImputer()])
def test_any_imputer_completes(completer):
    assert type(make("tcbrnn", completer=completer).fit(X).completer_.imputer) is type(completer)


def test_the_default_completer_is_searchable():
    grid = {"completer__method": ["cp", "tnn"], "hidden_size": [4]}
    search = GridSearchCV(make("tcbrnn"), grid, cv=2, error_score="raise").fit(punch(record(200)))
    assert (
        search.best_estimator_.completer_.imputer.method == search.best_params_["completer__method"]
    )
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

    before, (loss, parameters) = margin(), critic.move(batch.values, fake, batch.since, batch)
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


class Meddler(Callback):
    def __init__(self, action):
        self.action = action

    def on_epoch_end(self, net, **context):
        self.action(net)


def interrupt(net):
    raise KeyboardInterrupt


@each(CORRECTED)
def test_ctrl_c_stops_a_fit_and_leaves_it_unfitted(name):
    imputer = make(name).fit(X).set_params(callbacks=[Meddler(interrupt)])
    with pytest.raises(KeyboardInterrupt):
        imputer.fit(X)
    with pytest.raises(NotFittedError):
        imputer.transform(X)


@each(CORRECTED)
def test_a_diverging_loss_raises_at_once(name):
    with pytest.raises(FloatingPointError, match="Lower lr"):
        make(name, lr=1e30, max_epochs=50).fit(X)


def test_early_stopping_keeps_the_best_epoch():
    def spoil(net):
        net.module_.readout.dense.bias.data += 5

    imputer = make("brits", max_epochs=30, patience=2, callbacks=[Meddler(spoil)]).fit(X)
    assert imputer.n_iter_ == 3
    assert imputer.net_.module_.readout.dense.bias.abs().max() < 1


@each(CORRECTED)
def test_the_seed_decides_everything_even_on_threads(name):
    state = torch.get_rng_state()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: make(name).fit_transform(X), range(2))
    assert_array_equal(first, second)
    assert torch.equal(state, torch.get_rng_state())
    assert not np.array_equal(first, make(name, random_state=1).fit_transform(X))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@each(NEURAL)
def test_a_model_fitted_on_a_gpu_loads_without_one(name, monkeypatch):
    imputer = make(name, device="auto").fit(X)
    expected, stored = imputer.transform(X), pickle.dumps(imputer)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert_allclose(pickle.loads(stored).transform(X), expected, atol=0.01)


def test_an_unknown_device_is_refused():
    with pytest.raises(ValueError, match="device='abacus'"):
        make("brits", device="abacus").fit(X)

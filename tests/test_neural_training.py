"""The networks under skorch's callbacks, torch's global settings, and absent devices."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
import torch
from helpers import NEURAL, each, make, punch, record
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from skorch import callbacks
from skorch.callbacks import Callback
from torch.overrides import TorchFunctionMode

from skts_impute import CGANRegressor, SASAClassifier
from skts_impute.neural import GRUICell

pytestmark = pytest.mark.filterwarnings("ignore:The row order")
X = punch(record(96))
CUBE, LABELS = record(480).reshape(120, 4, 3), np.arange(120) % 2
CORRECTED = ["tcbrnn", "brits", "dropout", "gan", "residual"]
PREDICTORS = {"sasa": (SASAClassifier, CUBE), "cgan": (CGANRegressor, CUBE[:, 0])}
ABSENT = ["cuda:99", "mps:99", "meta"]


def fit(name, **params):
    if name in NEURAL:
        return make(name, window=6, **params).fit(X)
    kind, inputs = PREDICTORS[name]
    brief = {"max_epochs": 2, "steps_per_epoch": 2, "hidden_size": 4, "device": "cpu"}
    return kind(random_state=0, **brief | params).fit(inputs, LABELS)


def output(name, model):
    if name in NEURAL:
        return model.transform(X)
    return getattr(model, "predict_proba", model.predict)(PREDICTORS[name][1])


def weights(net):
    return {name: weight.detach().clone() for name, weight in net.module_.named_parameters()}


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


@each(["brits", "sasa", "cgan"])
def test_an_absent_device_is_refused_in_fit_and_gives_way_to_the_cpu_afterwards(name):
    model = fit(name)
    expected = output(name, model)
    for device in [*ABSENT, "abacus"]:
        with pytest.raises(ValueError, match=f"device='{device}' is not"):
            fit(name, device=device)
    for device in ABSENT:
        loaded = pickle.loads(pickle.dumps(model.set_params(device=device)))
        assert_array_equal(output(name, loaded), expected)


class Watcher(Callback):
    """Keeps the weights at the start and after each epoch, and each gradient's norm."""

    def on_train_begin(self, net, **context):
        self.weights_, self.norms_ = [weights(net)], []

    def on_grad_computed(self, net, named_parameters, **context):
        gradients = [each.grad.ravel() for _, each in named_parameters if each.grad is not None]
        self.norms_.append(float(torch.cat([torch.zeros(1), *gradients]).norm()))

    def on_epoch_end(self, net, **context):
        self.weights_.append(weights(net))


def watch(name, *given, **params):
    net = fit(name, callbacks=[*given, Watcher()], **params).net_
    return net, dict(net.callbacks_)["Watcher"]


def changed(before, after):
    return {name for name in before if not before[name].equal(after[name])}


def test_the_learning_rate_warms_up_and_fades():
    history = fit("cgan", steps_per_epoch=20).net_.history
    rates = np.ravel(history[:, "batches", :, "event_lr"]) / (0.3 * 3e-3)
    assert_allclose(rates[[0, 2, 20, -1]], [0.25, 0.99, 0.48, 0], atol=0.01)


@each(["residual", "cgan"])
def test_a_scheduler_replaces_ours(name):
    halt = callbacks.LRScheduler("StepLR", step_size=1, gamma=0.0)
    start, first, second = watch(name, ("named", halt))[1].weights_
    assert changed(start, first)
    assert not changed(first, second)


@each(["e2gan", "cgan"])
def test_clipping_replaces_ours(name):
    def largest(*given):
        return max(watch(name, *given)[1].norms_)

    assert largest() == pytest.approx(1, rel=1e-3)
    assert largest(callbacks.GradientNormClipping(1e-3)) == pytest.approx(1e-3, rel=1e-3)
    assert largest(callbacks.GradientNormClipping(1e3)) > 1.01


@pytest.mark.parametrize(
    ("name", "part"), [("residual", "lstm"), ("gan", "critic"), ("cgan", "generator")]
)
def test_a_frozen_part_stays_as_it_was_until_it_is_unfrozen(name, part):
    given = callbacks.Freezer(f"{part}*"), callbacks.Unfreezer(f"{part}*", at=2)
    start, first, second = watch(name, *given, steps_per_epoch=4)[1].weights_
    assert changed(start, first)
    assert not any(each.startswith(part) for each in changed(start, first))
    assert any(each.startswith(part) for each in changed(first, second))


def test_a_checkpoint_holds_the_best_epoch(tmp_path):
    checkpoint = callbacks.Checkpoint(dirname=str(tmp_path), f_pickle="net.pkl")
    net = fit("residual", max_epochs=4, verbose=True, callbacks=[checkpoint]).net_
    torch.testing.assert_close(torch.load(tmp_path / "params.pt"), net.module_.state_dict())
    torch.testing.assert_close(
        weights(pickle.loads((tmp_path / "net.pkl").read_bytes())), weights(net)
    )
    best = np.argmin(net.history[:, "valid_loss"]) + 1
    net.load_params(checkpoint=checkpoint)
    assert len(net.history) == best


@each(["residual", "sasa"])
def test_a_progress_bar_counts_an_epochs_batches(name, capsys):
    net = fit(name, steps_per_epoch=3, callbacks=[callbacks.ProgressBar()]).net_
    bar = dict(net.callbacks_)["ProgressBar"].pbar_
    assert bar.n == bar.total == len(net.history[-1, "batches"]) > 3
    assert f"0/{bar.total}" in capsys.readouterr().err


def test_callbacks_must_be_a_list():
    with pytest.raises(ValueError, match="Give a list"):
        fit("brits", callbacks=callbacks.ProgressBar())


@contextmanager
def default_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@each([*NEURAL, *PREDICTORS])
def test_torchs_global_settings_change_nothing(name):
    model = fit(name)
    expected, stored = output(name, model), pickle.dumps(model)
    autocast = partial(torch.autocast, "cpu")
    for setting in (default_float64, torch.no_grad, torch.inference_mode, autocast):
        with setting():
            assert_allclose(output(name, fit(name)), expected, atol=1e-5)
            assert_array_equal(output(name, pickle.loads(stored)), expected)


class Dtypes(TorchFunctionMode, Callback):
    """Notes the dtype of everything that torch computes in a batch."""

    def on_train_begin(self, net, **context):
        self.seen_ = set()

    def on_batch_begin(self, net, **context):
        self.__enter__()

    def on_batch_end(self, net, **context):
        self.__exit__(None, None, None)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.seen_.add(result.dtype)
        return result


@each([*CORRECTED, "brits_published", *PREDICTORS])
def test_no_float64_reaches_the_device(name):
    with default_float64():
        net = fit(name, max_epochs=1, callbacks=[Dtypes()]).net_
    seen = dict(net.callbacks_)["Dtypes"].seen_
    seen |= {each.dtype for each in net.module_.state_dict().values()}
    assert {dtype for dtype in seen if dtype.is_floating_point} == {torch.float32}


def test_the_grui_cell_follows_the_default_dtype_like_any_module():
    with default_float64():
        states = GRUICell(2, 3).scan(torch.rand(4, 5, 2), torch.rand(4, 5, 2))
    assert states.dtype == torch.float64

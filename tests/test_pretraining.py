"""The blender network, its tuning, and the command that makes its weights."""

from importlib import resources

import numpy as np
import pytest
import torch
from helpers import dated, record
from numpy.testing import assert_allclose

from pretraining import __main__ as command
from pretraining import training
from skts_impute.candidates import Candidates
from skts_impute.ensemble import network, tuning


@pytest.fixture(scope="module")
def episodes():
    return command.make_episodes(range(2_000_000, 2_000_040), sets=[])


def predict(episode):
    zeros = np.zeros(len(episode.target), dtype=int)
    inputs = (each.T.astype("f4") for each in (episode.estimates, episode.covariates))
    table = Candidates(zeros.astype("f4"), zeros.astype("f4") + 1, zeros, *inputs)
    return network.BlenderNetwork.pretrained(episode.layout, 1).predict(table)


def test_the_weights_are_small_plain_arrays_that_know_every_candidate(episodes):
    path = resources.files("skts_impute.ensemble") / network.WEIGHTS_FILE
    assert len(path.read_bytes()) < 2e6
    with np.load(path, allow_pickle=False) as stored:
        for episode in episodes:
            assert set(episode.layout.estimates) <= set(stored["estimates"])
            assert set(episode.layout.covariates) <= set(stored["covariates"])


def test_the_shipped_weights_beat_the_anchor_on_new_episodes(episodes):
    ratios, covered = [], []
    for episode in episodes:
        correction, offsets = predict(episode)
        errors = episode.target - correction
        ratios.append(np.abs(errors) @ episode.scale / (np.abs(episode.target) @ episode.scale))
        covered.append(np.mean((offsets[:, 0] <= errors) & (errors <= offsets[:, -1])))
    assert np.median(ratios) < 0.95
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)


def test_the_package_runs_what_torch_learned(episodes, monkeypatch):
    examples = training.Examples(episodes)
    learned = training.train(examples, n_steps=20, seed=0)
    arrays = training.export(learned)
    layers = [arrays[f"layer {n}"].astype("f4") for n in range(training.N_HIDDEN + 2)]
    monkeypatch.setattr(network, "_load", lambda: (examples.layout, layers))
    with torch.no_grad():
        expected = learned(*examples.batch(torch.arange(len(episodes[0].target))))
    for found, wanted in zip(predict(episodes[0]), expected, strict=True):
        assert_allclose(found, wanted, rtol=0.02, atol=0.01)


def test_tuning_follows_the_gradient_of_its_loss(episodes):
    # The targets are moved off the kink of the loss, where rounding would decide the slope.
    episode = episodes[0]._replace(target=episodes[0].target + np.float32(0.1))
    features = np.arange(len(episode.target)) % 2
    batch = tuning.Examples(*episode[1:3], features, episode.target, np.ones_like(episode.scale))
    start = network.BlenderNetwork.pretrained(episode.layout, 2).with_slopes()
    parameters = [torch.tensor(each, requires_grad=True) for each in start.parameters]
    twin = start.with_parameters(parameters)
    estimates, covariates = (torch.tensor(each).float() for each in episode[1:3])
    inputs = torch.cat([torch.tensor(tuning.squash(estimates.numpy())), covariates], dim=1)
    state = torch.relu(inputs @ twin.matrices[0] + twin.biases[0][features])
    for matrix, bias in zip(twin.matrices[1:-1], twin.biases[1:-1], strict=True):
        state = state + torch.relu(state @ matrix + bias)
    outputs = state @ twin.matrices[-1] + twin.biases[-1][features]
    n = estimates.shape[1]
    logits, log_widths, slopes = outputs.split([n + 1, 4, n], dim=1)
    terms = logits.softmax(1)[:, :-1] * estimates + network.SLOPE_UNIT * slopes * inputs[:, :n]
    errors = torch.tensor(episode.target) - terms.sum(dim=1)
    offsets = log_widths.exp() @ torch.tensor(network.WIDTHS_TO_OFFSETS)
    loss = errors.abs().mean() + tuning.QUANTILE_WEIGHT * training.pinball(errors.detach(), offsets)
    loss.backward()
    for found, parameter in zip(tuning.gradients(start, batch), parameters, strict=True):
        assert_allclose(found, parameter.grad, atol=2e-3)


def test_the_command_makes_weights_from_generated_data_alone(tmp_path, capsys):
    threads, output = torch.get_num_threads(), tmp_path / "weights.npz"
    command.main(["--episodes", "8", "--steps", "3", "--jobs", "1", "--output", str(output)])
    torch.set_num_threads(threads)
    torch.set_flush_denormal(False)
    with np.load(output) as stored:
        assert len(stored["layer 0"]) == len(stored["estimates"]) + len(stored["covariates"]) + 1
    assert "Step 3 after" in capsys.readouterr().out


def test_episodes_are_cut_from_real_sets(tmp_path):
    dated(record(1200)).to_parquet(tmp_path / "record.parquet")
    sets = list(command.load_sets(tmp_path).values())
    episodes = command.make_episodes(range(6), sets, only_real=True)
    assert len(episodes) >= 4
    assert all(np.isfinite(each.target).all() for each in episodes)

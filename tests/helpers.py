"""Small data with a known truth, and quick versions of every imputer."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.base import clone

import skts_impute as si

_ = np.nan
BRIEF = {"max_epochs": 2, "steps_per_epoch": 2, "hidden_size": 8, "window": 24, "device": "cpu"}

CLASSICAL = {
    "linear": si.InterpolationImputer(),
    "pchip": si.InterpolationImputer(method="pchip"),
    "previous": si.InterpolationImputer(method="previous"),
    "seasonal": si.InterpolationImputer(method="seasonal"),
    "mean": si.InterpolationImputer(method="mean"),
    "median": si.InterpolationImputer(method="median"),
    "autoregressive": si.AutoregressiveImputer(),
    "autoregressive_log": si.AutoregressiveImputer(log=True),
    "autoregressive_causal": si.AutoregressiveImputer(causal=True),
    "latc": si.TensorCompletionImputer(),
    "tnn": si.TensorCompletionImputer(method="tnn"),
    "halrtc": si.TensorCompletionImputer(method="halrtc"),
    "cp": si.TensorCompletionImputer(method="cp"),
    "trmf": si.MatrixFactorizationImputer(),
    "mf": si.MatrixFactorizationImputer(method="mf"),
}
NEURAL = {
    "tcbrnn": si.TCBRNNImputer(n_folds=2, **BRIEF),
    "tcbrnn_published": si.TCBRNNImputer(form="published", n_folds=2, **BRIEF),
    "brits": si.BRITSImputer(**BRIEF),
    "brits_published": si.BRITSImputer(form="published", **BRIEF),
    "dropout": si.DropoutMultipleImputer(**BRIEF),
    "dropout_published": si.DropoutMultipleImputer(form="published", **BRIEF),
    "gan": si.GANImputer(**BRIEF),
    "e2gan": si.GANImputer(method="e2gan", **BRIEF),
    "two_stage": si.GANImputer(method="two_stage", search_steps=1, **BRIEF),
    "residual": si.ResidualNetImputer(**BRIEF),
}
AUTO = {
    "auto": si.AutoImputer(effort="fast"),
    "auto_causal": si.AutoImputer(effort="fast", causal=True),
}
IMPUTERS = CLASSICAL | NEURAL | AUTO


def make(name, **params):
    imputer = clone(IMPUTERS[name]).set_params(random_state=0)
    if "calibrate" not in imputer.get_params():
        params.pop("calibrate", None)
    return imputer.set_params(**params)


def each(names=IMPUTERS):
    return pytest.mark.parametrize("name", list(names))


def column(*values):
    return np.array(values, dtype=float)[:, None]


def ar1(n_rows, n_features=1, memory=0.9, seed=0):
    noise = np.random.default_rng(seed).standard_normal((n_rows + 100, n_features))
    return lfilter([1], [1, -memory], noise, axis=0)[100:]


def record(n_rows=120, n_features=3, seed=0):
    """Related features with a period of 12."""
    rng = np.random.default_rng(seed)
    sources = np.column_stack([np.sin(np.arange(n_rows) * np.pi / 6), 0.3 * ar1(n_rows, seed=seed)])
    mixed = sources @ rng.uniform(0.5, 1.5, (2, n_features))
    return mixed + 0.05 * rng.standard_normal(mixed.shape)


def punch(X, rate=0.15, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < rate, np.nan, X)


def dated(values, freq="h", start="2024-01-01"):
    values = np.asarray(values)
    index = pd.date_range(start, periods=len(values), freq=freq, name="time")
    return pd.DataFrame(values, index=index, columns=list("abcdefgh")[: values.shape[1]])


def long_frame(cube):
    frames = {f"s{number}": dated(series) for number, series in enumerate(cube)}
    return pd.concat(frames, names=["site", "time"])


def gap_error(filled, truth, X):
    return np.abs(np.asarray(filled) - np.asarray(truth))[np.isnan(np.asarray(X))].mean()

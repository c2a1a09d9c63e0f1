"""The suite's tasks, and how a fill of one is scored."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import linear_model

import skts_impute

NAMES = [
    "icu",
    "air35",
    "aqi36",
    "ett_point",
    "ett_block",
    "metro_point",
    "metro_days",
    "air12_block",
]


@dataclass
class Task:
    """``X`` is what an imputer is given; ``truth`` serves for scoring only."""

    name: str
    X: np.ndarray | pd.DataFrame
    truth: np.ndarray
    scored: np.ndarray
    peers: pd.DataFrame
    y: np.ndarray | None

    @property
    def scale(self):
        return np.nanstd(self.truth.reshape(-1, self.truth.shape[-1]), axis=0, dtype=float)

    def errors(self, filled, scaled=True):
        errors = np.asarray(filled) - self.truth
        return (errors / self.scale if scaled else errors)[self.scored]

    def mae(self, filled):
        return float(np.abs(self.errors(filled)).mean())

    def ratio(self, filled):
        return self.mae(filled) / self.peers["mae"].min()

    def peer_windows(self):
        """The standardised windows that the peers' networks were trained on."""
        values = np.asarray(self.X)
        rows = values.reshape(-1, values.shape[-1])
        values = ((values - np.nanmean(rows, axis=0)) / np.nanstd(rows, axis=0)).astype("float32")
        if values.ndim == 3:
            return values
        length = 24 if self.name == "air35" else 48
        starts = range(0, len(values) - length + 1, max(1, len(values) // 2000))
        return np.stack([values[start : start + length] for start in starts])


def load_task(data, name):
    folder = Path(data) / "suite"
    stored = np.load(folder / f"{name}.npz")
    X = np.where(stored["hidden"], np.nan, stored["X"])
    if "times" in stored:
        X = pd.DataFrame(X, index=pd.to_datetime(stored["times"]), columns=stored["columns"])
    peers = pd.read_csv(folder / "peers.csv").query("task == @name").set_index("peer")
    return Task(name, X, stored["X"], stored["scored"], peers, stored.get("y"))


def make_estimator(expression, seed=0):
    """A seeded estimator from Python such as ``"AutoImputer(effort='fast')"``."""
    names = {name: getattr(skts_impute, name) for name in skts_impute.__all__ if name in expression}
    estimator = eval(expression, vars(linear_model) | names)
    is_random = "random_state" in estimator.get_params()
    return estimator.set_params(random_state=seed) if is_random else estimator


def timed(function, *arguments, repeats=1):
    """The result, and the shortest of some runs in seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))

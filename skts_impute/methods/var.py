"""A seasonal vector autoregression, learned from data with gaps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..panel import Panel
from ..panel.interpolation import interpolate
from ..utils.progress import track
from .filter import run_filter
from .regression import Stage, apply_weight, fit_stage
from .smoother import Smoother, assign_stages

_TRAINING_CELLS = 700_000
_TRAINING_STEPS = 12
_FILLING_STEPS = 60


@dataclass(frozen=True, eq=False)
class VectorAutoregression:
    """A model of departures from ``centre``, in stages of ever longer memory.

    A row uses the deepest stage that its history allows, which makes the first rows of a series,
    and a lone row, as exact as the rest.
    """

    stages: list[Stage]
    centre: np.ndarray
    n_rounds: int

    @classmethod
    def fit(
        cls,
        panel: Panel,
        period: int | None,
        rng: np.random.Generator,
        n_rounds: int | None = None,
    ) -> Self:
        """Stochastic EM: draw the gaps from the model, and fit the model to that completion."""
        panel = panel.subsample(_TRAINING_CELLS, rng, period or 1)
        lag_sets = _lag_sets(panel, period)
        observed = np.ascontiguousarray(~panel.missing.T)
        if observed.all():
            n_rounds = 1
        elif n_rounds is None:
            # The more is missing, the slower EM moves; small data can afford what it needs.
            needed = np.log(1e-4) / np.log(np.clip(2 * panel.missing.mean(axis=0).max(), 0.3, 0.8))
            work = panel.values.size + 10 * panel.n_features**2
            n_rounds = int(np.clip(3e6 / work, 4, np.ceil(needed)))
        stages = _first_guess(panel)
        y, centre = _first_completion(panel), np.zeros(panel.n_features, dtype=np.float32)
        for done in track(range(n_rounds)):
            y = np.clip(Smoother(stages, panel).solve(y, _TRAINING_STEPS, rng), -1e3, 1e3)
            # The completion's mean, not the readings': a long gap may hide a high or low spell.
            shift = y.mean(axis=1)
            y, centre = y - shift[:, None], centre + shift
            is_refined = done in (0, n_rounds - 1)
            shares = (
                np.bincount(assign_stages(stages, panel), minlength=len(lag_sets)) / panel.n_rows
            )
            stages = [
                fit_stage(y, observed, _training_rows(panel, lags, shares[number]), lags)
                if is_refined or shares[number] > 0.05
                else stages[number]
                for number, lags in enumerate(lag_sets)
            ]
        return cls([_stabilize(stage) for stage in stages], centre, n_rounds)

    def mean(self, panel: Panel, causal: bool) -> np.ndarray:
        """The conditional mean of the gaps, given all readings or, if causal, those so far."""
        panel = panel.with_values(panel.values - self.centre)
        if causal:
            return run_filter(self.stages, panel) + self.centre
        start = _first_completion(panel)
        return Smoother(self.stages, panel).solve(start, _FILLING_STEPS).T + self.centre

    def deviations(
        self, panel: Panel, causal: bool, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Endless joint draws of the gaps' departures from their conditional mean."""
        zeros = panel.with_values(panel.values * 0)
        while causal:
            yield run_filter(self.stages, zeros, rng)
        smoother = Smoother(self.stages, panel)
        while True:
            yield smoother.solve(_first_completion(zeros), _FILLING_STEPS, rng).T


def _first_completion(panel: Panel) -> np.ndarray:
    return np.ascontiguousarray(interpolate(panel).T, dtype=np.float32)


def _lag_sets(panel: Panel, period: int | None) -> list[list[int]]:
    """The lags of each stage, for the stages that have enough rows to learn from."""
    sets = [[], [1], [1, 2, 3]]
    if period and period > 3:
        sets.append(sorted({1, 2, 3, period - 1, period, period + 1}))
    return [
        lags
        for lags in sets
        if not lags or np.count_nonzero(panel.position >= lags[-1]) >= 5 * len(lags)
    ]


def _training_rows(panel: Panel, lags: list[int], share: float) -> np.ndarray:
    rows = np.flatnonzero(panel.position >= max(lags, default=0))
    enough = max(2000, 20 * panel.n_features)
    return rows if share > 0.05 or len(lags) > 1 else rows[:: max(len(rows) // enough, 1)]


def _first_guess(panel: Panel) -> list[Stage]:
    """Independent first-order autoregressions that match how far successive readings differ."""
    memories = 1 - np.logspace(0, -7, 57)
    variance, memory = np.ones(panel.n_features), np.zeros(panel.n_features)
    for feature, column in enumerate(panel.values.T):
        rows = np.flatnonzero(~np.isnan(column))
        paired = panel.series[rows[1:]] == panel.series[rows[:-1]]
        if paired.any():
            variance[feature] = max(np.mean(column[rows] ** 2), 1e-10)
            apart, counts = np.unique(np.diff(rows)[paired], return_counts=True)
            expected = 2 * variance[feature] * (1 - memories[:, None] ** apart) @ counts
            found = np.sum(np.diff(column[rows])[paired] ** 2)
            memory[feature] = memories[np.argmin(np.abs(expected - found))]
    return [
        Stage({}, np.diag(1 / variance)),
        Stage({1: memory[:, None].astype(np.float32)}, np.diag(1 / (variance * (1 - memory**2)))),
    ]


def _stabilize(stage: Stage) -> Stage:
    """Damp a stage whose forecasts would grow without end, as they may after a trend."""
    if not stage.weights:
        return stage
    depth, span = stage.depth, max(3 * stage.depth, 100)
    y = np.ones((len(stage.precision), depth + 2 * span))
    y[::2, :depth] = 0.5
    with np.errstate(over="ignore", invalid="ignore"):
        for t in range(depth, y.shape[1]):
            y[:, [t]] = sum(
                apply_weight(w, y[:, t - lag, None]) for lag, w in stage.weights.items()
            )
    early, late = np.abs(y[:, : depth + span]).max(), np.abs(y[:, depth + span :]).max()
    growth = (late / early) ** (1 / span) if np.isfinite(late) else 10.0
    if growth <= 1:
        return stage
    damped = {lag: weight * np.float32(growth**-lag) for lag, weight in stage.weights.items()}
    return replace(stage, weights=damped)

"""A seasonal vector autoregression, learned from data with gaps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..panel import Panel
from ..panel.interpolation import interpolate
from ..utils.progress import track
from .filter import run_filter
from .regression import Stage, fit_stage
from .smoother import Smoother, surprises

_TRAINING_CELLS = 700_000
#: A draw of EM need not be exact, since the next round goes on from it.
_TRAINING_STEPS, _TRAINING_TOLERANCE = 12, 0.03
FILLING_STEPS = 60
#: A stage that applies to a smaller share of the rows is fitted once, and to a sample.
_LEAST_SHARE = 0.05
#: EM has settled when a round shrinks the noise's variance by less than this share.
_SETTLED_GAIN = 0.06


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
        start: "VectorAutoregression | None" = None,
        stops_early: bool = False,
    ) -> Self:
        """Stochastic EM: draw the gaps from the model, and fit the model to that completion.

        It begins from ``start``, a model of much the same data, if there is one. With
        ``stops_early`` it ends once the noise no longer shrinks, which takes long on smooth data.
        """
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
        stages = start.stages if start else _first_guess(panel)
        centre = start.centre if start else np.zeros(panel.n_features, dtype=np.float32)
        y = _first_completion(panel) - centre[:, None]
        depths = [max(lags, default=0) for lags in lag_sets]
        shares = np.bincount(np.searchsorted(depths, panel.position, "right") - 1) / panel.n_rows
        rows = [_training_rows(panel, *each) for each in zip(lag_sets, shares, strict=True)]
        has_settled = False
        for done in track(range(n_rounds)):
            y = Smoother(stages, panel).solve(y, _TRAINING_STEPS, rng, _TRAINING_TOLERANCE)
            y = y.clip(-1e3, 1e3)
            # The completion's mean, not the readings': a long gap may hide a high or low spell.
            shift = y.mean(axis=1)
            y, centre = y - shift[:, None], centre + shift
            # Stages for a series' first rows matter little, so they are fitted only at the end.
            is_last = has_settled or done == n_rounds - 1
            fits_all, before = is_last and (start is None or done > 0), stages[-1].precision
            stages = [
                fit_stage(y, observed, rows[number], lags)
                if number >= len(stages) or shares[number] > _LEAST_SHARE or fits_all
                else stages[number]
                for number, lags in enumerate(lag_sets)
            ]
            if is_last:
                break
            gain = np.log(np.diag(stages[-1].precision) / np.diag(before)).mean()
            has_settled = stops_early and (done > 0 or start is not None) and gain < _SETTLED_GAIN
        return cls([_stabilize(stage) for stage in stages], centre, done + 1)

    def mean(self, panel: Panel, causal: bool, n_steps: int = FILLING_STEPS) -> np.ndarray:
        """The conditional mean of the gaps, given all readings or, if causal, those so far."""
        panel = panel.with_values(panel.values - self.centre)
        if causal:
            return run_filter(self.stages, panel) + self.centre
        start = _first_completion(panel)
        return Smoother(self.stages, panel, drifts=True).solve(start, n_steps).T + self.centre

    def surprises(self, completed: Panel, causal: bool) -> np.ndarray:
        """Each cell less what all the others, or if causal those so far, would make of it."""
        y = np.ascontiguousarray((completed.values - self.centre).T, dtype=np.float32)
        return surprises(self.stages, completed, y, causal).T

    def deviations(
        self, panel: Panel, causal: bool, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Endless joint draws of the gaps' departures from their conditional mean."""
        zeros = panel.with_values(panel.values * 0)
        while causal:
            yield run_filter(self.stages, zeros, rng)
        smoother = Smoother(self.stages, panel)
        while True:
            yield smoother.solve(_first_completion(zeros), FILLING_STEPS, rng).T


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
    return rows if share > _LEAST_SHARE else rows[:: max(len(rows) // enough, 1)]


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
    depth, span = stage.depth, max(2 * stage.depth, 100)
    lags, weights = stage.stacked()
    y = np.ones((depth + 2 * span, len(stage.precision)))
    y[:depth, ::2] = 0.5
    pasts = np.arange(depth, len(y))[:, None] - lags
    with np.errstate(over="ignore", invalid="ignore"):
        for row, past in zip(y[depth:], pasts, strict=True):
            np.dot(y.take(past, axis=0).ravel(), weights, out=row)
        # A steady trend is no explosion, so it is the changes that must not grow.
        early, late = np.abs(np.diff(y[-span - 1 :], axis=0)).reshape(2, -1).max(axis=1)
    growth = (late / (early + 1e-12)) ** (2 / span) if np.isfinite(late) else 10.0
    if growth <= 1:
        return stage
    damped = {lag: weight * np.float32(growth**-lag) for lag, weight in stage.weights.items()}
    return replace(stage, weights=damped)

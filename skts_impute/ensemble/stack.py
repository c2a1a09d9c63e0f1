"""Experts, a blender over their fills, and final weights from held-out cells."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..methods.base import Model, SelfValidating
from ..panel import SAMPLE_CELLS, Cells, Panel
from ..panel.hiding import GapShapes
from ..panel.holdout import Holdout, Validation
from .blender import Blender
from .experts import Fills, fill_all, fit_all
from .plan import FEWEST_FOR_BLENDER, Effort, Team
from .weights import choose_weights

_BLENDER = "blender"
_SMALL_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Stack(SelfValidating):
    """``sum(weight[k] * fill[k])``, over the team and a blender, for the least absolute error."""

    choose_team: Callable[[Panel], Team]
    effort: Effort
    period: int | None

    def fit_and_validate(
        self, panel: Panel, rng: np.random.Generator
    ) -> tuple["StackModel", list[Validation]]:
        limit = self.effort.training_readings / max(1 - panel.missing.mean(), 0.01)
        panel = panel.subsample(int(min(limit, SAMPLE_CELLS)), rng, self.period or 1)
        team, shapes = self.choose_team(panel), GapShapes(panel, self.period)
        is_small = np.count_nonzero(~panel.missing) < FEWEST_FOR_BLENDER
        holdouts = [shapes.hold_out(rng) for _ in range(_SMALL_ROUNDS if is_small else 1)]
        trials, blender, error_scale = [], None, None
        for held in holdouts:
            members = fit_all(team.experts, held.visible, rng)
            fills = fill_all(members, held.visible)
            trials.append(trial := {name: fill[held.cells] for name, fill in fills.items()})
            if is_small:
                continue
            errors = {name: np.abs(fill - held.truth).sum() for name, fill in trial.items()}
            blender = Blender.untrained(held.visible, team, self.effort, errors)
            blender.train(held.visible, shapes, team, self.effort, rng)
            blender.fit_regressions(held.visible, fills)
            trial[_BLENDER], error_scale = blender.blend(held.visible, fills, held.cells)
            members |= (networks := fit_all(team.networks, held.visible, rng))
            trial |= {k: fill[held.cells] for k, fill in fill_all(networks, held.visible).items()}

        weights, report = _weigh(trials, holdouts)
        if _BLENDER not in weights:
            blender = error_scale = None
        # Keep what has a say, and show the experts the held-out cells too.
        needed = [k for k in members if k in weights or (blender and k in blender.advisers)]
        refitted = fit_all({k: team.experts[k] for k in needed if k in team.experts}, panel, rng)
        members = {name: members[name] for name in needed} | refitted
        return StackModel(members, blender, weights, report, self.period, team.causal), [
            Validation(held, _mix(trial, weights), error_scale)
            for held, trial in zip(holdouts, trials, strict=True)
        ]


@dataclass(eq=False)
class StackModel(Model):
    """A fitted blend. ``members`` are the experts and networks that have a say in it."""

    members: dict[str, Model]
    blender: Blender | None
    weights: dict[str, float]
    report: pd.DataFrame
    period: int | None
    causal: bool

    def fill(self, panel: Panel) -> np.ndarray:
        return self.fill_with_error_scale(panel)[0]

    def fill_with_error_scale(self, panel: Panel) -> tuple[np.ndarray, np.ndarray | None]:
        fills, error_scale = fill_all(self.members, panel), None
        if self.blender:
            cells = Cells.where(panel.missing)
            blended, error_scale = panel.values.copy(order="F"), np.zeros_like(panel.values)
            blended[cells], error_scale[cells] = self.blender.blend(panel, fills, cells)
            fills[_BLENDER] = blended
        return _mix(fills, self.weights), error_scale

    @property
    def has_deviations(self) -> bool:
        return any(member.has_deviations for member in self.members.values())

    def deviations(self, panel: Panel, rng: np.random.Generator) -> Iterator[np.ndarray]:
        return next(m for m in self.members.values() if m.has_deviations).deviations(panel, rng)


def _mix(fills: Fills, weights: Mapping[str, float]) -> np.ndarray:
    first, *rest = (fills[name] * np.float32(weight) for name, weight in weights.items())
    return sum(rest, start=first)


def _weigh(
    trials: Sequence[Fills], holdouts: Sequence[Holdout]
) -> tuple[dict[str, float], pd.DataFrame]:
    """The final weights, and the table of errors that users see as ``report_``."""
    truth = np.concatenate([held.truth for held in holdouts])
    errors = pd.concat([pd.DataFrame(trial) for trial in trials]).sub(truth, axis=0)
    places = np.concatenate([np.flatnonzero(held.mask.T) for held in holdouts])
    opens_gap = np.diff(places, prepend=-2) != 1
    weights = choose_weights(errors, places[opens_gap][np.cumsum(opens_gap) - 1])
    errors["blend"] = _mix({name: errors[name].to_numpy() for name in errors}, weights)
    mae = errors.abs().mean().astype(float)
    report = {
        "mae": mae,
        "rmse": np.sqrt((errors.astype(float) ** 2).mean()),
        "skill": 1 - (mae + 1e-9) / (mae.iloc[0] + 1e-9),
        "weight": pd.Series(weights | {"blend": 1.0}).reindex(mae.index, fill_value=0.0),
    }
    return weights, pd.DataFrame(report)

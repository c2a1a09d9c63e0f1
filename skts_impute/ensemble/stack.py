"""Experts, a blender over their fills, and final weights from held-out cells."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from ..panel import Cells, Panel
from ..panel.hiding import GapShapes, validation_rate
from ..uncertainty.calibration import HeldOut
from .blender import Blender, Fills, Track
from .experts import Expert, fill_all, fit_all
from .plan import FEWEST_FOR_BLENDER, Effort, Team
from .weights import choose_weights

_BLENDER = "blender"
_SMALL_ROUNDS = 8


@dataclass(eq=False)
class Stack:
    """A fitted blend. ``members`` are the experts and networks that have a say in it."""

    members: dict[str, Expert] = field(default_factory=dict)
    blender: Blender | None = None
    weights: dict[str, float] = field(default_factory=dict)
    report: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def fit(
        cls, panel: Panel, team: Team, effort: Effort, rng: np.random.Generator, track: Track
    ) -> tuple[Self, list[HeldOut]]:
        """The stack, and its fills of the held-out cells."""
        stack, shapes = cls(), GapShapes(panel, team.period)
        is_small = np.count_nonzero(~panel.missing) < FEWEST_FOR_BLENDER
        rate, n_masks = validation_rate(panel), _SMALL_ROUNDS if is_small else 1
        masks = [shapes.hide(rate, rng, variety=0.1) for _ in range(n_masks)]
        truths = [panel.values[Cells.where(mask)] for mask in masks]
        trials, hints = [], None
        for mask, truth in zip(masks, truths, strict=True):
            visible, cells = panel.hide(mask), Cells.where(mask)
            stack.members = fit_all(team.experts, visible, rng)
            fills = fill_all(stack.members, visible)
            trials.append(trial := {name: fill[cells] for name, fill in fills.items()})
            if is_small:
                continue
            errors = {name: np.abs(fill - truth).sum() for name, fill in trial.items()}
            stack.blender = blender = Blender.untrained(visible, team, effort, errors)
            blender.train(visible, shapes, team, effort, rng, track)
            blender.fit_echoes(visible, fills)
            trial[_BLENDER], hints = blender.blend(visible, fills, cells)
            for name, network in fit_all(team.networks, visible, rng).items():
                stack.members[name], trial[name] = network, network.fill(visible)[cells]

        estimates = pd.concat([pd.DataFrame(trial) for trial in trials])
        stack._weigh(estimates, np.concatenate(truths), masks)
        stack._refit(panel, team, rng)
        hints = hints if stack.blender else None
        return stack, [
            HeldOut(panel.hide(mask), Cells.where(mask), truth, stack._mix(trial), hints)
            for mask, truth, trial in zip(masks, truths, trials, strict=True)
        ]

    @property
    def skill(self) -> float:
        return float(self.report.loc["blend", "skill"])

    def fill(self, panel: Panel) -> tuple[np.ndarray, np.ndarray | None]:
        """The fills, and the blender's guess at the size of their errors, if it has a say."""
        fills, hints = fill_all(self.members, panel), None
        if self.blender:
            cells = Cells.where(panel.missing)
            blended, hints = panel.values.copy(order="F"), np.zeros_like(panel.values)
            blended[cells], hints[cells] = self.blender.blend(panel, fills, cells)
            fills[_BLENDER] = blended
        return self._mix(fills), hints

    def _mix(self, fills: Fills) -> np.ndarray:
        first, *rest = (fills[name] * np.float32(weight) for name, weight in self.weights.items())
        return sum(rest, start=first)

    def _weigh(self, estimates: pd.DataFrame, truth: np.ndarray, masks: list[np.ndarray]) -> None:
        errors = estimates.sub(truth, axis=0)
        places = np.concatenate([np.flatnonzero(mask.T) for mask in masks])
        opens_gap = np.diff(places, prepend=-2) != 1
        self.weights = choose_weights(errors, places[opens_gap][np.cumsum(opens_gap) - 1])
        errors["blend"] = self._mix({name: errors[name].to_numpy() for name in errors})
        mae = errors.abs().mean().astype(float)
        self.report = pd.DataFrame(
            {
                "mae": mae,
                "rmse": np.sqrt((errors.astype(float) ** 2).mean()),
                "skill": 1 - (mae + 1e-9) / (mae.iloc[0] + 1e-9),
                "weight": pd.Series(self.weights).reindex(mae.index, fill_value=0.0),
            }
        )
        self.report.loc["blend", "weight"] = 1.0

    def _refit(self, panel: Panel, team: Team, rng: np.random.Generator) -> None:
        """Keep what has a say, and show the experts the held-out cells too."""
        self.blender = self.blender if _BLENDER in self.weights else None
        advisers = self.blender.advisers if self.blender else []
        needed = [name for name in self.members if name in self.weights or name in advisers]
        experts = fit_all({k: team.experts[k] for k in needed if k in team.experts}, panel, rng)
        self.members = {name: self.members[name] for name in needed} | experts

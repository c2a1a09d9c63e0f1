"""Experts, a blender over their fills, and final weights from held-out cells."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from ..context import Context, Echoes, Relations
from ..context.local import SHORTEST_SERIES
from ..experts import Expert
from ..gaps.hiding import GapShapes, validation_rate
from ..panel import Cells, Panel
from ..panel.season import Season
from ..panel.warp import Warp
from ..uncertainty.calibration import HeldOut
from . import blender
from .plan import FEWEST_FOR_BLENDER, Effort
from .weights import choose_weights

_BLENDER = "blender"
_CHUNK = 16_384
_SMALL_ROUNDS = 8
#: An expert whose error is this many times the best one's is not worth its time.
_USELESS = 1.5


@dataclass(frozen=True)
class Team:
    """Unfitted imputers by name. The first expert is the baseline."""

    experts: Mapping[str, Any]
    networks: Mapping[str, Any]
    period: int | None
    causal: bool


@dataclass(eq=False)
class Stack:
    """A fitted blend.

    Attributes
    ----------
    members : dict of Expert
        The fitted experts and networks that are in use.
    advisers : list of str
        The members whose fills the blender sees, the anchor first.
    """

    members: dict[str, Expert] = field(default_factory=dict)
    advisers: list[str] = field(default_factory=list)
    gates: list[blender.Gate] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        panel: Panel,
        team: Team,
        effort: Effort,
        rng: np.random.Generator,
        track: Callable[[range], Iterable[int]],
    ) -> tuple[Self, list[HeldOut]]:
        """The stack, and its fills of the held-out cells."""
        stack, shapes = cls(), GapShapes(panel, team.period)
        is_small = np.count_nonzero(~panel.missing) < FEWEST_FOR_BLENDER
        rate = validation_rate(panel)
        masks = [
            shapes.hide(rate, rng, variety=0.1) for _ in range(_SMALL_ROUNDS if is_small else 1)
        ]
        truths = [panel.values[Cells.where(mask)] for mask in masks]
        trials, hints = [], None
        for mask, truth in zip(masks, truths, strict=True):
            visible, cells = panel.hide(mask), Cells.where(mask)
            stack.members = _fit_all(team.experts, visible, rng)
            fills = {name: expert.fill(visible) for name, expert in stack.members.items()}
            trials.append({name: fill[cells] for name, fill in fills.items()})
            if not is_small:
                stack._choose_advisers(
                    {name: np.abs(fill - truth).sum() for name, fill in trials[0].items()}
                )
                stack._train_blender(visible, shapes, team, effort, rng, track)
                stack._fit_echoes(visible, fills)
                trials[0][_BLENDER], hints = stack._blend(visible, fills, cells)
                for name, network in _fit_all(team.networks, visible, rng).items():
                    stack.members[name], trials[0][name] = network, network.fill(visible)[cells]

        estimates = pd.concat([pd.DataFrame(trial) for trial in trials])
        stack._weigh(estimates, np.concatenate(truths), masks)
        held_out = [
            HeldOut(
                panel.hide(mask),
                Cells.where(mask),
                truth,
                stack._mix(trial),
                hints if _BLENDER in stack.weights else None,
            )
            for mask, truth, trial in zip(masks, truths, trials, strict=True)
        ]
        stack._refit(panel, team, rng)
        return stack, held_out

    def fill(self, panel: Panel) -> tuple[np.ndarray, np.ndarray | None]:
        """The fills, and the blender's guess at the size of their errors, if it has a say."""
        fills, hints = {name: member.fill(panel) for name, member in self.members.items()}, None
        if self.gates:
            cells = Cells.where(panel.missing)
            blended, hints = panel.values.copy(order="F"), np.zeros_like(panel.values)
            blended[cells], hints[cells] = self._blend(panel, fills, cells)
            fills[_BLENDER] = blended
        return self._mix(fills), hints

    def _mix(self, fills: Mapping[str, np.ndarray]) -> np.ndarray:
        first, *rest = (fills[name] * np.float32(weight) for name, weight in self.weights.items())
        return sum(rest, start=first)

    def _choose_advisers(self, errors: dict[str, float]) -> None:
        plain = next(iter(errors))
        ranked = sorted(errors, key=errors.__getitem__)
        useful = [name for name in ranked if errors[name] <= _USELESS * errors[ranked[0]]]
        # The baseline is among the candidates anyway, so it advises only as the anchor.
        self.advisers = [name for name in useful if name != plain or name == ranked[0]]

    def _train_blender(
        self,
        panel: Panel,
        shapes: GapShapes,
        team: Team,
        effort: Effort,
        rng: np.random.Generator,
        track: Callable[[range], Iterable[int]],
    ) -> None:
        """Each round hides more cells, and fits the experts anew so that none has seen them."""
        self.relations = Relations.fit(panel, Season.fit(panel, team.period), team.causal)
        self.warp = Warp.fit(panel)
        self.is_local = (
            effort.local_echoes and not team.causal and panel.typical_length >= 2 * SHORTEST_SERIES
        )
        advisers = {name: team.experts[name] for name in self.advisers}
        n_rounds = effort.n_rounds(panel, has_experts=len(team.experts) > 1)
        parts, used = [], np.zeros_like(panel.missing)
        for _ in track(range(n_rounds)):
            if used.sum() > 0.8 * np.count_nonzero(~panel.missing):
                used[:] = False
            mask = shapes.hide(effort.hidden_share, rng, variety=0.15, used=used) & ~panel.missing
            used |= mask
            visible, cells = panel.hide(mask), Cells.where(mask)
            fills = {
                name: each.fill(visible) for name, each in _fit_all(advisers, visible, rng).items()
            }
            self._fit_echoes(visible, fills)
            table = self._context(visible, fills).describe(cells)
            parts.append(blender.Examples.of(table, panel.values[cells]))
        examples = blender.Examples.drain(parts)
        n_steps = effort.gate_steps(len(examples.target))
        self.gates = [
            blender.Gate(effort.gate_width, panel.n_features).fit(examples, n_steps, rng)
            for _ in track(range(effort.n_gates))
        ]

    def _fit_echoes(self, panel: Panel, fills: Mapping[str, np.ndarray]) -> None:
        self.echoes = Echoes.fit(
            panel, fills[self.advisers[0]], self.relations.partners, self.warp, self.is_local
        )

    def _context(self, panel: Panel, fills: Mapping[str, np.ndarray]) -> Context:
        advice = [fills[name] for name in self.advisers]
        return Context(self.relations, panel, advice, self.echoes.apply(panel, advice[0]))

    def _blend(self, panel: Panel, fills: Mapping[str, np.ndarray], cells: Cells) -> np.ndarray:
        context, blended = (
            self._context(panel, fills),
            np.empty((2, len(cells.rows)), dtype=np.float32),
        )
        for start in range(0, len(cells.rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            blended[:, chunk] = blender.predict(self.gates, context.describe(cells.pick(chunk)))
        return blended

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
        if _BLENDER not in self.weights:
            self.gates, self.advisers = [], []
        needed = [name for name in self.members if name in self.weights or name in self.advisers]
        experts = _fit_all({k: team.experts[k] for k in needed if k in team.experts}, panel, rng)
        self.members = {name: self.members[name] for name in needed} | experts


def _fit_all(
    imputers: Mapping[str, Any], panel: Panel, rng: np.random.Generator
) -> dict[str, Expert]:
    return {name: Expert(imputer).fit(panel, rng) for name, imputer in imputers.items()}

"""AutoImputer's method: one stack, or a second on stations side by side where that does better."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..methods.base import Method, Model, SelfValidating
from ..methods.season import resolve_period
from ..panel import Panel
from ..panel.holdout import Validation
from ..steps import prepared
from .plan import EFFORTS, Team, baseline, choose_experts, suits_a_network
from .stack import Stack
from .stations import Stations, StationsModel


@dataclass(frozen=True, kw_only=True, eq=False)
class Ensemble(SelfValidating):
    """``make_network`` takes a period and a number of epochs, and is called only if one is due."""

    effort: str
    experts: Mapping[str, Method] | None
    make_network: Callable[[int | None, int], Method]
    period: int | str | None
    causal: bool
    side_by_side: bool

    def fit_and_validate(
        self, panel: Panel, rng: np.random.Generator
    ) -> tuple[Model, list[Validation]]:
        period = resolve_period(self.period, panel)
        stack = self._stack(self.effort, period)
        # Rounding to shared steps could show a causal fill a slightly later reading.
        may_share = not self.causal or bool((panel.times == np.rint(panel.times)).all())
        stations = Stations.find(panel, period) if may_share and self.side_by_side else None
        if stations is None or (layout := stations.lay_out(panel)) is None:
            return stack.fit_and_validate(panel, rng)
        # Beside the stations' own stack, a quick one serves the series that fit did not meet.
        apart, validations = self._stack("fast", period).fit_and_validate(panel, rng)
        wide, wide_validations = prepared(stack).fit_and_validate(layout.wide, rng)
        together = StationsModel(stations, wide, apart)
        if together.report.loc["blend", "skill"] > apart.report.loc["blend", "skill"]:
            return together, [stations.one_by_one(each) for each in wide_validations]
        return (apart, validations) if self.effort == "fast" else stack.fit_and_validate(panel, rng)

    def _stack(self, effort: str, period: int | None) -> Stack:
        return Stack(partial(self._team, effort, period), EFFORTS[effort], period)

    def _team(self, effort: str, period: int | None, panel: Panel) -> Team:
        experts = self.experts or choose_experts(effort, panel, period, self.causal)
        epochs, networks = EFFORTS[effort].network_epochs, {}
        if epochs and not self.experts and not self.causal and suits_a_network(panel):
            networks["residual network"] = self.make_network(period, epochs)
        return Team({**baseline(self.causal), **experts}, networks, period, self.causal)

"""AutoImputer's method: one stack, or a second on stations side by side where that does better."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..methods.base import Method, Model, SelfValidating
from ..methods.period import Period, resolve_periods
from ..panel import Panel
from ..panel.holdout import Validation
from ..steps import prepared
from ..steps.blocks import InBlocksModel
from .plan import EFFORTS
from .stack import Stack
from .stations import Stations, StationsModel


@dataclass(frozen=True, kw_only=True, eq=False)
class Ensemble(SelfValidating):
    """``make_network`` takes periods and a number of epochs, and is called only if one is due."""

    effort: str
    experts: Mapping[str, Method]
    make_network: Callable[[tuple[int, ...], int], Method]
    period: Period
    causal: bool
    side_by_side: bool

    def fit_and_validate(
        self, panel: Panel, rng: np.random.Generator
    ) -> tuple[Model, list[Validation]]:
        periods = resolve_periods(self.period, panel)
        stack = Stack(EFFORTS[self.effort], self.experts, self.make_network, periods, self.causal)
        # Rounding to shared steps could show a causal fill a slightly later reading.
        may_share = not self.causal or bool((panel.times == np.rint(panel.times)).all())
        stations = Stations.find(panel, periods) if may_share and self.side_by_side else None
        if stations is None or (layout := stations.lay_out(panel)) is None:
            return stack.fit_and_validate(panel, rng)
        # Quick stacks decide which way to go. The one apart also serves series that fit never met.
        quick = replace(stack, effort=EFFORTS["fast"])
        apart, validations = quick.fit_and_validate(panel, rng)
        wide, wide_validations = prepared(quick).fit_and_validate(layout.wide, rng)
        if not _beats(stations.one_by_one(wide_validations[0]), apart):
            is_done = self.effort == "fast"
            return (apart, validations) if is_done else stack.fit_and_validate(panel, rng)
        if self.effort != "fast":
            wide, wide_validations = prepared(stack).fit_and_validate(layout.wide, rng)
        together = StationsModel(stations, wide, apart)
        return together, [stations.one_by_one(each) for each in wide_validations]


def _beats(validation: Validation, rival: Model) -> bool:
    """On the same cells. The rival was fitted with them, so a doubt goes to it."""
    held = validation.holdout
    theirs = held.errors(InBlocksModel(rival).fill(held.visible))
    return bool(np.abs(validation.fills - held.truth).sum() < np.abs(theirs).sum())

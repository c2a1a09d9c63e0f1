"""The imputer to reach for first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..base import BaseImputer
from ..ensemble.experts import by_name, check_expert
from ..ensemble.plan import EFFORTS, Team, baseline, choose_experts, choose_networks
from ..ensemble.stack import Stack
from ..ensemble.stations import Stations
from ..methods.groups import Autoregression
from ..methods.season import resolve_period
from ..panel import SAMPLE_CELLS, Panel
from ..panel.limits import Limits
from ..uncertainty.calibration import HeldOut
from ..utils.parameters import check_choice
from .autoregressive import AutoregressiveImputer


@dataclass(kw_only=True, eq=False, repr=False)
class AutoImputer(BaseImputer):
    """A learned blend of the other imputers.

    It hides readings the way the data hides them, has experts fill those gaps, and learns cell by
    cell whom to trust. Further held-out cells set the final weights and calibrate the intervals.
    On very little data it only weighs the experts, and keeps to interpolation when in doubt.

    Parameters
    ----------
    effort : {"balanced", "fast", "best"}, default="balanced"
        ``"best"`` adds `ResidualNetImputer` to the blend; the others do not import torch.
    experts : list or dict of imputers, default=None
        In place of the built-in experts and network: this package's imputers, or any
        scikit-learn imputer. Each is fitted once in every round of hiding.
    period : int, "auto" or None, default="auto"
        Steps in a cycle.
    causal : bool, default=False
        Read no row later than the one being filled.
    {shared parameters}

    Attributes
    ----------
    report_ : DataFrame
        Each expert's error on held-out cells, in standard deviations, with its skill against the
        baseline in the first row and its final weight. The last row is the blend.
    period_ : int or None

    Examples
    --------
    >>> from skts_impute.datasets import load_pedestrians
    >>> counts = load_pedestrians().iloc[:, :4]
    >>> imputer = AutoImputer(effort="fast", random_state=0).fit(counts)
    >>> bool(imputer.report_.loc["blend", "skill"] > 0.5)
    True
    """

    effort: str = "balanced"
    experts: Sequence[Any] | Mapping[str, Any] | None = None
    period: int | str | None = "auto"
    causal: bool = False

    _handles_shuffled_rows: ClassVar[bool] = True
    _limits: ClassVar[Limits] = Limits(bytes_at_work=120)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("effort", self.effort, tuple(EFFORTS))
        experts = {} if self.experts is None else by_name("experts", self.experts)
        for name, expert in experts.items():
            check_expert("Each of experts", expert)
            if self.causal and not getattr(expert, "causal", False):
                raise ValueError(
                    f"The expert {name} may read later rows. With causal=True, use experts that "
                    "have causal=True too, such as AutoregressiveImputer."
                )

    def _fit(self, panel: Panel, rng: np.random.Generator) -> list[HeldOut]:
        self.period_ = resolve_period(self.period, panel)
        self.stations_ = self.wide_stack_ = None
        # Rounding to shared steps could show a causal fill a slightly later reading.
        may_share = not self.causal or bool((panel.times == np.rint(panel.times)).all())
        stations = Stations.find(panel, self.period_, longest_jump=256) if may_share else None
        layout = stations and stations.lay_out(panel)
        # Beside the stations' own stack, a quick one serves the series that fit did not meet.
        self.stack_, held_out = self._fit_stack(panel, "fast" if layout else self.effort, rng)
        if layout:
            wide_stack, held_wide = self._fit_stack(layout.wide, self.effort, rng)
            if wide_stack.skill > self.stack_.skill:
                self.stations_, self.wide_stack_ = stations, wide_stack
                held_out = [layout.stations.one_by_one(held) for held in held_wide]
            elif self.effort != "fast":
                self.stack_, held_out = self._fit_stack(panel, self.effort, rng)
        self.report_ = (self.wide_stack_ or self.stack_).report
        return held_out

    def _fit_stack(
        self, panel: Panel, effort: str, rng: np.random.Generator
    ) -> tuple[Stack, list[HeldOut]]:
        plan, period = EFFORTS[effort], self.period_
        limit = min(plan.training_readings / max(1 - panel.missing.mean(), 0.01), SAMPLE_CELLS)
        panel = panel.subsample(int(limit), rng, self._cycle)
        if self.experts is None:
            experts = choose_experts(effort, panel, period, self.causal)
            networks = choose_networks(effort, panel, period, self.causal)
        else:
            experts, networks = by_name("experts", self.experts), {}
        team = Team(dict([baseline(self.causal)]) | experts, networks, period, self.causal)
        return Stack.fit(panel, team, plan, rng, self._track)

    def _fill(self, panel: Panel) -> np.ndarray:
        return self._fill_with_hints(panel)[0]

    def _fill_with_hints(self, panel: Panel) -> tuple[np.ndarray, np.ndarray | None]:
        if self.stations_ is None or self.wide_stack_ is None:
            return self.stack_.fill(panel)
        # Both stacks share one calibration, so neither's hints are used.
        if not (layout := self.stations_.lay_out(panel)):
            return self._fill_in_blocks(self.stack_, panel), None
        fills = layout.to_long(self._fill_in_blocks(self.wide_stack_, layout.wide))
        if not layout.placed.all():
            fills[~layout.placed] = self._fill_in_blocks(self.stack_, panel)[~layout.placed]
        return fills, None

    @property
    def _reads_other_series(self) -> bool:
        return self.wide_stack_ is not None

    def _fill_in_blocks(self, stack: Stack, panel: Panel) -> np.ndarray:
        """Stations stay together until they lie side by side, so their blocks are made here."""
        return self._cut(panel).map(lambda block: stack.fill(block)[:1], self._track)[0]

    def _fit_noise(self, panel: Panel, rng: np.random.Generator) -> Autoregression | None:
        for member in self.stack_.members.values():
            if isinstance(member.imputer, AutoregressiveImputer):
                return member.imputer.model_
        return super()._fit_noise(panel, rng)

"""The experts, and all else that is fitted in order to describe a panel's gaps."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..candidates import CrossRegressions, Describer, Relations
from ..candidates.local import SHORTEST_SERIES
from ..candidates.view import LEFT_OUT
from ..methods.autoregression import AutoregressionModel
from ..methods.base import Method, Model
from ..methods.season import Season
from ..panel import Panel
from ..panel.blocks import Blocks
from ..panel.log_transform import LogTransform
from ..utils.progress import progress

Fills = Mapping[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Team:
    """The methods that advise the blender, by name. The first is the anchor."""

    experts: Mapping[str, Method]
    periods: tuple[int, ...]
    causal: bool
    local_regressions: bool
    #: If not, the blender takes no expert for one of the same name that it was pretrained with.
    is_built_in: bool = True

    def fit_experts(
        self, panel: Panel, rng: np.random.Generator, earlier: Mapping[str, Model] | None = None
    ) -> dict[str, Model]:
        """Each starts from its ``earlier`` model of much the same data, if it can."""
        with progress(verbose=False):
            return {
                name: method.refit(earlier[name], panel, rng) if earlier else method.fit(panel, rng)
                for name, method in self.experts.items()
            }

    def advisers(self, panel: Panel, models: Mapping[str, Model], anchor: np.ndarray) -> "Advisers":
        """Fit the rest, given the experts' models and a completion of the panel."""
        season = Season.fit(panel, self.periods)
        relations = Relations.fit(panel, season, self.causal, self.periods[1:])
        is_long = panel.typical_length >= 2 * SHORTEST_SERIES
        is_local = self.local_regressions and not self.causal and is_long
        regressions = CrossRegressions.fit(
            panel, anchor, relations.related, LogTransform.fit(panel), is_local
        )
        own = {name: models[name] for name in self.experts}
        return Advisers(own, relations, regressions, "expert" if self.is_built_in else "own expert")


@dataclass(frozen=True, eq=False)
class Advisers:
    """A fitted `Team`."""

    models: dict[str, Model]
    relations: Relations
    regressions: CrossRegressions
    prefix: str

    def describer(self, panel: Panel, fills: Fills) -> Describer:
        """``fills`` are the models' completions of the panel."""
        first, *others = self.models
        model, guides = self.models[first], self.regressions.apply(panel, fills[first])
        if isinstance(model, AutoregressionModel):
            guides[LEFT_OUT] = model.left_out(panel, fills[first])
        return Describer(
            self.relations,
            panel,
            fills[first],
            guides,
            rivals={f"{self.prefix} {name}": fills[name] for name in others},
            detailed=True,
        )


def fill_all(models: Mapping[str, Model], panel: Panel) -> dict[str, np.ndarray]:
    """Each model's copy of the panel's values, with the readings exact and every gap filled."""
    return {name: _complete(model, panel) for name, model in models.items()}


def _complete(model: Model, panel: Panel) -> np.ndarray:
    blocks = Blocks.of_series(panel, padding=model.context.cycle - 1)
    with progress(verbose=False):
        fills = blocks.map(lambda block: [model.fill(block)])[0]
    return np.asarray(np.where(panel.missing, fills, panel.values), dtype=np.float32, order="F")

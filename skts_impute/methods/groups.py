"""Very wide data as groups of related features, each with an autoregression of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..panel import Panel
from .var import FILLING_STEPS, VectorAutoregression

#: The cost of one model grows with the cube of its features.
WIDEST_GROUP = 256


@dataclass(frozen=True, eq=False)
class GroupedAutoregression:
    groups: list[np.ndarray]
    models: list[VectorAutoregression]

    @property
    def n_rounds(self) -> int:
        return self.models[0].n_rounds

    def mean(self, panel: Panel, causal: bool, n_steps: int = FILLING_STEPS) -> np.ndarray:
        return self._join([model.mean(part, causal, n_steps) for model, part in self._parts(panel)])

    def surprises(self, completed: Panel, causal: bool) -> np.ndarray:
        return self._join([model.surprises(part, causal) for model, part in self._parts(completed)])

    def deviations(
        self, panel: Panel, causal: bool, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        streams = [model.deviations(part, causal, rng) for model, part in self._parts(panel)]
        return (self._join(list(draws)) for draws in zip(*streams, strict=True))

    def _parts(self, panel: Panel) -> Iterator[tuple[VectorAutoregression, Panel]]:
        return zip(self.models, (panel.select(g) for g in self.groups), strict=True)

    def _join(self, parts: list[np.ndarray]) -> np.ndarray:
        return np.hstack(parts)[:, np.argsort(np.concatenate(self.groups))]


AnyAutoregression = VectorAutoregression | GroupedAutoregression


def fit_autoregression(
    panel: Panel,
    period: int | None,
    rng: np.random.Generator,
    n_rounds: int | None,
    start: AnyAutoregression | None = None,
    stops_early: bool = False,
) -> AnyAutoregression:
    """`VectorAutoregression.fit`, group by group where there are too many features for one."""
    starts: Sequence[VectorAutoregression | None]
    if isinstance(start, GroupedAutoregression):
        groups, starts = start.groups, start.models
    elif panel.n_features <= WIDEST_GROUP:
        return VectorAutoregression.fit(panel, period, rng, n_rounds, start, stops_early)
    else:
        groups = _halve(np.nan_to_num(panel.values[:5000]).clip(-5, 5), np.arange(panel.n_features))
        starts = [None] * len(groups)
    models = [
        VectorAutoregression.fit(panel.select(group), period, rng, n_rounds, each, stops_early)
        for group, each in zip(groups, starts, strict=True)
    ]
    return GroupedAutoregression(groups, models)


def _halve(values: np.ndarray, features: np.ndarray) -> list[np.ndarray]:
    """Split along the main way in which the features differ, until the groups are narrow enough."""
    if len(features) <= WIDEST_GROUP:
        return [features]
    own = values[:, features] - values[:, features].mean(axis=1, keepdims=True)
    order = np.argsort(randomized_svd(own, 1, random_state=0)[2][0], kind="stable")
    return [group for half in np.array_split(features[order], 2) for group in _halve(values, half)]

"""Very wide data as groups of related features, each with an autoregression of its own."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..panel import Panel
from .var import VectorAutoregression

#: The cost of one model grows with the cube of its features.
WIDEST_GROUP = 256


@dataclass(frozen=True, eq=False)
class GroupedAutoregression:
    groups: list[np.ndarray]
    models: list[VectorAutoregression]

    @property
    def n_rounds(self) -> int:
        return self.models[0].n_rounds

    def mean(self, panel: Panel, causal: bool) -> np.ndarray:
        return self._join([model.mean(part, causal) for model, part in self._parts(panel)])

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
    panel: Panel, period: int | None, rng: np.random.Generator, n_rounds: int | None
) -> AnyAutoregression:
    """`VectorAutoregression.fit`, group by group where there are too many features for one."""
    if panel.n_features <= WIDEST_GROUP:
        return VectorAutoregression.fit(panel, period, rng, n_rounds)
    groups = _halve(np.nan_to_num(panel.values[:5000]).clip(-5, 5), np.arange(panel.n_features))
    models = [VectorAutoregression.fit(panel.select(g), period, rng, n_rounds) for g in groups]
    return GroupedAutoregression(groups, models)


def _halve(values: np.ndarray, features: np.ndarray) -> list[np.ndarray]:
    """Split along the main way in which the features differ, until the groups are narrow enough."""
    if len(features) <= WIDEST_GROUP:
        return [features]
    own = values[:, features] - values[:, features].mean(axis=1, keepdims=True)
    order = np.argsort(randomized_svd(own, 1, random_state=0)[2][0], kind="stable")
    return [group for half in np.array_split(features[order], 2) for group in _halve(values, half)]

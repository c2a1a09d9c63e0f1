"""Very wide data as groups of related features, each with an autoregression of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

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
        return zip(
            self.models, (panel.with_values(panel.values[:, g]) for g in self.groups), strict=True
        )

    def _join(self, parts: list[np.ndarray]) -> np.ndarray:
        return np.hstack(parts)[:, np.argsort(np.concatenate(self.groups))]


Autoregression = VectorAutoregression | GroupedAutoregression


def fit_autoregression(panel: Panel, *arguments: Any) -> Autoregression:
    """`VectorAutoregression.fit`, group by group where there are too many features for one."""
    if panel.n_features <= WIDEST_GROUP:
        return VectorAutoregression.fit(panel, *arguments)
    values = np.nan_to_num(panel.values[:5000]).clip(-5, 5)
    groups = _halve(values, np.arange(panel.n_features))
    parts = (panel.with_values(panel.values[:, group]) for group in groups)
    return GroupedAutoregression(
        groups, [VectorAutoregression.fit(part, *arguments) for part in parts]
    )


def _halve(values: np.ndarray, features: np.ndarray) -> list[np.ndarray]:
    """Split along the main way in which the features differ, until the groups are narrow enough."""
    if len(features) <= WIDEST_GROUP:
        return [features]
    own = values[:, features] - values[:, features].mean(axis=1, keepdims=True)
    order = np.argsort(randomized_svd(own, 1, random_state=0)[2][0], kind="stable")
    return [group for half in np.array_split(features[order], 2) for group in _halve(values, half)]

"""What all steps share, so that each holds only what it does to a panel and how it undoes that."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..methods.base import Context, Method, Model
from ..panel import Panel
from ..panel.holdout import Validation

#: From a panel to copies of its values with the gaps filled: a fill, some quantiles or some draws.
Complete = Callable[[Panel], Sequence[np.ndarray]]
Fitted = tuple[Model, list[Validation]]
Fit = Callable[[Panel], Fitted]


@dataclass(frozen=True, eq=False)
class Step(Method):
    """A method that wraps another."""

    method: Method

    @abstractmethod
    def wrap(self, panel: Panel, fit_inner: Fit) -> Fitted:
        """Fit the inner method on the panel as it should see it, and undo that in its results."""

    def fit(self, panel: Panel, rng: np.random.Generator) -> Model:
        return self.wrap(panel, lambda inner: (self.method.fit(inner, rng), []))[0]

    def fit_and_validate(self, panel: Panel, rng: np.random.Generator) -> Fitted:
        return self.wrap(panel, lambda inner: self.method.fit_and_validate(inner, rng))


@dataclass(eq=False)
class StepModel(Model):
    """A model that wraps another. Fills, quantiles and draws all pass through `around`."""

    inner: Model

    def around(self, panel: Panel, complete: Complete) -> Sequence[np.ndarray]:
        """Completions of the panel, made from the inner model's."""
        return complete(panel)

    @property
    def context(self) -> Context:
        return self.inner.context

    def fill(self, panel: Panel) -> np.ndarray:
        return self.around(panel, lambda seen: [self.inner.fill(seen)])[0]

    def quantiles(self, panel: Panel, levels: Sequence[float]) -> Sequence[np.ndarray]:
        return self.around(panel, lambda seen: self.inner.quantiles(seen, levels))

    def draws(self, panel: Panel, n_draws: int, rng: np.random.Generator) -> Sequence[np.ndarray]:
        return self.around(panel, lambda seen: self.inner.draws(seen, n_draws, rng))


def innermost(model: Model) -> Model:
    """The model that all the steps wrap."""
    return innermost(model.inner) if isinstance(model, StepModel) else model

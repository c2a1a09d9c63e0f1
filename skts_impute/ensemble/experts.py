"""Any imputer as a part of another."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ..base import BaseImputer
from ..panel import Panel
from ..panel.scaling import Scaler
from ..utils.parameters import seed_unseeded


class Expert:
    """A clone of an imputer that works on a standardised panel.

    This package's imputers get the panel itself, so their options about containers, markers and
    bounds do not apply. Any other transformer gets the rows as one 2-D array.
    """

    def __init__(self, imputer: Any) -> None:
        self.imputer = clone(imputer)

    def fit(self, panel: Panel, rng: np.random.Generator) -> Self:
        if isinstance(self.imputer, BaseImputer):
            if self.imputer._is_raw:
                self.imputer.scaler_ = Scaler.fit(panel)
            self.imputer.set_params(verbose=False)._fit(panel, rng)
        else:
            self.seen = ~panel.missing.all(axis=0)  # scikit-learn's imputers drop empty columns
            seed_unseeded(self.imputer, rng).fit(self._rows(panel))
        return self

    def fill(self, panel: Panel) -> np.ndarray:
        """The panel's values with every gap filled."""
        if isinstance(self.imputer, BaseImputer):
            fills = self.imputer._blocks(panel).map(lambda block: [self.imputer._fill(block)])[0]
        else:
            fills = np.zeros_like(panel.values)
            result = np.asarray(self.imputer.transform(self._rows(panel)))
            fills[:, self.seen] = result[:, : self.seen.sum()]
        completed = np.where(panel.missing, fills, panel.values)
        if not np.isfinite(completed).all():
            raise ValueError(f"{self.imputer!r} left gaps unfilled. Use an imputer that fills all.")
        return np.asarray(completed, dtype=np.float32, order="F")

    def _rows(self, panel: Panel) -> np.ndarray:
        return panel.values[:, self.seen].astype(float)


def fit_all(
    imputers: Mapping[str, Any], panel: Panel, rng: np.random.Generator
) -> dict[str, Expert]:
    return {name: Expert(imputer).fit(panel, rng) for name, imputer in imputers.items()}


def fill_all(experts: Mapping[str, Expert], panel: Panel) -> dict[str, np.ndarray]:
    return {name: expert.fill(panel) for name, expert in experts.items()}


def check_expert(name: str, imputer: Any) -> None:
    if not all(hasattr(imputer, method) for method in ("fit", "transform", "get_params")):
        raise ValueError(f"{name} must be a scikit-learn imputer, but {imputer!r} is none.")
    if isinstance(imputer, BaseImputer):
        imputer._check_parameters()


def by_name(parameter: str, imputers: Mapping[str, Any] | Sequence[Any]) -> dict[str, Any]:
    if not isinstance(imputers, Mapping | Sequence) or not imputers:
        raise ValueError(f"{parameter} must be a list or a dict of at least one imputer.")
    if isinstance(imputers, Mapping):
        return dict(imputers)
    names = [" ".join(repr(each).split()) for each in imputers]
    return {
        name if names.count(name) == 1 else f"{name} #{number + 1}": each
        for number, (name, each) in enumerate(zip(names, imputers, strict=True))
    }

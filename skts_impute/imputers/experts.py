"""Any imputer as a part of another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ..base import BaseImputer
from ..io.clock import Clock
from ..io.reading import Schema
from ..methods.base import Method, Model
from ..panel import Panel
from ..steps import prepared
from ..steps.base import Complete, StepModel
from ..steps.bounds import bounded
from ..steps.standardize import InOriginalUnits
from ..utils.parameters import seed_unseeded


def as_method(imputer: Any, schema: Schema | None = None) -> Method:
    """The imputer as a method for a standardised panel, made from an X of that schema."""
    if not all(hasattr(imputer, method) for method in ("fit", "transform", "get_params")):
        raise ValueError(
            f"{imputer!r} is not a scikit-learn imputer. Give one with fit and transform."
        )
    if isinstance(imputer, FrozenEstimator):
        return InOriginalUnits(_Frozen(imputer.estimator, schema))
    if not isinstance(imputer, BaseImputer):
        return Outside(imputer)
    method = imputer.build_method()
    bounds = imputer.min_value, imputer.max_value
    if schema and not all(each is None or isinstance(each, str) for each in bounds):
        return InOriginalUnits(
            bounded(prepared(method), imputer.min_value, imputer.max_value, schema.columns)
        )
    return InOriginalUnits(prepared(method)) if method.scaling == "common" else method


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


@dataclass(frozen=True, eq=False)
class Outside(Method):
    """Any scikit-learn imputer, which gets all rows as one 2-D array."""

    imputer: Any

    def fit(self, panel: Panel, rng: np.random.Generator) -> Model:
        seen = ~np.isnan(panel.moments.lowest)  # scikit-learn's imputers drop empty columns
        imputer = seed_unseeded(clone(self.imputer), rng)
        return _OutsideModel(imputer.fit(panel.values[:, seen].astype(float)), seen)


@dataclass(eq=False)
class _OutsideModel(Model):
    imputer: Any
    seen: np.ndarray

    def fill(self, panel: Panel) -> np.ndarray:
        rows = panel.values[:, self.seen].astype(float)
        names = getattr(self.imputer, "feature_names_in_", None)
        result = self.imputer.transform(
            rows if names is None else pd.DataFrame(rows, columns=names)
        )
        fills = np.nan_to_num(panel.values)
        fills[:, self.seen] = np.asarray(result)[:, : rows.shape[1]]
        if not np.isfinite(fills).all():
            raise ValueError(f"{self.imputer!r} left gaps unfilled. Use an imputer that fills all.")
        return fills


@dataclass(frozen=True, eq=False)
class _Frozen(Method):
    """An imputer that was fitted on other rows of the same columns, and learns nothing more."""

    imputer: Any
    schema: Schema | None

    def fit(self, panel: Panel, rng: np.random.Generator) -> Model:
        check_is_fitted(self.imputer)
        known = list(getattr(self.imputer, "feature_names_in_", []))
        names = list(self.schema.columns.names) if self.schema else []
        is_renamed = known and names and isinstance(names[0], str) and known != names
        if is_renamed or self.imputer.n_features_in_ != (len(names) or panel.n_features):
            raise ValueError(
                f"The frozen {self.imputer!r} was fitted on other columns than X has. Fit it on "
                "the same ones, in the same order."
            )
        if not isinstance(self.imputer, BaseImputer):
            return _OutsideModel(self.imputer, np.ones(panel.n_features, dtype=bool))
        return _OnItsClock(
            self.imputer.model_,
            self.imputer.schema_.clock,
            self.schema.clock if self.schema else None,
        )


@dataclass(eq=False)
class _OnItsClock(StepModel):
    """A model whose season counts from the first date of its ``own`` data, not of the ``given``."""

    own: Clock | None
    given: Clock | None

    def around(self, panel: Panel, complete: Complete) -> Sequence[np.ndarray]:
        if self.own is None or self.given is None or self.own.unit != self.given.unit:
            return complete(panel)
        start = self.own.times(pd.Index([self.given.origin]), np.zeros(1, dtype=int))
        return complete(replace(panel, times=start + panel.times * self.given.step / self.own.step))

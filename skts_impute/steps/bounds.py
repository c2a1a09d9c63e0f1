"""The range that fills must keep to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..io.columns import Columns
from ..methods.base import Method
from ..panel import Panel
from ..panel.neighbours import last_reading
from .base import Complete, Fit, Fitted, Step, StepModel


@dataclass(frozen=True, eq=False)
class Bounded(Step):
    """Limits for each feature. Where ``is_auto``, the readings in ``fit`` set the lower one."""

    lower: np.ndarray
    upper: np.ndarray
    is_auto: np.ndarray

    @classmethod
    def of(cls, method: Method, lows: list[Any], highs: list[Any], columns: Columns) -> Self:
        is_auto = np.array([isinstance(low, str) and low == "auto" for low in lows])
        lower = _as_floats(
            "min_value", np.where(is_auto, np.nan, np.array(lows, object)), -np.inf, columns
        )
        upper = _as_floats("max_value", np.array(highs, object), np.inf, columns)
        if (lower > upper).any():
            name = columns.names[columns.owners[np.argmax(lower > upper)]]
            raise ValueError(f"min_value is above max_value for column {name!r}. Swap them.")
        return cls(method, lower, upper, is_auto & (upper >= 0) & columns.is_numeric)

    def wrap(self, panel: Panel, fit_inner: Fit) -> Fitted:
        inner, validations = fit_inner(panel)
        unsigned = self.is_auto & ~(panel.moments.lowest < 0)
        return BoundedModel(inner, self.lower, self.upper, unsigned), validations


@dataclass(eq=False)
class BoundedModel(StepModel):
    """An ``unsigned`` feature gets no negative fill until its series shows a negative reading."""

    lower: np.ndarray
    upper: np.ndarray
    unsigned: np.ndarray

    def around(self, panel: Panel, complete: Complete) -> Sequence[np.ndarray]:
        results = complete(panel)
        for fills in results:
            for feature in np.flatnonzero(self.unsigned):
                column, negative = fills[:, feature], panel.values[:, feature] < 0
                if not negative.any():
                    np.maximum(column, 0, out=column)
                elif self.context.causal:
                    so_far = last_reading(~negative[:, None], panel.position)[:, 0] >= 0
                    np.maximum(column, 0, out=column, where=~so_far & ~negative)
                else:
                    signed = np.logical_or.reduceat(negative, panel.offsets[:-1])
                    np.maximum(column, 0, out=column, where=~signed[panel.series])
            if np.isfinite([self.lower, self.upper]).any():
                np.clip(fills, self.lower, self.upper, out=fills, where=panel.missing)
        return results


def _as_floats(name: str, values: np.ndarray, none: float, columns: Columns) -> np.ndarray:
    if words := [value for value in values if isinstance(value, str)]:
        raise ValueError(f"{name}={words[0]!r} is not valid. Give a number, or None for no bound.")
    floats = values.astype(float)
    return np.where(np.isnan(floats) | ~columns.is_numeric, none, floats)

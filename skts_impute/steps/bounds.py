"""The range that fills must keep to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..io.columns import Columns
from ..panel import Panel
from ..panel.neighbours import last_reading


@dataclass(frozen=True, eq=False)
class Bounds:
    """Limits for each of a panel's features.

    A feature that is ``unsigned`` had no negative reading in ``fit``, and gets no negative fill
    until its series shows one.
    """

    lower: np.ndarray
    upper: np.ndarray
    unsigned: np.ndarray

    @classmethod
    def fit(cls, min_value: Any, max_value: Any, columns: Columns, lowest: np.ndarray) -> Self:
        lows = _per_feature("min_value", min_value, columns, default="auto")
        highs = _per_feature("max_value", max_value, columns, default=None)
        is_auto = np.array([isinstance(low, str) and low == "auto" for low in lows])
        lower = _as_floats("min_value", np.where(is_auto, np.nan, lows), -np.inf, columns)
        upper = _as_floats("max_value", highs, np.inf, columns)
        if (lower > upper).any():
            name = columns.names[columns.owners[np.argmax(lower > upper)]]
            raise ValueError(f"min_value is above max_value for column {name!r}. Swap them.")
        return cls(lower, upper, is_auto & ~(lowest < 0) & (upper >= 0) & columns.is_numeric)

    @property
    def are_explicit(self) -> bool:
        """Whether any bound was given, which readings may then lie beyond."""
        return bool(np.isfinite([self.lower, self.upper]).any())

    def clip(self, fills: np.ndarray, panel: Panel, causal: bool) -> None:
        """Change ``fills`` in place."""
        for feature in np.flatnonzero(self.unsigned):
            column, negative = fills[:, feature], panel.values[:, feature] < 0
            if not negative.any():
                np.maximum(column, 0, out=column)
            elif causal:
                so_far = last_reading(~negative[:, None], panel.position)[:, 0] >= 0
                np.maximum(column, 0, out=column, where=~so_far)
            else:
                signed = np.logical_or.reduceat(negative, panel.offsets[:-1])
                np.maximum(column, 0, out=column, where=~signed[panel.series])
        if self.are_explicit:
            np.clip(fills, self.lower, self.upper, out=fills)


def _per_feature(name: str, value: Any, columns: Columns, default: Any) -> np.ndarray:
    names = list(columns.names)
    if isinstance(value, Mapping):
        if unknown := [key for key in value if key not in names]:
            raise ValueError(f"{name} names {unknown}, which X does not have. Use its {names}.")
        value = [value.get(column, default) for column in names]
    elif np.ndim(value) == 0:
        value = [value] * len(names)
    if len(value) != len(names):
        raise ValueError(
            f"{name} has {len(value)} entries, but X has {len(names)} features. "
            "Give one number, or one for each feature."
        )
    return np.array(list(value), dtype=object)[columns.owners]


def _as_floats(name: str, values: np.ndarray, none: float, columns: Columns) -> np.ndarray:
    if words := [value for value in values if isinstance(value, str)]:
        raise ValueError(f"{name}={words[0]!r} is not valid. Give a number, or None for no bound.")
    floats = values.astype(float)
    return np.where(np.isnan(floats) | ~columns.is_numeric, none, floats)

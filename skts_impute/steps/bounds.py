"""The range that fills must keep to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..io.columns import Columns, by_column
from ..kinds.base import Kind
from ..kinds.column import Column, sampled_columns
from ..methods.base import Method
from ..panel import Panel
from ..panel.moments import find_extremes
from .base import Complete, Fit, Fitted, Step, StepModel

#: Readings pile up at an extreme if it is this many times as common as the values next to it.
_TIMES_NEIGHBOURS, _FEWEST_AT_CAP = 2, 3
#: A share or a percentage needs less evidence than that.
_NATURAL_CAPS = (1.0, 100.0)
_BELOW_LOWEST = 100


class Cap(NamedTuple):
    """A limit that holds until the series at hand passes it. ``side`` is -1 for a lower one.

    Beyond a soft one, which lies above 0, values fade toward 0 and never reach it.
    """

    feature: int
    side: int
    limit: float
    is_soft: bool = False

    def apply(self, values: np.ndarray, holds: Any) -> None:
        rows = np.flatnonzero(
            (values > self.limit if self.side > 0 else values < self.limit) & holds
        )
        fade = np.exp(values[rows] / self.limit - 1).clip(1 / _BELOW_LOWEST) if self.is_soft else 1
        values[rows] = self.limit * fade


@dataclass(frozen=True, eq=False)
class Bounded(Step):
    """Limits for each feature: NaN leaves one to the readings, and an infinity sets none.

    Readings set a lower limit of 0 if none is negative. If a feature ``moves_freely``, they
    also keep it off a 0 that it never reads, and set a limit at an extreme where they pile up.
    """

    lower: np.ndarray
    upper: np.ndarray
    moves_freely: Sequence[bool]

    def wrap(self, panel: Panel, fit_inner: Fit) -> Fitted:
        inner, validations = fit_inner(panel)
        lower, upper = np.fmax(self.lower, -np.inf), np.fmin(self.upper, np.inf)
        samples = enumerate(sampled_columns(panel))
        caps = [
            cap for n, sample in samples for cap in self._caps(n, sample, *panel.extremes[:, n])
        ]
        return BoundedModel(inner, caps, lower, upper), validations

    def _caps(self, number: int, sample: Column, lowest: float, highest: float) -> Iterator[Cap]:
        if np.isnan(self.lower[number]):
            is_free = self.moves_freely[number]
            if lowest > 0 and is_free:
                # What was never 0, such as a price, shrinks by ratios below its lowest reading.
                yield Cap(number, -1, lowest, is_soft=True)
            if not lowest < 0:
                yield Cap(number, -1, 0.0)
            if lowest >= 1 and is_free and sample.is_whole:
                yield Cap(number, -1, 1.0)
            if lowest != 0 and is_free and _piles_up(sample, -1, lowest):
                yield Cap(number, -1, lowest)
        if (
            np.isnan(self.upper[number])
            and self.moves_freely[number]
            and _piles_up(sample, 1, highest)
        ):
            yield Cap(number, 1, highest)


@dataclass(eq=False)
class BoundedModel(StepModel):
    caps: list[Cap]
    lower: np.ndarray
    upper: np.ndarray

    def around(self, panel: Panel, complete: Complete) -> Sequence[np.ndarray]:
        results = complete(panel)
        reached = [find_extremes(fills) for fills in results] if self.caps else []
        for cap in self.caps:
            number, side, limit, _ = cap
            end = (side + 1) // 2
            holds: Any = True
            if side * (panel.extremes[end, number] - limit) > 0:
                column = Column(panel.feature(number), self.context.causal)
                holds = column.count(side * (column.values - limit) > 0) == 0
            for fills, extremes in zip(results, reached, strict=True):
                if side * (extremes[end, number] - limit) > 0:
                    cap.apply(fills[:, number], holds)
        for fills in results if np.isfinite([self.lower, self.upper]).any() else ():
            np.clip(fills, self.lower, self.upper, out=fills, where=panel.missing)
        return results


def _piles_up(column: Column, side: int, extreme: float) -> bool:
    """At the extreme on that side, and on more than one visit, unlike a trend that levels off."""
    is_there = column.readings == extreme
    if np.count_nonzero(is_there) < 2 or is_there.all():
        return False
    counts = column.tally[1][::-side]
    n_visits = np.count_nonzero(is_there & ~np.append(False, is_there[:-1] & column.follows))
    is_pile = counts[0] >= max(_FEWEST_AT_CAP, _TIMES_NEIGHBOURS * np.median(counts[1:6]))
    return bool((is_pile and n_visits > 1) or (side > 0 and extreme in _NATURAL_CAPS))


def bounded(
    method: Method, min_value: Any, max_value: Any, columns: Columns, kinds: Sequence[Kind] = ()
) -> Bounded:
    """The method within the bounds that an imputer's parameters set. Levels have none."""
    lower, upper = (
        _limits(parameter, by_column(parameter, value, columns.names, default="auto"), none)
        for parameter, value, none in (
            ("min_value", min_value, -np.inf),
            ("max_value", max_value, np.inf),
        )
    )
    lower[list(columns.not_numbers)], upper[list(columns.not_numbers)] = -np.inf, np.inf
    if (lower > upper).any():
        name = columns.names[np.argmax(lower > upper)]
        raise ValueError(f"min_value is above max_value for column {name!r}. Swap them.")
    return Bounded(
        method, lower, upper, [kind.moves_freely for kind in kinds] or [True] * len(lower)
    )


def _limits(parameter: str, given: Sequence[Any], none: float) -> np.ndarray:
    if words := [each for each in given if isinstance(each, str) and each != "auto"]:
        raise ValueError(
            f"{parameter}={words[0]!r} is not valid. Give a number, 'auto', or None for no bound."
        )
    is_auto = np.array([isinstance(each, str) for each in given])
    floats = np.where(is_auto, None, np.array(given, dtype=object)).astype(float)  # type: ignore[call-overload]
    return np.where(np.isnan(floats) & ~is_auto, none, floats)

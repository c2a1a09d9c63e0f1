"""Meters and running totals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import betaincinv

from .base import Kind, Quantile
from .column import Column

_FEWEST_RISES = 6
#: The share of steps that may be resets: once a day, for an hourly meter read half of the time.
_MOST_RESETS = 0.1
#: The share of steps at which it may slip back a little, as when a reading is corrected.
_MOST_SLIPS = 0.005
#: A population can rise steadily for decades of yearly readings, but seldom for this many.
_STEADY_READINGS = 100
#: How much a meter's rate changes from one step to the next, as a share of its usual rate.
_LEAST_ROUGHNESS = 0.4


@dataclass(frozen=True, eq=False)
class Cumulative(Kind):
    """Modelled as the rise in each unit of time.

    ``slowest`` is the least such rate in ``fit``, and ``highest`` the highest count. If the meter
    ``is_sparse``, seldom read in two rows running, a reading carries the mean rate since the last.
    """

    slowest: float = 0.0
    highest: float = np.inf
    is_sparse: bool = False

    name: ClassVar[str] = "cumulative"
    is_monotone: ClassVar[bool] = False
    needs_all_rows: ClassVar[bool] = True
    moves_freely: ClassVar[bool] = False

    @classmethod
    def recognise(cls, column: Column, lowest: float, highest: float) -> Self | None:
        jumps = column.jumps
        n_rises, n_falls = np.count_nonzero(jumps > 0), np.count_nonzero(jumps < 0)
        if n_rises < _FEWEST_RISES + 3 * n_falls or n_falls > _MOST_RESETS * len(jumps):
            return None
        if lowest < 0 or np.count_nonzero(cls().violations(column)) > _MOST_SLIPS * len(jumps):
            return None
        rates = (jumps / np.diff(column.panel.times[column.rows])[column.follows])[jumps >= 0]
        is_long = len(jumps) >= _STEADY_READINGS * column.panel.n_series
        # Relative to each pair's own size, so that a panel of mixed sizes does not look rough.
        changes = np.abs(np.diff(rates)) / np.maximum((rates[1:] + rates[:-1]) / 2, 1e-300)
        is_rough = changes.mean() >= _LEAST_ROUGHNESS or np.mean(rates == 0) > 0.1
        return cls.declare(column) if is_long or is_rough else None

    @classmethod
    def declare(cls, column: Column) -> Self:
        is_sparse = np.count_nonzero(np.diff(column.rows) == 1) < len(column.rows) / 10
        rates = cls(is_sparse=True).encode(column)[:, 0]
        return cls(np.nan_to_num(np.fmin.reduce(rates)), column.readings.max(), bool(is_sparse))

    def violations(self, column: Column) -> np.ndarray:
        """The falls that are no reset, since they keep most of the count."""
        previous = column.at(column.before)
        return (column.values < previous) & ((column.values > previous / 2) | (column.values < 0))

    def encode(self, column: Column) -> np.ndarray:
        rates = (column.values - column.at(column.before).astype(float)) / column.distance(
            column.before
        )
        is_known = self.is_sparse | (column.before == np.arange(len(rates)) - 1)
        return np.where(is_known & (rates >= 0), rates, np.nan)[:, None]

    def restore(self, features: np.ndarray) -> np.ndarray:
        rates = features[:, 0].astype(float)
        return np.where(np.isnan(rates), np.nan, np.nancumsum(rates))

    def hidden_readings(self, hidden: np.ndarray) -> np.ndarray:
        return hidden & np.append(hidden[1:], False)

    def fill(self, features: np.ndarray, column: Column) -> np.ndarray:
        # With no later reading to meet, any faster rise could overshoot the next one, and fall.
        rates = np.minimum(features, self.slowest) if column.causal else features
        return self._integrate(rates, rates, column)

    def quantile(self, quantile: Quantile, centre: np.ndarray, column: Column) -> np.ndarray:
        """The meter is lowest if it ran slowly so far and quickly afterward, and so in reverse."""
        # Between two readings those are two separate chances, which seldom both come at once.
        share = np.where((column.before >= 0) & (column.after >= 0), np.sqrt(0.5), 1.0)[:, None]
        rates = [
            centre + share * (each - centre) for each in (quantile.features, quantile.opposite)
        ]
        found = self._integrate(rates[0], rates[1], column)
        if self.is_sparse:
            # No reading shows how evenly it runs within a gap, so take each step's rise as random.
            first, rise = (
                column.at(column.before),
                column.at(column.after) - column.at(column.before),
            )
            shares = betaincinv(
                column.distance(column.before), column.distance(column.after), quantile.level
            )
            found = (np.fmin if quantile.level < 0.5 else np.fmax)(
                found, first + shares * np.where(rise >= 0, rise, np.nan)
            )
        return (np.minimum if quantile.level < 0.5 else np.maximum)(
            found, self.fill(centre, column)
        )

    def draws(
        self,
        draws: Sequence[np.ndarray],
        centre: np.ndarray,
        column: Column,
        rng: np.random.Generator,
    ) -> list[np.ndarray]:
        return [self._integrate(rates, rates, column) for rates in draws]

    def _integrate(self, so_far: np.ndarray, to_come: np.ndarray, column: Column) -> np.ndarray:
        """From the rates up to each row, and those from there to the next reading."""
        panel, before, after = column.panel, column.before, column.after
        gained, left = (
            np.cumsum(r[:, 0].clip(0) * panel.intervals, dtype=float) for r in (so_far, to_come)
        )
        gained = gained - gained[np.where(before < 0, panel.offsets[panel.series], before)]
        left = left[after] - left
        first, last = column.at(before), column.at(after)
        since, until = column.distance(before), column.distance(after)
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = np.where(gained + left > 0, gained / (gained + left), since / (since + until))
        between = (first + shares * (last - first)).clip(
            np.minimum(first, last), np.maximum(first, last)
        )
        # Across a reset, the new count begins as late as still lets it reach the next reading.
        is_backward = (after >= 0) & ((before < 0) | (left <= last))
        onward = np.nan_to_num(first) + gained
        onward = np.where(after >= 0, np.minimum(onward, np.fmax(first, self.highest)), onward)
        return np.where(last >= first / 2, between, np.where(is_backward, last - left, onward))

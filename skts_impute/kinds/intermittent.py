"""Quantities that often lie exactly at their floor: rain, solar power, sparse sales.

A row above the floor is called wet, whatever the quantity.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit, logit

from ..methods.period import find_period
from ..methods.season import Season
from ..panel.interpolation import carry_forward, interpolate
from .base import HeldOutFills, Kind, Quantile
from .column import Column

_LEAST_DRY = 0.15
_FEWEST_DRY = 5
_SAMPLE_CELLS = 100_000
#: The weights of `Intermittent._evidence` for a method that holds no cells out, and how many
#: held-out gaps they count for where it does.
_PRIOR_WEIGHTS, _PRIOR_STRENGTH = np.array([1.0, 1.0, 1.0, 1.5]), 3.0
#: Where wet is as sure as this, the method's own distribution is the better guide to the amount.
_SURELY_WET = 0.9
#: At a phase that is wet under this share as often as the rest, take it to be never wet.
_NEVER = 0.05
_AMOUNTS_IN_A_BIN, _MOST_BINS = 40, 8
_LEVELS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class Intermittent(Kind):
    """Modelled as it is, and then split into the chance of a wet row and the amount if it is one.

    Attributes
    ----------
    amounts : ndarray of shape (n_bins, 101)
        Quantiles of the amount above the floor, for the fills between each two ``edges``.
    typical, smallest : float
        The median and the least amount.
    share, persistence : float
        How often a row is wet, and the correlation of that from one step to the next.
    season : Season
        Of being wet.
    cutoff : float
        The chance below which a fill is the floor.
    """

    floor: float
    amounts: np.ndarray
    typical: float
    smallest: float
    edges: np.ndarray = field(default_factory=lambda: np.empty(0))
    share: float = 0.5
    persistence: float = 0.0
    season: Season | None = None
    weights: np.ndarray = field(default_factory=lambda: _PRIOR_WEIGHTS)
    cutoff: float = 0.5

    name: ClassVar[str] = "intermittent"
    is_monotone: ClassVar[bool] = False

    @classmethod
    def recognise(cls, column: Column, lowest: float, highest: float) -> Self | None:
        n_dry = np.count_nonzero(column.readings == lowest)
        if not max(_FEWEST_DRY, _LEAST_DRY * len(column.readings)) <= n_dry < len(column.readings):
            return None
        # A coarse scale, such as a rating from 1 to 5, is as often at its other values.
        return (
            cls.declare(column) if n_dry >= 1.5 * column.tally[1][1:].max() or lowest == 0 else None
        )

    @classmethod
    def declare(cls, column: Column) -> Self:
        floor = column.readings.min()
        amounts = column.readings[column.readings > floor] - floor
        if not len(amounts):
            raise ValueError("it never leaves its floor")
        return cls(
            floor,
            np.quantile(amounts, _LEVELS)[None],
            float(np.median(amounts)),
            amounts.min(),
            share=len(amounts) / len(column.readings),
        )

    def learn(self, column: Column, held_out: Sequence[HeldOutFills]) -> Self:
        panel = column.panel.subsample(_SAMPLE_CELLS, np.random.default_rng(0))
        wet = np.where(panel.missing, np.nan, panel.values > self.floor)
        share = float(np.nanmean(wet)) if not panel.missing.all() else 0.5
        centred = panel.with_values((wet - share).astype(np.float32))
        season = Season.fit(centred, find_period(centred))
        rest = (centred.values - season.component(centred))[:, 0]
        products = (rest[1:] * rest[:-1])[(panel.position[1:] > 0) & (panel.intervals[1:] < 1.5)]
        covariance, variance = (
            np.nansum(x) / max(np.isfinite(x).sum(), 1) for x in (products, rest**2)
        )
        persistence = float(np.clip(covariance / (variance + 1e-9), 0, 0.999))
        kind = replace(self, share=share, persistence=persistence, season=season)
        return kind.calibrated(held_out) if held_out else kind

    def violations(self, column: Column) -> np.ndarray:
        return column.values < self.floor

    def fill(self, features: np.ndarray, column: Column) -> np.ndarray:
        is_dry = self._chance(features, column) < self.cutoff
        return np.where(
            is_dry | (features[:, 0] < self.floor + self.smallest / 2), self.floor, features[:, 0]
        )

    def quantile(self, quantile: Quantile, centre: np.ndarray, column: Column) -> np.ndarray:
        found = self._at(quantile.level, quantile.features, centre, self._chance(centre, column))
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
        """A draw's rank among them sets its level, so wet spells come where the method put them."""
        chance, values = self._chance(centre, column), np.array([each[:, 0] for each in draws])
        ties = np.array([column.random_by_gap(rng) for _ in draws])
        ranks = np.lexsort([ties, values], axis=0).argsort(axis=0)
        return [
            self._at((rank + column.random_by_gap(rng)) / len(draws), features, centre, chance)
            for rank, features in zip(ranks, draws, strict=True)
        ]

    def expected_error(self, measured: float, truth: np.ndarray) -> float:
        """Dry held-out cells say nothing of what rain costs, so the mean amount stands in."""
        n_wet = len(np.unique(truth[truth > self.floor + self.smallest / 2]))
        unforeseen = max(measured, self.share * float(self.amounts.mean()))
        return (n_wet * measured + _PRIOR_STRENGTH * unforeseen) / (n_wet + _PRIOR_STRENGTH)

    def _at(
        self,
        level: np.ndarray | float,
        features: np.ndarray,
        centre: np.ndarray,
        chance: np.ndarray,
    ) -> np.ndarray:
        """The value at that level of each row's distribution."""
        among_wet = (1 - (1 - level) / chance.clip(1e-9)).clip(0, 1)
        bins = np.searchsorted(self.edges, centre[:, 0])
        amount = self.amounts[bins, np.rint(among_wet * (len(_LEVELS) - 1)).astype(int)]
        amount = np.where(chance > _SURELY_WET, features[:, 0] - self.floor, amount)
        return self.floor + np.maximum(amount, self.smallest) * (level > 1 - chance)

    def _chance(self, features: np.ndarray, column: Column) -> np.ndarray:
        return expit(self._evidence(features, column) @ self.weights)

    def _evidence(self, features: np.ndarray, column: Column) -> np.ndarray:
        """Four terms of the log odds that each row is wet.

        They are a constant, the odds by the season and the nearest readings, how far the method's
        fill falls short of a typical amount, and how far it rises above those readings.
        """
        assert self.season is not None
        wet = np.where(column.missing, np.nan, column.values > self.floor) - self.share
        usual = self.season.component(column.panel.with_values(wet[:, None]), column.causal)[:, 0]
        chance = self.share + usual
        for rows in (column.before, column.after):
            chance = chance + np.nan_to_num(
                (wet - usual)[rows] * self.persistence ** column.distance(rows)
            ) * (rows >= 0)
        is_night = (self.share + usual < _NEVER * self.share) & (chance < 0.5)
        line = (carry_forward if column.causal else interpolate)(column.panel, self.floor)[:, 0]
        fill, line = (
            np.log((each - self.floor).clip(0) / self.typical + 0.01)
            for each in (features[:, 0], line)
        )
        terms = [
            np.ones(len(fill)),
            logit(np.where(is_night, 1e-4, chance.clip(0.01, 0.99))),
            fill.clip(max=0),
            (fill - line.clip(-1)).clip(0, 3),
        ]
        return np.column_stack(terms)

    def calibrated(self, held_out: Sequence[HeldOutFills]) -> Self:
        """With the chance, the cutoff and the amounts that held-out cells bear out."""
        evidence = np.vstack([self._evidence(h.features, h.column)[h.rows] for h in held_out])
        fills = np.concatenate([held.features[held.rows, 0] for held in held_out])
        # The method saw the truth as float32, in which the floor may have moved a little.
        amounts = np.concatenate([held.truth for held in held_out]) - self.floor
        is_wet, weights = amounts > self.smallest / 2 + 1e-6 * self.amounts.max(), _PRIOR_WEIGHTS
        for _ in range(20):  # a ridge logistic regression, by damped Newton steps
            chance = expit(evidence @ weights)
            gradient = evidence.T @ (chance - is_wet) + _PRIOR_STRENGTH * (weights - _PRIOR_WEIGHTS)
            hessian = (evidence.T * (chance * (1 - chance))) @ evidence + _PRIOR_STRENGTH * np.eye(
                4
            )
            weights = weights - np.linalg.solve(hessian, gradient).clip(-0.5, 0.5)
        # Where the method's small fills beat the floor, be slower to drop them.
        cutoffs, chance = np.array([0.5, 0.3, 0.1]), expit(evidence @ weights)
        errors = np.abs((fills - self.floor).clip(0) * (chance >= cutoffs[:, None]) - amounts).sum(
            axis=1
        )
        kind = replace(
            self, weights=weights, cutoff=cutoffs[np.argmax(errors <= 1.005 * errors.min())]
        )
        if (n_bins := min(int(is_wet.sum()) // _AMOUNTS_IN_A_BIN, _MOST_BINS)) < 2:
            return kind
        bins = np.array_split(np.flatnonzero(is_wet)[np.argsort(fills[is_wet])], n_bins)
        return replace(
            kind,
            edges=np.array([fills[each[0]] for each in bins[1:]]),
            amounts=np.array([np.quantile(amounts[each], _LEVELS) for each in bins]),
        )

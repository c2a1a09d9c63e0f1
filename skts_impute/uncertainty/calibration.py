"""Learn from held-out cells how large a fill's error will be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from ..panel import Cells, Panel
from ..panel.holdout import Validation, sample_of_gaps, weights_toward
from ..panel.neighbours import Neighbours, Surroundings, typical_jumps
from ..panel.scaling import Scaler

_MAX_CELLS = 40_000
_SAMPLE_CELLS = 1_000_000
_CELLS_FOR_TREES = 1_500
_CELLS_FOR_A_VOTE = 300
#: A feature's own errors count as much as the other features' once it has this many gaps.
_PRIOR_GAPS = 100
_LEVELS = np.linspace(0, 1, 1001)
_CHUNK = 200_000
_FAR = 1000.0
_N_LINEAR = 6
_GROWTH_BEYOND = 0.15
#: Outside the range that the held-out cells span, errors are taken to grow with these powers: with
#: the distance to a reading nearly as in a random walk, and in proportion to the volatility.
_POWERS_BEYOND = np.array([0.4, 0, 0, 1, 0, 1])


@dataclass(frozen=True, eq=False)
class Calibration:
    """An error is the cell's predicted width times a draw from its feature's distribution.

    Two width models each learn from half of the held-out gaps. The distributions come from the
    errors that each did not learn from, as in split conformal prediction.
    """

    scaler: Scaler
    jumps: np.ndarray
    causal: bool
    models: Sequence["_WidthModel"]
    quantiles: np.ndarray

    @classmethod
    def fit(cls, validations: Sequence[Validation], causal: bool) -> Self:
        scaler = Scaler.fit(validations[0].holdout.visible)
        jumps = typical_jumps(scaler.standardize(validations[0].holdout.visible))
        # With too few errors to learn from, intervals are as wide as the feature itself.
        wide = np.interp(_LEVELS, [0, 0.05, 0.95, 1], [-3, -2, 2, 3])
        blind = cls(scaler, jumps, causal, (), np.tile(wide, (len(jumps), 1)))
        some = slice(None, None, sum(len(each.fills) for each in validations) // _MAX_CELLS + 1)
        parts = []
        for held, fills, error_scale, *_ in validations:
            neighbours, cells = Neighbours(scaler.standardize(held.visible)), held.cells.pick(some)
            own = None if error_scale is None else error_scale[some]
            table = blind._describe(neighbours, cells, fills[some], own)
            errors = (held.truth - fills)[some] / scaler.scale[cells.features]
            parts.append((table, cells.features, errors, neighbours.around(cells).before))
        table, feature, error, gap = map(np.concatenate, zip(*parts, strict=True))
        if len(error) < 10:
            return blind
        half = np.cumsum(np.diff(gap, prepend=0) != 0) % 2 == 0
        if not 0.2 < half.mean() < 0.8:
            half = np.arange(len(error)) < len(error) // 2
        models, ratios = [], np.empty(len(error))
        per_gap = len(gap) / (1 + np.count_nonzero(np.diff(gap)))
        for learn in (half, ~half):
            models.append(
                _WidthModel(table[learn], feature[learn], error[learn], len(jumps), per_gap)
            )
            ratios[~learn] = error[~learn] / models[-1].predict(table[~learn], feature[~learn])
        quantiles = _quantiles_by_feature(ratios, feature, len(jumps), per_gap)
        return replace(blind, models=models, quantiles=quantiles)

    def errors(
        self, panel: Panel, cells: Cells, fills: np.ndarray, error_scale: np.ndarray | None
    ) -> Callable[[np.ndarray | float], np.ndarray]:
        """The quantile function of the cells' errors: from levels to the truth less the fill."""
        widths = (self.scaler.scale * self.scaler.varies)[cells.features]
        neighbours = Neighbours(self.scaler.standardize(panel))
        for start in range(0, len(fills), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            own = None if error_scale is None else error_scale[chunk]
            table = self._describe(neighbours, cells.pick(chunk), fills[chunk], own)
            for model in self.models:
                widths[chunk] *= np.sqrt(model.predict(table, cells.features[chunk]))
        if not self.causal:
            widths *= beyond_readings(neighbours.around(cells))
        # The features' tables lie end to end, two levels apart, so that one call reads them all.
        axis = (_LEVELS + 2 * np.arange(len(self.quantiles))[:, None]).ravel()
        return lambda level: (
            widths * np.interp(level + 2 * cells.features, axis, self.quantiles.ravel())
        )

    def weighed_to_gaps(self, validations: Sequence[Validation], panel: Panel) -> list[Validation]:
        """With weights for how much nearer to readings, or farther, the panel's real gaps lie."""
        if not self.models:
            return list(validations)

        def widths(seen: Panel, cells: Cells) -> np.ndarray:
            table = self._describe(Neighbours(seen), cells, np.zeros(len(cells.rows)), None)
            return np.exp(
                np.mean([m.log_factors(table)[:, :2].sum(1) for m in self.models], axis=0)
            )

        sample = panel.subsample(_SAMPLE_CELLS, np.random.default_rng(0))
        real = sample_of_gaps(sample, _MAX_CELLS // 10)
        held = [each.holdout for each in validations]
        weights = weights_toward(
            Cells(*map(np.concatenate, zip(*(each.cells for each in held), strict=True))),
            np.concatenate([widths(each.visible, each.cells) for each in held]),
            real,
            widths(sample, real),
        )
        parts = np.split(weights, np.cumsum([len(each.truth) for each in held])[:-1])
        return [each._replace(weights=part) for each, part in zip(validations, parts, strict=True)]

    def _describe(
        self,
        neighbours: Neighbours,
        cells: Cells,
        fills: np.ndarray,
        error_scale: np.ndarray | None,
    ) -> np.ndarray:
        """What tells how hard a cell is. The first `_N_LINEAR` columns act as power laws."""
        mean, scale = self.scaler.mean[cells.features], self.scaler.scale[cells.features]
        fills, near, jump = (
            (fills - mean) / scale,
            neighbours.around(cells),
            self.jumps[cells.features],
        )
        sides = (-1,) if self.causal else (-1, 1)
        values, distances = map(np.array, zip(*(near.reading(side) for side in sides), strict=True))
        closeness = 1 / distances.clip(0.01, _FAR)
        line = np.sum(np.nan_to_num(values) * closeness, axis=0) / closeness.sum(axis=0)
        distance = log_distance(near, self.causal)
        return np.column_stack(
            [
                distance,
                np.minimum(distance, 1.0),
                np.log(near.volatility([3 * side for side in sides], jump) / jump),
                np.log(near.volatility([30 * side for side in sides], jump) / jump),
                np.log1p(np.abs(fills - line) / jump),
                0 * distance if error_scale is None else np.log(error_scale / scale + 1e-9),
                np.nan_to_num(np.abs(values[0] - values[-1]) / jump),
                fills,
                np.nan_to_num(fills - near.mean(-100)),
                neighbours.panel.missing.mean(axis=1)[cells.rows],
            ]
        ).astype(np.float32)


def log_distance(near: Surroundings, causal: bool) -> np.ndarray:
    """Of each cell from the readings either side, added as a random walk's variances are."""
    sides = (-1,) if causal else (-1, 1)
    return -np.log(sum(1 / near.reading(side)[1].clip(0.01, _FAR) for side in sides))


def beyond_readings(near: Surroundings) -> np.ndarray:
    """A factor on the widths of cells that lie before a series' first reading or after its last.

    Held-out gaps are seldom at an end, and there a wrong level or trend is never corrected.
    """
    before, after = (near.reading(side)[1] for side in (-1, 1))
    is_beyond = np.isinf(before) != np.isinf(after)
    return np.where(is_beyond, np.minimum(before, after).clip(1, _FAR) ** _GROWTH_BEYOND, 1.0)


def _quantiles_by_feature(
    ratios: np.ndarray, features: np.ndarray, n_features: int, per_gap: float
) -> np.ndarray:
    """Each feature's own quantiles, drawn toward the median feature's where it has few errors.

    A plain pool would give every feature the tails of the wildest one, such as rain.
    """
    groups = [ratios[features == feature] for feature in range(n_features)]
    counts = np.array([len(group) for group in groups])
    order = np.argsort(-counts, kind="stable")
    # Features with few errors vote together, so that every vote is a usable distribution.
    votes = (np.cumsum(counts[order]) - counts[order]) // _CELLS_FOR_A_VOTE
    votes = np.minimum(votes, max(counts.sum() // _CELLS_FOR_A_VOTE - 1, 0))
    voters = [
        np.concatenate([groups[n] for n in order[votes == vote]]) for vote in np.unique(votes)
    ]
    tables = np.array([np.quantile(each, _LEVELS, method="weibull") for each in voters])
    # In the tails, of two middle votes the narrower counts: the other may be the wild one.
    middle = np.argsort(np.abs(tables), axis=0)[(len(tables) - 1) // 2]
    is_tail = np.abs(_LEVELS - 0.5) > 0.46
    usual = np.where(is_tail, tables[middle, np.arange(len(_LEVELS))], np.median(tables, axis=0))
    quantiles = np.tile(usual, (n_features, 1))
    for feature in np.flatnonzero(counts):
        share = counts[feature] / (counts[feature] + _PRIOR_GAPS * per_gap)
        own = np.quantile(groups[feature], _LEVELS, method="weibull")
        quantiles[feature] += share * (own - usual)
    # The fill stays the centre, and so within every interval.
    quantiles = np.where(_LEVELS < 0.5, np.minimum(quantiles, 0), np.maximum(quantiles, 0))
    return np.sort(quantiles, axis=1)


class _WidthModel:
    """The expected absolute error: by feature, times power laws, times trees if data allows."""

    def __init__(
        self,
        table: np.ndarray,
        features: np.ndarray,
        errors: np.ndarray,
        n_features: int,
        per_gap: float,
    ) -> None:
        # The cells of one gap err together, so they are less evidence than their number.
        worth = per_gap**0.75
        sizes = np.abs(errors) + 0.01 * np.abs(errors).mean() + 1e-7
        self.low, self.high = np.quantile(table[:, :_N_LINEAR], [0.02, 0.98], axis=0)
        self.centre = table[:, :_N_LINEAR].mean(axis=0)
        self.by_feature = np.full(n_features, sizes.mean())
        self.trees = None
        design, counts = self._design(table), np.bincount(features, minlength=n_features)
        # A gamma regression by Fisher scoring; the priors count as a few cells each.
        ridge, prior = 10 * worth, 10 * worth
        information = design.T @ design + ridge * np.eye(_N_LINEAR)
        expected = np.eye(_N_LINEAR)[-1] * design[:, -1].any()  # trust a predicted error scale
        self.powers = expected.copy()
        for _ in range(8):
            ratios = sizes / np.exp(design @ self.powers)
            totals = np.bincount(features, ratios, n_features)
            self.by_feature = (totals + prior * _typical(totals, counts)) / (counts + prior)
            excess = np.minimum(ratios / self.by_feature[features], 10)
            score = design.T @ (excess - excess.mean()) - ridge * (self.powers - expected)
            self.powers += 0.7 * np.linalg.solve(information, score)
        if len(sizes) >= _CELLS_FOR_TREES * worth:
            ratios = np.minimum(sizes / self.predict(table, features), 10)
            self.trees = HistGradientBoostingRegressor(
                loss="gamma",
                max_iter=int(min(len(sizes) / (200 * worth), 30)),
                learning_rate=0.15,
                max_leaf_nodes=10,
                min_samples_leaf=int(150 * worth),
                max_bins=32,
                monotonic_cst=[1, 1] + [0] * (table.shape[1] - 1),
                early_stopping=False,
                random_state=0,
            ).fit(np.column_stack([table, self.by_feature[features]]), ratios)

    def predict(self, table: np.ndarray, features: np.ndarray) -> np.ndarray:
        widths = self.by_feature[features] * np.exp(self.log_factors(table).sum(axis=1))
        if self.trees is not None:
            widths *= self.trees.predict(np.column_stack([table, self.by_feature[features]]))
        return widths

    def log_factors(self, table: np.ndarray) -> np.ndarray:
        """What each power law adds to the log of the width."""
        inside = self._design(table)
        beyond = table[:, :_N_LINEAR] - self.centre - inside
        return inside * self.powers + beyond * _POWERS_BEYOND

    def _design(self, table: np.ndarray) -> np.ndarray:
        return np.clip(table[:, :_N_LINEAR], self.low, self.high) - self.centre


def _typical(totals: np.ndarray, counts: np.ndarray) -> float:
    """The geometric mean over features, which one hard feature does not sway."""
    seen = counts > 0
    return float(np.exp(np.average(np.log(totals[seen] / counts[seen]), weights=counts[seen])))

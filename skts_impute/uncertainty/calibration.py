"""Learn from held-out cells how large a fill's error will be."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from ..io.columns import Columns
from ..panel import Cells, Panel
from ..panel.interpolation import interpolate
from ..panel.neighbours import Neighbours, typical_jumps

_MAX_CELLS = 40_000
_CELLS_FOR_TREES = 1_500
_LEVELS = np.linspace(0, 1, 1001)
_CHUNK = 200_000
_FAR = 1000.0


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A method's fills of cells that it never saw, and the panel as it saw it."""

    panel: Panel
    cells: Cells
    truth: np.ndarray
    fills: np.ndarray
    hints: np.ndarray | None = None

    @classmethod
    def of(cls, panel: Panel, mask: np.ndarray, fills: np.ndarray) -> Self:
        cells = Cells.where(mask)
        return cls(panel.hide(mask), cells, panel.values[cells], fills[cells])


def error_table(rounds: Sequence[HeldOut], columns: Columns, scale: np.ndarray) -> pd.DataFrame:
    """Each column's mean absolute error in its own units, beside linear interpolation's."""
    features = np.concatenate([held.cells.features for held in rounds])
    errors = {
        "mae": np.concatenate([held.fills - held.truth for held in rounds]),
        "linear_mae": np.concatenate(
            [interpolate(held.panel)[held.cells] - held.truth for held in rounds]
        ),
    }
    table = (
        pd.DataFrame(errors).abs().mul(scale[features], axis=0).groupby(columns.owners[features])
    )
    return table.mean().reindex(range(len(columns.names))).set_axis(list(columns.names))


@dataclass(frozen=True, eq=False)
class Calibration:
    """An error is the cell's predicted width times a draw from one empirical distribution.

    Two width models each learn from half of the held-out gaps. The distribution comes from the
    errors that each did not learn from, as in split conformal prediction.
    """

    models: list["_WidthModel"]
    quantiles: np.ndarray
    jumps: np.ndarray
    causal: bool

    @classmethod
    def fit(cls, rounds: Sequence[HeldOut], causal: bool) -> Self:
        jumps = typical_jumps(rounds[0].panel)
        stride = sum(len(held.truth) for held in rounds) // _MAX_CELLS + 1
        tables, features, errors, gaps = [], [], [], []
        for held in rounds:
            readings, cells = Neighbours(held.panel), held.cells.pick(slice(None, None, stride))
            hints = None if held.hints is None else held.hints[::stride]
            tables.append(_describe(readings, cells, held.fills[::stride], hints, jumps, causal))
            features.append(cells.features)
            errors.append((held.truth - held.fills)[::stride].astype(float))
            gaps.append(readings.around(cells).before)
        table, feature, error, gap = map(np.concatenate, (tables, features, errors, gaps))
        if len(error) < 10:
            # Too few to learn from: as wide as the feature itself.
            return cls([], np.interp(_LEVELS, [0, 0.05, 0.95, 1], [-3, -2, 2, 3]), jumps, causal)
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
        # The fill stays the centre, and so within every interval.
        quantiles = np.quantile(ratios, _LEVELS, method="weibull")
        quantiles = np.where(_LEVELS < 0.5, np.minimum(quantiles, 0), np.maximum(quantiles, 0))
        return cls(models, quantiles, jumps, causal)

    def widths(
        self, panel: Panel, cells: Cells, fills: np.ndarray, hints: np.ndarray | None
    ) -> np.ndarray:
        widths, readings = np.ones(len(fills)), Neighbours(panel)
        for start in range(0, len(fills), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            own = None if hints is None else hints[chunk]
            table = _describe(
                readings, cells.pick(chunk), fills[chunk], own, self.jumps, self.causal
            )
            for model in self.models:
                widths[chunk] *= np.sqrt(model.predict(table, cells.features[chunk]))
        return widths

    def quantile(self, level: np.ndarray | float) -> np.ndarray:
        """The error at a level from 0 to 1, in widths."""
        return np.interp(level, _LEVELS, self.quantiles)


_N_LINEAR = 6


def _describe(
    readings: Neighbours,
    cells: Cells,
    fills: np.ndarray,
    hints: np.ndarray | None,
    jumps: np.ndarray,
    causal: bool,
) -> np.ndarray:
    """What tells how hard a cell is. The first `_N_LINEAR` columns act as power laws."""
    panel, near, jump = readings.panel, readings.around(cells), jumps[cells.features]
    sides = (-1,) if causal else (-1, 1)
    values, distances = map(np.array, zip(*(near.reading(side) for side in sides), strict=True))
    closeness = 1 / distances.clip(0.01, _FAR)
    line = np.sum(np.nan_to_num(values) * closeness, axis=0) / closeness.sum(axis=0)
    distance = np.log(1 / closeness.sum(axis=0))
    return np.column_stack(
        [
            distance,
            np.minimum(distance, 1.0),
            np.log(near.volatility([3 * side for side in sides], jump) / jump),
            np.log(near.volatility([30 * side for side in sides], jump) / jump),
            np.log1p(np.abs(fills - line) / jump),
            0 * distance if hints is None else np.log(hints + 1e-9),
            np.nan_to_num(np.abs(values[0] - values[-1]) / jump),
            fills,
            np.nan_to_num(fills - near.mean(-100)),
            panel.missing.mean(axis=1)[cells.rows],
        ]
    ).astype(np.float32)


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
        self.low, self.high = table[:, :_N_LINEAR].min(axis=0), table[:, :_N_LINEAR].max(axis=0)
        self.centre = table[:, :_N_LINEAR].mean(axis=0)
        self.by_feature = np.full(n_features, sizes.mean())
        self.trees = None
        design, counts = self._design(table), np.bincount(features, minlength=n_features)
        # A gamma regression by Fisher scoring; the priors count as a few cells each.
        ridge, prior = 10 * worth, 10 * worth
        information = design.T @ design + ridge * np.eye(_N_LINEAR)
        expected = np.eye(_N_LINEAR)[-1] * design[:, -1].any()  # a hint is taken at its word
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
        widths = self.by_feature[features] * np.exp(self._design(table) @ self.powers)
        if self.trees is not None:
            widths *= self.trees.predict(np.column_stack([table, self.by_feature[features]]))
        return widths

    def _design(self, table: np.ndarray) -> np.ndarray:
        """Held to a little beyond the range learned from."""
        return np.clip(table[:, :_N_LINEAR], self.low - 1, self.high + 1) - self.centre


def _typical(totals: np.ndarray, counts: np.ndarray) -> float:
    """The geometric mean over features, which one hard feature does not sway."""
    seen = counts > 0
    return float(np.exp(np.average(np.log(totals[seen] / counts[seen]), weights=counts[seen])))

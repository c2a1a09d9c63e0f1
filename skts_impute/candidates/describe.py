"""The candidates for a cell, and the covariates that tell which to trust."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..panel import Cells, Panel
from ..panel.neighbours import Neighbours, running_sums
from .relations import Relations

_N_RELATED = 4
_SOFT = 1.5


class Candidates(NamedTuple):
    """A fill is ``anchor + scale * correction``, where the correction is learned from the rest.

    ``estimates`` holds other estimates less the anchor, in units of ``scale`` and softly bounded,
    and ``covariates`` what tells which to trust; both are shaped (n_inputs, n_cells).
    """

    anchor: np.ndarray
    scale: np.ndarray
    features: np.ndarray
    estimates: np.ndarray
    covariates: np.ndarray


class Describer:
    """A panel with what experts make of it.

    ``fills`` are completions, the first of which is the anchor. ``regressions`` estimate every
    cell, observed or not, from the other features, so that their recent residuals are known.
    """

    def __init__(
        self,
        relations: Relations,
        panel: Panel,
        fills: Sequence[np.ndarray],
        regressions: Sequence[np.ndarray],
    ) -> None:
        self.relations, self.panel = relations, panel
        self.sides = (-1,) if relations.causal else (-1, 1)
        self.readings = Neighbours(panel)
        self.phases = relations.season.phases(panel, relations.causal)
        # Flat and feature by feature, so that any cell near another is a fixed offset away.
        self.completed, *self.rivals = (each.T.ravel() for each in fills)
        self.regressions = [each.T.ravel() for each in regressions]
        self.residual_sums = [
            running_sums((panel.values - each)[self.readings.cells]) for each in regressions
        ]
        self.observed = ~panel.missing.T.ravel()
        self.emptiness = panel.missing.mean(axis=1, dtype=np.float32)

    def describe(self, cells: Cells) -> Candidates:
        """Describe missing cells. If causal, nothing later than a cell's own row is read."""
        view = _View(self, cells)
        parts = [
            view.own_readings(),
            view.other_features(),
            view.other_cycles(),
            view.regressions(),
        ]
        candidates = np.array([row for part in parts for row in part[0]], dtype=np.float32)
        np.copyto(candidates, 0, where=np.isnan(candidates))
        n_nearest = len(self.rivals) + len(self.sides) + 1
        volatility = view.volatility(12)
        scale = 0.5 * volatility + 0.5 * np.abs(candidates[:n_nearest]).mean(axis=0) + 1e-6
        candidates /= _SOFT * scale
        np.arcsinh(candidates, out=candidates)
        candidates *= _SOFT
        covariates = [row for part in parts for row in part[1]]
        covariates += [np.log(each / scale + 0.03) for each in (volatility, view.volatility(3))]
        covariates.append(np.log(scale / self.relations.jumps[cells.features]))
        return Candidates(
            view.anchor, scale, cells.features, candidates, np.array(covariates, dtype=np.float32)
        )


_Part = tuple[list[np.ndarray], list[np.ndarray]]  # candidates, covariates


class _View:
    """The surroundings of some cells."""

    def __init__(self, describer: Describer, cells: Cells) -> None:
        self.describer, self.cells, panel = describer, cells, describer.panel
        self.base = cells.features * panel.n_rows
        self.first = cells.rows - panel.position[cells.rows]
        self.last = cells.rows + panel.remaining[cells.rows]
        self.anchor = describer.completed[self.base + cells.rows]
        self.near = near = describer.readings.around(cells)
        self.nearest = [near.reading(side) for side in describer.sides]
        closeness = [(1 / distance.clip(1e-3)).astype(np.float32) for _, distance in self.nearest]
        total = sum(closeness) + np.float32(1e-12)
        self.weights = [each / total for each in closeness]
        self.edges = [
            np.where(weight > 0, describer.readings.rows[near.place(side)], cells.rows)
            for side, weight in zip(describer.sides, self.weights, strict=True)
        ]
        self.beside = [self._within(cells.rows + side) for side in describer.sides]
        self.to_line = self._between_edges(self.base) - self.anchor

    def volatility(self, n_readings: int) -> np.ndarray:
        spans = [side * n_readings for side in self.describer.sides]
        jumps = self.describer.relations.jumps[self.cells.features]
        return self.near.volatility(spans, jumps).astype(np.float32)

    def own_readings(self) -> _Part:
        describer, near, rows = self.describer, self.near, self.cells.rows
        estimates = [rival[self.base + rows] for rival in describer.rivals]
        estimates += [value for value, _ in self.nearest] + [self.anchor + self.to_line]
        covariates = [
            np.arcsinh(self.anchor),
            describer.emptiness[rows],
            np.log1p(rows - self.first).clip(0, 4) / 2,
        ]
        for side, beside, (_, distance) in zip(
            describer.sides, self.beside, self.nearest, strict=True
        ):
            second, farther = near.reading(2 * side)
            estimates += [second, describer.completed[self.base + beside]]
            estimates += [near.mean(side * n_readings) for n_readings in (4, 12, 100)]
            covariates += [
                np.log(distance.clip(0.5, 300)) / 2,
                1 / distance.clip(1),
                2 / farther.clip(2),
            ]
        return [estimate - self.anchor for estimate in estimates] + [-self.anchor], covariates

    def other_features(self) -> _Part:
        """What each related feature did between this gap's edges, and at this very step."""
        describer, (rows, features) = self.describer, self.cells
        candidates, covariates = [], []
        pairs = list(zip(describer.relations.related, describer.relations.slopes, strict=True))
        for related, slopes in pairs[:_N_RELATED]:
            base, slope = related[features] * describer.panel.n_rows, slopes[features]
            value = describer.completed[base + rows]
            smooth = sum(describer.completed[base + beside] for beside in self.beside) / len(
                self.beside
            )
            candidates += [
                self.to_line + slope * (value - self._between_edges(base)),
                slope * (value - smooth),
                np.sign(slope) * value - self.anchor,
            ]
            covariates.append(describer.observed[base + rows])
        return candidates, covariates

    def regressions(self) -> _Part:
        """Each regression as it is, and moved by its residuals at the edges and farther off."""
        describer, rows = self.describer, self.cells.rows
        candidates = []
        for regression, sums in zip(describer.regressions, describer.residual_sums, strict=True):
            apart = regression[self.base + rows] - self.anchor
            edges = sum(
                w * regression[self.base + edge]
                for w, edge in zip(self.weights, self.edges, strict=True)
            )
            candidates += [apart, apart + self.to_line + self.anchor - edges]
            for n in (3, 12, 100):
                sides = [np.nan_to_num(self.near.mean(side * n, sums)) for side in describer.sides]
                candidates.append(
                    apart + sum(w * each for w, each in zip(self.weights, sides, strict=True))
                )
        return candidates, []

    def other_cycles(self) -> _Part:
        """The same for this feature a few cycles away, and for its seasonal profile."""
        describer, (rows, features) = self.describer, self.cells
        season = describer.relations.season
        if season.period == 1:
            return [], []
        seasonal, *at_edges = (
            season.profile[describer.phases[at], features] for at in (rows, *self.edges)
        )
        expected = seasonal - sum(w * edge for w, edge in zip(self.weights, at_edges, strict=True))
        angle = (2 * np.pi / season.period * describer.phases[rows]).astype(np.float32)
        candidates = [self.to_line + expected, seasonal - self.anchor]
        covariates = [seasonal, np.sin(angle), np.cos(angle), np.sin(2 * angle), np.cos(2 * angle)]
        groups = [(1, 2, 3)] + [(7, 14, 21)] * describer.relations.weekly
        for cycles in groups:
            total, count = np.zeros_like(seasonal), np.zeros_like(seasonal)
            for lag in (side * n * season.period for n in cycles for side in describer.sides):
                there = self._within(rows + lag)
                value, exists = describer.completed[self.base + there], there == rows + lag
                seen = describer.observed[self.base + there] & exists
                total += seen * (value - self.anchor)
                count += seen
                if abs(lag) == cycles[0] * season.period:
                    shape = value - self._between_edges(self.base, lag)
                    candidates += [exists * (self.to_line + shape), exists * (value - self.anchor)]
                    covariates.append(seen)
            candidates.append(total / count.clip(1))
            covariates.append(count / 3)
        return candidates, covariates

    def _within(self, rows: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(rows, self.first), self.last)

    def _between_edges(self, base: np.ndarray, lag: int = 0) -> np.ndarray:
        """The line through another feature, or cycle, at the rows of this gap's edges."""
        edges = [self._within(edge + lag) for edge in self.edges] if lag else self.edges
        values = (self.describer.completed[base + edge] for edge in edges)
        return np.add.reduce([w * value for w, value in zip(self.weights, values, strict=True)])

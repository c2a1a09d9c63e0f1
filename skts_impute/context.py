"""Describe a missing cell by the estimates that its surroundings offer.

Learned imputers weigh these candidates, rather than invent values, which is why they need few
examples and carry over to other levels and scales.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .gaps.bridging import carry_forward, interpolate
from .gaps.neighbours import Readings, last_reading, typical_jumps
from .panel import Cells, Panel
from .panel.season import Season

_PARTNERS = 6
_SOFT = 2.0


class Table(NamedTuple):
    """A fill is ``anchor + scale * correction``, where the correction is learned from the rest.

    ``candidates`` holds other estimates less the anchor, in units of ``scale`` and softly bounded,
    and ``signs`` what tells which to trust; both are shaped (n_inputs, n_cells).
    """

    anchor: np.ndarray
    scale: np.ndarray
    features: np.ndarray
    candidates: np.ndarray
    signs: np.ndarray

    @classmethod
    def join(cls, tables: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(parts, axis=-1) for parts in zip(*tables, strict=True)))


@dataclass(frozen=True, eq=False)
class Relations:
    """What a description needs from ``fit``: the season, and which features move together."""

    season: Season
    jumps: np.ndarray
    partners: np.ndarray
    slopes: np.ndarray
    weekly: bool
    causal: bool

    @classmethod
    def fit(cls, panel: Panel, season: Season, causal: bool = False) -> Self:
        rest = panel.values - season.course(panel)
        before = last_reading(panel.missing, panel.position)
        earlier = np.where(before < 0, 0, np.take_along_axis(rest.T, before.T, axis=1).T)
        moves = np.nan_to_num(rest - 0.8 * earlier)
        seen = (~panel.missing).astype(np.float32)
        sizes = np.abs(moves).sum(axis=0) / seen.sum(axis=0).clip(1) + 1e-6
        moves = np.clip(moves / sizes, -5, 5)
        power, counts = (moves**2).T @ seen, seen.T @ seen
        correlation = moves.T @ moves / np.sqrt(power * power.T + 1e-6) * counts / (counts + 20)
        np.fill_diagonal(correlation, 0)
        strength = np.abs(correlation) - np.eye(panel.n_features)
        partners = np.argsort(-strength, axis=1)[:, : min(_PARTNERS, panel.n_features - 1)]
        slopes = np.take_along_axis(correlation, partners, axis=1) * sizes[:, None] / sizes[partners]
        weekly = season.period > 1 and panel.lengths.max() > 14 * season.period
        jumps = typical_jumps(panel).astype(np.float32)
        return cls(season, jumps, partners.T.copy(), slopes.T.copy(), bool(weekly), causal)


class Context:
    """A panel with its experts' completions, the first of which is the anchor."""

    def __init__(self, relations: Relations, panel: Panel, fills: Sequence[np.ndarray] = ()) -> None:
        self.relations, self.panel = relations, panel
        self.sides = (-1,) if relations.causal else (-1, 1)
        self.readings = Readings(panel)
        self.phases = relations.season.phases(panel, relations.causal)
        if not fills:
            course = relations.season.profile[self.phases]
            bridge = carry_forward if relations.causal else interpolate
            fills = [course + bridge(panel.with_values(panel.values - course))]
        # Flat and feature by feature, so that any cell near another is a fixed offset away.
        self.completed, *self.rivals = (each.T.ravel() for each in fills)
        self.observed = ~panel.missing.T.ravel()
        self.emptiness = panel.missing.mean(axis=1, dtype=np.float32)

    def describe(self, cells: Cells) -> Table:
        """Describe missing cells. If causal, nothing later than a cell's own row is read."""
        view = _View(self, cells)
        parts = [view.own_readings(), view.other_features(), view.other_cycles()]
        candidates = np.array([row for part in parts for row in part[0]], dtype=np.float32)
        np.copyto(candidates, 0, where=np.isnan(candidates))
        n_nearest = len(self.rivals) + len(self.sides) + 1
        volatility = view.volatility(12)
        scale = 0.5 * volatility + 0.5 * np.abs(candidates[:n_nearest]).mean(axis=0) + 1e-6
        candidates /= _SOFT * scale
        np.arcsinh(candidates, out=candidates)
        candidates *= _SOFT
        signs = [row for part in parts for row in part[1]]
        signs += [np.log(each / scale + 0.03) for each in (volatility, view.volatility(3))]
        signs.append(np.log(scale / self.relations.jumps[cells.features]))
        return Table(view.anchor, scale, cells.features, candidates, np.array(signs, dtype=np.float32))


_Part = tuple[list[np.ndarray], list[np.ndarray]]  # candidates, signs


class _View:
    """The surroundings of some cells."""

    def __init__(self, context: Context, cells: Cells) -> None:
        self.context, self.cells, panel = context, cells, context.panel
        self.base = cells.features * panel.n_rows
        self.first = cells.rows - panel.position[cells.rows]
        self.last = cells.rows + panel.remaining[cells.rows]
        self.anchor = context.completed[self.base + cells.rows]
        self.near = near = context.readings.around(cells)
        self.nearest = [near.reading(side) for side in context.sides]
        closeness = [(1 / distance.clip(1e-3)).astype(np.float32) for _, distance in self.nearest]
        total = sum(closeness) + np.float32(1e-12)
        self.weights = [each / total for each in closeness]
        self.edges = [
            np.where(weight > 0, context.readings.rows[near.place(side)], cells.rows)
            for side, weight in zip(context.sides, self.weights, strict=True)
        ]
        self.beside = [self._within(cells.rows + side) for side in context.sides]
        self.to_line = self._between_edges(self.base) - self.anchor

    def volatility(self, n_readings: int) -> np.ndarray:
        spans = [side * n_readings for side in self.context.sides]
        jumps = self.context.relations.jumps[self.cells.features]
        return self.near.volatility(spans, jumps).astype(np.float32)

    def own_readings(self) -> _Part:
        context, near, rows = self.context, self.near, self.cells.rows
        estimates = [rival[self.base + rows] for rival in context.rivals]
        estimates += [value for value, _ in self.nearest] + [self.anchor + self.to_line]
        signs = [np.arcsinh(self.anchor), context.emptiness[rows], np.log1p(rows - self.first).clip(0, 4) / 2]
        for side, beside, (_, distance) in zip(context.sides, self.beside, self.nearest, strict=True):
            second, farther = near.reading(2 * side)
            estimates += [second, context.completed[self.base + beside]]
            estimates += [near.mean(side * n_readings) for n_readings in (4, 12, 100)]
            signs += [np.log(distance.clip(0.5, 300)) / 2, 1 / distance.clip(1), 2 / farther.clip(2)]
        return [estimate - self.anchor for estimate in estimates] + [-self.anchor], signs

    def other_features(self) -> _Part:
        """What each partner did between this gap's edges, and at this very step."""
        context, (rows, features) = self.context, self.cells
        candidates, signs = [], []
        for partners, slopes in zip(context.relations.partners, context.relations.slopes, strict=True):
            base, slope = partners[features] * context.panel.n_rows, slopes[features]
            value = context.completed[base + rows]
            smooth = sum(context.completed[base + beside] for beside in self.beside) / len(self.beside)
            candidates += [
                self.to_line + slope * (value - self._between_edges(base)),
                slope * (value - smooth),
                np.sign(slope) * value - self.anchor,
            ]
            signs.append(context.observed[base + rows])
        return candidates, signs

    def other_cycles(self) -> _Part:
        """The same for this feature a few cycles away, and for its seasonal profile."""
        context, (rows, features) = self.context, self.cells
        season = context.relations.season
        if season.period == 1:
            return [], []
        course, *at_edges = (season.profile[context.phases[at], features] for at in (rows, *self.edges))
        expected = course - sum(w * edge for w, edge in zip(self.weights, at_edges, strict=True))
        angle = (2 * np.pi / season.period * context.phases[rows]).astype(np.float32)
        candidates = [self.to_line + expected, course - self.anchor]
        signs = [course, np.sin(angle), np.cos(angle), np.sin(2 * angle), np.cos(2 * angle)]
        groups = [(1, 2, 3)] + [(7, 14, 21)] * context.relations.weekly
        for cycles in groups:
            total, count = np.zeros_like(course), np.zeros_like(course)
            for lag in (side * n * season.period for n in cycles for side in context.sides):
                there = self._within(rows + lag)
                value, exists = context.completed[self.base + there], there == rows + lag
                seen = context.observed[self.base + there] & exists
                total += seen * (value - self.anchor)
                count += seen
                if abs(lag) == cycles[0] * season.period:
                    shape = value - self._between_edges(self.base, lag)
                    candidates += [exists * (self.to_line + shape), exists * (value - self.anchor)]
                    signs.append(seen)
            candidates.append(total / count.clip(1))
            signs.append(count / 3)
        return candidates, signs

    def _within(self, rows: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(rows, self.first), self.last)

    def _between_edges(self, base: np.ndarray, lag: int = 0) -> np.ndarray:
        """The line through another feature, or cycle, at the rows of this gap's edges."""
        edges = [self._within(edge + lag) for edge in self.edges] if lag else self.edges
        values = (self.context.completed[base + edge] for edge in edges)
        return np.add.reduce([w * value for w, value in zip(self.weights, values, strict=True)])

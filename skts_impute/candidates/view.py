"""The surroundings of some missing cells, from which all their candidates are made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..panel import Cells, Panel
from ..panel.neighbours import Neighbours, running_sums
from .relations import Relations

#: The readings, counted outward from a gap, that local fits use: close ones, and a few far off.
_CONTEXT = np.array([1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 22, 30])
#: The name of the guide that is the anchor's own estimate of each reading from all the others.
LEFT_OUT = "left out"
#: How the names of those covariates begin that are the same for all cells of a feature.
TRAIT = "trait: "


@dataclass
class Part:
    """Named arrays with one entry for each cell.

    Attributes
    ----------
    estimates : dict
        Of the cell's value; NaN where there is none.
    sizes : dict
        Covariates in the values' units, such as how far an estimate missed the readings nearby.
    covariates : dict
        Covariates without units.
    """

    estimates: dict[str, np.ndarray] = field(default_factory=dict)
    sizes: dict[str, np.ndarray] = field(default_factory=dict)
    covariates: dict[str, np.ndarray] = field(default_factory=dict)


class Guide(NamedTuple):
    """An estimate of every cell, observed or not, with running sums along the readings."""

    values: np.ndarray
    residuals: np.ndarray
    misses: np.ndarray
    jumps: np.ndarray


class Scene:
    """A panel and its completion, flat and feature by feature.

    Any cell near another is then a fixed offset away.
    """

    def __init__(
        self,
        relations: Relations,
        panel: Panel,
        completed: np.ndarray,
        guides: Mapping[str, np.ndarray],
    ) -> None:
        self.relations, self.panel = relations, panel
        self.sides = (-1,) if relations.causal else (-1, 1)
        self.readings = Neighbours(panel)
        self.completed, self.observed = completed.T.ravel(), ~panel.missing.T.ravel()
        self.emptiness = panel.missing.mean(axis=1, dtype=np.float32)
        if relations.season.period > 1:
            guides = {**guides, "season": relations.season.component(panel, relations.causal)}
        self.guides = {name: self._guide(each.T.ravel()) for name, each in guides.items()}

    @cached_property
    def phases(self) -> np.ndarray:
        return self.relations.season.phases(self.panel, self.relations.causal)

    @cached_property
    def completed_sums(self) -> np.ndarray:
        return running_sums(self.completed)

    @cached_property
    def bend_sums(self) -> np.ndarray:
        """Running sums of how far each reading's successor is off the line to the one after."""
        values, times = self.readings.values, self.panel.times[self.readings.rows]
        share = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2]).clip(1e-6)
        line = values[:-2] + share.clip(0, 1) * (values[2:] - values[:-2])
        return running_sums(np.append(np.nan_to_num(np.abs(values[1:-1] - line)), 0))

    @cached_property
    def repeat_sums(self) -> np.ndarray:
        return running_sums(np.diff(self.readings.values) == 0)

    def _guide(self, values: np.ndarray) -> Guide:
        residuals = self.readings.values[:-1] - values[self.observed]
        jumps = np.abs(np.diff(residuals, append=np.float32(0)))
        return Guide(values, *map(running_sums, (residuals, np.abs(residuals), jumps)))


class Context(NamedTuple):
    """Some readings around each gap, in time order: arrays of shape (n_gaps, n_readings).

    ``gaps`` tells each cell's gap, and ``cells`` is one cell of each gap. A reading that does not
    exist has weight 0. ``edges`` are the columns of the nearest reading on each side.
    """

    gaps: np.ndarray
    cells: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    edges: list[int]


class View:
    """Some missing cells of a scene. If causal, nothing later than a cell's own row is read."""

    def __init__(self, scene: Scene, cells: Cells) -> None:
        self.scene, self.cells, self.sides, panel = scene, cells, scene.sides, scene.panel
        self.base = cells.features * panel.n_rows
        self.places = self.base + cells.rows
        self.first = cells.rows - panel.position[cells.rows]
        self.last = cells.rows + panel.remaining[cells.rows]
        self.anchor = scene.completed[self.places]
        self.near = near = scene.readings.around(cells)
        self.nearest = [near.reading(side) for side in self.sides]
        closeness = [(1 / distance.clip(1e-3)).astype(np.float32) for _, distance in self.nearest]
        total = sum(closeness)
        #: Each edge's weight in the straight line across the gap; all 0 where there is no edge.
        self.weights = [each / (total + np.float32(1e-30)) for each in closeness]
        self.edges = [
            np.where(weight > 0, scene.readings.rows[near.place(side)], cells.rows)
            for side, weight in zip(self.sides, self.weights, strict=True)
        ]
        self.beside = [self.within(cells.rows + side) for side in self.sides]
        self.line = np.where(total > 0, self.across(scene.completed, self.base), np.nan)

    def within(self, rows: np.ndarray) -> np.ndarray:
        """The nearest rows that lie in each cell's own series."""
        return np.minimum(np.maximum(rows, self.first), self.last)

    def across(self, values: np.ndarray, base: np.ndarray) -> np.ndarray:
        """The line through any feature's values at the rows of this gap's edges."""
        return self.between([values[base + edge] for edge in self.edges])

    def between(self, sides: list[np.ndarray]) -> np.ndarray:
        """The mean of one finite value for each side, by the closeness of that side."""
        first, *rest = (weight * each for weight, each in zip(self.weights, sides, strict=True))
        return sum(rest, start=first)

    def local_mean(self, sums: np.ndarray, n_readings: int, span: int = 0) -> np.ndarray:
        """Of what ``sums`` adds up, over the nearest readings on all sides; NaN for none.

        A term that involves ``span`` further readings counts only if they are on its side too.
        """
        total, count = self.near.total([side * n_readings for side in self.sides], sums, span)
        with np.errstate(invalid="ignore"):
            return (total / count).astype(np.float32)

    @cached_property
    def context(self) -> Context:
        panel, readings, near = self.scene.panel, self.scene.readings, self.near
        keys = near.before + panel.series[self.cells.rows] + self.cells.features * panel.n_series
        _, cells, gaps = np.unique(keys, return_index=True, return_inverse=True)
        offsets = np.concatenate([-_CONTEXT[::-1], _CONTEXT - 1][: len(self.sides)])
        places = near.before[cells, None] + offsets
        exists = (places >= near.first[cells, None]) & (places < near.stop[cells, None])
        places *= exists
        weights = exists / np.sqrt(1 + np.abs(offsets + 0.5) / 3).astype(np.float32)
        return Context(
            gaps,
            cells,
            np.where(exists, readings.rows[places], self.cells.rows[cells, None]),
            np.where(exists, readings.values[places], np.float32(0)),
            weights,
            [len(_CONTEXT) - 1, len(_CONTEXT)][: len(self.sides)],
        )

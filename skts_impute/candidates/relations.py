"""What a description of cells needs from ``fit``."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..methods.related import changes, most_related
from ..methods.season import Season
from ..panel import Panel
from ..panel.neighbours import last_reading, typical_jumps

_N_RELATED = 6


@dataclass(frozen=True, eq=False)
class Relations:
    """The season, and for each feature those that move most like it, the closest first."""

    season: Season
    jumps: np.ndarray
    related: np.ndarray
    slopes: np.ndarray
    weekly: bool
    causal: bool

    @classmethod
    def fit(cls, panel: Panel, season: Season, causal: bool = False) -> Self:
        rest = panel.values - season.component(panel)
        before = last_reading(panel.missing, panel.position)
        earlier = np.where(before < 0, 0, np.take_along_axis(rest.T, before.T, axis=1).T)
        moves = np.nan_to_num(changes(rest, earlier))
        seen = (~panel.missing).astype(np.float32)
        sizes = np.abs(moves).sum(axis=0) / seen.sum(axis=0).clip(1) + 1e-6
        moves = np.clip(moves / sizes, -5, 5)
        squares, counts = (moves**2).T @ seen, seen.T @ seen
        correlation = moves.T @ moves / np.sqrt(squares * squares.T + 1e-6) * counts / (counts + 20)
        related = most_related(correlation, _N_RELATED)
        slopes = np.take_along_axis(correlation, related, axis=1) * sizes[:, None] / sizes[related]
        weekly = season.period > 1 and panel.lengths.max() > 14 * season.period
        jumps = typical_jumps(panel).astype(np.float32)
        return cls(season, jumps, related.T.copy(), slopes.T.copy(), bool(weekly), causal)

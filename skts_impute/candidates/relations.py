"""What a description of cells needs from ``fit``."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..methods.season import Season
from ..panel import Panel
from ..panel.neighbours import last_reading, typical_jumps

_PARTNERS = 6


@dataclass(frozen=True, eq=False)
class Relations:
    """The season, and each feature's partners: those that move most like it, the closest first."""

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
        moves = np.nan_to_num(rest - 0.8 * earlier)
        seen = (~panel.missing).astype(np.float32)
        sizes = np.abs(moves).sum(axis=0) / seen.sum(axis=0).clip(1) + 1e-6
        moves = np.clip(moves / sizes, -5, 5)
        power, counts = (moves**2).T @ seen, seen.T @ seen
        correlation = moves.T @ moves / np.sqrt(power * power.T + 1e-6) * counts / (counts + 20)
        np.fill_diagonal(correlation, 0)
        strength = np.abs(correlation) - np.eye(panel.n_features)
        partners = np.argsort(-strength, axis=1)[:, : min(_PARTNERS, panel.n_features - 1)]
        slopes = (
            np.take_along_axis(correlation, partners, axis=1) * sizes[:, None] / sizes[partners]
        )
        weekly = season.period > 1 and panel.lengths.max() > 14 * season.period
        jumps = typical_jumps(panel).astype(np.float32)
        return cls(season, jumps, partners.T.copy(), slopes.T.copy(), bool(weekly), causal)

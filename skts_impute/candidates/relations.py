"""What a description of cells needs from ``fit``."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..methods.level import quantiles_of
from ..methods.period import WEEK
from ..methods.related import changes, most_related
from ..methods.season import Season
from ..panel import Panel
from ..panel.neighbours import last_reading, typical_jumps

_N_RELATED = 6
_TRAIT_CELLS = 400_000


@dataclass(frozen=True, eq=False)
class Relations:
    """The season, what each feature is like, and which others move most like it.

    Attributes
    ----------
    long_period : int
        A whole number of periods after which the season repeats more closely; 0 for none.
    related, slopes, correlations : ndarray of shape (n_related, n_features)
        The closest first.
    landmarks : dict of ndarray of shape (n_features,)
        Values that readings may keep to: the lowest, the median and the highest.
    traits : dict of ndarray of shape (n_features,)
        Statistics without units, by which a blender knows a feature that it never saw.
    """

    season: Season
    long_period: int
    jumps: np.ndarray
    related: np.ndarray
    slopes: np.ndarray
    correlations: np.ndarray
    landmarks: dict[str, np.ndarray]
    traits: dict[str, np.ndarray]
    causal: bool

    @classmethod
    def fit(
        cls, panel: Panel, season: Season, causal: bool = False, longer: Sequence[int] = ()
    ) -> Self:
        """``longer`` are the cycles beyond the season's own; by default, seven of those."""
        seasonal = season.component(panel)
        correlation, sizes = _correlation_of_changes(panel, panel.values - seasonal)
        related = most_related(correlation, _N_RELATED)
        correlations = np.take_along_axis(correlation, related, axis=1)
        slopes = correlations * sizes[:, None] / sizes[related]
        jumps = typical_jumps(panel).astype(np.float32)
        marks = quantiles_of(panel, [0, 0.5, 1])
        traits = _traits(panel, seasonal, jumps)
        n_periods = round(longer[0] / season.period) if longer else WEEK
        return cls(
            season,
            max(n_periods, 2) * season.period if season.period > 1 else 0,
            jumps,
            related.T.copy(),
            slopes.T.copy(),
            correlations.T.copy(),
            dict(zip(("floor", "median", "ceiling"), marks, strict=True)),
            {name: np.nan_to_num(each).astype(np.float32) for name, each in traits.items()},
            causal,
        )


def _correlation_of_changes(panel: Panel, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shrunk where two features are seldom read together; and each feature's mean change."""
    before = last_reading(panel.missing, panel.position)
    earlier = np.where(before < 0, 0, np.take_along_axis(values.T, before.T, axis=1).T)
    moves = np.nan_to_num(changes(values, earlier))
    seen = (~panel.missing).astype(np.float32)
    sizes = np.abs(moves).sum(axis=0) / seen.sum(axis=0).clip(1) + 1e-6
    moves = np.clip(moves / sizes, -5, 5)
    squares, counts = (moves**2).T @ seen, seen.T @ seen
    return moves.T @ moves / np.sqrt(squares * squares.T + 1e-6) * counts / (counts + 20), sizes


def _traits(panel: Panel, seasonal: np.ndarray, jumps: np.ndarray) -> dict[str, np.ndarray]:
    rows = slice(max(_TRAIT_CELLS // panel.n_features, 1000))
    values, position, seasonal = panel.values[rows], panel.position[rows], seasonal[rows]
    lowest, low, median, high, highest = quantiles_of(panel, [0, 0.05, 0.5, 0.95, 1])

    def mean(each: np.ndarray) -> np.ndarray:
        counts = np.count_nonzero(~np.isnan(each), axis=0)
        return np.fmax(each, 0).sum(axis=0) / np.where(counts, counts, np.nan)

    def moves(each: np.ndarray, lag: int) -> np.ndarray:
        return (each[lag:] - each[:-lag])[position[lag:] >= lag]

    def in_jumps(each: np.ndarray) -> np.ndarray:
        return np.log(mean(np.abs(each)) / jumps + 0.01).clip(max=6) / 2

    steps, seen = moves(values, 1), np.where(np.isnan(values), np.nan, np.float32(1))
    sizes = np.abs(steps) / jumps
    bends = (values[2:] - 2 * values[1:-1] + values[:-2])[position[2:] >= 2]
    counts, ones = np.count_nonzero(~panel.missing, axis=0), np.ones(panel.n_features)
    return {
        **{f"change over {lag}": in_jumps(moves(values, lag)) for lag in (1, 2, 4, 12, 48)},
        "bend": in_jumps(bends),
        "spread": in_jumps(values - median),
        "spread without season": in_jumps(values - seasonal - median),
        "change without season": in_jumps(moves(values - seasonal, 1)),
        "repeats": 2 * mean(np.where(sizes > 0, 0, sizes + 1)),
        "small changes": 2 * mean(np.minimum(sizes, 0.5)),
        "large changes": 2 * mean(np.maximum(sizes - 3, 0)).clip(max=1),
        "rises": 4 * mean(np.sign(steps) + 1) - 4,
        "at floor": 2 * mean(seen * (values <= lowest)),
        "at ceiling": 2 * mean(seen * (values >= highest)),
        "skew": (high + low - 2 * median) / (high - low + 1e-6),
        "tails": np.log((highest - lowest + 1e-6) / (high - low + 1e-6)).clip(max=4) / 2,
        "readings": np.log(counts.clip(1, 4000) / 300) / 2,
        "missing": 2 - 2 * counts / panel.n_rows,
        "features": ones * np.log(min(panel.n_features, 32)) / 2,
        "length": ones * np.log(min(panel.typical_length, 3000) / 300) / 2,
        "is panel": ones * (panel.n_series > 1 and not panel.is_excerpt),
    }

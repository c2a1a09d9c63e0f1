"""Fill each feature from its own readings."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..panel import Cells, Panel
from ..panel.interpolation import carry_forward, interpolate
from ..panel.neighbours import Neighbours
from .base import Context, Method, Model
from .period import Period, resolve_periods
from .season import Season

#: Only the nearest readings matter, and a margin this wide nearly always holds enough of them.
_CONTEXT_ROWS = 200
_ROWS_FOR_MEAN = 16_384


@dataclass(frozen=True, kw_only=True)
class Interpolation(Method):
    """A fixed rule: ``"linear"``, ``"pchip"``, ``"previous"``, ``"mean"`` or ``"median"``."""

    rule: str = "linear"
    causal: bool = False

    @property
    def scaling(self) -> Literal["none"]:
        return "none"

    def fit(self, panel: Panel, rng: np.random.Generator) -> "InterpolationModel":
        unseen = np.isnan(panel.extremes[0])
        # A line needs the mean only for a series with no reading, so some of the rows will do.
        some = panel.spread_sample(_ROWS_FOR_MEAN)
        is_enough = (
            self.rule in ("linear", "pchip") and (np.isnan(some.extremes[0]) == unseen).all()
        )
        typical = (some if is_enough else panel).moments.mean.copy()
        if self.rule == "median":
            typical[~unseen] = np.nanmedian(panel.values[:, ~unseen], axis=0)
        return InterpolationModel(self.rule, typical, unseen, self.causal)


@dataclass(eq=False)
class InterpolationModel(Model):
    """``typical`` is each feature's value for a series that has no reading of it."""

    rule: str
    typical: np.ndarray
    unseen: np.ndarray
    causal: bool

    @property
    def context(self) -> Context:
        return Context(rows=_CONTEXT_ROWS, causal=self.causal)

    def fill(self, panel: Panel) -> np.ndarray:
        if self.rule == "pchip":
            return pchip(panel, self.typical)
        fill = carry_forward if self.causal or self.rule == "previous" else interpolate
        if self.rule in ("linear", "previous"):
            return fill(panel, self.typical)
        fills = np.where(panel.missing, self.typical, panel.values)
        fills[:, self.unseen] = fill(panel.select(self.unseen))
        return fills


@dataclass(frozen=True, kw_only=True)
class SeasonalInterpolation(Method):
    """``s[t] + interpolate(y - s)[t]``, where s is the seasonal component."""

    period: Period = "auto"
    causal: bool = False

    def fit(self, panel: Panel, rng: np.random.Generator) -> "SeasonalInterpolationModel":
        periods = resolve_periods(self.period, panel)
        season = Season.fit(panel, periods)
        return SeasonalInterpolationModel(season, next(iter(periods), None), self.causal)


@dataclass(eq=False)
class SeasonalInterpolationModel(Model):
    season: Season
    period: int | None
    causal: bool

    def fill(self, panel: Panel) -> np.ndarray:
        seasonal = self.season.component(panel, self.causal)
        fill = carry_forward if self.causal else interpolate
        return seasonal + fill(panel.with_values(panel.values - seasonal))


def pchip(panel: Panel, fallback: np.ndarray) -> np.ndarray:
    """Monotone cubic interpolation (Fritsch and Butland 1984), for all series at once."""
    filled = interpolate(panel, fallback)
    gaps = Cells.where(panel.missing)
    near = Neighbours(panel).around(gaps)
    values, distances = zip(*(near.reading(k) for k in (-2, -1, 1, 2)), strict=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        widths = np.diff([-distances[0], -distances[1], distances[2], distances[3]], axis=0)
        slopes = np.diff(values, axis=0) / widths
        earlier, own, later = zip(widths, slopes, strict=True)
        left, right = _tangent(own, earlier, later) - own[1], _tangent(own, later, earlier) - own[1]
        share = distances[1] / own[0]
        bend = own[0] * share * (1 - share) * (left * (1 - share) - right * share)
    filled[gaps] += np.where(np.isnan(own[1]), 0, bend)
    return filled


_Secant = tuple[np.ndarray, np.ndarray]  # width and slope


def _tangent(own: _Secant, adjoining: _Secant, opposite: _Secant) -> np.ndarray:
    """The slope at the reading that the ``own`` and the ``adjoining`` interval share."""
    (h0, s0), (h1, s1), (h2, s2) = own, adjoining, opposite
    harmonic = 3 * (h0 + h1) / ((2 * h1 + h0) / s0 + (2 * h0 + h1) / s1)
    inner = np.where(np.sign(s0) * np.sign(s1) > 0, harmonic, 0.0)
    # At a series' end: a three-point estimate, held to the shape of the data.
    end = ((2 * h0 + h2) * s0 - h0 * s2) / (h0 + h2)
    end = np.sign(s0) * np.clip(np.sign(s0) * end, 0, 3 * np.abs(s0))
    return np.where(np.isnan(s1), np.where(np.isnan(s2), s0, end), inner)

"""Fill each feature from its own readings."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..methods.season import Season, resolve_period
from ..panel import Cells, Panel
from ..panel.interpolation import carry_forward, interpolate
from ..panel.limits import Limits
from ..panel.neighbours import Neighbours
from ..utils.parameters import check_choice
from .classical import ClassicalImputer

_METHODS = ("linear", "pchip", "previous", "seasonal", "mean", "median")


@dataclass(kw_only=True, eq=False, repr=False)
class InterpolationImputer(ClassicalImputer):
    """Fill each feature from its own readings, by their real distances in time.

    Parameters
    ----------
    method : str, default="linear"
        - ``"linear"``: straight lines, level beyond the first and the last reading.
        - ``"pchip"``: smooth cubics that never overshoot the readings either side.
        - ``"previous"``: the last reading; before the first, the mean from ``fit``.
        - ``"seasonal"``: the profile learned in ``fit``, plus a line through what it leaves.
        - ``"mean"``, ``"median"``: of the readings in ``fit``.
    period : int, "auto" or None, default="auto"
        Steps in a cycle, for ``"seasonal"``.
    causal : bool, default=False
        Read no row later than the one being filled. ``"linear"`` and ``"pchip"`` cannot.
    {classical parameters}

    Examples
    --------
    >>> InterpolationImputer().fit_transform([[1.0], [np.nan], [3.0]]).ravel()
    array([1., 2., 3.])
    """

    method: str = "linear"
    period: int | str | None = "auto"
    causal: bool = False

    _limits: ClassVar[Limits] = Limits(features=np.inf)

    @property
    def _is_raw(self) -> bool:
        return self.method != "seasonal"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("method", self.method, _METHODS)
        if self.causal and self.method in ("linear", "pchip"):
            raise ValueError(
                f"method={self.method!r} needs the reading after a gap, so it cannot be causal. "
                "Use method='previous', or AutoregressiveImputer(causal=True)."
            )

    def _fit(self, panel: Panel, rng: np.random.Generator) -> None:
        if self.method == "seasonal":
            self.period_ = resolve_period(self.period, panel)
            self.season_ = Season.fit(panel, self.period_)
            return
        self.statistics_, self.unseen_ = self.scaler_.mean.copy(), self.scaler_.unseen
        if self.method == "median":
            self.statistics_[~self.unseen_] = np.nanmedian(panel.values[:, ~self.unseen_], axis=0)

    def _fill(self, panel: Panel) -> np.ndarray:
        bridge = carry_forward if self.causal or self.method == "previous" else interpolate
        if self.method == "seasonal":
            course = self.season_.component(panel, self.causal)
            return course + bridge(panel.with_values(panel.values - course))
        if self.method == "pchip":
            return pchip(panel, self.statistics_)
        if self.method in ("linear", "previous"):
            return bridge(panel, self.statistics_)
        fills = np.where(panel.missing, self.statistics_, panel.values)
        fills[:, self.unseen_] = bridge(panel.with_values(panel.values[:, self.unseen_]))
        return fills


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

"""Fold a panel into a tensor of (feature, slice, step), and back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..panel.core import Panel
from .period import resolve_period
from .season import Season

_LONGEST_WHOLE_SERIES = 256
_MANY_SERIES = 16


@dataclass(frozen=True, eq=False)
class Folding:
    """How long a slice is: a cycle of a long record, or a whole series of a panel of short ones."""

    length: int
    season: Season

    @classmethod
    def fit(cls, panel: Panel, period: object) -> Self:
        typical = int(np.quantile(panel.lengths, 0.9))
        is_short = panel.n_series >= _MANY_SERIES and typical <= _LONGEST_WHOLE_SERIES
        is_short &= typical * panel.n_series <= 3 * panel.n_rows <= 6 * typical * panel.n_series
        if (period == "auto" and is_short) or (period is None and panel.n_series > 1):
            return cls(typical, Season.fit(panel, None))
        found = resolve_period(period, panel)
        fallback = int(np.clip(np.sqrt(panel.lengths.max()), 1, 24))
        return cls(found or fallback, Season.fit(panel, found))

    def usual_slice(self) -> np.ndarray:
        """The seasonal profile over one slice, shaped to add to a tensor."""
        profile = self.season.profile
        return profile.reshape(-1, self.season.period, profile.shape[1]).mean(axis=0).T[:, None]

    def fold(self, panel: Panel, centre: bool) -> "Folded":
        """With ``centre``, the seasonal profile is taken out, and ``unfold`` puts it back."""
        phases = self.season.phases(panel)
        seasonal = self.season.profile[phases] if centre else 0.0
        phases %= self.length
        # Rows follow each other, except where a jump too long for the grid skipped phases.
        skipped = (np.diff(phases, prepend=0) - 1) % self.length
        steps = 1 + skipped * ((panel.intervals > 1.5) & (self.season.period > 1))
        within = np.cumsum(steps)
        within += np.repeat((phases - within)[panel.offsets[:-1]], panel.lengths)
        n_slices = within[panel.offsets[1:] - 1] // self.length + 1
        firsts = np.cumsum(n_slices) - n_slices
        places = within + np.repeat(firsts * self.length, panel.lengths)
        values = np.full((panel.n_features, n_slices.sum() * self.length), np.nan, dtype=np.float32)
        values[:, places] = (panel.values - seasonal).T
        offsets = np.append(firsts, n_slices.sum()) * self.length
        padded = Panel(values.T, np.arange(values.shape[1], dtype=float), offsets)
        return Folded(padded, places, self.length, seasonal)


@dataclass(frozen=True, eq=False)
class Folded:
    """A panel padded to whole slices, and the place of each original row in it."""

    panel: Panel
    places: np.ndarray
    length: int
    seasonal: np.ndarray | float

    def tensor(self, values: np.ndarray) -> np.ndarray:
        """From the padded panel's (row, feature) to (feature, slice, step)."""
        return np.ascontiguousarray(values.T).reshape(values.shape[1], -1, self.length)

    def unfold(self, tensor: np.ndarray) -> np.ndarray:
        return np.take(tensor.reshape(len(tensor), -1), self.places, axis=1).T + self.seasonal

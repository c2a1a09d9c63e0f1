"""Each feature's seasonal component."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft, ndimage

from ..panel.core import Panel
from .period import WEEK

#: A longer cycle needs this many readings of each phase. With 2.5, a holiday or two spoiled the
#: profile of a week so far that fills of whole days were a fifth worse.
_FEWEST_READINGS = 4
#: A longer cycle is kept if it explains this share of the variance that the shorter ones leave.
_LEAST_SHARE = 0.02
_LEAST_CORRELATION = 0.6


@dataclass(frozen=True, eq=False)
class Season:
    """Each feature's usual departure from its level, phase by phase.

    Attributes
    ----------
    profile : ndarray of shape (n_phases, n_features)
        Over one period, or over several where they differ, as the days of a week do.
    floats : bool
        Whether a later record may start at any phase, which must then be found from its readings.
    longer : tuple of Season
        What further cycles add that hold no whole number of periods, as a year does of weeks.
    borrowed : ndarray of shape (n_features,) or 0
        The root mean square of what a profile took from another feature's, for unseen phases.
    """

    period: int
    profile: np.ndarray
    floats: bool
    longer: tuple["Season", ...] = ()
    borrowed: np.ndarray | float = 0.0

    @classmethod
    def fit(cls, panel: Panel, period: int | Sequence[int] | None) -> Self:
        """Each cycle after the first is fitted to what those before leave, and kept if it helps."""
        if not period:
            return cls(1, np.zeros((1, panel.n_features), dtype=np.float32), floats=False)
        main, *others = period if isinstance(period, Sequence) else [period]
        floats = not panel.dated and (panel.n_series == 1 or panel.is_excerpt)
        steps, longer = np.rint(panel.times).astype(np.int64), []
        profile = _fit_profile(panel, main)
        longest = panel.lengths.max() * (1 - panel.wanted.mean()) / _FEWEST_READINGS
        rest = panel.values - profile[steps % main]
        for cycle in (each for each in others or [WEEK * main] if each <= longest):
            added = _fit_profile(panel.with_values(rest), cycle)
            if (added**2).mean() <= _LEAST_SHARE * np.mean(np.nan_to_num(rest) ** 2):
                continue
            if cycle % len(profile) == 0:
                profile = np.tile(profile, (cycle // len(profile), 1)) + added
            else:
                longer.append(cls(cycle, added * _is_no_rougher(panel, added), floats))
            rest = rest - added[steps % cycle]
        profile = profile * _is_no_rougher(panel, profile)
        borrowed = _for_unseen_phases(panel, profile, main)
        sizes = np.sqrt((borrowed**2).mean(axis=0))
        return cls(main, profile + borrowed, floats, tuple(longer), sizes)

    def phases(self, panel: Panel, causal: bool = False) -> np.ndarray:
        """The row of ``profile`` for each row of the panel."""
        n_phases = len(self.profile)
        phases = np.rint(panel.times).astype(np.int64) % n_phases
        if not self.floats:
            return phases
        if not causal:
            return (phases + self._shifts(panel, phases, slice(None))[panel.series]) % n_phases
        # Look again each time the past has doubled.
        shifted = phases.copy()
        for known in 2 ** np.arange(int(panel.lengths.max() - 1).bit_length()):
            rows = (panel.position >= known) & (panel.position < 2 * known)
            shifted[rows] += self._shifts(panel, phases, panel.position < known)[panel.series[rows]]
        return shifted % n_phases

    def component(self, panel: Panel, causal: bool = False) -> np.ndarray:
        """The profiles laid along the panel."""
        own = np.take(self.profile.T, self.phases(panel, causal), axis=1).T
        return sum((each.component(panel, causal) for each in self.longer), start=own)

    def _shifts(self, panel: Panel, phases: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """For each series, the shift that brings the profile closest to the given rows."""
        n_phases = len(self.profile)
        bins = (panel.series * n_phases + phases)[rows]
        match = np.zeros((panel.n_series, n_phases // 2 + 1), dtype=complex)
        for feature in np.argsort(-self.profile.var(axis=0))[:32]:
            readings, profile = panel.values[rows, feature], self.profile[:, feature].astype(float)
            sums, counts = _bin(readings, bins, panel.n_series * n_phases)
            for folded, pattern in ((sums, profile), (counts, -(profile**2) / 2)):
                match += fft.rfft(folded.reshape(-1, n_phases)).conj() * fft.rfft(pattern)
        return fft.irfft(match, n_phases).round(6).argmax(axis=1)


def has_unseen_phases(panel: Panel, period: int) -> np.ndarray:
    """Which features are read only at some phases, and often at those: at noon each day, say."""
    counts = _counts_by_phase(panel, period)
    n_seen = np.count_nonzero(counts, axis=0)
    return (n_seen > 0) & (n_seen <= period / 2) & (counts.sum(axis=0) >= 5 * n_seen)


def _counts_by_phase(panel: Panel, period: int) -> np.ndarray:
    phases = np.rint(panel.times).astype(np.int64) % period
    return np.column_stack([np.bincount(phases[~gaps], None, period) for gaps in panel.missing.T])


def _for_unseen_phases(panel: Panel, profile: np.ndarray, period: int) -> np.ndarray:
    """Between the phases at which a feature is read, it follows the one that it moves most like."""
    borrowed = np.zeros_like(profile)
    if panel.missing.mean(axis=0).max() < 0.5:
        return borrowed
    is_partial, phases = has_unseen_phases(panel, period), np.arange(len(profile))
    if is_partial.all() or not is_partial.any():
        return borrowed
    rest = panel.values - profile[np.rint(panel.times).astype(np.int64) % len(profile)]
    counts = _counts_by_phase(panel, period)
    for feature in np.flatnonzero(is_partial):
        # Changes between readings, since any two features that trend look related in levels.
        moves = np.nan_to_num(np.diff(rest[~panel.missing[:, feature]], axis=0))
        sizes = np.linalg.norm(moves, axis=0) + 1e-9
        correlations = moves[:, feature] @ moves / (sizes * sizes[feature]) * ~is_partial
        other = np.abs(correlations).argmax()
        if abs(correlations[other]) > _LEAST_CORRELATION:
            seen, theirs = np.flatnonzero(counts[phases % period, feature]), profile[:, other]
            between = theirs - np.interp(phases, seen, theirs[seen], period=len(profile))
            borrowed[:, feature] = correlations[other] * sizes[feature] / sizes[other] * between
    return borrowed


def _is_no_rougher(panel: Panel, profile: np.ndarray) -> np.ndarray:
    """On very smooth data the noise of a profile can outweigh all that it explains."""
    values, steps = panel.values[:50_000], np.rint(panel.times[:50_000]).astype(np.int64)
    inner = panel.position[2 : len(values)] >= 2
    before, after = (
        np.nansum(np.abs(np.diff(each, n=2, axis=0)[inner]), axis=0)
        for each in (values, values - profile[steps % len(profile)])
    )
    return after <= 1.25 * before


def _bin(readings: np.ndarray, bins: np.ndarray, n_bins: int) -> tuple[np.ndarray, np.ndarray]:
    observed = ~np.isnan(readings)
    bins = bins[observed]
    return np.bincount(bins, readings[observed], n_bins), np.bincount(bins, minlength=n_bins)


def _moving_level(panel: Panel, width: int, profile: np.ndarray) -> np.ndarray:
    """The mean over a cycle around each row, of what the profile leaves."""
    rest = np.nan_to_num(panel.values - profile)
    totals, shares = (
        ndimage.uniform_filter1d(part.T, width, mode="constant").T
        for part in (rest, (~panel.missing).astype(np.float32))
    )
    return totals / np.maximum(shares, 0.5 / width)


def _fit_profile(panel: Panel, n_phases: int) -> np.ndarray:
    """Level and profile in turn: where a cycle has gaps, each biases the other."""
    steps = np.rint(panel.times).astype(np.int64)
    phases = steps % n_phases
    cycles = np.cumsum((np.diff(steps // n_phases, prepend=0) != 0) | (panel.position == 0)) - 1
    profile = _denoised_means(panel.values, phases, cycles, n_phases)
    if panel.lengths.max() < 2 * n_phases:
        return profile
    level = _moving_level(panel, n_phases, np.take(profile.T, phases, axis=1).T)
    return _denoised_means(panel.values - level, phases, cycles, n_phases)


def _denoised_means(
    values: np.ndarray, phases: np.ndarray, cycles: np.ndarray, n_phases: int
) -> np.ndarray:
    """Means by phase, less the frequencies on which separate cycles disagree (a Wiener filter)."""
    n_folds = int(min(cycles.max() + 1, 6))
    bins = cycles % n_folds * n_phases + phases
    if n_folds < 2:
        return np.zeros((n_phases, values.shape[1]), dtype=np.float32)
    binned = np.array([_bin(readings, bins, n_folds * n_phases) for readings in values.T])
    sums, counts = binned.reshape(-1, 2, n_folds, n_phases).transpose(1, 2, 0, 3)
    totals = counts.sum(axis=0)
    known = totals > 0
    means, n_known = sums.sum(axis=0) / totals.clip(1), known.sum(axis=1, keepdims=True)
    for feature in np.flatnonzero((n_known > 0) & (n_known < n_phases)):
        seen = np.flatnonzero(known[feature])
        means[feature] = np.interp(np.arange(n_phases), seen, means[feature, seen], period=n_phases)
    departures = (sums - counts * means) / totals.clip(1)
    # A phase seen in one fold only shows no disagreement, so scale up from the others.
    freedom = known * (1 - ((counts / totals.clip(1)) ** 2).sum(axis=0))
    freedom = freedom.sum(axis=1, keepdims=True) / n_known.clip(1)
    noise = (np.abs(fft.rfft(departures)) ** 2).sum(axis=0) / freedom.clip(1e-9)
    noise = ndimage.uniform_filter1d(noise, 5, mode="nearest")
    spectrum = fft.rfft(means)
    power = np.abs(spectrum) ** 2
    gain = np.clip(1 - 2.5 * noise / np.maximum(power, 1e-12), 0, 1) * (freedom > 0.05)
    gain[:, 0] = 0
    return fft.irfft(spectrum * gain, n_phases).T.astype(np.float32)

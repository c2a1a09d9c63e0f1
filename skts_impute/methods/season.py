"""Find a panel's period, and each feature's seasonal component."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import fft, ndimage

from ..panel.core import DAY, MONTH, Panel
from ..panel.windows import Windows
from ..utils.parameters import check_count

_LONGEST_PERIOD = 4000
_WEEK = 7


def resolve_period(period: Any, panel: Panel) -> int | None:
    """The ``period`` parameter as a number of steps, or None for no season."""
    check_count("period", period, also=("auto", None))
    found = find_period(panel) if period == "auto" else period
    return int(found) if found and 1 < found < panel.lengths.max() else None


def find_period(panel: Panel) -> int | None:
    """The shortest strong peak of the autocorrelation, or else the calendar's shortest cycle.

    >>> find_period(Panel.from_array(np.sin(np.arange(200) * 2 * np.pi / 12)[:, None]))
    12
    """
    longest = min(int(panel.lengths.max() / 2.5), _LONGEST_PERIOD)
    if longest < 2:
        return None
    correlation, n_pairs = _autocorrelation(panel, 2 * longest + 1)
    lags = np.arange(2, longest + 1)
    # Height above the troughs either side, which a slow decay or a trend does not produce.
    troughs = np.minimum(correlation[lags // 2], correlation[(lags + 1) // 2])
    strength = correlation[lags] - (troughs + correlation[lags + lags // 2]) / 2
    is_peak = correlation[lags] >= np.minimum.accumulate(correlation)[lags] + 0.05
    # Bartlett's standard error: the longer the memory, the higher the peaks that chance makes.
    memory = 1 + 2 * np.sum(np.minimum.accumulate(correlation[1:]).clip(0) ** 2)
    chance = 4 * np.sqrt(memory / (n_pairs[lags] + 1))
    is_peak &= strength > np.clip(chance, 0.1, np.maximum(0.8, chance / np.sqrt(memory)))
    calendar = [period for period in _calendar_periods(panel.step_seconds) if period <= longest]
    if not is_peak.any():
        return calendar[0] if calendar and calendar[0] <= longest // 2 else None
    height = np.where(is_peak, correlation[lags] + strength, -np.inf)
    first = lags[np.argmax(height >= height.max() - 0.3 * abs(height.max()))]
    nearby = np.arange(first, min(int(first * 1.4), longest) + 1)
    period = min(_sharpen(int(nearby[np.argmax(height[nearby - 2])]), correlation), longest)
    period = _fundamental(period, correlation, strength[period - 2])
    near = [cycle for cycle in calendar if abs(cycle - period) <= 0.05 * cycle]
    if not near and calendar and panel.step_seconds and panel.step_seconds < DAY:
        # Weather makes loose peaks of several days; the day itself is the safer cycle.
        near = calendar[:1] if period > calendar[0] and strength[period - 2] < 0.5 else []
    return near[0] if near else period


def _sharpen(period: int, correlation: np.ndarray) -> int:
    """An error of one step adds up over later cycles, so let them vote."""
    reach = period // 20
    candidates = np.arange(period - reach, period + reach + 1)
    cycles = np.arange(1, max(min((len(correlation) - 1) // candidates[-1], 6), 1) + 1)
    return int(candidates[correlation[np.outer(candidates, cycles)].sum(axis=1).argmax()])


def _fundamental(period: int, correlation: np.ndarray, strength: float) -> int:
    """The shortest divisor whose other multiples peak as high, as slow drifts hide early peaks."""
    for divisor in (each for each in range(2, period // 2 + 1) if period % each == 0):
        reach = period // divisor // 2
        lags = period + divisor * np.arange(-reach, reach + 1)
        peaks = correlation[lags].mean()
        contrast = peaks - correlation[lags[1:] - divisor // 2].mean()
        if contrast > strength / 2 and correlation[period] - peaks < contrast / 5:
            return divisor
    return period


def _calendar_periods(step_seconds: float | None) -> list[int]:
    if step_seconds is None:
        return []
    cycles = np.array([DAY, _WEEK * DAY, 12 * MONTH]) / step_seconds
    return [
        round(cycle) for cycle in cycles if cycle >= 2 and abs(cycle / round(cycle) - 1) < 0.005
    ]


def _autocorrelation(panel: Panel, n_lags: int) -> tuple[np.ndarray, np.ndarray]:
    """Over observed pairs within series, pooled over features; and the pairs per feature."""
    length = int(min(panel.lengths.max(), 8 * _LONGEST_PERIOD))
    features = np.unique(np.linspace(0, panel.n_features - 1, 24).astype(int))
    starts = np.flatnonzero(panel.position % length == 0)
    starts = starts[np.argsort(-panel.remaining[starts].clip(max=length), kind="stable")]
    windows = Windows.at(panel, starts[: max(300_000 // (length * len(features)), 1)], length)
    values = windows.gather(panel.values[:, features]).swapaxes(1, 2).astype(float)
    observed = ~np.isnan(values)
    values = _detrend(np.nan_to_num(values), observed)
    spread = np.sqrt((values**2).sum(axis=(0, 2)) / observed.sum(axis=(0, 2)).clip(1))
    values = np.clip(values / spread.clip(1e-9)[:, None], -4, 4)
    size = fft.next_fast_len(length + n_lags, real=True)
    products, pairs = (
        fft.irfft((np.abs(fft.rfft(part, size)) ** 2).sum(axis=(0, 1)), size)[:n_lags]
        for part in (values, observed & (spread > 1e-9)[:, None])
    )
    covariance = products / np.maximum(pairs, 1)
    pairs = np.maximum(pairs, 0) / max(np.count_nonzero(spread > 1e-9), 1)
    return covariance / max(covariance[0], 1e-12), pairs


def _detrend(values: np.ndarray, observed: np.ndarray) -> np.ndarray:
    counts = observed.sum(axis=-1, keepdims=True).clip(1)
    steps = np.arange(values.shape[-1]) * observed
    steps = (steps - steps.sum(axis=-1, keepdims=True) / counts) * observed
    values = (values - values.sum(axis=-1, keepdims=True) / counts) * observed
    slopes = (steps * values).sum(axis=-1) / (steps**2).sum(axis=-1).clip(1)
    return values - slopes[..., None] * steps


@dataclass(frozen=True, eq=False)
class Season:
    """Each feature's usual departure from its level, phase by phase.

    Attributes
    ----------
    profile : ndarray of shape (n_phases, n_features)
        Over one period, or over seven where the days of a week differ.
    floats : bool
        Whether a later record may start at any phase, which must then be found from its readings.
    """

    period: int
    profile: np.ndarray
    floats: bool

    @classmethod
    def fit(cls, panel: Panel, period: int | None) -> Self:
        if period is None:
            return cls(1, np.zeros((1, panel.n_features), dtype=np.float32), floats=False)
        profile = _fit_profile(panel, period)
        if panel.lengths.max() >= 6 * _WEEK * period:
            rest = panel.values - profile[np.rint(panel.times).astype(np.int64) % period]
            weekly = _fit_profile(panel.with_values(rest), _WEEK * period)
            if (weekly**2).mean() > 0.02 * np.mean(np.nan_to_num(rest) ** 2):
                profile = np.tile(profile, (_WEEK, 1)) + weekly
        profile = profile * _is_no_rougher(panel, profile)
        return cls(period, profile, not panel.dated and (panel.n_series == 1 or panel.is_excerpt))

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
        """The profile laid along the panel."""
        return np.take(self.profile.T, self.phases(panel, causal), axis=1).T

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
    profile = np.zeros((n_phases, values.shape[1]), dtype=np.float32)
    for feature, readings in enumerate(values.T):
        sums, counts = (
            part.reshape(n_folds, n_phases) for part in _bin(readings, bins, n_folds * n_phases)
        )
        totals = counts.sum(axis=0)
        known = np.flatnonzero(totals)
        if n_folds < 2 or len(known) < 2:
            continue
        means = sums.sum(axis=0)[known] / totals[known]
        means = np.interp(np.arange(n_phases), known, means, period=n_phases)
        departures = (sums - counts * means) / totals.clip(1)
        # A phase seen in one fold only shows no disagreement, so scale up from the others.
        freedom = np.mean(1 - ((counts / totals.clip(1)) ** 2).sum(axis=0)[known])
        noise = (np.abs(fft.rfft(departures)) ** 2).sum(axis=0) / max(freedom, 1e-9)
        noise = ndimage.uniform_filter1d(noise, 5, mode="nearest")
        spectrum = fft.rfft(means)
        power = np.abs(spectrum) ** 2
        gain = np.clip(1 - 2.5 * noise / np.maximum(power, 1e-12), 0, 1) * (freedom > 0.05)
        gain[0] = 0
        profile[:, feature] = fft.irfft(spectrum * gain, n_phases)
    return profile

"""Find the cycles of a panel, or read them from the ``period`` parameter."""

import numbers
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft

from ..panel.core import DAY, MONTH, Panel
from ..panel.windows import Windows

#: Steps or a duration, or several of those; ``"auto"``; or None for no season.
Period = int | str | timedelta | Sequence[int | str | timedelta] | None
WEEK = 7
_LONGEST_PERIOD = 4000
#: A calendar's cycle needs no evidence, only a record long enough for part of it to come again.
_FEWEST_CALENDAR_CYCLES = 1.25
_CHANGE_STEPS = 8


def resolve_periods(period: Any, panel: Panel) -> tuple[int, ...]:
    """The ``period`` parameter in steps, the main cycle first; empty for no season.

    >>> hourly = Panel(np.zeros((500, 1)), np.arange(500.0), np.array([0, 500]), step_seconds=3600)
    >>> resolve_periods(["7D", "1D"], hourly)
    (24, 168)
    """
    if period is None:
        return ()
    if isinstance(period, str) and period == "auto":
        return find_periods(panel)
    given = period if isinstance(period, list | tuple | np.ndarray) else [period]
    steps = {_in_steps(each, panel.step_seconds) for each in given}
    return tuple(sorted(each for each in steps if 1 < each < panel.lengths.max()))


def resolve_period(period: Any, panel: Panel) -> int | None:
    """The main cycle, for a method that can follow only one."""
    return next(iter(resolve_periods(period, panel)), None)


def _in_steps(period: Any, step_seconds: float | None) -> int:
    if isinstance(period, str | timedelta | np.timedelta64):
        try:
            # pandas would read a bare number as nanoseconds.
            seconds = 0.0 if str(period).isdigit() else pd.Timedelta(period).total_seconds()
        except ValueError:
            seconds = 0.0
        if seconds > 0 and step_seconds is None:
            raise ValueError(
                f"period={period!r} is a duration, but the rows of X have no dates or durations. "
                "Give a number of steps, or set time_column."
            )
        if seconds > 0 and step_seconds:
            return round(seconds / step_seconds)
    elif isinstance(period, numbers.Integral) and int(period) >= 1:
        return int(period)
    raise ValueError(
        f"period={period!r} is not valid. Give a whole number of steps, a duration such as '1D' or "
        "'365D', a list of those, 'auto' or None."
    )


def find_periods(panel: Panel) -> tuple[int, ...]:
    """The main cycle, and then the calendar's longer ones that the record shows twice."""
    length, calendar = panel.lengths.max(), _calendar_periods(panel.step_seconds)
    main = find_period(panel)
    is_within_day = bool(calendar) and (panel.step_seconds or DAY) < DAY
    if is_within_day and length >= _FEWEST_CALENDAR_CYCLES * calendar[0]:
        # Rows that skip the nights follow the day, whatever peaks their broken record shows.
        keeps_hours = panel.inserted is not None and _skips_phases(panel, calendar[0])
        main = calendar[0] if main is None or keeps_hours else main
    if main is None:
        return ()
    if is_within_day and main in calendar:
        main = calendar[0]
    longest = min(length / 2, _LONGEST_PERIOD)
    return (main, *(cycle for cycle in calendar if main in calendar and main < cycle <= longest))


def _skips_phases(panel: Panel, period: int) -> bool:
    phases = np.rint(panel.times[~panel.missing.all(axis=1)]).astype(np.int64) % period
    return len(phases) > period and len(np.unique(phases)) < 0.8 * period


def find_period(panel: Panel) -> int | None:
    """The shortest strong peak of the autocorrelation, or else the calendar's shortest cycle.

    >>> find_period(Panel.from_array(np.sin(np.arange(200) * 2 * np.pi / 12)[:, None]))
    12
    """
    longest = min(int(panel.lengths.max() / 2.5), _LONGEST_PERIOD)
    if longest < 2:
        return None
    calendar = [period for period in _calendar_periods(panel.step_seconds) if period <= longest]
    correlation, n_pairs = _autocorrelation(panel, 2 * longest + 1)
    period, strength = _strongest_peak(correlation, n_pairs, shortest=2)
    if period is None and not calendar and longest > 4 * _CHANGE_STEPS:
        # Slow swings can bury a cycle that still shows in the changes.
        correlation, n_pairs = _autocorrelation(_changes(panel), 2 * longest + 1)
        period, strength = _strongest_peak(correlation, n_pairs, shortest=3 * _CHANGE_STEPS)
        period = period if period and correlation[period] > 0.15 else None
    if period is None:
        return calendar[0] if calendar and calendar[0] <= longest // 2 else None
    near = [cycle for cycle in calendar if abs(cycle - period) <= 0.05 * cycle]
    if near or not panel.step_seconds or panel.step_seconds >= DAY:
        return near[0] if near else period
    # Weather makes loose peaks of several days; the day itself is the safer cycle.
    return calendar[0] if calendar and period > calendar[0] and strength < 0.5 else period


def _changes(panel: Panel) -> Panel:
    changes = panel.values - np.roll(panel.values, _CHANGE_STEPS, axis=0)
    changes[panel.position < _CHANGE_STEPS] = np.nan
    return panel.with_values(changes)


def _strongest_peak(
    correlation: np.ndarray, n_pairs: np.ndarray, shortest: int
) -> tuple[int | None, float]:
    """The first lag that peaks nearly as high as any, and its height above the troughs."""
    longest = len(correlation) // 2
    lags = np.arange(2, longest + 1)
    # Height above the troughs either side, which a slow decay or a trend does not produce.
    troughs = np.minimum(correlation[lags // 2], correlation[(lags + 1) // 2])
    strength = correlation[lags] - (troughs + correlation[lags + lags // 2]) / 2
    is_peak = correlation[lags] >= np.minimum.accumulate(correlation)[lags] + 0.05
    # Bartlett's standard error: the longer the memory, the higher the peaks that chance makes.
    memory = 1 + 2 * np.sum(np.minimum.accumulate(correlation[1:]).clip(0) ** 2)
    chance = 4 * np.sqrt(memory / (n_pairs[lags] + 1))
    is_peak &= strength > np.clip(chance, 0.1, np.maximum(0.8, chance / np.sqrt(memory)))
    # Where rows keep opening hours, some lags join only the ends of days, and tell nothing.
    is_peak &= (lags >= shortest) & _has_enough_pairs(n_pairs)[lags]
    if not is_peak.any():
        return None, 0.0
    height = np.where(is_peak, correlation[lags] + strength, -np.inf)
    first = lags[np.argmax(height >= height.max() - 0.3 * abs(height.max()))]
    nearby = np.arange(first, min(int(first * 1.4), longest) + 1)
    period = min(_sharpen(int(nearby[np.argmax(height[nearby - 2])]), correlation), longest)
    shorter = _fundamental(period, correlation, strength[period - 2])
    period = shorter if _has_enough_pairs(n_pairs)[shorter] else period
    return period, float(strength[period - 2])


def _has_enough_pairs(n_pairs: np.ndarray) -> np.ndarray:
    """Whether each lag joins at least half as many readings as the best of the longer ones."""
    return n_pairs >= np.maximum.accumulate(n_pairs[::-1])[::-1] / 2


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
    cycles = np.array([DAY, WEEK * DAY, 12 * MONTH]) / step_seconds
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

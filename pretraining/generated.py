"""Records made from random factors, and then bent the ways that instruments and statistics are."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from skts_impute.panel import Panel
from skts_impute.panel.core import DAY, MONTH

#: A period in steps, and the step in seconds at which it is one of the calendar's.
_CALENDAR = {
    4: 3 * MONTH,
    7: DAY,
    12: MONTH,
    24: DAY / 24,
    48: DAY / 48,
    52: 7 * DAY,
    96: DAY / 96,
    144: DAY / 144,
    288: DAY / 288,
    365: DAY,
}


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def generate(rng: Generator, n_rows: int, n_features: int) -> Panel:
    """One record, or a panel of series that follow the same laws at their own levels and sizes."""
    is_panel = n_rows >= 100 and rng.random() < 0.28
    length = int(log_uniform(rng, 6, min(n_rows / 3, 400))) if is_panel else n_rows
    periods = [each for each in _CALENDAR if 1.4 * each <= length]
    period = int(rng.choice(periods)) if periods and rng.random() < 0.55 else 0
    step = _CALENDAR[period] if period and rng.random() < 0.8 else None
    if period and step is None and rng.random() < 0.6:
        period = int(log_uniform(rng, 4, max(length / 3, 5)))
    values = _mixture(rng, n_rows, n_features, period)
    offsets = np.array([0, n_rows])
    if is_panel:
        lengths = np.full(n_rows, length)
        if rng.random() < 0.4:
            lengths = rng.integers(max(length // 4, 2), 2 * length, n_rows)
        offsets = np.append(0, np.cumsum(lengths))
        offsets = np.append(offsets[offsets < n_rows], n_rows)
        values = _set_apart(rng, values, offsets)
    values = _observe(rng, values)
    times = np.arange(n_rows, dtype=float)
    if is_panel and not period:
        times -= np.repeat(offsets[:-1], np.diff(offsets))
    return Panel(values, times, offsets, step, dated=step is not None)


def _unit(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)


def _shocks(rng: Generator, n_rows: int) -> np.ndarray:
    """White noise, often with heavy tails or spells of high volatility."""
    shocks = rng.standard_t(rng.choice([2.5, 4, 8, 100, 100]), n_rows)
    if rng.random() < 0.35:
        shocks *= np.exp(rng.uniform(0.2, 1) * _slow(rng, n_rows, log_uniform(rng, 5, 200)))
    return shocks


def _remember(values: np.ndarray, steps: float) -> np.ndarray:
    return signal.lfilter([1], [1, -np.exp(-1 / steps)], values)


def _slow(rng: Generator, n_rows: int, steps: float) -> np.ndarray:
    return _unit(_remember(rng.standard_normal(n_rows + 200), steps)[200:])


def _factor(rng: Generator, n_rows: int, kind: str) -> np.ndarray:
    steps, shocks = np.arange(n_rows), _shocks(rng, n_rows)
    if kind == "autoregressive":
        values = _remember(shocks, log_uniform(rng, 0.5, 100))
    elif kind == "long memory":
        values = np.sum([rng.random() * _slow(rng, n_rows, n) for n in (1, 5, 30, 300)], axis=0)
    elif kind == "walk":
        values = np.cumsum(_remember(shocks, log_uniform(rng, 0.1, 3)) + rng.normal(0, 0.3))
    elif kind == "growth":
        values = np.cumsum(_remember(shocks, log_uniform(rng, 0.5, 20)) + rng.normal(1, 2))
    elif kind == "smooth":
        values = _remember(shocks, log_uniform(rng, 1, 100))
        values = ndimage.gaussian_filter1d(values, log_uniform(rng, 0.7, 25))
    elif kind == "steps":
        values = shocks[np.cumsum(rng.random(n_rows) < log_uniform(rng, 0.005, 0.3)) % n_rows]
        values = np.sign(values) if rng.random() < 0.3 else values
        values = _remember(values, log_uniform(rng, 0.05, 8)) if rng.random() < 0.5 else values
    elif kind == "bursts":
        values = np.abs(shocks) * (rng.random(n_rows) < log_uniform(rng, 0.005, 0.2))
        values = _remember(_remember(values, log_uniform(rng, 0.3, 40)), log_uniform(rng, 0.1, 4))
    elif kind == "resonance":
        radius, angle = np.exp(-1 / log_uniform(rng, 3, 200)), 6.28 / log_uniform(rng, 4, 150)
        values = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], shocks)
    else:
        pace = 1 + log_uniform(rng, 0.001, 0.1) * _slow(rng, n_rows, 100)
        phase = np.cumsum(pace) / log_uniform(rng, 8, 400)
        values = _profile(rng, phase) if rng.random() < 0.6 else np.sin(2 * np.pi * phase)
    return _unit(values + 1e-9 * steps)


_KINDS = {
    "autoregressive": 5,
    "long memory": 4,
    "walk": 3,
    "growth": 2,
    "smooth": 2.5,
    "steps": 1.5,
    "bursts": 2,
    "resonance": 1,
    "wave": 1,
}


def _profile(rng: Generator, phase: np.ndarray) -> np.ndarray:
    """A shape that repeats with each whole number of ``phase``: harmonics, or a few peaks."""
    n_terms = rng.integers(1, 7)
    if rng.random() < 0.5:
        orders = np.arange(1, n_terms + 1)
        waves = np.sin(2 * np.pi * (phase[:, None] * orders + rng.random(n_terms)))
        return _unit(waves @ (rng.standard_normal(n_terms) / orders ** rng.uniform(0.3, 2)))
    sharpness = np.exp(rng.uniform(0, 4.5, n_terms))
    peaks = np.exp(sharpness * (np.cos(2 * np.pi * (phase[:, None] - rng.random(n_terms))) - 1))
    return _unit(peaks @ rng.uniform(0.2, 1, n_terms))


def _season(rng: Generator, n_rows: int, period: int) -> np.ndarray:
    """Cycles that change slowly in shape and size, with weekends, holidays and a yearly swing."""
    steps = np.arange(n_rows) + rng.integers(7 * period)
    phase, cycle = steps / period, steps // period
    values = _profile(rng, phase)
    if rng.random() < 0.5:
        values += rng.uniform(0, 0.6) * _profile(rng, phase) * _slow(rng, n_rows, 10 * period)
    values -= values.min() * rng.choice([0, 1, 1])
    is_holiday = (rng.random(cycle[-1] + 1) < 0.03)[cycle]
    if period >= 24 and rng.random() < 0.5:
        other = rng.uniform(0.2, 1) * values + rng.uniform(0, 0.8) * _profile(rng, phase)
        values = np.where((cycle % 7 >= 5) | is_holiday, other, values)
    if period == 7:
        values += rng.uniform(0, 1) * _profile(rng, steps / 365)
        values[rng.random(n_rows) < rng.uniform(0, 0.03)] = values.min()
    size = _slow(rng, n_rows, period * log_uniform(rng, 0.3, 30))
    size = ndimage.gaussian_filter1d(size, period / 8)
    return _unit(values * np.exp(log_uniform(rng, 0.02, 0.5) * size))


def _mixture(rng: Generator, n_rows: int, n_features: int, period: int) -> np.ndarray:
    """Shared factors, perhaps delayed or bent, and each feature's own factor and noise."""
    odds = np.array(list(_KINDS.values())) * rng.dirichlet(np.full(len(_KINDS), 0.4)) + 1e-9

    def factors(count: int) -> np.ndarray:
        kinds = rng.choice(list(_KINDS), count, p=odds / odds.sum())
        return np.column_stack([_factor(rng, n_rows, kind) for kind in kinds])

    def sizes(low: float, high: float) -> np.ndarray:
        return log_uniform(rng, low, high) * np.exp(rng.normal(0, rng.random(), n_features))

    shared = factors(int(rng.integers(1, 5)))
    shared *= np.exp(-rng.uniform(0, 1.2) * np.arange(shared.shape[1]))
    if period:
        seasons = np.column_stack([_season(rng, n_rows, period) for _ in range(2)])
        shared = np.hstack([shared, seasons * [1, rng.random()] * log_uniform(rng, 0.3, 8)])
    loadings = rng.standard_normal((shared.shape[1], n_features))
    if rng.random() < 0.5:
        # Sensors of one kind, along a line.
        loadings = rng.standard_normal((len(loadings), 1)) + 0.2 * np.cumsum(loadings, axis=1)
    values = _unit(shared @ loadings)
    if rng.random() < 0.2:
        values += rng.uniform(0, 0.5) * values[:, ::-1] * _slow(rng, n_rows, 300)[:, None]
    for column in values.T:
        change = rng.random()
        if change < 0.1:
            column[:] = _unit(_remember(column, log_uniform(rng, 0.5, 15)))
        elif change < 0.16:
            column[:] = np.append(np.full(4, column[0]), column)[rng.integers(4) :][:n_rows]
        elif change < 0.24:
            column[:] = _unit(np.tanh(2 * column) if change < 0.2 else np.abs(column + 0.5))
    values += sizes(0.03, 2) * factors(n_features)
    if rng.random() < 0.1:
        slopes = log_uniform(rng, 2, 40) * rng.standard_normal(n_features)
        values += np.linspace(-1, 1, n_rows)[:, None] * slopes * (rng.random(n_features) < 0.7)
    if rng.random() < 0.75:
        noise = np.column_stack([_shocks(rng, n_rows) for _ in range(n_features + 1)])
        values += sizes(0.01, 1) * (noise[:, 1:] + rng.choice([0, 0, 1, 2]) * noise[:, :1])
    return _unit(values)


def _set_apart(rng: Generator, values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Give each series a level, and often a size, of its own."""
    lengths = np.diff(offsets)

    def by_series() -> np.ndarray:
        draws = rng.standard_normal((len(lengths), values.shape[1] + 1))
        return np.repeat(draws[:, 1:] * rng.random() + draws[:, :1], lengths, axis=0)

    if rng.random() < 0.5:
        means = np.add.reduceat(values, offsets[:-1]) / lengths[:, None]
        values = _unit(values - np.repeat(means, lengths, axis=0))
    values = values + log_uniform(rng, 0.1, 10) * by_series()
    if rng.random() < 0.3:
        values = (values - values.min(axis=0) + rng.exponential(5)) * np.exp(
            rng.uniform(0.3, 2) * by_series()
        )
    return _unit(values)


def _observe(rng: Generator, values: np.ndarray) -> np.ndarray:
    """Exponentiate, clip, count, round or hold some features, and make some the sums of others."""
    ways = ["plain", "exponential", "floor", "ceiling", "count", "round", "hold"]
    odds = np.array([8, 4, 1.5, 0.4, 1.5, 2, 0.4]) * rng.dirichlet(np.full(len(ways), 0.4)) + 1e-9
    n_rows, n_features = values.shape
    for column in values.T:
        way = rng.choice(ways, p=odds / odds.sum())
        if way in ("exponential", "count"):
            column[:] = np.exp(rng.uniform(0.2, 1.6) * column.clip(-5, 5))
        if way == "count":
            column[:] = rng.poisson(column * log_uniform(rng, 0.1, 300))
        elif way == "floor":
            column[:] = (column - np.quantile(column, rng.uniform(0.1, 0.9))).clip(0)
            column **= rng.uniform(1, 2)
        elif way == "ceiling":
            column[:] = column.clip(max=np.quantile(column, rng.uniform(0.3, 0.95)))
        elif way == "round":
            column[:] = np.round(column * log_uniform(rng, 0.7, 30))
        elif way == "hold":
            every = rng.integers(2, 13)
            column[:] = column[np.arange(n_rows) // every * every]
    if n_features >= 3 and rng.random() < 0.12:
        parts = values[:, 1 : rng.integers(3, 6)]
        is_product = parts.min() > 0 and rng.random() < 0.5
        values[:, 0] = parts[:, :2].prod(axis=1) if is_product else parts.sum(axis=1)
    return values

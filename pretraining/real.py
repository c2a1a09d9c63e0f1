"""Records cut from real data sets, at other rates and in other shapes than they came in."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from skts_impute.panel import Panel

from .generated import log_uniform

_COARSER = (2, 3, 4, 6, 12, 24, 48, 168)


def load_sets(folder: Path) -> dict[str, Panel]:
    """Every Parquet file in the folder: rows at equal steps, or a (series, time) index."""
    return {
        path.stem: _as_panel(pd.read_parquet(path)) for path in sorted(folder.glob("*.parquet"))
    }


def _as_panel(frame: pd.DataFrame) -> Panel:
    values, n_rows = frame.to_numpy(float), len(frame)
    starts, step = np.zeros(1, dtype=int), None
    if frame.index.nlevels > 1:
        starts = np.flatnonzero(np.diff(frame.index.codes[0], prepend=-1))
    elif isinstance(frame.index, pd.DatetimeIndex):
        step = (frame.index[1:] - frame.index[:-1]).mean().total_seconds()
    times = np.arange(n_rows, dtype=float)
    return Panel(values, times, np.append(starts, n_rows), step, dated=step is not None)


def cut(rng: Generator, source: Panel, n_rows: int, n_features: int) -> Panel:
    """Some rows and features, perhaps coarser, reversed, on a log scale or made into a panel."""
    if source.n_series > 1:
        first = rng.integers(source.n_series)
        offsets = source.offsets[first:]
        offsets = offsets[: max(np.searchsorted(offsets, offsets[0] + n_rows), 2)]
        panel = source.stretches(offsets[:-1], offsets[1:])
        return panel.select(_choose_features(rng, source, n_features))
    values, step = source.values[:, _choose_features(rng, source, n_features)], source.step_seconds
    factors = [each for each in _COARSER if len(values) // each >= min(n_rows, 300)]
    if factors and rng.random() < 0.5:
        factor = int(rng.choice(factors))
        groups = values[: len(values) // factor * factor].reshape(-1, factor, values.shape[1])
        values = groups.mean(axis=1) if rng.random() < 0.6 else groups[:, rng.integers(factor)]
        step = step and step * factor
    start = rng.integers(max(len(values) - n_rows, 0) + 1)
    values = values[start : start + n_rows].copy()
    if rng.random() < 0.15:
        values = values[::-1]
    if rng.random() < 0.4:
        is_positive = ~(values <= 0).any(axis=0)
        values[:, is_positive] = np.log(values[:, is_positive])
    step = step if rng.random() < 0.85 else None
    panel = replace(Panel.from_array(values), step_seconds=step, dated=step is not None)
    shape = rng.random()
    if shape < 0.1 and len(values) >= 100:
        length = int(log_uniform(rng, 10, len(values) / 3))
        return replace(panel, offsets=np.append(np.arange(0, len(values), length), len(values)))
    if shape < 0.16 and values.shape[1] >= 4:
        as_series = Panel.from_array(values[: max(len(values) // 4, 20)].T[:, :, None])
        return replace(as_series, step_seconds=step, dated=step is not None)
    return panel


def _choose_features(rng: Generator, source: Panel, n_features: int) -> np.ndarray:
    if rng.random() < 0.5:
        return rng.permutation(source.n_features)[:n_features]
    # Adjacent columns tend to be of one kind.
    first = rng.integers(max(source.n_features - n_features, 0) + 1)
    return np.arange(source.n_features)[first : first + n_features]

"""Weights on whole imputers, from their errors on held-out cells."""

import numpy as np
import pandas as pd

_PICKS = 12
_FEWEST_GAPS = 12
#: Below these ratios of errors the usual weights fade fast: the first where most gaps gain, and the
#: second where one long gap may be all the evidence.
_CLEAR_GAIN, _VAST_GAIN = 0.75, 0.2
_LEAST_WEIGHT = 0.02
_MOST_CELLS = 100_000
#: A further imputer must cut the error by this share, to pay for the time that it will take.
_LEAST_GAIN = 0.002


def choose_weights(
    errors: pd.DataFrame, gaps: np.ndarray, usual: dict[str, float]
) -> dict[str, float]:
    """Greedy averaging (Caruana et al. 2004), held to the ``usual`` weights while in doubt.

    ``errors`` has a column for each imputer. ``gaps`` numbers the gap that each cell lies in: the
    cells of one gap are one piece of evidence.
    """
    table = errors.to_numpy(dtype=np.float32).T
    weights = np.array([usual.get(name, 0.0) for name in errors])
    if gaps.max(initial=0) >= _FEWEST_GAPS:
        found = _greedy(np.ascontiguousarray(table[:, :: table.shape[1] // _MOST_CELLS + 1]))
        before, after = np.abs(weights @ table), np.abs(found @ table)
        gains = np.bincount(gaps, before - after)
        # Where errors have heavy tails, a few gaps would otherwise make any gain look unsure.
        gains = np.sign(gains) * np.sqrt(np.abs(gains))
        z_score = gains.mean() / (gains.std() / np.sqrt(len(gains)) + 1e-12)
        doubt = float(np.clip((3.5 - z_score) / 2, 0, 1))
        # Even a small weight on what errs many times as much would spoil the blend.
        clear = _CLEAR_GAIN if z_score > 2 else _VAST_GAIN
        doubt *= min(after.sum() / (clear * before.sum() + 1e-30), 1) ** 4
        weights = (1 - doubt) * found + doubt * weights
    weights[weights < _LEAST_WEIGHT] = 0
    weights /= weights.sum()
    return {name: float(weight) for name, weight in zip(errors, weights, strict=True) if weight > 0}


def _greedy(table: np.ndarray) -> np.ndarray:
    counts, total = np.zeros(len(table)), np.zeros(table.shape[1], dtype=np.float32)
    best, kept = np.inf, counts
    for pick in range(1, _PICKS + 1):
        errors = np.abs(total + table).mean(axis=1) / pick
        counts[errors.argmin()] += 1
        total += table[errors.argmin()]
        if errors.min() < best * (1 - _LEAST_GAIN):
            best, kept = errors.min(), counts / pick
    return kept

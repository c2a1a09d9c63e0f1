"""Weights on whole imputers, from their errors on held-out cells."""

import numpy as np
import pandas as pd

_PICKS = 12
_FEWEST_GAPS = 12
_MOST_CELLS = 100_000


def choose_weights(errors: pd.DataFrame, gaps: np.ndarray) -> dict[str, float]:
    """Greedy averaging (Caruana et al. 2004), held to the baseline as far as the gain is unsure.

    ``errors`` has a column for each imputer, the baseline first. ``gaps`` tells which gap each
    cell lies in: the cells of one gap, however often it was hidden, are one piece of evidence.
    """
    table = errors.to_numpy(dtype=np.float32).T
    weights = np.eye(len(table))[0]
    gaps = np.unique(gaps, return_inverse=True)[1]
    if gaps.max(initial=0) >= _FEWEST_GAPS:
        found = _greedy(np.ascontiguousarray(table[:, :: table.shape[1] // _MOST_CELLS + 1]))
        gains = np.bincount(gaps, np.abs(table[0]) - np.abs(found @ table))
        z_score = gains.mean() / (gains.std() / np.sqrt(len(gains)) + 1e-12)
        trust = float(np.clip((z_score - 1) / 1.5, 0, 1))
        weights = trust * found + (1 - trust) * weights
    return {name: float(weight) for name, weight in zip(errors, weights, strict=True) if weight > 0}


def _greedy(table: np.ndarray) -> np.ndarray:
    counts, total = np.zeros(len(table)), np.zeros(table.shape[1], dtype=np.float32)
    best, kept = np.inf, counts
    for pick in range(1, _PICKS + 1):
        errors = np.abs(total + table).mean(axis=1) / pick
        counts[errors.argmin()] += 1
        total += table[errors.argmin()]
        # A further imputer must pay for the time that it will take.
        if errors.min() < best * 0.996:
            best, kept = errors.min(), counts / pick
    return kept

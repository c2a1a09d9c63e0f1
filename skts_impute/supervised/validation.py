"""Held-out windows for data whose neighbours overlap, and whose faults come in episodes."""

import numpy as np

_MOST_BLOCKS, _FEWEST_HELD_OUT = 50, 20


def split_blocks(
    labels: np.ndarray, fraction: float, margin: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Training and validation rows, for labels in time order.

    Whole blocks are held out, evenly along the order of their mean label, so that both sides get
    their share of a rare class. Training rows within ``margin`` of one are dropped.
    """
    n_rows = len(labels)
    if fraction * n_rows < _FEWEST_HELD_OUT:
        return np.arange(n_rows), np.arange(0)
    n_blocks = int(np.clip(n_rows // (10 * margin + 1), 10, _MOST_BLOCKS))
    block = np.arange(n_rows) * n_blocks // n_rows
    means = np.bincount(block, labels) / np.bincount(block)
    ranked = np.lexsort([rng.random(n_blocks), means])
    n_held = max(round(fraction * n_blocks), 1)
    held = np.isin(block, ranked[((np.arange(n_held) + 0.5) * n_blocks / n_held).astype(int)])
    reach = min(margin, n_rows // (4 * n_blocks))
    near = np.convolve(held, np.ones(2 * reach + 1), mode="same") > 0
    return np.flatnonzero(~near), np.flatnonzero(held)

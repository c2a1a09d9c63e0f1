"""Which features move together."""

import numpy as np

#: Changes keep this little of the level, since a plain difference would hide slow relations.
MEMORY = 0.8


def changes(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """What is new in each value. Any two features that trend look related in their levels."""
    return now - MEMORY * before


def most_related(similarity: np.ndarray, count: int) -> np.ndarray:
    """For each feature, the ``count`` others most like it or its opposite, the closest first.

    >>> most_related(np.array([[1.0, 0.2, -0.9], [0.2, 1.0, 0.1], [-0.9, 0.1, 1.0]]), 1).ravel()
    array([2, 0, 0])
    """
    strength = np.abs(similarity)
    np.fill_diagonal(strength, -1)
    return np.argsort(-strength, axis=1)[:, : min(count, len(strength) - 1)]

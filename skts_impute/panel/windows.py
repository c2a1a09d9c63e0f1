"""Cut a panel into windows of one length, and join their results without seams."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .core import Panel, ranges


@dataclass(frozen=True, eq=False)
class Windows:
    """Row numbers of shape (n_windows, length), and which of them are real and not padding."""

    rows: np.ndarray
    real: np.ndarray

    @classmethod
    def at(cls, panel: Panel, starts: np.ndarray, length: int) -> Self:
        """Windows from the given rows, padded where their series ends."""
        last = (starts + panel.remaining[starts])[:, None]
        rows = starts[:, None] + np.arange(length)
        return cls(np.minimum(rows, last), rows <= last)

    @classmethod
    def covering(cls, panel: Panel, length: int, stride: int) -> Self:
        return cls.at(panel, covering_starts(panel, length, stride), length)

    def pick(self, which: np.ndarray | slice) -> Self:
        return type(self)(self.rows[which], self.real[which])

    def gather(self, values: np.ndarray, padding: float = np.nan) -> np.ndarray:
        """From (n_rows, n_features) to (n_windows, length, n_features)."""
        windows = values[self.rows]
        windows[~self.real] = padding
        return windows

    def centre_weights(self) -> np.ndarray:
        """Weights that fade toward both ends, where a window lacks context; 0 on padding."""
        steps = np.arange(self.rows.shape[1])
        lengths = self.real.sum(axis=1, keepdims=True)
        return np.maximum(np.minimum(steps + 1, lengths - steps), 0).astype(np.float32) ** 2


def covering_starts(panel: Panel, length: int, stride: int) -> np.ndarray:
    """First rows of windows ``stride`` apart; the last of a series ends where the series does.

    >>> covering_starts(Panel.from_array(np.zeros((11, 1))), length=4, stride=3)
    array([0, 3, 6, 7])
    """
    slack = np.maximum(panel.lengths - length, 0)
    counts = -(-slack // stride) + 1
    shifts = np.minimum(ranges(np.zeros_like(counts), counts) * stride, np.repeat(slack, counts))
    return np.repeat(panel.offsets[:-1], counts) + shifts

"""Work through a large panel a block at a time, so that time and memory grow in proportion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from .core import Panel

BLOCK_CELLS = 1_000_000
_MARGINS_IN_A_BLOCK = 10
_FEWEST_READINGS = 3


@dataclass(frozen=True, eq=False)
class Blocks:
    """Ranges of a panel's rows: groups of whole series, or stretches of a long one.

    A stretch is read with a margin of its series either side. A series is cut only where those
    margins hold readings of each feature, so that no gap loses an edge; and only by its own rows,
    so that other series have no say in its fills.
    """

    panel: Panel
    edges: list[int]
    before: int = 0
    after: int = 0

    @classmethod
    def whole(cls, panel: Panel) -> Self:
        return cls(panel, [0, panel.n_rows])

    @classmethod
    def of(cls, panel: Panel, margin: int, causal: bool) -> Self:
        length = max(BLOCK_CELLS // panel.n_features, 1)
        starts = panel.offsets[:-1]
        edges = {panel.n_rows, *starts[np.diff(starts // length, prepend=-1) > 0].tolist()}
        length = max(length, _MARGINS_IN_A_BLOCK * margin)
        for series in np.flatnonzero(panel.lengths > length):
            start, stop = panel.offsets[series : series + 2].tolist()
            cuts = _safe_cuts(panel.missing[start:stop], length, margin, causal)
            edges.update(start + cut for cut in (0, *cuts, stop - start))
        return cls(panel, sorted(edges), margin, 0 if causal else margin)

    @property
    def most_cells(self) -> int:
        return int(np.diff(self.edges).max()) * self.panel.n_features

    def map(self, function: Callable[[Panel], Sequence[np.ndarray]]) -> Sequence[np.ndarray]:
        """As ``function(panel)``, for one that gives arrays shaped like its panel's values."""
        if len(self.edges) == 2:
            return function(self.panel)
        results: list[np.ndarray] = []
        for start, stop in pairwise(self.edges):
            first, block = self._block(start, stop)
            parts = function(block)
            results = results or [np.empty_like(self.panel.values, p.dtype, "F") for p in parts]
            for result, part in zip(results, parts, strict=True):
                result[start:stop] = part[start - first : stop - first]
        return results

    def _block(self, start: int, stop: int) -> tuple[int, Panel]:
        """The first row of the range with its margins, and those rows as a panel."""
        panel = self.panel
        low, high = np.searchsorted(panel.offsets, [start + 1, stop]) - [1, 0]
        offsets = panel.offsets[low : high + 1].clip(start - self.before, stop + self.after)
        rows = slice(offsets[0], offsets[-1])
        return offsets[0], replace(
            panel,
            values=np.asfortranarray(panel.values[rows]),
            times=panel.times[rows],
            offsets=offsets - offsets[0],
            names=None if panel.names is None else panel.names[low:high],
        )


def _safe_cuts(missing: np.ndarray, length: int, margin: int, causal: bool) -> list[int]:
    """Of every ``length``-th row of one series. If causal, no later row bears on the choice."""
    n_rows = len(missing)
    sides = [missing] if causal else [missing, missing[::-1]]
    firsts = [np.where(side.all(axis=0), n_rows, side.argmin(axis=0)) for side in sides]

    def is_safe(side: np.ndarray, first: np.ndarray, cut: int) -> bool:
        start = max(cut - margin, 0)
        has_enough = np.count_nonzero(~side[start:cut], axis=0) >= _FEWEST_READINGS
        return bool((has_enough | (first >= start)).all())

    return [
        cut
        for cut in range(length, n_rows, length)
        if all(map(is_safe, sides, firsts, (cut, n_rows - cut)))
    ]

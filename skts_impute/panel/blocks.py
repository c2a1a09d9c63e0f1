"""Work through a large panel a block at a time, so that time and memory grow in proportion."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Self

import numpy as np

from ..utils.threads import map_on_threads
from .core import Panel

BLOCK_CELLS = 400_000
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
    def of_series(cls, panel: Panel, padding: int = 0) -> Self:
        """Groups of whole series, each of which counts ``padding`` rows more than it has."""
        starts = panel.offsets[:-1]
        cells = (starts + padding * np.arange(panel.n_series)) * panel.n_features
        opens = np.diff(cells // BLOCK_CELLS, prepend=-1) > 0
        return cls(panel, [*starts[opens].tolist(), panel.n_rows])

    @classmethod
    def of(cls, panel: Panel, margin: int, causal: bool, padding: int = 0) -> Self:
        """Groups of short series, and stretches of long ones."""
        edges = set(cls.of_series(panel, padding).edges)
        length = max(BLOCK_CELLS // panel.n_features, _MARGINS_IN_A_BLOCK * margin)
        for series in np.flatnonzero(panel.lengths > length):
            start, stop = panel.offsets[series : series + 2].tolist()
            cuts = _safe_cuts(panel.missing[start:stop], length, margin, causal)
            edges.update(start + cut for cut in (0, *cuts, stop - start))
        return cls(panel, sorted(edges), margin, 0 if causal else margin)

    def __iter__(self) -> Iterator[Panel]:
        return (self._block(start, stop)[1] for start, stop in pairwise(self.edges))

    @property
    def most_cells(self) -> int:
        return int(np.diff(self.edges).max()) * self.panel.n_features

    def map(
        self,
        function: Callable[[Panel], Sequence[np.ndarray]],
        track: Callable[[list], Iterable] = iter,
        threads: bool = False,
    ) -> Sequence[np.ndarray]:
        """As ``function(panel)``, for one that gives arrays shaped like its panel's values."""
        if len(self.edges) == 2:
            return function(self.panel)

        def own_rows(span: tuple[int, int]) -> list[np.ndarray]:
            first, block = self._block(*span)
            return [part[span[0] - first : span[1] - first] for part in function(block)]

        spans, values = list(pairwise(self.edges)), self.panel.values
        found = map_on_threads(own_rows, spans, values.size) if threads else map(own_rows, spans)
        results: list[np.ndarray] = []
        for (start, stop), parts in zip(track(spans), found, strict=True):
            results = results or [np.empty_like(values, part.dtype, "F") for part in parts]
            for result, part in zip(results, parts, strict=True):
                result[start:stop] = part
        return results

    def _block(self, start: int, stop: int) -> tuple[int, Panel]:
        """The first row of the range with its margins, and those rows as a panel."""
        panel = self.panel
        low, high = np.searchsorted(panel.offsets, [start + 1, stop]) - [1, 0]
        offsets = panel.offsets[low : high + 1].clip(start - self.before, stop + self.after)
        rows = slice(offsets[0], offsets[-1])
        return offsets[0], replace(
            panel,
            values=panel.values[rows],
            times=panel.times[rows],
            offsets=offsets - offsets[0],
            names=None if panel.names is None else panel.names[low:high],
        )


def _safe_cuts(missing: np.ndarray, length: int, margin: int, causal: bool) -> list[int]:
    """Of every ``length``-th row of one series. If causal, no later row bears on the choice."""
    n_rows = len(missing)

    @cache
    def first_reading(feature: int, way: int) -> int:
        column = missing[::way, feature]
        return n_rows if column.all() else int(column.argmin())

    def has_readings_before(cut: int, way: int) -> bool:
        """Enough in the margin, or none beyond it."""
        start = max(cut - margin, 0)
        counts = np.count_nonzero(~missing[::way][start:cut], axis=0)
        return all(
            first_reading(n, way) >= start for n in np.flatnonzero(counts < _FEWEST_READINGS)
        )

    return [
        cut
        for cut in range(length, n_rows, length)
        if has_readings_before(cut, 1) and (causal or has_readings_before(n_rows - cut, -1))
    ]

"""Work through a large panel a block at a time, so that time and memory grow in proportion."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from ..utils.progress import progress, track
from ..utils.threads import map_on_threads
from .core import Panel

BLOCK_CELLS = 400_000
#: A block is at least this many margins long, so that little work is done twice.
_MARGINS_IN_A_BLOCK = 10
#: The longest run of readings that any model averages.
NEAREST_READINGS = 100


def in_margin(observed: Iterable[np.ndarray], distance: np.ndarray, n_rows: int) -> np.ndarray:
    """Which rows beyond a cut are needed to fill up to it, in memory and across Dask partitions.

    They are the nearest ``n_rows``, and each feature's nearest readings however far away, so that
    no gap loses an edge. Rows come series by series, each in order of its ``distance`` in rows
    from the cut, and ``observed`` tells which of them hold a reading, feature by feature.
    """
    needed, firsts = distance < n_rows, np.arange(len(distance)) - distance
    for is_reading in observed:
        nearer = np.cumsum(is_reading) - is_reading
        needed |= is_reading & (nearer - nearer[firsts] < NEAREST_READINGS)
    return needed


@dataclass(frozen=True, eq=False)
class Blocks:
    """Ranges of a panel's rows: groups of whole series, or stretches of a long one with margins.

    A series is cut by its own rows alone, so that other series have no say in its fills.
    """

    panel: Panel
    edges: list[int]
    margin: int = 0
    causal: bool = False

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
    def of(cls, panel: Panel, *, margin: int, causal: bool, padding: int = 0) -> Self:
        """Groups of short series, and stretches of long ones."""
        edges = set(cls.of_series(panel, padding).edges)
        length = max(BLOCK_CELLS // panel.n_features, _MARGINS_IN_A_BLOCK * margin)
        for series in np.flatnonzero(panel.lengths > length):
            start, stop = panel.offsets[series : series + 2].tolist()
            edges.update([*range(start, stop, length), stop])
        return cls(panel, sorted(edges), margin, causal)

    def __iter__(self) -> Iterator[Panel]:
        return (self._block(start, stop)[1] for start, stop in pairwise(self.edges))

    @property
    def most_cells(self) -> int:
        return int(np.diff(self.edges).max()) * self.panel.n_features

    def map(
        self, function: Callable[[Panel], Sequence[np.ndarray]], threads: bool = False
    ) -> Sequence[np.ndarray]:
        """As ``function(panel)``, for one that gives arrays shaped like its panel's values."""
        if len(self.edges) == 2:
            return function(self.panel)

        def own_rows(span: tuple[int, int]) -> list[np.ndarray]:
            first, block = self._block(*span)
            with progress(verbose=False):
                return [part[first : first + span[1] - span[0]] for part in function(block)]

        spans, values = list(pairwise(self.edges)), self.panel.values
        found = map_on_threads(own_rows, spans, values.size) if threads else map(own_rows, spans)
        results: list[np.ndarray] = []
        for (start, stop), parts in zip(track(spans), found, strict=True):
            results = results or [np.empty_like(values, part.dtype, "F") for part in parts]
            for number, part in enumerate(parts):
                # A block without gaps comes back as it was, perhaps in fewer bits than the rest.
                results[number] = results[number].astype(
                    np.result_type(results[number], part), copy=False
                )
                results[number][start:stop] = part
        return results

    def _block(self, start: int, stop: int) -> tuple[int, Panel]:
        """The range with its margins as a panel, and how many rows of margin come first."""
        panel = self.panel
        low, high = np.searchsorted(panel.offsets, [start + 1, stop]) - [1, 0]
        before = start - 1 - self._margin(panel.missing[panel.offsets[low] : start][::-1])[::-1]
        after = stop + self._margin(
            panel.missing[stop : stop if self.causal else panel.offsets[high]]
        )
        rows = np.concatenate([before, np.arange(start, stop), after])
        is_unbroken = rows[-1] - rows[0] + 1 == len(rows)
        taken = slice(rows[0], rows[-1] + 1) if is_unbroken else rows
        return len(before), replace(
            panel,
            values=panel.values[taken],
            times=panel.times[taken],
            offsets=np.searchsorted(rows, panel.offsets[low : high + 1]),
            names=None if panel.names is None else panel.names[low:high],
            inserted=None if panel.inserted is None else panel.inserted[taken],
        )

    def _margin(self, missing: np.ndarray) -> np.ndarray:
        """The distances of the needed rows, given the gaps of all rows outward from a cut."""
        reach, lacking = 0, np.arange(missing.shape[1])
        sparse = lacking[:0]
        # Look only as far as needed, and beyond the margin only at the features that need it.
        while len(lacking) and reach < len(missing):
            sparse = lacking if 0 < reach <= self.margin else sparse
            reach = min(4 * reach or max(self.margin, 1), len(missing))
            lacking = lacking[(~missing[:reach, lacking]).sum(axis=0) < NEAREST_READINGS]
        observed = (~missing[:reach, feature] for feature in sparse)
        return np.flatnonzero(in_margin(observed, np.arange(reach), self.margin))

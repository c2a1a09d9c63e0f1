"""What each partition needs of the others, on plain pandas frames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ...panel.blocks import in_margin
from ...panel.core import ranges
from ..containers import Keys
from ..levels import levels_of
from .layout import needs_steps, series_of, stamps_of

_STEP = "__step__"

Markers = Mapping[Any, Sequence[Any]]


class Around(NamedTuple):
    """The rows before and after a partition, and the step at which each shared series enters it."""

    before: list[pd.DataFrame]
    after: list[pd.DataFrame]
    starts: pd.Series


def follow_series(counts: list[pd.Series]) -> tuple[list[pd.Series], list[pd.Index]]:
    """For each partition: the rows that came before in each series that it shares with others,
    and the series that go on past it."""
    totals = pd.concat(counts).groupby(level=0, sort=False).agg(["sum", "size"])
    totals = totals["sum"][totals["size"] > 1]
    so_far, starts, passing = 0 * totals, [], []
    for count in counts:
        starts.append(so_far[totals.index.isin(count.index)])
        so_far = so_far + count.reindex(totals.index, fill_value=0)
        passing.append(totals.index[(so_far > 0) & (so_far < totals)])
    return starts, passing


@dataclass(frozen=True)
class Margins:
    """``n_rows`` either side, and each feature's nearest readings however far away."""

    keys: Keys
    n_rows: int
    markers: Markers
    counts_steps: bool

    @classmethod
    def of(cls, X: Any, keys: Keys, n_rows: int = 0, markers: Markers | None = None) -> Self:
        return cls(keys, n_rows, markers or {}, needs_steps(X, keys))

    def census(self, part: Any) -> pd.Series:
        """The number of rows in each series."""
        return pd.Series(series_of(pd.DataFrame(part), self.keys)).value_counts(sort=False)

    def ends(self, part: Any, starts: pd.Series) -> list[pd.DataFrame]:
        """The first and the last rows of the series that go on in other partitions."""
        part = self._among(self.numbered(part, starts), starts.index)
        return [self._end(part, last) for last in (False, True)]

    def carry(self, carried: Any, end: pd.DataFrame, passing: pd.Index, last: bool) -> pd.DataFrame:
        """What goes on past a partition, forward if ``last``: its end, and what came to it."""
        rows = end if carried is None else pd.concat([carried, end][:: 1 if last else -1])
        return self._end(self._among(rows, passing), last)

    def around(self, before: Any, after: Any, starts: pd.Series) -> Around:
        """From what was carried to a partition from either side; None at the ends of all."""
        before, after = (
            [] if side is None else [self._among(side, starts.index)] for side in (before, after)
        )
        return Around(before, after, starts)

    def apply(self, function: Callable[[Any], Any], meta: Any, part: Any, around: Around) -> Any:
        """The function of a partition with its margins, cut back to the partition's own rows."""
        if not len(part):
            return meta
        before, after, starts = around
        whole = pd.concat([*before, self.numbered(part, starts), *after])
        if len(whole) > len(part):
            self._check_order(whole)
        first = sum(map(len, before))
        result = function(whole).iloc[first : first + len(part)]
        if isinstance(part, np.ndarray):
            return result.to_numpy(dtype=meta.dtype)
        result = result.astype(
            {name: kind for name, kind in meta.dtypes.items() if kind.kind == "f"}
        )
        if not self.counts_steps:
            return result
        if result.index.nlevels == 1:
            return result.set_axis(part.index)
        series = levels_of(result.index)[:-1]
        return result.set_axis(pd.MultiIndex.from_arrays([*series, part.index]))

    def steps(self, part: pd.DataFrame, starts: pd.Series) -> np.ndarray:
        """How many rows of its series precede each row."""
        series = series_of(part, self.keys)
        within = part.groupby(series, sort=False).cumcount().to_numpy()
        return within + starts.reindex(series, fill_value=0).to_numpy()

    def numbered(self, part: Any, starts: pd.Series) -> pd.DataFrame:
        """The partition, indexed by its steps if nothing else tells the time."""
        part = pd.DataFrame(part, copy=False)
        if not self.counts_steps:
            return part
        return part.set_axis(pd.Index(self.steps(part, starts), name=_STEP))

    def _among(self, rows: pd.DataFrame, series: pd.Index) -> pd.DataFrame:
        return rows[pd.Index(series_of(rows, self.keys)).isin(series)]

    def _end(self, part: pd.DataFrame, last: bool) -> pd.DataFrame:
        """The rows at one end of each series that the partitions beyond it may need."""
        series = pd.factorize(series_of(part, self.keys))[0]
        way = -1 if last else 1
        order = np.argsort(series, kind="stable")[::way]
        sizes = np.bincount(series)[::way]
        distance = ranges(np.zeros_like(sizes), sizes)
        columns = part.drop(columns=self.keys.columns, errors="ignore").items()
        observed = (self._is_read(column)[order] for _, column in columns)
        kept = in_margin(observed, distance, self.n_rows)
        kept[np.cumsum(sizes) - 1] = True  # the farthest row tells how long a gap at the edge is
        return part.iloc[np.sort(order[kept])]

    def _is_read(self, column: pd.Series) -> np.ndarray:
        markers = self.markers.get(column.name)
        return (column.notna() & ~column.isin(markers) if markers else column.notna()).to_numpy()

    def _check_order(self, rows: pd.DataFrame) -> None:
        name = self.keys.time
        times = stamps_of(rows, self.keys)
        grouped = pd.Series(times.array).groupby(series_of(rows, self.keys), sort=False)
        if (grouped.is_monotonic_increasing | grouped.is_monotonic_decreasing).all():
            return
        # A clock change steps back an hour; only disorder on the scale of partitions misleads.
        ranks = grouped.rank(method="first").to_numpy()
        places, sizes = grouped.cumcount().to_numpy() + 1, grouped.transform("size").to_numpy()
        if min(np.abs(ranks - places).max(), np.abs(sizes + 1 - ranks - places).max()) > 64:
            cure = f"sort_values({name!r})" if name else "set_index on the time"
            raise ValueError(
                "A series spans partitions, but its rows are not in time order. Sort first, "
                f"with {cure}."
            )

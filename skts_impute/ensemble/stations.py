"""Series that share a clock, laid side by side so that each can inform the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd

from ..methods.base import Context, Model
from ..methods.season import Season
from ..panel import MOST_SIDE_BY_SIDE, Cells, Panel
from ..panel.holdout import Holdout, Validation
from ..steps.base import innermost
from ..steps.blocks import InBlocksModel
from ..steps.grid import OnGridModel
from .stack import StackModel

_LONGEST_JUMP = 256
_FEWEST_STEPS = 100
_WEAKEST_LINK = 0.1
_STANDARD_ERRORS = 4


@dataclass(frozen=True, eq=False)
class Stations:
    """The series that ``fit`` met, in the order of the wide layout's columns."""

    names: pd.Index

    @classmethod
    def find(cls, panel: Panel, periods: tuple[int, ...]) -> Self | None:
        """None unless the series are few, long, simultaneous, and move together.

        A season that all share is no such tie, since each series alone can learn it.
        """
        if panel.names is None or not 1 < panel.n_series <= MOST_SIDE_BY_SIDE // panel.n_features:
            return None
        n_steps = len(np.unique(np.rint(panel.times)))
        if n_steps < _FEWEST_STEPS or panel.n_rows < 0.5 * n_steps * panel.n_series:
            return None
        names = pd.Index(panel.names, tupleize_cols=False)
        names = names[np.argsort(names.astype(str))]
        rest = panel.with_values(panel.values - Season.fit(panel, periods).component(panel))
        wide = _side_by_side(rest, names.get_indexer(panel.names), len(names))[0]
        moves = np.nan_to_num(np.diff(wide.values[:20_000], axis=0)).clip(-5, 5)
        moves /= np.linalg.norm(moves, axis=0) + 1e-9
        station = np.arange(wide.n_features) // panel.n_features
        links = (np.abs(moves.T @ moves) * (station != station[:, None])).max(axis=1)
        if np.median(links) < max(_WEAKEST_LINK, _STANDARD_ERRORS / np.sqrt(len(moves))):
            return None
        return cls(names)

    def lay_out(self, panel: Panel) -> "Layout | None":
        """None where too few of the stations are present to stand in for each other."""
        if panel.names is None:
            return None
        stations = self.names.get_indexer(pd.Index(panel.names, tupleize_cols=False))
        if 2 * np.count_nonzero(stations >= 0) <= len(self.names):
            return None
        wide, rows = _side_by_side(panel, stations, len(self.names))
        return Layout(wide, rows, stations[panel.series])

    def one_by_one(self, validation: Validation) -> Validation:
        """Held-out cells of a wide panel, with each station as a series again."""
        held, n_stations = validation.holdout, len(self.names)
        wide = held.visible
        cube = wide.values.reshape(wide.n_rows, n_stations, -1)
        long = Panel(
            np.asfortranarray(np.concatenate(cube.swapaxes(0, 1)), dtype=np.float32),
            np.tile(wide.times, n_stations),
            np.append(0, np.cumsum(np.tile(wide.lengths, n_stations))),
        )
        order = np.argsort(held.cells.features % long.n_features, kind="stable")
        rows, columns = held.cells.pick(order)
        stations, features = np.divmod(columns, long.n_features)
        cells = Cells(stations * wide.n_rows + rows, features)
        per_cell = (None if each is None else each[order] for each in validation[1:])
        return Validation._make([Holdout(long, cells, held.truth[order]), *per_cell])


def _side_by_side(panel: Panel, stations: np.ndarray, n_stations: int) -> tuple[Panel, np.ndarray]:
    """The wide panel, and the row in it of each long row; -1 for one that has no place there."""
    station, steps = stations[panel.series], np.rint(panel.times)
    # Of a series' rows in one step, only the first has a place.
    placed = (station >= 0) & ((np.diff(steps, prepend=np.nan) != 0) | (panel.position == 0))
    times, found = np.unique(steps[placed], return_inverse=True)
    values = np.full((len(times), n_stations, panel.n_features), np.nan, dtype=np.float32)
    values[found, station[placed]] = panel.values[placed]
    rows = np.full(panel.n_rows, -1)
    rows[placed] = found
    offsets = np.array([0, len(times)])
    wide = values.reshape(len(times), -1)
    owners = panel.owners
    if owners is not None:
        owners = (owners + panel.n_features * np.arange(n_stations)[:, None]).ravel()
    return Panel(wide, times, offsets, panel.step_seconds, panel.dated, owners=owners), rows


class Layout(NamedTuple):
    """A long panel's wide form, and each long row's row and station there; -1 for no place."""

    wide: Panel
    rows: np.ndarray
    stations: np.ndarray


@dataclass(eq=False)
class StationsModel(Model):
    """Fills the stations ``together``, and any other series ``apart``."""

    stations: Stations
    together: Model
    apart: StackModel

    def __post_init__(self) -> None:
        self.period, self.report = (
            self.apart.period,
            cast(StackModel, innermost(self.together)).report,
        )

    @property
    def context(self) -> Context:
        return replace(self.apart.context, other_series=True)

    @property
    def has_quantiles(self) -> bool:
        return True

    def fill(self, panel: Panel) -> np.ndarray:
        return self._complete(panel, lambda model, seen: [model.fill(seen)])[0]

    def quantiles(self, panel: Panel, levels: Sequence[float]) -> Sequence[np.ndarray]:
        return self._complete(panel, lambda model, seen: model.quantiles(seen, levels))

    def _complete(
        self, panel: Panel, complete: Callable[[Model, Panel], Sequence[np.ndarray]]
    ) -> Sequence[np.ndarray]:
        # Stations stay in one piece until they lie side by side, so their blocks are made here.
        apart = InBlocksModel(OnGridModel(self.apart, _LONGEST_JUMP))
        if (layout := self.stations.lay_out(panel)) is None:
            return complete(apart, panel)
        results = [
            wide.reshape(len(wide), -1, panel.n_features)[layout.rows, layout.stations]
            for wide in complete(self.together, layout.wide)
        ]
        if (unplaced := layout.rows < 0).any():
            for result, own in zip(results, complete(apart, panel), strict=True):
                result[unplaced] = own[unplaced]
        return results

    @property
    def has_deviations(self) -> bool:
        return self.apart.has_deviations

    def deviations(self, panel: Panel, rng: np.random.Generator) -> Iterator[np.ndarray]:
        return self.apart.deviations(panel, rng)

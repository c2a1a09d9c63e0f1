"""Series that share a clock, laid side by side so that each can inform the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..methods.season import Season
from ..panel import MOST_SIDE_BY_SIDE, Cells, Panel
from ..panel.grid import make_grid
from ..panel.scaling import Scaler
from ..uncertainty.calibration import HeldOut

_FEWEST_STEPS = 100
_WEAKEST_LINK = 0.1
_STANDARD_ERRORS = 4


@dataclass(frozen=True, eq=False)
class Stations:
    """The series that ``fit`` met, in the order of the wide layout's columns."""

    names: pd.Index
    scaler: Scaler
    longest_jump: int

    @classmethod
    def find(cls, panel: Panel, period: int | None, longest_jump: int) -> Self | None:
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
        rest = panel.with_values(panel.values - Season.fit(panel, period).component(panel))
        wide, rest = (
            _side_by_side(each, names.get_indexer(panel.names), len(names))[0]
            for each in (panel, rest)
        )
        moves = np.nan_to_num(np.diff(rest.values[:20_000], axis=0)).clip(-5, 5)
        moves /= np.linalg.norm(moves, axis=0) + 1e-9
        station = np.arange(wide.n_features) // panel.n_features
        links = (np.abs(moves.T @ moves) * (station != station[:, None])).max(axis=1)
        if np.median(links) < max(_WEAKEST_LINK, _STANDARD_ERRORS / np.sqrt(len(moves))):
            return None
        return cls(names, Scaler.fit(wide), longest_jump)

    def lay_out(self, panel: Panel) -> "Layout | None":
        """None where too few of the stations are present to stand in for each other."""
        if panel.names is None:
            return None
        stations = self.names.get_indexer(pd.Index(panel.names, tupleize_cols=False))
        if 2 * np.count_nonzero(stations >= 0) <= len(self.names):
            return None
        wide, rows = _side_by_side(panel, stations, len(self.names))
        wide, places = make_grid(self.scaler.standardize(wide), self.longest_jump)
        rows = rows if places is None else np.where(rows < 0, -1, places[rows])
        return Layout(panel, wide, rows, stations[panel.series], self)

    def one_by_one(self, held: HeldOut) -> HeldOut:
        """Held-out cells of a wide panel, with each station as a series again."""
        wide, n_stations = held.panel, len(self.names)
        cube = self.scaler.restore(wide.values).reshape(wide.n_rows, n_stations, -1)
        long = Panel(
            np.asfortranarray(np.concatenate(cube.swapaxes(0, 1)), dtype=np.float32),
            np.tile(wide.times, n_stations),
            np.append(0, np.cumsum(np.tile(wide.lengths, n_stations))),
        )
        order = np.argsort(held.cells.features % long.n_features, kind="stable")
        rows, columns = held.cells.pick(order)
        stations, features = np.divmod(columns, long.n_features)
        truth, fills = (
            each[order] * self.scaler.scale[columns] + self.scaler.mean[columns]
            for each in (held.truth, held.fills)
        )
        return HeldOut(long, Cells(stations * wide.n_rows + rows, features), truth, fills)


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
    return Panel(wide, times, offsets, panel.step_seconds, panel.dated), rows


@dataclass(frozen=True, eq=False)
class Layout:
    """One long panel and its wide form, in which each long row has a row and a station's place."""

    long: Panel
    wide: Panel
    rows: np.ndarray
    places: np.ndarray
    stations: Stations

    @property
    def placed(self) -> np.ndarray:
        return self.rows >= 0

    def to_long(self, values: np.ndarray) -> np.ndarray:
        """Wide values in the long panel's shape and units; NaN in the rows with no place."""
        cube = self.stations.scaler.restore(values).reshape(len(values), -1, self.long.n_features)
        long = cube[self.rows, self.places].astype(np.float32)
        long[~self.placed] = np.nan
        return long

"""The whole way from a container to a Panel, and back."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ..panel.core import Panel
from ..utils.memory import IN_PARTS, check_memory
from .clock import Clock
from .columns import Columns
from .containers import Container, Keys, Rows, Stacked
from .forms import blank, open_container
from .timeline import Timeline, find_timeline

INDICATOR_PREFIX = "missingindicator_"


@dataclass(frozen=True)
class Schema:
    """What ``fit`` learned about the form of X."""

    columns: Columns
    clock: Clock | None
    key_positions: Sequence[tuple[int, Hashable]]
    n_features: int

    def feature_names(self, column_names: list[Any]) -> list[str]:
        """The names of the panel's features, where indicators stand in for levels."""
        if self.n_features != len(self.columns.owners):
            return ["x"]  # each row was read as a series
        owners, levels = self.columns.owners, self.columns.levels
        return [
            f"{column_names[owner]}={levels[owner][feature - self.columns.firsts[owner]]}"
            if len(levels.get(owner, ()))
            else str(column_names[owner])
            for feature, owner in enumerate(owners)
        ]


@dataclass(frozen=True, eq=False)
class Parsed:
    """X as a panel, with all that is needed to give results X's form."""

    container: Container
    rows: Rows
    values: np.ndarray
    columns: Columns
    timeline: Timeline
    panel: Panel

    @property
    def schema(self) -> Schema:
        positions = self.container.key_positions
        return Schema(self.columns, self.timeline.clock, positions, self.panel.n_features)

    def complete(self, completed: np.ndarray, indicator: bool = False) -> Rows:
        """The caller's rows with their gaps filled from a completed copy of the panel's values."""
        completed = self.timeline.to_caller(completed)
        missing = self.panel.missing if self.timeline.slots is None else np.isnan(self.values)
        if self.panel.n_rows < len(self.values):
            completed = np.where(missing, completed, self.values)
        rows = self.columns.decode(completed, self.rows, missing)
        if not indicator:
            return rows
        flags = missing[:, self.columns.firsts].astype(self.values.dtype)
        if isinstance(rows, np.ndarray):
            return np.hstack([rows, flags])
        names = [f"{INDICATOR_PREFIX}{name}" for name in rows.columns]
        return pd.concat([rows, pd.DataFrame(flags, index=rows.index, columns=names)], axis=1)

    def like_X(self, cells: np.ndarray) -> Any:
        """One entry for each of the caller's rows and the panel's features, in X's form."""
        cells = cells[:, self.columns.firsts]
        if isinstance(self.rows, pd.DataFrame):
            cells = pd.DataFrame(cells, index=self.rows.index, columns=self.rows.columns)
        return self.container.rebuild(cells)

    def without(self, mask: np.ndarray) -> Rows:
        """The caller's rows with NaN for the markers and for the panel's cells in ``mask``."""
        gone = self.timeline.to_caller(mask) | np.isnan(self.values)
        gone = np.logical_or.reduceat(gone, self.columns.firsts, axis=1)
        return blank(self.rows, gone)


def read_with(
    X: Any, missing_values: Any = np.nan, time_column: Any = None, series_column: Any = None
) -> Parsed:
    """`read`, for functions that take the imputers' options."""
    return read(X, Keys(time_column, series_column), missing_values)


def read(
    X: Any,
    keys: Keys = Keys(),
    missing_values: Any = np.nan,
    *,
    estimator: BaseEstimator | None = None,
    schema: Schema | None = None,
    rows_as_series: bool = False,
) -> Parsed:
    """Check X and make a panel of it.

    With an ``estimator``, its feature count and names are set, or, with the ``schema`` from
    ``fit``, checked. With ``rows_as_series``, each row of a plain 2-D input is a series of one
    feature.
    """
    container = open_container(X, keys)
    rows = _validate(container.rows, estimator, reset=schema is None)
    n_rows, n_cells = len(rows), int(rows.size)
    check_memory(30 * n_rows + 10 * n_cells, f"Reading {n_cells:,} cells", IN_PARTS)
    columns = Columns.fit(rows, missing_values) if schema is None else schema.columns
    columns.check_names(rows)
    values = columns.encode(rows)
    if rows_as_series and container.series is None:
        panel = Panel.from_array(values[:, :, None])
        return Parsed(container, rows, values, columns, Timeline(None, panel.offsets), panel)
    timeline = find_timeline(container, values, None if schema is None else schema.clock)
    if rows_as_series and isinstance(container, Stacked) and not container.lengths.all():
        empty = container.lengths.argmin()
        raise ValueError(f"Series {empty} has no rows. Give it at least one, or drop it.")
    panel = timeline.to_panel(values)
    panel = replace(panel, owners=columns.owners) if columns.levels else panel
    return Parsed(container, rows, values, columns, timeline, panel)


def _validate(rows: Any, estimator: BaseEstimator | None, reset: bool) -> Rows:
    if not isinstance(rows, pd.DataFrame):
        floats = [np.float64, np.float32]
        rows = check_array(
            rows, dtype=floats, ensure_all_finite=False, estimator=estimator, input_name="X"
        )
    elif 0 in rows.shape:
        raise ValueError(
            f"X has {rows.shape[0]} rows and {rows.shape[1]} feature columns. "
            "Give it at least one of each."
        )
    if estimator is not None:
        validate_data(estimator, rows, reset=reset, skip_check_array=True)
    return rows

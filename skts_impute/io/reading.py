"""The whole way from a container to a Panel, and back."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ..panel.core import Panel
from ..utils.memory import IN_PARTS, check_memory
from .clock import Clock
from .columns import Columns, Roles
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
        return Schema(self.columns, self.timeline.clock, self.container.key_positions)

    def complete(
        self,
        completed: np.ndarray,
        indicator: bool = False,
        suspects: np.ndarray | None = None,
        replace: bool = False,
    ) -> Rows:
        """The caller's rows with their gaps filled, and if asked the panel's ``suspects`` too."""
        completed = self.timeline.to_caller(completed)
        gaps = self.panel.missing if self.timeline.slots is None else np.isnan(self.values)
        if suspects is not None and replace:
            gaps = gaps | self.timeline.to_caller(suspects)
        # Row by row, since a gap may share its instant with a reading, even a suspect one.
        if suspects is not None or self.panel.n_rows < len(self.values):
            completed = np.where(gaps, completed, self.values)
        rows = self.columns.decode(completed, self.rows, gaps)
        if not indicator:
            return rows
        flags = gaps.astype(self.values.dtype)
        if isinstance(rows, np.ndarray):
            return np.hstack([rows, flags])
        names = [f"{INDICATOR_PREFIX}{name}" for name in rows.columns]
        return pd.concat([rows, pd.DataFrame(flags, index=rows.index, columns=names)], axis=1)

    def like_X(self, cells: np.ndarray) -> Any:
        """One entry for each of the caller's rows and columns, in X's form."""
        if isinstance(self.rows, pd.DataFrame):
            cells = pd.DataFrame(cells, self.rows.index, self.rows.columns, dtype=cells.dtype)
        return self.container.rebuild(cells)

    def without(self, mask: np.ndarray) -> Rows:
        """The caller's rows with NaN for the markers and for the panel's cells in ``mask``."""
        return blank(self.rows, self.timeline.to_caller(mask) | np.isnan(self.values))

    def align(self, rows: Rows) -> np.ndarray:
        """Other rows like the caller's, as values of the panel."""
        return self.timeline.to_panel(
            self.columns.with_levels_of(rows).encode(rows), self.columns.levels
        ).values


def read_with(
    X: Any,
    missing_values: Any = np.nan,
    time_column: Any = None,
    series_column: Any = None,
    targets: Any = None,
    kinds: Any = None,
) -> Parsed:
    """`read`, for functions that take the imputers' options."""
    return read(X, Keys(time_column, series_column), Roles(missing_values, targets, kinds))


def read(
    X: Any,
    keys: Keys = Keys(),
    roles: Roles = Roles(),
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
    columns = Columns.fit(rows, roles) if schema is None else schema.columns
    columns.check_names(rows)
    columns = columns if schema is None else columns.with_levels_of(rows)
    values = columns.encode(rows)
    if rows_as_series and container.series is None:
        _check_finite(values, columns)
        panel = Panel.from_array(values[:, :, None])
        return Parsed(container, rows, values, columns, Timeline(None, panel.offsets), panel)
    timeline = find_timeline(container, values, None if schema is None else schema.clock)
    if rows_as_series and isinstance(container, Stacked) and not container.lengths.all():
        empty = container.lengths.argmin()
        raise ValueError(f"Series {empty} has no rows. Give it at least one, or drop it.")
    panel = timeline.to_panel(values, columns.levels)
    # The extremes are needed anyway, but merging rows of one instant could hide an infinity.
    if panel.n_rows < len(values) or np.isinf(panel.extremes).any():
        _check_finite(values, columns)
    return Parsed(container, rows, values, columns, timeline, panel)


def _check_finite(values: np.ndarray, columns: Columns) -> None:
    if np.isinf(values).any():
        row, feature = np.argwhere(np.isinf(values))[0]
        raise ValueError(
            f"Column {columns.names[feature]!r} holds an infinity in row {row}. "
            "Replace it with NaN, or declare it with missing_values=[np.inf, -np.inf]."
        )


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

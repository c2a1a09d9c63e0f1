"""Take X apart into stacked rows and their keys, and put it together again."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .foreign import to_library
from .row_keys import RowKeys, remember

Rows: TypeAlias = np.ndarray | pd.DataFrame


@dataclass(frozen=True)
class Keys:
    """The columns that identify a row, and where they go: out, nowhere (True) or to the index."""

    time: Hashable | None = None
    series: Any = None
    keep: bool | str = False

    @property
    def series_columns(self) -> list[Hashable]:
        if isinstance(self.series, list | tuple | pd.Index | np.ndarray):
            return list(self.series)
        return [] if self.series is None else [self.series]

    @property
    def columns(self) -> list[Hashable]:
        return self.series_columns + [self.time] * (self.time is not None)

    @property
    def stay(self) -> bool:
        return bool(self.keep) and self.keep != "index"


class Container:
    """X as the caller gave it.

    Attributes
    ----------
    rows : 2-D array or pandas frame
        The features of all rows of all series, in the caller's order.
    series : ndarray of shape (n_rows,) or None
        The number of each row's series; None for a single record.
    names : pandas Index or None
        The label of each series, in a long frame.
    stamps : pandas Index or None
        What may tell the time of each row.
    declared : bool
        Whether the caller named the stamps as time, so that they must be.
    key_positions : list of (int, name)
        Where the key columns stood.
    """

    rows: Any
    series: np.ndarray | None = None
    names: pd.Index | None = None
    stamps: pd.Index | None = None
    declared: bool = False
    key_positions: Sequence[tuple[int, Hashable]] = ()

    def rebuild(self, rows: Rows) -> Any:
        """New rows, which may have extra columns, in the form that X had."""
        return rows

    def rebuild_as_table(self, rows: pd.DataFrame, library: str) -> Any:
        """Like ``rebuild``, but always one frame of that library; a panel becomes a long one."""
        return to_library(rows, library)


class Record(Container):
    """A 2-D array, or anything else that scikit-learn is left to judge."""

    def __init__(self, X: Any) -> None:
        self.rows = X


class Single(Container):
    """A pandas or polars Series: a frame of one column."""

    def __init__(self, frame: Container, name: Hashable) -> None:
        self.frame, self.name, self.rows = frame, name, frame.rows
        self.series, self.names = frame.series, frame.names
        self.stamps, self.declared = frame.stamps, frame.declared

    def rebuild(self, rows: Rows) -> Any:
        frame = self.frame.rebuild(rows)
        return frame[frame.columns[0]].rename(self.name) if frame.shape[1] == 1 else frame

    def rebuild_as_table(self, rows: pd.DataFrame, library: str) -> Any:
        return self.frame.rebuild_as_table(rows, library)


class Stacked(Container):
    """Several series, one after another."""

    series: np.ndarray

    def __init__(self, rows: Rows, lengths: Sequence[int] | np.ndarray) -> None:
        self.rows = rows
        self.lengths = np.asarray(lengths, dtype=int)
        self.series = np.repeat(np.arange(len(lengths)), self.lengths)

    def rebuild_as_table(self, rows: pd.DataFrame, library: str) -> Any:
        starts = np.cumsum(self.lengths) - self.lengths
        times = np.arange(len(rows)) - starts[self.series] if self.stamps is None else self.stamps
        index = pd.MultiIndex.from_arrays(
            [self.series, times], names=["series", getattr(times, "name", None) or "time"]
        )
        table = to_library(rows.set_axis(index), library)
        if library != "pandas":
            names = pd.RangeIndex(len(self.lengths), name="series")
            remember(table, RowKeys(self.series, names, self.stamps, self.declared))
        return table

    def _spans(self) -> zip:
        stops = np.cumsum(self.lengths)
        return zip((stops - self.lengths).tolist(), stops.tolist(), strict=True)


class Cube(Stacked):
    """A 3-D array."""

    def __init__(self, X: np.ndarray) -> None:
        n_series, length, n_features = X.shape
        super().__init__(X.reshape(n_series * length, n_features), np.full(n_series, length))

    def rebuild(self, rows: Rows) -> np.ndarray:
        return np.asarray(rows).reshape(len(self.lengths), -1, rows.shape[1])


class ArrayList(Stacked):
    def __init__(self, X: Sequence[Any]) -> None:
        arrays = [unmasked(item) for item in X]
        for number, array in enumerate(arrays):
            if array.ndim != 2 or array.shape[1] != arrays[0].shape[1]:
                raise ValueError(
                    f"Series {number} has shape {array.shape}, but series 0 has "
                    f"{arrays[0].shape}. Give every series as (time, feature), with the same "
                    "features."
                )
        super().__init__(np.concatenate(arrays), [len(array) for array in arrays])

    def rebuild(self, rows: Rows) -> list[np.ndarray]:
        return [rows[start:stop] for start, stop in self._spans()]


def unmasked(array: Any) -> np.ndarray:
    if isinstance(array, np.ma.MaskedArray):
        return np.where(array.mask, np.nan, array.data)
    return np.asarray(array)

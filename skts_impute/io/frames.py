"""The containers for pandas and polars frames, and for lists of them."""

from collections.abc import Hashable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from .containers import Container, Keys, Rows, Stacked


class Frame(Container):
    """A pandas or polars frame: one record, or a panel in long form."""

    def __init__(self, X: Any, keys: Keys) -> None:
        self.keys = keys
        self.foreign = _as_foreign(X)
        self.frame = frame = _as_pandas(X)
        self.key_columns = [name for name in keys.columns if name in frame.columns]
        self.key_positions = sorted((frame.columns.get_loc(key), key) for key in self.key_columns)
        self.rows = frame.drop(columns=self.key_columns) if self.key_columns else frame
        self.declared = keys.time is not None

        levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
        levels = [level for level in levels if level.name not in keys.columns]
        if self.declared:
            self.stamps = self._key("time_column", keys.time)
        elif levels:
            self.stamps = levels.pop(_time_level(levels))
            self.declared = len(levels) > 0 and keys.series is None and _is_dates(self.stamps)
        if keys.series is not None:
            levels = [self._key("series_column", keys.series)]
        elif frame.index.nlevels == 1:
            levels = []
        if levels:
            self.series, self.names = _number_series(levels)

    def _key(self, parameter: str, name: Hashable) -> pd.Index:
        if name in self.frame.columns:
            return pd.Index(self.frame[name])
        if name in self.frame.index.names:
            return self.frame.index.get_level_values(name)
        raise ValueError(
            f"{parameter}={name!r} is not in X, whose columns are "
            f"{list(self.frame.columns[:20])}. Name one of them, or leave {parameter} out."
        )

    def rebuild(self, rows: Rows) -> Any:
        frame = self.with_keys(rows)
        if self.key_columns and not self.keys.keep and self.foreign is None:
            frame.index = self._keyed_index()
        return self.like_library(frame)

    def with_keys(self, rows: Rows) -> pd.DataFrame:
        """A new frame of the rows, with the key columns where they stood if they are kept."""
        frame = pd.DataFrame(rows).copy(deep=False)
        for position, name in self.key_positions if self.keys.keep else ():
            frame.insert(position, name, self.frame[name].array)
        return frame

    def _keyed_index(self) -> pd.Index:
        """The keys as an index, series first; of the old index, only row numbers are dropped."""
        index = self.frame.index
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        is_row_numbers = index.names == [None] and pd.api.types.is_integer_dtype(index)
        if is_row_numbers and self.keys.time is not None:
            levels = []
        if self.keys.series in self.key_columns:
            levels.insert(0, pd.Index(self.frame[self.keys.series]))
        if self.keys.time in self.key_columns:
            levels.append(pd.Index(self.frame[self.keys.time]))
        return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)

    def like_library(self, frame: pd.DataFrame) -> Any:
        return frame if self.foreign is None else to_foreign(frame, self.foreign)


class FrameList(Stacked):
    """Frames are joined first and cut apart last, since pandas is slow on many small ones."""

    def __init__(self, X: Sequence[Any], keys: Keys) -> None:
        if keys.series is not None:
            raise ValueError(
                "Each frame of a list is one series already. Leave series_column out, or join "
                "the frames into one."
            )
        self.parts = [_as_pandas(item) for item in X]
        _check_alike(self.parts)
        self.whole = whole = Frame(pd.concat(_share_levels(self.parts)), keys)
        whole.foreign = _as_foreign(X[0])
        super().__init__(whole.rows, [len(part) for part in self.parts])
        self.stamps, self.declared = whole.stamps, whole.declared
        self.key_positions = whole.key_positions

    def rebuild(self, rows: Rows) -> list[Any]:
        joined = self.whole.rebuild(rows)
        if self.whole.foreign is not None:
            return [joined[start:stop] for start, stop in self._spans()]
        if self.whole.key_columns and not self.whole.keys.keep:
            return [joined.iloc[start:stop] for start, stop in self._spans()]
        # Each part gets its own index back, and row numbers are the quickest to cut.
        joined.index = pd.RangeIndex(len(joined))
        parts = [joined.iloc[start:stop] for start, stop in self._spans()]
        for part, original in zip(parts, self.parts, strict=True):
            part.index = original.index
        return parts

    def rebuild_as_table(self, rows: Rows) -> pd.DataFrame:
        return super().rebuild_as_table(self.whole.with_keys(rows))


def is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or nw.dependencies.is_into_dataframe(X)


def to_foreign(frame: pd.DataFrame, original: nw.DataFrame) -> Any:
    """A pandas frame in the library of ``original``, with the types that pandas lacks restored."""
    import pyarrow

    table = pyarrow.Candidates.from_pandas(frame, preserve_index=False)
    result = nw.from_arrow(table, backend=original.implementation)
    restored = [
        (nw.col(name).cast(nw.String) if dtype == nw.Enum else nw.col(name)).cast(dtype)
        for name, dtype in original.schema.items()
        if name in frame.columns and dtype in (nw.Enum, nw.Date, nw.String)
        if frame[name].dtype.kind not in "bf"
        and (dtype != nw.String or frame[name].dtype.kind != "M")
    ]
    return result.with_columns(restored).to_native()


def _as_foreign(X: Any) -> nw.DataFrame | None:
    return None if isinstance(X, pd.DataFrame) else nw.from_native(X, eager_only=True)


def _as_pandas(X: Any) -> pd.DataFrame:
    foreign = _as_foreign(X)
    return X if foreign is None else foreign.to_pandas()


def _check_alike(frames: list[pd.DataFrame]) -> None:
    first = frames[0].columns
    for number, frame in enumerate(frames):
        if not frame.columns.equals(first):
            raise ValueError(
                f"Series {number} has the columns {list(frame.columns)}, but series 0 has "
                f"{list(first)}. Give every frame the same columns, in the same order."
            )
        if frame.index.nlevels > 1:
            raise ValueError(
                f"Frame {number} of the list has a MultiIndex, so it holds several series. "
                "Join the frames into one, or split them with split_series."
            )


def _is_dates(level: pd.Index) -> bool:
    return isinstance(level, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex)


def _time_level(levels: list[pd.Index]) -> int:
    """The last level that holds dates, or else the last."""
    return max((n for n, level in enumerate(levels) if _is_dates(level)), default=-1)


def _number_series(levels: list[pd.Index]) -> tuple[np.ndarray, pd.Index]:
    """Number the series in order of first appearance."""
    for level in levels:
        if level.hasnans:
            raise ValueError(
                f"Row {level.isna().argmax()} has no value in {level.name or 'the index'!r}, "
                "which tells its series. Fill it in, or drop the row."
            )
    labels = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    codes, names = labels.factorize()
    return codes, names.set_names(labels.names)


def _share_levels(frames: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Give categorical columns the same levels everywhere, or ``concat`` makes them text."""
    shared = {
        name: pd.api.types.union_categoricals(
            [frame[name].astype("category") for frame in frames], ignore_order=True
        ).dtype
        for name in frames[0].select_dtypes("category")
        if any(frame[name].dtype != frames[0][name].dtype for frame in frames)
    }
    return [frame.astype(shared) for frame in frames] if shared else frames

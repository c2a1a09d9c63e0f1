"""The containers for pandas and polars frames, and for lists of them."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import pandas as pd

from .containers import Container, Keys, Rows, Stacked
from .foreign import as_foreign, as_pandas, to_foreign, to_library
from .levels import levels_of, number_series, series_levels, time_level
from .row_keys import RowKeys, recall, remember


class Frame(Container):
    """A pandas or polars frame: one record, or a panel in long form."""

    def __init__(self, X: Any, keys: Keys) -> None:
        self.foreign = as_foreign(X)
        self.frame = frame = as_pandas(X)
        is_one_name = isinstance(keys.series, tuple) and keys.series in list(frame.columns)
        self.keys = keys = replace(keys, series=[keys.series]) if is_one_name else keys
        self.key_columns = [name for name in keys.columns if name in frame.columns]
        self.key_positions = sorted((frame.columns.get_loc(key), key) for key in self.key_columns)
        self.rows = frame.drop(columns=self.key_columns) if self.key_columns else frame
        self.recalled = recall(X)
        if self.recalled and not self.key_columns and not set(keys.columns) & {*frame.index.names}:
            self.series, self.names, self.stamps, self.declared = self.recalled
            return

        levels = [level for level in levels_of(frame.index) if level.name not in keys.columns]
        if keys.time is not None:
            self.stamps, self.declared = self._key("time_column", keys.time), True
            if keys.time in self.key_columns and frame.index.nlevels > 1:
                levels = series_levels(levels)
        elif levels and len(frame):
            self.stamps = levels.pop(time_level(levels))
        if keys.series_columns:
            levels = [self._key("series_column", name) for name in keys.series_columns]
        elif frame.index.nlevels == 1:
            levels = []
        if levels and len(frame):
            self.series, self.names = number_series(levels)
        elif self.recalled:
            self.series, self.names = self.recalled[:2]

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
        if self.foreign is None:
            return self._with_row_keys(self._indexed(frame), has_index=True)
        unchanged = [
            name for name in frame if name in self.frame and frame[name].equals(self.frame[name])
        ]
        return self._with_row_keys(to_foreign(frame, self.foreign, unchanged), has_index=False)

    def rebuild_as_table(self, rows: pd.DataFrame, library: str) -> Any:
        if library == (self.foreign.implementation.value if self.foreign else "pandas"):
            return self.rebuild(rows)
        table = to_library(self._indexed(self.with_keys(rows)), library)
        return self._with_row_keys(table, has_index=library == "pandas")

    def with_keys(self, rows: Rows) -> pd.DataFrame:
        """A new frame of the rows, with the key columns where they stood if they are kept."""
        frame = pd.DataFrame(rows).copy(deep=False)
        frame.attrs = dict(self.frame.attrs)
        for position, name in self.key_positions if self.keys.stay else ():
            frame.insert(position, name, self.frame[name].set_axis(frame.index))
        return frame

    def _with_row_keys(self, result: Any, has_index: bool) -> Any:
        """Let a later step find the series, if the result itself no longer tells them."""
        in_index = self.keys.keep == "index" or not (self.key_columns or self.recalled)
        if self.series is not None and not (has_index and in_index):
            remember(result, RowKeys(self.series, self.names, self.stamps, self.declared))
        return result

    def _indexed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """If asked, the keys as an index, series first. Only row numbers are dropped for it."""
        if self.keys.keep != "index" or not self.key_columns:
            return frame
        index, time = self.frame.index, self.keys.time
        is_row_numbers = index.names == [None] and pd.api.types.is_integer_dtype(index)
        levels = [pd.Index(self.frame[name]) for name in self.key_columns if name != time]
        levels += [] if is_row_numbers and time is not None else levels_of(index)
        levels += [pd.Index(self.frame[time])] if time in self.key_columns else []
        return frame.set_axis(levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels))


class FrameList(Stacked):
    """Frames are joined first and cut apart last, since pandas is slow on many small ones."""

    def __init__(self, X: Sequence[Any], keys: Keys) -> None:
        if keys.series_columns:
            raise ValueError(
                "Each frame of a list is one series already. Leave series_column out, or join "
                "the frames into one."
            )
        self.given, self.parts = X, [as_pandas(item) for item in X]
        _check_alike(self.parts)
        self.dtypes = [part.dtypes.tolist() for part in self.parts]
        self.are_alike = all(each == self.dtypes[0] for each in self.dtypes)
        self.whole = whole = Frame(
            pd.concat(self.parts if self.are_alike else _share_levels(self.parts)), keys
        )
        super().__init__(whole.rows, [len(part) for part in self.parts])
        self.stamps, self.declared = whole.stamps, whole.declared
        self.key_positions = whole.key_positions

    def rebuild(self, rows: Rows) -> list[Any]:
        joined = self.whole.rebuild(rows)
        is_keyed = self.whole.key_columns and self.whole.keys.keep == "index"
        foreign = as_foreign(self.given[0])
        if foreign is not None and self.are_alike:
            joined = to_foreign(joined, foreign)
            return [joined[start:stop] for start, stop in self._spans()]
        # Each part gets its own index back, and row numbers are the quickest to cut.
        joined.index = joined.index if is_keyed else pd.RangeIndex(len(joined))
        parts = [joined.iloc[start:stop] for start, stop in self._spans()]
        for part, original in zip(parts, self.parts, strict=True):
            part.index = part.index if is_keyed else original.index
        if not self.are_alike:
            parts = [_own_types(*pair) for pair in zip(parts, self.parts, strict=True)]
        if foreign is None:
            return parts
        return [
            to_foreign(part, nw.from_native(original, eager_only=True))
            for part, original in zip(parts, self.given, strict=True)
        ]

    def rebuild_as_table(self, rows: pd.DataFrame, library: str) -> Any:
        return super().rebuild_as_table(self.whole.with_keys(rows), library)


def _own_types(part: pd.DataFrame, original: pd.DataFrame) -> pd.DataFrame:
    """Joining frames widens their types, so a column that has not changed is put back."""
    part = part.copy()
    for name in original.columns.intersection(part.columns):
        column = original[name].set_axis(part.index)
        is_mask = part[name].dtype == bool != column.dtype
        if (
            not is_mask
            and column.notna().all()
            and (column.to_numpy() == part[name].to_numpy()).all()
        ):
            part[name] = column
    return part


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

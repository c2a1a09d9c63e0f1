"""Where each field of delimited text lies, so that one can be changed and all else copied."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..cells import TEXT, flags

_SPACE, _RETURN, _NEWLINE = b" \r\n"


@dataclass(frozen=True, eq=False)
class Fields:
    """The fields of UTF-8 text that ends its last line.

    Attributes
    ----------
    bounds : ndarray
        Where each field starts, and the end of the text. A field holds the mark that ends it.
    firsts : ndarray
        The first field of each record, and the number of fields.
    values : Arrow array
        Each field without its mark, quotes and padding.
    """

    data: bytes
    bounds: np.ndarray
    firsts: np.ndarray
    values: pa.Array

    @classmethod
    def split(cls, data: bytes, delimiter: str) -> Self:
        text = np.frombuffer(data, np.uint8)
        is_mark = text == _NEWLINE
        if b"\r" in data:
            is_mark |= (text == _RETURN) & ~np.append(is_mark[1:], False)
        marks = (
            _marks_between_columns(text, is_mark)
            if delimiter == " "
            else np.flatnonzero(is_mark | (text == ord(delimiter)))
        )
        bounds, padding = np.append(0, marks + 1), f" \t\r\n{delimiter}"
        values = pc.ascii_trim(_slices(data, bounds), padding)
        if b'"' in data:
            if len(inside := _marks_in_quotes(values)):
                bounds = np.delete(bounds, inside + 1)
                values = pc.ascii_trim(_slices(data, bounds), padding)
            values = _unquoted(values)
        firsts = np.append(0, np.flatnonzero(is_mark[bounds[1:] - 1]) + 1)
        return cls(data, bounds, firsts, values)

    @property
    def widths(self) -> np.ndarray:
        return np.diff(self.firsts)

    def counts(self) -> np.ndarray:
        """How many of each record's fields are not empty."""
        is_used = flags(pc.not_equal(self.values, ""))
        return np.add.reduceat(is_used, self.firsts[:-1], dtype=np.int32)

    def record(self, at: int) -> list[str]:
        return self.values[self.firsts[at] : self.firsts[at + 1]].to_pylist()

    def column(self, place: int, records: np.ndarray) -> pa.Array:
        fields = self.firsts[records] + place
        is_absent = fields >= self.firsts[records + 1]
        if not is_absent.any():
            return self.values.take(fields)
        return pc.fill_null(self.values.take(pa.array(fields, mask=is_absent)), "")

    def spans(self, fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where fields start and stop, with their quotes and padding."""
        text = np.frombuffer(self.data, np.uint8)
        starts, stops = self.bounds[fields], self.bounds[fields + 1] - 1
        ends_in_two = (text[stops] == _NEWLINE) & (text[stops - 1] == _RETURN) & (stops > starts)
        return starts, stops - ends_in_two

    def raw(self, fields: np.ndarray) -> list[str]:
        spans = zip(*(ends.tolist() for ends in self.spans(fields)), strict=True)
        return [self.data[start:stop].decode() for start, stop in spans]

    def spliced(self, starts: np.ndarray, stops: np.ndarray, texts: pa.Array) -> bytes:
        """The text with each span replaced. Those that start together keep their order."""
        order = np.argsort(starts, kind="stable")
        cuts = np.column_stack([starts[order], stops[order]]).ravel()
        pieces = _slices(self.data, np.concatenate([[0], cuts, [len(self.data)]]))
        places = np.arange(len(pieces))
        places[1::2] = len(pieces) + order
        joined = pa.concat_arrays([pieces, texts]).take(places)
        return joined.buffers()[2][: pc.sum(pc.binary_length(joined)).as_py()].to_pybytes()


def _slices(data: bytes, bounds: np.ndarray) -> pa.Array:
    buffers = [None, pa.py_buffer(bounds.astype(np.int64, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(TEXT, len(bounds) - 1, buffers)


def _marks_in_quotes(pieces: pa.Array) -> np.ndarray:
    """The marks that a quote hides. One that opens no field, or is never closed, is just text."""
    odd = np.flatnonzero(pc.count_substring(pieces, '"').to_numpy() % 2)
    opens = flags(pc.starts_with(pieces.take(odd), '"')).tolist()
    closes = flags(pc.ends_with(pieces.take(odd), '"')).tolist()
    depth, place = np.zeros(len(pieces), dtype=np.int8), 0
    while place < len(odd) - 1:
        if opens[place] and closes[place + 1]:
            depth[odd[place] : odd[place + 1]] = 1
            place += 1
        place += 1
    return np.flatnonzero(depth)


def _unquoted(values: pa.Array) -> pa.Array:
    is_quoted = pc.and_(pc.starts_with(values, '"'), pc.ends_with(values, '"'))
    inner = pc.binary_slice(values.filter(is_quoted).view(pa.large_binary()), 1, -1).view(TEXT)
    return pc.replace_with_mask(values, is_quoted, pc.replace_substring(inner, '""', '"'))


def _marks_between_columns(text: np.ndarray, is_end: np.ndarray) -> np.ndarray:
    """The ends of lines, and the first space after each field that another follows."""
    is_ink = (text > _SPACE) | is_end
    ink = np.flatnonzero(is_ink)
    is_followed = (np.diff(ink) > 1) & ~is_end[ink[:-1]] & ~is_end[ink[1:]]
    marks, ends = ink[:-1][is_followed] + 1, np.flatnonzero(is_end)
    # Where columns are aligned, a stretch of spaces under one of them is an empty field.
    starts, lines = np.append(0, ends[:-1] + 1), np.searchsorted(ends, marks)
    n_marks = np.bincount(lines, minlength=len(ends))
    offsets, counts = np.unique(marks - starts[lines], return_counts=True)
    cuts = offsets[counts > np.count_nonzero(n_marks) / 3]
    is_aligned = np.bincount(lines, ~np.isin(marks - starts[lines], cuts), len(ends)) == 0
    short = np.flatnonzero(is_aligned & (n_marks > 0) & (n_marks < len(cuts)))
    unmarked = (starts[short, None] + cuts)[cuts < (ends - starts)[short, None] - 1]
    return np.unique(np.concatenate([marks, ends, unmarked[text[unmarked] == _SPACE]]))

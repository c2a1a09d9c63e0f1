"""Write a table as another kind of file. A cell that was not filled keeps its value."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .. import cells as arrow
from ..cells import MIXED, TEXT, Cells
from ..console import UNDECODED, unshield
from ..options import ReadOptions
from ..reading.dataset import Dataset
from ..reading.numbers import parse
from ..reading.spellings import COMPACT
from ..reading.times import Dates
from . import kind_of, suffix_of
from .style import Style, joined
from .table import Edits

#: Codes that a number would not keep: with a leading zero, or more digits than a float holds.
_CODE = r"^[-+]?(0\d+|\d{16,})$"


def convert(path: Path, cells: Cells, data: Dataset, edits: Edits, options: ReadOptions) -> None:
    source, target = kind_of(options.input), kind_of(path)
    cells = edits.apply(cells)
    if source != "parquet":
        cells = _without_spacing(cells, data.is_step[edits.rows.sources])
    if target == "text":
        return _write_text(path, cells, options.encoding)
    if source == "text":
        _check_decoded(cells, options)
        cells = {name: _typed(name, column, data) for name, column in cells.items()}
    if target == "xlsx":
        from .xlsx import write_workbook

        return write_workbook(path, cells)
    cells = {name: _of_one_type(column) for name, column in cells.items()}
    return pq.write_table(pa.table(cells), path)


def _without_spacing(cells: Cells, is_step: np.ndarray) -> Cells:
    is_kept, others = is_step.copy(), np.flatnonzero(~is_step)
    for column in cells.values():
        is_kept[others] |= arrow.flags(pc.not_equal(arrow.texts(column.take(others)), ""))
    return cells if is_kept.all() else {name: each.filter(is_kept) for name, each in cells.items()}


def _write_text(path: Path, cells: Cells, encoding: str) -> None:
    style = Style(delimiter="\t" if suffix_of(path) == ".tsv" else ",")
    header = style.delimiter.join(style.apply(pa.array(list(cells), TEXT)).to_pylist())
    lines = joined(*(style.apply(arrow.texts(x)) for x in cells.values()), between=style.delimiter)
    text = "\n".join([header, *lines.to_pylist(), ""])
    with pa.output_stream(path) as file:
        file.write(unshield(text).encode(encoding, "surrogateescape"))


def _check_decoded(cells: Cells, options: ReadOptions) -> None:
    for name, column in cells.items():
        matches = pc.match_substring_regex(arrow.texts(column), UNDECODED.pattern)
        if UNDECODED.search(name) or matches.true_count:
            raise ValueError(
                f"The column {name} of {options.input} is not {options.encoding} text. Name its "
                "encoding, such as --encoding cp1252."
            )


def _typed(name: str, column: pa.Array, data: Dataset) -> pa.Array:
    """A column of text as dates or numbers, as far as that loses nothing."""
    if column.type != TEXT:
        return column
    layout, column = data.layout, arrow.texts(column)
    is_blank = arrow.is_blank(column)
    for time in (layout.time, getattr(layout.time, "day", None)):
        if isinstance(time, Dates) and time.name == name and time.patterns[0] != COMPACT:
            stamps = time.read({name: column})
            return pa.array(stamps) if (stamps.notna() | is_blank).all() else column
    numbers = parse(column, layout.decimal)
    is_word = np.isnan(numbers) & ~is_blank
    text = pc.if_else(pc.equal(column, ""), None, column)
    if name not in layout.notations:
        is_code = pc.match_substring_regex(column, _CODE).true_count
        if is_word.any() or is_code or np.isnan(numbers).all():
            return text
    if is_word.any():
        parts = [pa.array(numbers, from_pandas=True), pc.if_else(is_word, text, None)]
        return pa.StructArray.from_arrays(parts, fields=list(MIXED))
    values = pa.array(numbers, from_pandas=True)
    has_fraction = pc.match_substring_regex(
        column, rf"\d[{layout.decimal}eE]|[{layout.decimal}]\d|(?i:inf)"
    ).true_count
    return values if has_fraction else values.cast(pa.int64(), safe=False)


def _of_one_type(column: pa.Array) -> pa.Array:
    """Numbers among words become text, since a Parquet column has one type."""
    if column.type != MIXED:
        return column
    numbers, words = column.flatten()
    if arrow.is_blank(arrow.texts(words)).all():
        return numbers
    return pc.coalesce(numbers.cast(TEXT), words)

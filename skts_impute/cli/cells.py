"""A table's cells, as Arrow columns of text or of the file's own types."""

import json
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

#: Each column under a label of its own. A sheet's column of both numbers and words is a struct.
Cells: TypeAlias = dict[str, pa.Array]

TEXT = pa.large_string()
MIXED = pa.struct({"stored number": pa.float64(), "stored text": TEXT})

BLANKS = {"", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "<na>", "#n/a", "#na"}
BLANKS |= {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "?", ".", "\\n", "nat"}
BLANKS |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}


def plain(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def is_text(column: pa.Array) -> bool:
    kind = getattr(column.type, "value_type", None) if hasattr(column, "indices") else column.type
    return kind in (pa.string(), TEXT, pa.string_view())


def is_number(column: pa.Array) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(column.type) for test in tests)


def is_scalar(column: pa.Array) -> bool:
    """Whether the cells are numbers, text or times, and not lists, records or bytes."""
    column = plain(column[:0])
    is_time = pa.types.is_temporal(column.type)
    return is_text(column) or is_number(column) or is_time or column.type == MIXED


def holds_numbers_or_text(column: pa.Array) -> bool:
    return is_scalar(column) and not pa.types.is_temporal(plain(column[:0]).type)


def texts(column: pa.Array) -> pa.Array:
    """Any column as text, with an empty string where it has no value."""
    column = plain(column)
    if column.type == MIXED:
        column = pc.coalesce(*(part.cast(TEXT) for part in column.flatten()))
    elif pa.types.is_timestamp(column.type):
        column = pc.replace_substring_regex(column.cast(TEXT), r"\.0+($|[Z+-])", r"\1")
    elif pa.types.is_time(column.type):
        column = pc.replace_substring_regex(column.cast(TEXT), r"\.0+$", "")
    elif pa.types.is_duration(column.type) or not is_scalar(column):
        column = pa.array([_as_text(cell) for cell in column.to_pylist()], TEXT)
    return pc.fill_null(column.cast(TEXT), "")


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, list | dict):
        return json.dumps(cell, default=str, ensure_ascii=False)
    return None if cell is None else str(cell)


def distinct(column: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The different texts in a column, and each cell's place among them."""
    encoded = texts(column).dictionary_encode()
    return pc.utf8_trim_whitespace(encoded.dictionary), encoded.indices.to_numpy()


def is_blank(text: pa.Array) -> np.ndarray:
    return flags(pc.is_in(pc.utf8_lower(text), pa.array(sorted(BLANKS), TEXT)))


def flags(mask: pa.Array) -> np.ndarray:
    return pc.fill_null(mask, False).to_numpy(zero_copy_only=False)


@lru_cache
def spread(n_rows: int, most: int) -> np.ndarray:
    """Up to ``most`` row numbers from the first to the last, in no rhythm that a table may have."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.unique([0, n_rows - 1, *np.random.default_rng(0).integers(n_rows, size=most - 2)])


def take(column: pa.Array, rows: Any) -> pa.Array:
    if column.type == pa.string_view():  # which Arrow cannot yet select from
        return column.cast(TEXT).take(rows).cast(column.type)
    return column.take(rows)


def sample(column: pa.Array, most: int = 200) -> list[str]:
    """The text of some cells that are not blank, from all through a column."""
    if not is_scalar(column):
        return []
    found = texts(take(column, spread(len(column), most))).to_pylist()
    return [text for cell in found if (text := cell.strip()).lower() not in BLANKS]

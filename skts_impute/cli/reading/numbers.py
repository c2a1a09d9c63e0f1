"""Numbers as people write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells as arrow
from ..cells import MIXED, TEXT, Cells

#: Readings with more decimals are given in full; and fills with more may take an exponent.
_MOST_DECIMALS, _MOST_PLAIN_DECIMALS = 14, 10
_MINUS = "\N{MINUS SIGN}"
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_GROUPING = {".": f"[{_SPACES},]", ",": f"[{_SPACES}.]"}
_NUMBER = {
    mark: rf"[-+{_MINUS}]?(?:(?:[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+|\d+)(?:[{mark}]\d*)?"
    rf"|[{mark}]\d+)(?:[eE][-+{_MINUS}]?\d+)?"
    for mark, grouping in _GROUPING.items()
}
_FITS = {mark: re.compile(pattern).fullmatch for mark, pattern in _NUMBER.items()}
_NUMBER_AT_AN_END = re.compile(
    r"^[-+]?[.,]?\d[\d.,]*(?=\D+$)|(?<=\D)(?<![-+.,])[-+]?[.,]?\d[\d.,]*$"
)


def looks_like_number(text: str) -> bool:
    return bool(_FITS["."](text) or _FITS[","](text))


def find_decimal(cells: Cells, delimiter: str) -> str:
    """The decimal mark that the text cells bear out."""
    written = [column.field(1) if column.type == MIXED else column for column in cells.values()]
    most = max(10_000 // max(len(written), 1), 50)
    texts = dict.fromkeys(
        text for column in written if arrow.is_text(column) for text in arrow.sample(column, most)
    )
    with_point, with_comma = (set(filter(_FITS[mark], texts)) for mark in ".,")
    n_point, n_comma = len(with_point - with_comma), len(with_comma - with_point)
    if n_point or n_comma:
        return "," if n_comma > n_point else "."
    either = [x for x in texts if x in with_point and ("," in x or (delimiter == ";" and "." in x))]
    if either:
        raise ValueError(
            f"{either[0]!r} may have a decimal mark or a thousands mark. Say which the "
            "decimal mark is, with --decimal . or --decimal ,"
        )
    return "," if delimiter == ";" else "."


def parse(column: pa.Array, decimal: str) -> np.ndarray:
    """Each cell's number; NaN where it holds none."""
    column = arrow.plain(column)
    if column.type == MIXED:
        stored, written = (parse(part, decimal) for part in column.flatten())
        return np.where(np.isnan(stored), written, stored)
    if arrow.is_number(column):
        # By way of its text, a decimal becomes the nearest float.
        column = column.cast(TEXT) if pa.types.is_decimal(column.type) else column
        return _floats(column)
    column = arrow.texts(column)
    if decimal == ".":
        try:
            return _floats(pc.if_else(pc.equal(column, ""), None, column))
        except pa.ArrowInvalid:
            pass  # there are words or thousands marks
    texts, places = arrow.distinct(column)
    texts = pc.if_else(pc.match_substring_regex(texts, f"^{_NUMBER[decimal]}$"), texts, None)
    texts = pc.replace_substring_regex(texts, _GROUPING[decimal], "")
    texts = pc.replace_substring(pc.replace_substring(texts, _MINUS, "-"), decimal, ".")
    return _floats(texts)[places]


def _floats(column: pa.Array) -> np.ndarray:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column read as numbers.

    Attributes
    ----------
    values : ndarray
        The readings, and NaN in all other cells.
    is_marked : ndarray of bool
        Where a marker of ``--missing`` stands.
    is_kept : ndarray of bool
        Where there is neither a reading nor a gap, but a word.
    strays : dict
        The first row of each word that no option has explained.
    """

    values: np.ndarray
    is_marked: np.ndarray
    is_kept: np.ndarray
    strays: dict[str, int]

    @classmethod
    def read(
        cls, column: pa.Array, decimal: str, missing: Sequence[str], keep: Sequence[str]
    ) -> Self:
        values = parse(column, decimal)
        kind = np.float32 if column.type == pa.float32() else float
        is_marked, is_kept = (
            np.isin(values, np.array([marker_value(each, decimal) for each in markers], kind))
            for markers in (missing, keep)
        )
        rows = np.flatnonzero(~np.isfinite(values))
        texts, places = arrow.distinct(arrow.take(column, rows))
        is_word, cells = ~arrow.is_blank(texts), texts.to_pylist()
        says_missing, says_keep = (_says(cells, markers) for markers in (missing, keep))
        is_marked[rows] = says_missing[places]
        is_kept[rows] = ((is_word | says_keep) & ~says_missing)[places]
        strays: dict[str, int] = {}
        firsts = rows[np.unique(places, return_index=True)[1]]
        for place in np.flatnonzero(is_word & ~says_missing & ~says_keep):
            strays.setdefault(_word(cells[place]), firsts[place])
        return cls(np.where(is_marked | is_kept, np.nan, values), is_marked, is_kept, strays)

    @property
    def is_reading(self) -> np.ndarray:
        return ~np.isnan(self.values)


def _word(text: str) -> str:
    """What a cell says beside one number, so that ``43s`` and ``48s`` are one word."""
    word = _NUMBER_AT_AN_END.sub("", text).strip()
    return text if word.lower() in arrow.BLANKS or re.search(r"\d", word) else word


def _says(cells: list[str], markers: Sequence[str]) -> np.ndarray:
    known = {marker.lower() for marker in markers}
    return np.array([bool(known and known & {x.lower(), _word(x).lower()}) for x in cells], bool)


def marker_value(marker: str, decimal: str) -> float:
    """A marker may be typed as Python writes it, or as the file does."""
    try:
        return float(marker)
    except ValueError:
        return parse(pa.array([marker]), decimal)[0]


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How a column's numbers are written. ``decimals`` is None where they are given in full."""

    decimal: str = "."
    decimals: int | None = 0
    fewest_decimals: int = 0
    whole_digits: int = 1

    @classmethod
    def of(cls, column: pa.Array, values: np.ndarray, decimal: str) -> Self:
        """From a column and its readings, which are NaN in its other cells."""
        rows = np.flatnonzero(np.isfinite(values))
        if pa.types.is_decimal(column.type):
            return cls(decimals=max(column.type.scale, 0))
        decimals = _count_decimals(values[rows], is_single=column.type == pa.float32())
        if not arrow.is_text(column) or not len(rows):
            return cls(decimals=decimals)
        texts = arrow.sample(arrow.take(column, rows[arrow.spread(len(rows), 100)]))
        parts = [text.lstrip("+-").partition(decimal) for text in texts]
        fewest = min(len(fraction) * fraction.isdigit() for *_, fraction in parts)
        return cls(
            decimal=decimal,
            decimals=None if decimals is None else max(decimals, fewest),
            fewest_decimals=fewest,
            whole_digits=max((len(x) for x, *_ in parts if re.fullmatch(r"0\d+", x)), default=1),
        )

    def round(self, values: np.ndarray) -> np.ndarray:
        # Adding zero turns -0.0 into 0.0.
        return (values if self.decimals is None else values.round(self.decimals)) + 0.0

    def spell(self, values: np.ndarray) -> pa.Array:
        decimals, fewest = self.decimals or 0, self.fewest_decimals
        units = np.rint(np.abs(values) * 10.0**decimals)
        is_long = decimals > _MOST_PLAIN_DECIMALS and not fewest
        if self.decimals is None or is_long or units.max(initial=0) > 2**53:
            texts = pa.array(map("{:.15g}".format, values.tolist()), TEXT)
            return pc.replace_substring(texts, ".", self.decimal)
        texts = pc.ascii_lpad(
            pa.array(units.astype(int)).cast(TEXT), self.whole_digits + decimals, "0"
        )
        if decimals:
            texts = pc.binary_replace_slice(texts, -decimals, -decimals, self.decimal)
        for _ in range(decimals - fewest):
            texts = pc.if_else(
                pc.ends_with(texts, "0"), pc.binary_replace_slice(texts, -1, 2**31, ""), texts
            )
        signs = pa.array(["", "-"], TEXT).take((values < 0).astype(int))
        return pc.binary_join_element_wise(
            signs, pc.ascii_rtrim(texts, self.decimal), pa.scalar("", TEXT)
        )


def _count_decimals(readings: np.ndarray, is_single: bool) -> int | None:
    """The fewest decimals that spell every reading; None if they are given in full."""

    def spell_all(decimals: int, values: np.ndarray) -> bool:
        tolerance = np.abs(values) * (2e-7 if is_single else 1e-15)
        return bool((np.abs(values.round(decimals) - values) <= tolerance).all())

    for decimals in range(_MOST_DECIMALS + 1):
        if spell_all(decimals, readings[:100]) and spell_all(decimals, readings):
            return decimals
    return None

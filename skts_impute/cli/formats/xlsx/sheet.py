"""A sheet's XML: its cells as values, and values as its cells."""

import re
import string
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries

from ... import cells as arrow
from ...cells import MIXED, TEXT
from ...reading.numbers import parse
from .package import PREFIX, Package, decoded, text_of

EMPTY, NUMBER, WORD, DATE, DURATION, BOOLEAN = range(6)
_DAY_MS = 86_400_000
_LARGEST_EXACT = 2**53
_SPANS = re.compile(r' spans="[^"]*"|/$')
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class SheetXml:
    """The XML before, of and after the rows. Each row and cell starts with its name."""

    def __init__(self, xml: str) -> None:
        opening = re.search(rf"<({PREFIX})sheetData\s*(/?)>", xml)
        if opening is None:
            raise ValueError("The sheet holds no cells. Name another with --sheet.")
        self.prefix = p = opening[1]
        closing, rest = f"</{p}sheetData>", xml[opening.end() :]
        self.head = f"{xml[: opening.start()]}<{p}sheetData>"
        self.body, _, tail = ("", "", rest) if opening[2] else rest.rpartition(closing)
        self.tail = closing + tail
        if re.search(rf'<{p}(?:c|row)(?:[/>]|\s(?!r="))', self.body):
            self._name_all()

    def __str__(self) -> str:
        return self.head + self.body + self.tail

    def _name_all(self) -> None:
        """The format lets a row or a cell leave out its name, and follow the one before."""
        row = column = 0

        def named(tag: re.Match[str]) -> str:
            nonlocal row, column
            given = re.search(r"""\sr=["']([A-Z]*)(\d+)["']""", tag[2])
            if tag[1] == "row":
                row, column = int(given[2]) if given else row + 1, 0
            else:
                column = column_index_from_string(given[1]) if given else column + 1
            name = f"{get_column_letter(column) if column else ''}{row}"
            others = tag[2].replace(given[0], "") if given else tag[2]
            return f'<{self.prefix}{tag[1]} r="{name}"{others}'

        self.body = re.sub(rf"<{self.prefix}(c|row)\b([^>]*)", named, self.body)

    def put(self, cells: Mapping[int, dict[str, str]], models: Mapping[int, int]) -> None:
        """Write cells, each from its name on, by row and letter. A new row looks like its model."""
        p = self.prefix
        opening = f'<{p}c r="'
        pieces = (piece.partition('"') for piece in self.body.split(f'<{p}row r="')[1:])
        rows = {int(number): rest for number, _, rest in pieces}
        for number, new in cells.items():
            old = rows.get(number) or rows.get(models.get(number, 0), "").partition(">")[0]
            attributes, _, content = old.partition(">")
            # A row's spans are a mere hint, which a new cell could make wrong.
            attributes = _SPANS.sub("", attributes)
            pieces_of_row = content.rpartition("</")[0].split(opening)[1:]
            found = {x[: x.index('"')].rstrip(string.digits): x for x in pieces_of_row} | new
            joined = opening.join([found[x] for x in sorted(sorted(found), key=len)])
            rows[number] = f"{attributes}>{opening}{joined}</{p}row>"
        self.body = "".join(f'<{p}row r="{number}"{rows[number]}' for number in sorted(rows))

    def set_extent(self, n_rows: int, n_columns: int) -> None:
        extent = f"A1:{get_column_letter(n_columns)}{n_rows}"
        self.head = re.sub(r'(dimension ref=")[^"]*', rf"\g<1>{extent}", self.head)

    def contents(self, values: pa.Array, epoch: np.datetime64) -> list[str]:
        """Each value as the XML of a cell, from its type on. Text stays text, whatever it says."""
        p, values = self.prefix, arrow.plain(values)
        if values.type == MIXED:
            numbers, words = (self.contents(part, epoch) for part in values.flatten())
            return [b if a == "/>" else a for a, b in zip(numbers, words, strict=True)]
        if values.type == pa.bool_():
            stored, opening = values.cast(pa.int8()), ' t="b">'
        else:
            stored, opening = _as_numbers(values, epoch), ">"
        if stored is not None:
            texts = arrow.texts(stored).to_pylist()
            return [f"{opening}<{p}v>{x}</{p}v></{p}c>" if x else "/>" for x in texts]
        template = f' t="inlineStr"><{p}is><{p}t xml:space="preserve">{{}}</{p}t></{p}is></{p}c>'
        return [
            template.format(_UNWRITABLE.sub(lambda x: f"_x{ord(x[0]):04X}_", escape(text)))
            if text
            else "/>"
            for text in arrow.texts(values).to_pylist()
        ]


def _as_numbers(values: pa.Array, epoch: np.datetime64) -> pa.Array | None:
    """The numbers that a sheet stores for the values; None if it could not hold them exactly."""
    kind = values.type
    if pa.types.is_floating(kind):
        is_writable = not pc.is_inf(values.cast(pa.float64())).true_count
        return pc.if_else(pc.is_nan(values), None, values) if is_writable else None
    if arrow.is_number(values):
        unit = 10.0 ** getattr(kind, "scale", 0)
        return None if (np.abs(parse(values, ".")) * unit >= _LARGEST_EXACT).any() else values
    if not pa.types.is_temporal(kind) or getattr(kind, "tz", None):
        return None
    if pa.types.is_time(kind):
        values = values.cast(pa.time64("us"), safe=False).view(pa.duration("us"))
    times = values.to_numpy(zero_copy_only=False)
    days = (times - epoch if times.dtype.kind == "M" else times) / np.timedelta64(1, "D")
    return None if (days < 0).any() else pa.array(days, from_pandas=True)


@dataclass(frozen=True, eq=False)
class SheetCells:
    """A sheet's cells.

    Attributes
    ----------
    places : ndarray of shape (n_rows, n_columns)
        Each cell's place in the arrays that follow, whose last entry is an empty cell.
    is_locked : ndarray of bool, like ``places``
        The formulas and the merged cells, which cannot take a fill.
    """

    places: np.ndarray
    is_locked: np.ndarray
    kinds: np.ndarray
    styles: np.ndarray
    stored: pa.Array
    epoch: np.datetime64

    @classmethod
    def read(cls, xml: SheetXml, package: Package) -> Self:
        p = xml.prefix
        pattern = rf'<{p}c r="([A-Z]+)(\d+)"([^>]*?)(?:/>|>(?:<{p}v>([^<]*)</{p}v>|(.*?))</{p}c>)'
        found = [*re.findall(pattern, xml.body, re.DOTALL), ("A", "1", "", "", "")]
        letters, rows, attributes, stored, others = (
            np.array([cell[at] for cell in found], dtype=object) for at in range(5)
        )
        del found
        codes, distinct = pd.factorize(attributes)
        types = np.array([_attribute(x, "t", "n") for x in distinct])[codes]
        styles = np.array([int(_attribute(x, "s", "0")) for x in distinct])[codes]
        formulas = []
        for at in np.flatnonzero(others != ""):
            value = re.search(rf"<{p}v(?: [^>]*)?>([^<]*)<", others[at])
            stored[at] = decoded(value[1]) if value else text_of(others[at])
            formulas += [at] * (f"<{p}f" in others[at])
        is_shared = (types == "s") & (stored != "")
        stored[is_shared] = np.array(package.shared_strings(), object)[
            stored[is_shared].astype(int)
        ]

        formats = [*package.number_formats(), *[""] * (styles.max() + 1)]
        kinds = np.array([_kind_of_format(code) for code in formats])[styles]
        kinds = np.select([stored == "", types == "n", types == "b"], [EMPTY, kinds, BOOLEAN], WORD)
        codes, distinct = pd.factorize(letters)
        columns = np.array([column_index_from_string(x) - 1 for x in distinct])[codes]
        rows = pa.array(rows, TEXT).cast(pa.int64()).to_numpy() - 1
        # Styled cells may lie far beyond the last value.
        is_used = kinds != EMPTY
        is_used[[*formulas, -1]] = True
        shape = rows[is_used].max() + 1, columns[is_used].max() + 1
        inside = np.flatnonzero((rows < shape[0]) & (columns < shape[1]))[:-1]
        places = np.full(shape, len(kinds) - 1)
        places[rows[inside], columns[inside]] = inside
        is_locked = np.isin(places, formulas)

        for area in re.findall(rf'<{p}f\b[^>]*? t="array"[^>]*>', xml.body if formulas else ""):
            is_locked[_slices(_attribute(area, "ref", ""))] = True
        for area in re.findall(rf'<{p}mergeCell ref="([^"]*)"', xml.tail):
            # A value that is merged downwards belongs to each of its rows.
            merged = places[_slices(area)]
            merged[:, :1], is_locked[_slices(area)] = merged[:1, :1], True
        return cls(places, is_locked, kinds, styles, pa.array(stored, TEXT), package.epoch)

    def line(self, row: int) -> list[str]:
        places = self.places[row]
        texts = [text.strip() for text in self.stored.take(places).to_pylist()]
        for column in np.flatnonzero(self.kinds[places] > WORD):
            texts[column] = arrow.texts(self.values(places[[column]]))[0].as_py()
        return texts

    def values(self, places: np.ndarray) -> pa.Array:
        """Cells in the type that they share, or else as numbers and text."""
        kinds = self.kinds[places]
        present = set(np.unique(kinds).tolist()) - {EMPTY} or {NUMBER}

        def of_kind(kind: int) -> pa.Array:
            return self._converted(self.stored.take(pa.array(places, mask=kinds != kind)), kind)

        if len(present) == 1:
            return of_kind(*present)
        parts = [arrow.texts(of_kind(kind)) for kind in present - {NUMBER}]
        text = pc.binary_join_element_wise(*parts, pa.scalar("", TEXT))
        text = pc.if_else(pc.equal(text, ""), None, text)
        if NUMBER not in present:
            return text
        numbers = of_kind(NUMBER).cast(pa.float64())
        return pa.StructArray.from_arrays([numbers, text], fields=list(MIXED))

    def _converted(self, stored: pa.Array, kind: int) -> pa.Array:
        if kind in (WORD, BOOLEAN):
            return stored.cast(pa.bool_()) if kind == BOOLEAN else stored
        numbers = stored.cast(pa.float64())
        if kind == NUMBER:
            values = numbers.drop_null().to_numpy()
            is_whole = len(values) and ((values % 1 == 0) & (abs(values) < _LARGEST_EXACT)).all()
            return numbers.cast(pa.int64()) if is_whole else numbers
        elapsed = pc.round(pc.multiply(numbers, _DAY_MS)).cast(pa.int64())
        if kind == DURATION and pc.max(elapsed).as_py() >= _DAY_MS:
            return elapsed.cast(pa.duration("ms"))
        if pc.max(elapsed).as_py() < _DAY_MS and pc.min(elapsed).as_py() >= 0:
            return elapsed.cast(pa.int32()).cast(pa.time32("ms"))
        return pc.add(elapsed, int(self.epoch.astype(int))).cast(pa.timestamp("ms"))


def _attribute(tag: str, name: str, default: str) -> str:
    found = re.search(rf"""\s{name}=["']([^"']*)""", tag)
    return found[1] if found else default


def _kind_of_format(code: str) -> int:
    return DURATION if is_timedelta_format(code) else DATE if is_date_format(code) else NUMBER


def _slices(area: str) -> tuple[slice, slice]:
    left, top, right, bottom = range_boundaries(area)
    return slice(top - 1, bottom), slice(left - 1, right)

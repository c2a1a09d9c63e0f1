"""Move a sheet's rows down, and with them all that points at them, as inserting rows does."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from html import unescape
from xml.sax.saxutils import escape

from openpyxl.formula.translate import Translator

from .package import PREFIX, Package, SheetEntry
from .sheet import SheetXml

_LAST_ROW = 1_048_576
_CELL = r"\$?[A-Z]{1,3}\$?\d+"
_TOKEN = re.compile(
    r"""(?P<sheet>'(?:[^']|'')+'!|(?:\[\d+\])?[\w.]+!)?"""
    rf"(?<![\w.$])(?P<area>{_CELL}(?::{_CELL})?|\$?\d+:\$?\d+)(?![\w.(\[!])"
    r"""|"[^"]*"|'(?:[^']|'')+'|\[[^\]]*\]"""
)
_FORMULA = re.compile(
    rf"(<{PREFIX}(?:f|formula[12]?|definedName|calculatedColumnFormula|totalsRowFormula)"
    r"(?: [^>]*)?(?<!/)>)([^<]+)"
)
_LINK = re.compile(r'( location=")([^"]+)')
_AREA = re.compile(rf'( (?:ref|sqref|r1|r2|activeCell)="(?=[^<>]*>)|<{PREFIX}sqref>)([^"<]+)')
#: Pictures and comments are anchored to rows that are counted from 0.
_ANCHOR = re.compile(rf"(<{PREFIX}[Rr]ow>)(\d+)".encode())


@dataclass(frozen=True)
class Insertion:
    """A new row below each of the rows ``after``, which are sorted and may repeat."""

    sheet: SheetEntry
    after: Sequence[int]

    def row(self, number: int) -> int:
        return min(number + bisect_left(self.after, number), _LAST_ROW)

    def apply(self, package: Package) -> None:
        own = self.sheet.part
        for sheet in package.sheets:
            if sheet.part == own or self._is_mentioned(package[sheet.part]):
                xml = SheetXml(package[sheet.part])
                _unshare_formulas(xml)
                if sheet.part == own:
                    named = rf'(<{xml.prefix}(?:c|row) r="[A-Z]*)(\d+)'
                    xml.body = re.sub(named, lambda x: f"{x[1]}{self.row(int(x[2]))}", xml.body)
                package[sheet.part] = self._moved(str(xml), is_own=sheet.part == own)
        attached = [
            x
            for kind in ("table", "comments", "threadedComment")
            for x in package.related(own, kind)
        ]
        for part in attached:
            package[part] = self._moved(package[part], is_own=True)
        for part in (*package.related(own, "drawing"), *package.related(own, "vmlDrawing")):
            package.parts[part] = _ANCHOR.sub(
                lambda x: b"%s%d" % (x[1], self.row(int(x[2]) + 1) - 1), package.parts[part]
            )
        for part in package.parts:
            is_elsewhere = re.search(r"(chart|table|pivotCacheDefinition)\w*\.xml$", part)
            if part == package.workbook or (is_elsewhere and part not in attached):
                package[part] = self._moved(package[part], is_own=False)
        _drop_calculation_order(package)

    def _is_mentioned(self, xml: str) -> bool:
        return max(re.findall(r"\w+", self.sheet.name) or [""], key=len).lower() in xml.lower()

    def _moved(self, xml: str, is_own: bool) -> str:
        def formula(found: re.Match[str]) -> str:
            return found[1] + escape(self._formula(unescape(found[2]), is_own), {'"': "&quot;"})

        def areas(tag: str) -> str:
            return _AREA.sub(lambda x: x[1] + self._area(x[2]), tag)

        def source(tag: re.Match[str]) -> str:
            return areas(tag[0]) if f' sheet="{self.sheet.name}"' in unescape(tag[0]) else tag[0]

        xml = _LINK.sub(formula, _FORMULA.sub(formula, xml))
        return areas(xml) if is_own else re.sub(rf"<{PREFIX}worksheetSource\b[^>]*", source, xml)

    def _formula(self, text: str, is_own: bool) -> str:
        def moved(token: re.Match[str]) -> str:
            name = (token["sheet"] or "").removesuffix("!").strip("'").replace("''", "'")
            is_here = name.lower() == self.sheet.name.lower() if name else is_own
            if token["area"] and is_here:
                return (token["sheet"] or "") + self._area(token["area"])
            return token[0]

        return _TOKEN.sub(moved, text)

    def _area(self, text: str) -> str:
        return re.sub(r"\d+", lambda number: str(self.row(int(number[0]))), text)


def _unshare_formulas(xml: SheetXml) -> None:
    """Cells that share a formula take it by their distance, which new rows would change."""
    p, origins = xml.prefix, {}

    def own(found: re.Match[str]) -> str:
        opening, cell, attributes, text = found.groups()
        key = re.findall(r'si="(\d+)"', attributes)[0]
        if text:
            origins[key] = Translator(f"={unescape(text)}", origin=cell)
        return f"{opening}<{p}f>{escape(origins[key].translate_formula(cell)[1:])}</{p}f>"

    if 't="shared"' in xml.body:
        shared = rf'(<{p}c r="(\w+)"[^>]*>)\s*<{p}f([^>]*t="shared"[^>]*?)(?:/>|>([^<]*)</{p}f>)'
        xml.body = re.sub(shared, own, xml.body)


def _drop_calculation_order(package: Package) -> None:
    """It lists the formulas by their old places, and is rebuilt where it is absent."""
    for part in package.related(package.workbook, "calcChain"):
        del package.parts[part]
        for listing in package.parts:
            if listing.endswith((".rels", "[Content_Types].xml")):
                package[listing] = re.sub(r"<[^<>]*calcChain[^<>]*/>", "", package[listing])

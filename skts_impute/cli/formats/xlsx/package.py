"""The parts of a workbook's zip file, and what its sheets share."""

import posixpath
import re
import zipfile
from dataclasses import dataclass
from html import unescape
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

import numpy as np

#: Any prefix of an element's namespace.
PREFIX = r"(?:\w+:)?"
_RUN = re.compile(rf"<{PREFIX}t(?: [^>]*)?>([^<]*)<")
_PHONETIC = re.compile(rf"<{PREFIX}rPh\b.*?</{PREFIX}rPh>", re.DOTALL)
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
#: Nearly as small as zlib's default level, in a third of the time.
_COMPRESSION_LEVEL = 3


@dataclass(frozen=True)
class SheetEntry:
    name: str
    part: str
    is_visible: bool


class Package:
    def __init__(self, file: Path | IO[bytes]) -> None:
        try:
            with zipfile.ZipFile(file) as archive:
                self.parts = {name: archive.read(name) for name in archive.namelist()}
            self.workbook = self.related("", "officeDocument")[0]
            book = ElementTree.fromstring(self.parts[self.workbook])
        except (zipfile.BadZipFile, KeyError, IndexError, ElementTree.ParseError) as error:
            raise ValueError(f"{file} is no xlsx workbook. Save it as one, or as CSV.") from error
        parts = self._relations(self.workbook, "worksheet")
        self.sheets = [
            SheetEntry(sheet.attrib["name"], parts[key], sheet.get("state", "visible") == "visible")
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for attribute, key in sheet.items()
            if attribute.endswith("}id") and key in parts
        ]
        is_mac = any(x.get("date1904") in ("1", "true") for x in book.iterfind("{*}workbookPr"))
        self.epoch = np.datetime64("1904-01-01" if is_mac else "1899-12-30", "ms")

    def _relations(self, part: str, kind: str) -> dict[str, str]:
        folder, name = posixpath.split(part)
        listing = self.parts.get(posixpath.join(folder, "_rels", f"{name}.rels"), b"<none/>")
        return {
            each.attrib["Id"]: posixpath.normpath(
                posixpath.join("/", folder, each.attrib["Target"])
            ).lstrip("/")
            for each in ElementTree.fromstring(listing)
            if each.attrib["Type"].endswith(f"/{kind}")
        }

    def related(self, part: str, kind: str) -> list[str]:
        """The parts of one kind that a part refers to."""
        return [name for name in self._relations(part, kind).values() if name in self.parts]

    def __getitem__(self, part: str) -> str:
        return self.parts[part].decode()

    def __setitem__(self, part: str, xml: str) -> None:
        self.parts[part] = xml.encode()

    def shared_strings(self) -> list[str]:
        xml = "".join(self[part] for part in self.related(self.workbook, "sharedStrings"))
        return [text_of(item) for item in re.split(rf"<{PREFIX}si\b", xml)[1:]]

    def number_formats(self) -> list[str]:
        """The number format of each cell style."""
        from openpyxl.styles.numbers import BUILTIN_FORMATS

        # These numbers stand for dates in the East Asian editions.
        codes = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd") | BUILTIN_FORMATS
        for part in self.related(self.workbook, "styles"):
            styles = ElementTree.fromstring(self.parts[part])
            for each in styles.iterfind("{*}numFmts/{*}numFmt"):
                codes[int(each.attrib["numFmtId"])] = each.attrib["formatCode"]
            used = styles.iterfind("{*}cellXfs/{*}xf")
            return [codes.get(int(style.get("numFmtId", 0)), "") for style in used]
        return []

    def recalculate_on_opening(self) -> None:
        """Formulas keep their stored results, which a spreadsheet program is asked to renew."""
        xml = re.sub(r' fullCalcOnLoad="\w+"', "", self[self.workbook])
        xml, n_found = re.subn(rf"<{PREFIX}calcPr\b", r'\g<0> fullCalcOnLoad="1"', xml)
        if not n_found:
            *_, last = re.finditer(
                rf"</({PREFIX})(?:sheets|functionGroups|externalReferences|definedNames)>", xml
            )
            xml = f'{xml[: last.end()]}<{last[1]}calcPr fullCalcOnLoad="1"/>{xml[last.end() :]}'
        self[self.workbook] = xml

    def save(self, path: Path) -> None:
        with zipfile.ZipFile(
            path, "w", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION_LEVEL
        ) as archive:
            for name, content in self.parts.items():
                archive.writestr(name, content)


def text_of(xml: str) -> str:
    """The text in a string's XML, be it plain or rich."""
    text = "".join(_RUN.findall(_PHONETIC.sub("", xml) if "rPh" in xml else xml))
    return decoded(text)


def decoded(text: str) -> str:
    return _ESCAPED.sub(lambda x: chr(int(x[1], 16)), unescape(text))

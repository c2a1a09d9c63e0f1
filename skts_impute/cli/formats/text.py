"""CSV and its kin."""

import csv
import io
import re
from itertools import pairwise
from pathlib import Path

from .table import Edits, Table


class TextTable(Table):
    """Delimited text. Lines without a change are copied, and in the others all other fields."""

    def __init__(self, path: Path, encoding: str) -> None:
        import clevercsv

        self.encoding = encoding
        try:
            # Bytes of another 8-bit encoding pass through untouched.
            text = path.read_bytes().decode(encoding, "surrogateescape")
        except (LookupError, UnicodeError) as error:
            raise ValueError(
                f"{path} cannot be read with --encoding {encoding}: {error}."
            ) from error
        if "\0" in text:
            raise ValueError(
                f"{path} is not {encoding} text. If it is text, try --encoding utf-16."
            )
        self.mark = "\ufeff" * text.startswith("\ufeff")
        text = text.removeprefix("\ufeff")
        lines, legible = (
            io.StringIO(each, newline="").readlines()
            for each in (text, text.encode(errors="backslashreplace").decode())
        )
        found = clevercsv.Sniffer().sniff("".join(legible[:100]), delimiters=[",", ";", "\t", "|"])
        self.delimiter = (found and found.delimiter) or ","
        reader = csv.reader(legible, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        grid, stops = [], [0]
        try:
            for fields in reader:
                grid.append([*map(str.strip, fields)] or [""])
                stops.append(reader.line_num)
        except csv.Error as error:
            raise ValueError(
                f"Line {stops[-1] + 1} of {path} has a stray quote ({error})."
            ) from error
        self.records = {a + 1: "".join(lines[a:b]) for a, b in pairwise(stops)}
        self._take(grid, list(self.records))
        self.width = len(grid[stops.index(self.header - 1)])
        surplus = self.cells.iloc[:, self.width :].fillna("").ne("").any(axis=1)
        if surplus.any():
            raise ValueError(
                f"Line {surplus.idxmax()} of {path} has more fields than the {self.width} of the "
                f"header on line {self.header}. Quote any {self.delimiter!r} inside a value."
            )
        self.cells = self.cells.iloc[:, : self.width].fillna("")

    def write(self, path: Path, edits: Edits) -> None:
        added = self._new_columns(edits)
        places = {name: place for place, name in enumerate([*self.cells.columns, *added])}
        changes: dict[int, dict[int, str]] = {}
        for name, values in edits.cells.items():
            spell = edits.spell.get(name, str)
            for row, value in zip(values.index.tolist(), values.tolist(), strict=True):
                changes.setdefault(row, {})[places[name]] = spell(value)
        newline = self.records[self.header][len(self.records[self.header].rstrip("\r\n")) :]

        def edit(record: str, fields: dict[int, str]) -> str:
            body = record.rstrip("\r\n")
            raw = self._split(body)
            raw = (
                raw[: self.width]
                + [""] * (len(places) - len(raw[: self.width]))
                + raw[self.width :]
            )
            for place, text in fields.items():
                raw[place] = self._quote(text)
            return self.delimiter.join(raw) + record[len(body) :]

        records, numbers = dict(self.records), self.cells.index.tolist()
        if added:
            records[self.header] = edit(
                records[self.header], {places[name]: name for name in added}
            )
        last = self.header
        for row, source in enumerate(edits.rows.tolist()):
            if source < 0:
                records[last] = records[last].rstrip("\r\n") + newline + edit(newline, changes[row])
                continue
            last = numbers[source]
            if added or row in changes:
                records[last] = edit(records[last], changes.get(row, {}))
        text = self.mark + "".join(records.values())
        path.write_bytes(text.encode(self.encoding, "surrogateescape"))

    def _split(self, body: str) -> list[str]:
        """Fields exactly as they are spelled, quotes and all."""
        if '"' not in body:
            return body.split(self.delimiter)
        mark = re.escape(self.delimiter)
        return re.findall(rf'( *(?:"[^"]*")+|[^{mark}]*){mark}', body + self.delimiter)

    def _quote(self, text: str) -> str:
        needs_quotes = self.delimiter in text or '"' in text or "\n" in text or "\r" in text
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text

"""Files as tables of cells, which are written back with nothing changed but what is asked."""

import csv
import io
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_KINDS = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}
_UNREADABLE = (".xls", ".xlsm", ".ods", ".zip", ".gz", ".json", ".feather")


@dataclass
class Edits:
    """A table as it is to be written.

    Attributes
    ----------
    rows : ndarray
        For each output row, its position among the table's cells; -1 for a new one.
    cells : dict of Series
        For each column, old or new, the values to put in it, indexed by output row.
    spell : dict of functions
        How a column's numbers are written as text.
    """

    rows: np.ndarray
    cells: dict[str, pd.Series] = field(default_factory=dict)
    spell: dict[str, Callable[[Any], str]] = field(default_factory=dict)


class Table:
    """``cells`` has a unique label for each column, and the file's row numbers as its index."""

    cells: pd.DataFrame
    delimiter = ""

    def write(self, path: Path, edits: Edits) -> None:
        raise NotImplementedError

    def _take(self, grid: Sequence[Sequence[Any]], numbers: Sequence[int]) -> None:
        """Find the header under any title, and keep the rows below it that are not empty."""
        cells = pd.DataFrame(grid, index=numbers, dtype=object)
        is_set = cells.notna() & (cells != "")
        counts = is_set.sum(axis=1)
        if np.count_nonzero(counts) < 2:
            raise ValueError("The file has no rows under a header. Give it both.")
        widest = counts.iloc[:200].max()
        is_header = (counts > 0.6 * widest) & (counts >= min(widest, 2))
        self.header = first = int(is_header.idxmax())
        # Under a header, a row with no cell at all is spacing; in a lone column it is a gap.
        is_row = (counts > 0) | ((cells.shape[1] == 1) & (cells.index < counts[counts > 0].index[-1]))
        self.cells = cells[(cells.index > first) & is_row].set_axis(_labels(cells.loc[first]), axis=1)

    def _new_columns(self, edits: Edits) -> list[str]:
        return [name for name in edits.cells if name not in self.cells.columns]


def _labels(header: pd.Series) -> list[str]:
    names = ["" if pd.isna(name) else str(name).strip() for name in header]
    return [
        name if name and names.index(name) == number else f"{name or 'column'} #{number + 1}"
        for number, name in enumerate(names)
    ]


class TextTable(Table):
    """Delimited text. Lines without a change are copied, and in the others all other fields."""

    def __init__(self, path: Path, encoding: str) -> None:
        import clevercsv

        self.encoding = encoding
        try:
            # Bytes of another 8-bit encoding pass through untouched.
            text = path.read_bytes().decode(encoding, "surrogateescape")
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"{path} cannot be read with --encoding {encoding}: {error}.") from error
        if "\0" in text:
            raise ValueError(f"{path} is not {encoding} text. If it is text, try --encoding utf-16.")
        self.mark = "\ufeff" * text.startswith("\ufeff")
        lines = io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
        legible = [line.encode(errors="backslashreplace").decode() for line in lines]
        found = clevercsv.Sniffer().sniff("".join(legible[:100]), delimiters=[",", ";", "\t", "|"])
        self.delimiter = (found and found.delimiter) or ","
        reader = csv.reader(legible, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        grid, stops = [], [0]
        try:
            for fields in reader:
                grid.append([each.strip() for each in fields] or [""])
                stops.append(reader.line_num)
        except csv.Error as error:
            raise ValueError(f"Line {stops[-1] + 1} of {path} has a stray quote ({error}).") from error
        self.records = {a + 1: "".join(lines[a:b]) for a, b in zip(stops, stops[1:], strict=False)}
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
            raw = raw[: self.width] + [""] * (len(places) - len(raw[: self.width])) + raw[self.width :]
            for place, text in fields.items():
                raw[place] = self._quote(text)
            return self.delimiter.join(raw) + record[len(body) :]

        records, numbers = dict(self.records), self.cells.index.tolist()
        if added:
            records[self.header] = edit(records[self.header], {places[name]: name for name in added})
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
        needs_quotes = any(mark in text for mark in (self.delimiter, '"', "\n", "\r"))
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self.arrow = pyarrow.parquet.read_table(path)
        self.cells = self.arrow.to_pandas(ignore_metadata=True, date_as_object=False)
        self.cells.index += 1

    def write(self, path: Path, edits: Edits) -> None:
        import pyarrow.compute
        import pyarrow.parquet

        table = self.arrow.take(pyarrow.array(edits.rows, mask=edits.rows < 0))
        for name, values in edits.cells.items():
            if name not in self.cells.columns:
                table = table.append_column(name, pyarrow.array(values.reindex(range(len(table)))))
                continue
            place, old = table.column_names.index(name), table[name].combine_chunks()
            is_text = pyarrow.types.is_string(old.type) or pyarrow.types.is_large_string(old.type)
            values = values.map(edits.spell.get(name, str)) if is_text else values
            plain = old.dictionary_decode() if pyarrow.types.is_dictionary(old.type) else old
            new = pyarrow.array(values.sort_index().tolist()).cast(plain.type, safe=False)
            changed = np.isin(np.arange(len(table)), values.index)
            column = pyarrow.compute.replace_with_mask(plain, pyarrow.array(changed), new)
            table = table.set_column(place, name, column if plain is old else column.dictionary_encode())
        pyarrow.parquet.write_table(table, path)


class SheetTable(Table):
    """One sheet of a workbook. The other sheets, the formulas and the styles stay."""

    def __init__(self, path: Path, sheet: str | None) -> None:
        import openpyxl

        try:
            self.book, values = (openpyxl.load_workbook(path, data_only=each) for each in (False, True))
        except (zipfile.BadZipFile, KeyError) as error:
            raise ValueError(f"{path} is no xlsx workbook. Save it as one, or as CSV.") from error
        if sheet is not None and sheet not in self.book.sheetnames:
            raise ValueError(f"--sheet {sheet!r} is not among {self.book.sheetnames}.")
        self.sheet = self.book[sheet] if sheet else self.book.worksheets[0]
        grid = list(values[self.sheet.title].values)
        self._take(grid, range(1, len(grid) + 1))

    def write(self, path: Path, edits: Edits) -> None:
        sheet, is_new = self.sheet, edits.rows < 0
        sources = np.where(is_new, 0, self.cells.index[edits.rows])
        after = np.maximum.accumulate(np.maximum(sources, self.header))
        for number, count in reversed(list(zip(*np.unique(after[is_new], return_counts=True), strict=True))):
            sheet.insert_rows(int(number) + 1, int(count))
        numbers = after + np.cumsum(is_new)
        for place, name in enumerate([*self.cells.columns, *self._new_columns(edits)], start=1):
            if place > self.cells.shape[1]:
                put(sheet.cell(self.header, place), name)
            for row, value in edits.cells.get(name, {}).items():
                if (cell := sheet.cell(int(numbers[row]), place)).data_type != "f":
                    put(cell, value)
                    if is_new[row]:
                        cell.number_format = sheet.cell(int(numbers[~is_new][0]), place).number_format
        self.book.save(path)


def put(cell: Any, value: Any) -> None:
    """Text stays text, even if it starts like a formula."""
    cell.value = value.tz_localize(None) if isinstance(value, pd.Timestamp) else value
    if isinstance(value, str):
        cell.data_type = "s"


def kind_of(path: Path) -> str:
    if path.suffix.lower() in _UNREADABLE:
        raise ValueError(f"{path}: {path.suffix} files are not supported. Use CSV, TSV, Parquet or xlsx.")
    return _KINDS.get(path.suffix.lower(), "text")


def open_table(path: Path, encoding: str, sheet: str | None) -> Table:
    path.stat()
    kind = kind_of(path)
    if kind == "text":
        return TextTable(path, encoding)
    return ParquetTable(path) if kind == "parquet" else SheetTable(path, sheet)


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """For an output of another kind than the input."""
    if kind_of(path) == "text":
        frame.to_csv(path, index=False, sep="\t" if path.suffix.lower() == ".tsv" else ",")
    elif kind_of(path) == "parquet":
        mixed = [name for name in frame if pd.api.types.infer_dtype(frame[name]).startswith("mixed")]
        frame.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False)
    else:
        import openpyxl

        book = openpyxl.Workbook()
        for row, values in enumerate([frame.columns, *frame.itertuples(index=False)], start=1):
            for place, value in enumerate(values, start=1):
                put(book.active.cell(row, place), None if pd.isna(value) else value)
        book.save(path)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A temporary name that becomes ``path`` only if all goes well."""
    path = path.resolve()
    temporary = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        shutil.rmtree(temporary) if temporary.is_dir() else temporary.unlink(missing_ok=True)


def check_targets(source: Path, *targets: Path | None) -> None:
    taken = [source]
    for target in filter(None, targets):
        for other in taken:
            is_same = target.exists() and other.exists() and target.samefile(other)
            if is_same or other.resolve() in (target.resolve(), *target.resolve().parents):
                raise ValueError(f"Writing {target} would change {other}. Choose another name.")
        if not target.resolve().parent.is_dir():
            raise ValueError(f"There is no folder {target.parent} to write in. Create it first.")
        if target.exists() and not target.is_file():
            raise ValueError(f"{target} exists and is no plain file. Choose a new name.")
        taken.append(target)

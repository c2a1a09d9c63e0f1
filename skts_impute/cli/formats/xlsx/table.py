"""The table on one sheet of a workbook."""

import io
from collections import defaultdict
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
from openpyxl.utils import get_column_letter

from ... import cells as arrow
from ...cells import TEXT, Cells
from ...options import ReadOptions
from ...reading.source import Source
from ..grid import Grid
from ..table import Edits
from .package import Package
from .references import Insertion
from .sheet import EMPTY, SheetCells, SheetXml

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384
_TIME_FORMATS = {
    pa.types.is_timestamp: "yyyy-mm-dd hh:mm:ss",
    pa.types.is_date: "yyyy-mm-dd",
    pa.types.is_time: "hh:mm:ss",
    pa.types.is_duration: "[h]:mm:ss",
}


class SheetTable:
    def __init__(self, options: ReadOptions) -> None:
        package = Package(options.input)
        sheets = [
            sheet
            for sheet in package.sheets
            if (sheet.is_visible if options.sheet is None else sheet.name == options.sheet)
        ]
        if not sheets:
            names = [sheet.name for sheet in package.sheets]
            raise ValueError(f"--sheet {options.sheet!r} is not among {names}.")
        self._path, self._sheet = options.input, sheets[0]
        self._cells = cells = SheetCells.read(SheetXml(package[self._sheet.part]), package)

        n_rows, n_columns = cells.places.shape
        counts = np.count_nonzero(cells.kinds[cells.places] != EMPTY, axis=1)
        grid = Grid(cells.line, np.full(n_rows, n_columns), counts, options)
        self._extent = extent = grid.find_table()
        places, is_locked = cells.places[extent.rows].T, cells.is_locked[extent.rows].T
        self.source = Source(
            cells={name: cells.values(places[at]) for at, name in enumerate(extent.names)},
            lines=extent.rows + 1,
            has_header=extent.header is not None,
            locked=dict(zip(extent.names, is_locked, strict=False)),
        )
        self.place = f"sheet {self._sheet.name!r}, {extent.describe(np.arange(n_rows) + 1)}"

    def write(self, path: Path, edits: Edits) -> None:
        package, rows, extent = Package(self._path), edits.rows, self._extent
        added, old_numbers = np.flatnonzero(rows.is_added), self.source.lines[rows.sources]
        above = np.maximum.accumulate(np.where(rows.is_added, 0, old_numbers))
        numbers = above + np.cumsum(rows.is_added)
        # New columns go beyond all that the sheet holds.
        n_rows, n_columns = self._cells.places.shape
        new_names = [name for name in edits.changes if name not in extent.names]
        columns = {name: at for at, name in enumerate(extent.names)}
        columns |= {name: n_columns + at for at, name in enumerate(new_names)}
        shape = n_rows + len(added), n_columns + len(new_names)
        _check_size(*shape)
        if len(added):
            Insertion(self._sheet, above[added].tolist()).apply(package)

        xml = SheetXml(package[self._sheet.part])
        new = _NewCells(xml, package.epoch)
        for name, column in columns.items():
            styles = self._styles(column, rows.sources)
            if name in rows.copied:
                values = arrow.take(self.source.cells[name], rows.sources[added])
                new.add(column, numbers[added], values, styles[added])
            if change := edits.changes.get(name):
                is_written_out = name in extent.names and arrow.is_text(self.source.cells[name])
                values = change.texts() if is_written_out else change.values
                new.add(column, numbers[change.rows], values, styles[change.rows])
            if name in new_names and extent.header is not None:
                style = self._cells.styles[self._cells.places[extent.header, -1:]]
                new.add(column, np.array([extent.header + 1]), pa.array([name], TEXT), style)
        models = numbers[~rows.is_added][rows.sources[added]]
        xml.put(new.rows, dict(zip(numbers[added].tolist(), models.tolist(), strict=True)))
        xml.set_extent(*shape)
        package[self._sheet.part] = str(xml)
        if new.rows:
            package.recalculate_on_opening()
        package.save(path)

    def _styles(self, column: int, sources: np.ndarray) -> np.ndarray:
        """Each cell's style; where the sheet has no such cell, the column's commonest."""
        cells = self._cells
        if column >= cells.places.shape[1]:
            return np.zeros(len(sources), dtype=int)
        places = cells.places[self._extent.rows[sources], column]
        is_present = places < len(cells.styles) - 1
        usual = np.bincount(cells.styles[places[is_present]], minlength=1).argmax()
        return np.where(is_present, cells.styles[places], usual)


class _NewCells:
    """The XML of cells to write, by row and column letter."""

    def __init__(self, xml: SheetXml, epoch: np.datetime64) -> None:
        self._xml, self._epoch = xml, epoch
        self.rows: dict[int, dict[str, str]] = defaultdict(dict)

    def add(self, column: int, numbers: np.ndarray, values: pa.Array, styles: np.ndarray) -> None:
        letter, contents = get_column_letter(column + 1), self._xml.contents(values, self._epoch)
        for number, style, content in zip(numbers.tolist(), styles.tolist(), contents, strict=True):
            self.rows[number][letter] = f'{letter}{number}" s="{style}"{content}'


def write_workbook(path: Path, cells: Cells) -> None:
    """A new workbook that holds the table alone."""
    n_rows = len(next(iter(cells.values())))
    _check_size(n_rows + 1, len(cells))
    book, buffer, styles = openpyxl.Workbook(), io.BytesIO(), []
    for at, column in enumerate(cells.values(), start=1):
        cell = book.active.cell(1, at)
        for is_of_type, code in _TIME_FORMATS.items():
            if is_of_type(column.type):
                cell.number_format = code
                book.active.column_dimensions[cell.column_letter].width = len(code) + 2
        styles.append(cell.style_id)
    book.save(buffer)

    package = Package(buffer)
    xml = SheetXml(package[package.sheets[0].part])
    new = _NewCells(xml, package.epoch)
    for at, (name, column) in enumerate(cells.items()):
        new.add(at, np.array([1]), pa.array([name], TEXT), np.array([0]))
        new.add(at, np.arange(n_rows) + 2, column, np.full(n_rows, styles[at]))
    xml.put(new.rows, models={})
    xml.set_extent(n_rows + 1, len(cells))
    package[package.sheets[0].part] = str(xml)
    package.save(path)


def _check_size(n_rows: int, n_columns: int) -> None:
    if n_rows > _MOST_ROWS or n_columns > _MOST_COLUMNS:
        raise ValueError(
            f"{n_rows:,} rows of {n_columns:,} columns do not fit on a sheet. Write CSV or Parquet."
        )

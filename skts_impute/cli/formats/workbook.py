"""xlsx workbooks."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .table import Edits, Table


class SheetTable(Table):
    """One sheet of a workbook. The other sheets, the formulas and the styles stay."""

    def __init__(self, path: Path, sheet: str | None) -> None:
        import openpyxl

        try:
            self.book = openpyxl.load_workbook(path)
        except (zipfile.BadZipFile, KeyError) as error:
            raise ValueError(f"{path} is no xlsx workbook. Save it as one, or as CSV.") from error
        if sheet is not None and sheet not in self.book.sheetnames:
            raise ValueError(f"--sheet {sheet!r} is not among {self.book.sheetnames}.")
        self.sheet = self.book[sheet] if sheet else self.book.worksheets[0]
        has_formulas = any(cell.data_type == "f" for row in self.sheet.rows for cell in row)
        results = openpyxl.load_workbook(path, data_only=True) if has_formulas else self.book
        grid = list(results[self.sheet.title].values)
        self._take(grid, range(1, len(grid) + 1))

    def write(self, path: Path, edits: Edits) -> None:
        sheet, is_new = self.sheet, edits.rows < 0
        sources = np.where(is_new, 0, self.cells.index[edits.rows])
        after = np.maximum.accumulate(np.maximum(sources, self.header))
        for number, count in reversed(
            list(zip(*np.unique(after[is_new], return_counts=True), strict=True))
        ):
            sheet.insert_rows(int(number) + 1, int(count))
        numbers = after + np.cumsum(is_new)
        for place, name in enumerate([*self.cells.columns, *self._new_columns(edits)], start=1):
            if place > self.cells.shape[1]:
                put(sheet.cell(self.header, place), name)
            for row, value in edits.cells.get(name, {}).items():
                if (cell := sheet.cell(int(numbers[row]), place)).data_type != "f":
                    put(cell, value)
                    if is_new[row]:
                        cell.number_format = sheet.cell(
                            int(numbers[~is_new][0]), place
                        ).number_format
        self.book.save(path)


def put(cell: Any, value: Any) -> None:
    """Text stays text, even if it starts like a formula."""
    cell.value = value.tz_localize(None) if isinstance(value, pd.Timestamp) else value
    if isinstance(value, str):
        cell.data_type = "s"

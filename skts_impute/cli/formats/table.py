"""A file as a table of cells, to be written back with nothing changed but what is asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..numbers import BLANKS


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
        width = max(map(len, grid), default=0)
        padded = [[*row, *[None] * (width - len(row))] for row in grid]
        cells = pd.DataFrame(padded, index=numbers, dtype=object)
        is_set = cells.notna() & (cells != "")
        counts = is_set.sum(axis=1)
        if np.count_nonzero(counts) < 2:
            raise ValueError("The file has no rows under a header. Give it both.")
        widest = counts.iloc[:200].max()
        is_header = (counts > 0.6 * widest) & (counts >= min(widest, 2))
        self.header = first = int(is_header.idxmax())
        # Under a header, a row with no cell at all is spacing; in a lone column it is a gap.
        is_row = (counts > 0) | (
            (cells.shape[1] == 1) & (cells.index < counts[counts > 0].index[-1])
        )
        is_row &= cells.index > first
        if is_row.sum() > 2 and _holds_units(cells.loc[is_row.idxmax()]):
            is_row[is_row.idxmax()] = False
        self.cells = cells[is_row].set_axis(_labels(cells.loc[first]), axis=1)

    def _new_columns(self, edits: Edits) -> list[str]:
        return [name for name in edits.cells if name not in self.cells.columns]


def _holds_units(row: pd.Series) -> bool:
    """Whether a row is a second line of the header, as loggers write: words, and no number."""
    texts = [text for cell in row.dropna() if (text := str(cell).lower()) not in BLANKS]
    return 2 * len(texts) >= max(len(row), 3) and not any(
        text.lstrip("+-.")[:1].isdigit() for text in texts
    )


def _labels(header: pd.Series) -> list[str]:
    names = ["" if pd.isna(name) else str(name).strip() for name in header]
    return [
        name if name and names.index(name) == number else f"{name or 'column'} #{number + 1}"
        for number, name in enumerate(names)
    ]

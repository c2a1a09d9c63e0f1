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
    empty_rows = pd.Index([], dtype=int)

    def write(self, path: Path, edits: Edits) -> None:
        raise NotImplementedError

    def _take(self, grid: Sequence[Sequence[Any]], numbers: Sequence[int]) -> None:
        """Find the header under any title, and keep the rows below it that are not empty."""
        lengths = np.fromiter(map(len, grid), int)
        padding = [None] * lengths.max(initial=0)
        padded = [[*row, *padding[len(row) :]] for row in grid]
        cells = pd.DataFrame(padded, index=numbers, dtype=object)
        values = cells.to_numpy()
        counts = pd.Series(np.count_nonzero(pd.notna(values) & (values != ""), axis=1), cells.index)
        if np.count_nonzero(counts) < 2:
            raise ValueError("The file has no rows under a header. Give it both.")
        widest = counts.iloc[:200].max()
        is_header = (counts > 0.6 * widest) & (counts >= min(widest, 2))
        self.header = last_of_header = int(is_header.idxmax())
        rows = counts.index[(counts > 0) & (counts.index > self.header)]
        if len(rows) > 2 and _holds_units(cells.loc[rows[0]]):
            last_of_header, rows = rows[0], rows[1:]
        cells = cells.set_axis(_labels(cells.loc[self.header]), axis=1)
        self.cells = cells.loc[rows]
        # A bare line is spacing; one with every field, though empty, may be a step with no reading.
        has_fields = lengths >= counts[self.header]
        is_within = (counts.index > last_of_header) & (counts.index < rows.max())
        self.empty_rows = counts.index[has_fields & is_within & (counts == 0)]

    def keep_empty_rows(self) -> None:
        self.cells = self.cells.reindex(self.cells.index.union(self.empty_rows))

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

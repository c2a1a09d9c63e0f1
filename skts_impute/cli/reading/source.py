"""What every format gives to be read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..cells import Cells

#: The most columns that an error lists.
MOST_NAMED = 30


class NoTableError(ValueError):
    """There are no rows of readings where the table was looked for."""


@dataclass(frozen=True, eq=False)
class Source:
    """A table's cells, with what only its file knows of them.

    Attributes
    ----------
    lines : ndarray
        The number by which the user knows each row.
    labels : list of str
        Columns that label the rows, such as a stored pandas index.
    locked : dict of ndarray of bool
        For some columns, the cells that cannot be written, such as formulas.
    """

    cells: Cells
    lines: np.ndarray
    delimiter: str = ""
    has_header: bool = True
    labels: Sequence[str] = ()
    locked: dict[str, np.ndarray] = field(default_factory=dict)


def named_columns(cells: Cells, option: str, given: Sequence[str]) -> list[str]:
    if list(given) == ["none"] and "none" not in cells:
        return []
    names = [part for name in given for part in ([name] if name in cells else name.split(","))]
    for name in names:
        if name not in cells:
            raise ValueError(
                f"{option} {name!r} is not among the columns {list(cells)[:MOST_NAMED]}."
            )
    return list(dict.fromkeys(names))

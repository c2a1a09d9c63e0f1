"""Numbers as people write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

BLANKS = {"", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "<na>", "#n/a", "#na"}
BLANKS |= {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "?", ".", "\\n"}
_MOST_DECIMALS = 10
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


class _Notation:
    """Numbers with one decimal mark, and any of the other marks between their thousands."""

    def __init__(self, decimal: str) -> None:
        self.decimal, groups = decimal, _SPACES + ",."[decimal == ","]
        whole = rf"[1-9]\d{{0,2}}(?:[{re.escape(groups)}]\d{{3}})+|\d+"
        point = re.escape(decimal)
        number = rf"[-+\N{{MINUS SIGN}}]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)"
        self.fits = re.compile(rf"{number}(?:[eE][-+\N{{MINUS SIGN}}]?\d+)?").fullmatch
        self.plain = str.maketrans(decimal + "\N{MINUS SIGN}", ".-", groups)

    def parse(self, text: str) -> float:
        return float(text.translate(self.plain)) if self.fits(text) else np.nan

    def decimals(self, text: str) -> int:
        """How many the text is written with; -1 if it has an exponent."""
        return -1 if "e" in text.lower() else len(text.partition(self.decimal)[2])


_NOTATIONS = {mark: _Notation(mark) for mark in ".,"}


def find_decimal(cells: pd.DataFrame, delimiter: str) -> str:
    """The decimal mark that the text cells bear out."""
    sample = cells.select_dtypes(["object", "string"]).iloc[:: len(cells) // 2000 + 1]
    texts = [x.strip() for x in pd.unique(sample.to_numpy().ravel()) if isinstance(x, str)]
    with_point, with_comma = ({x for x in texts if _NOTATIONS[mark].fits(x)} for mark in ".,")
    n_point, n_comma = len(with_point - with_comma), len(with_comma - with_point)
    if n_point or n_comma:
        return "," if n_comma > n_point else "."
    either = [x for x in texts if x in with_point and ("," in x or (delimiter == ";" and "." in x))]
    if either:
        raise ValueError(
            f"{either[0]!r} may have a decimal mark or a thousands mark. Say which the "
            "decimal mark is, with --decimal . or --decimal ,"
        )
    return "," if delimiter == ";" else "."


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column read as numbers, with the cells that are neither a number nor blank."""

    values: pd.Series
    strays: pd.Series
    decimal: str
    decimals: int | None
    is_padded: bool

    @classmethod
    def read(cls, cells: pd.Series, decimal: str, markers: Sequence[str]) -> Self:
        notation, is_single = _NOTATIONS[decimal], cells.dtype == "f4"
        marked = [_marker_value(marker, notation) for marker in markers]
        if cells.dtype.kind in "fiu":
            values = cells.to_numpy(dtype=float, na_value=np.nan)
            is_blank, written = np.isnan(values), np.full(len(cells), -1)
        else:
            values, is_blank, written = _from_cells(cells, notation, markers)
        is_blank |= np.isin(values, np.array(marked, dtype="f4" if is_single else float))
        is_reading = np.isfinite(values) & ~is_blank
        readings = pd.Series(np.where(is_reading, values, np.nan), cells.index)
        written = written[is_reading]
        is_padded = bool(len(written) and 0 <= written.min() == written.max())
        decimals = int(written[0]) if is_padded else count_decimals(values[is_reading], is_single)
        return cls(readings, cells[~is_reading & ~is_blank], decimal, decimals, is_padded)

    @property
    def is_numeric(self) -> bool:
        """Whether the column is meant as numbers, strays or no strays."""
        return 2 * self.values.count() >= len(self.strays)

    def checked(self, name: str) -> Self:
        if len(self.strays):
            stray, others = self.strays.iloc[0], len(self.strays) - 1
            raise ValueError(
                f"Row {self.strays.index[0]} has {str(stray)!r} in the numeric column {name!r}"
                + f", and {others} more cells there are no numbers" * bool(others)
                + f". If it means no reading, pass --missing {str(stray)!r}; or leave the column "
                "out with --columns."
            )
        return self

    def without_values(self) -> Self:
        return replace(self, values=self.values.iloc[:0].copy())

    def round(self, values: pd.Series) -> pd.Series:
        return (values if self.decimals is None else values.round(self.decimals)) + 0.0

    def spell(self, value: float) -> str:
        text = f"{value:.10g}" if self.decimals is None else f"{value:.{self.decimals}f}"
        if self.decimals and not self.is_padded:
            text = text.rstrip("0").rstrip(".")
        return text.replace(".", self.decimal)


def _marker_value(marker: str, notation: _Notation) -> float:
    """A marker may be typed as Python writes it, or as the file does."""
    value = pd.to_numeric(marker, errors="coerce")
    return notation.parse(marker) if np.isnan(value) else value


def _from_cells(
    cells: pd.Series, notation: _Notation, markers: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values, which cells are blank, and how many decimals each was written with."""
    blanks = BLANKS | {marker.lower() for marker in markers}

    def read(cell: object) -> tuple[float, bool, int]:
        if isinstance(cell, str):
            text = cell.strip()
            return notation.parse(text), text.lower() in blanks, notation.decimals(text)
        is_number = pd.api.types.is_number(cell) and not isinstance(cell, bool | np.bool_)
        return float(cell) if is_number else np.nan, pd.isna(cell), -1  # type: ignore[arg-type]

    codes, distinct = pd.factorize(cells.to_numpy(dtype=object), use_na_sentinel=False)
    found = np.array([read(cell) for cell in distinct], dtype="f8,?,i2")[codes]
    return found["f0"], found["f1"], found["f2"]


def count_decimals(readings: np.ndarray, is_single: bool = False) -> int | None:
    """The fewest decimals that spell every reading; None if they are given in full."""
    tolerance = np.abs(readings) * (2e-7 if is_single else 1e-13)
    for decimals in range(_MOST_DECIMALS + 1):
        if (np.abs(readings.round(decimals) - readings) <= tolerance).all():
            return decimals
    return None

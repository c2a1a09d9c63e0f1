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


def _pattern(decimal: str) -> str:
    group, point = re.escape(_SPACES + ",."[decimal == ","]), re.escape(decimal)
    whole = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+"
    return rf"[-+]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"


def find_decimal(cells: pd.DataFrame, delimiter: str) -> str:
    """The decimal mark that the text cells bear out."""
    sample = cells.select_dtypes(["object", "string"]).iloc[:: len(cells) // 2000 + 1]
    texts = pd.Series(
        [x for x in pd.unique(sample.to_numpy().ravel()) if isinstance(x, str)], dtype=object
    )
    with_point, with_comma = (texts.str.fullmatch(_pattern(mark)).astype(bool) for mark in ".,")
    n_point, n_comma = (with_point & ~with_comma).sum(), (with_comma & ~with_point).sum()
    if n_point or n_comma:
        return "," if n_comma > n_point else "."
    either = texts[
        with_point & texts.str.contains("[,.]" if delimiter == ";" else ",").astype(bool)
    ]
    if len(either):
        raise ValueError(
            f"{either.iloc[0]!r} may have a decimal mark or a thousands mark. Say which the "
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
        written = pd.Series([], dtype=int)
        if cells.dtype.kind in "fiu":
            values, is_blank = cells.astype(float), cells.isna()
        else:
            values, is_blank, written = _from_cells(cells, decimal, markers)
        marked = _parse(pd.Series(list(markers), dtype=object), decimal)
        marked = [
            *pd.to_numeric(pd.Series(list(markers), dtype=object), errors="coerce").fillna(marked)
        ]
        is_blank |= values.isin(
            np.array(marked, dtype=cells.dtype if cells.dtype == "f4" else float)
        )
        values = values.mask(is_blank | np.isinf(values))
        strays = cells[values.isna() & ~is_blank]
        written = written[values.notna()[written.index]]
        is_padded = written.nunique() == 1 and written.iloc[0] >= 0
        decimals = (
            int(written.iloc[0]) if is_padded else count_decimals(values, cells.dtype == "f4")
        )
        return cls(values, strays, decimal, decimals, is_padded)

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


def _from_cells(
    cells: pd.Series, decimal: str, markers: Sequence[str]
) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The values, which cells are blank, and how many decimals each text cell was written with."""
    codes, distinct = pd.factorize(cells.astype(object), use_na_sentinel=False)
    known = pd.Series(distinct, dtype=object)
    texts = (
        known[known.map(lambda cell: isinstance(cell, str))]
        .astype(object)
        .str.strip()
        .str.replace("\N{MINUS SIGN}", "-")
    )
    is_number = known.map(
        lambda cell: pd.api.types.is_number(cell) and not isinstance(cell, bool | np.bool_)
    )
    values = known.where(is_number).astype(float).fillna(_parse(texts, decimal))
    blanks = BLANKS | {marker.lower() for marker in markers}
    is_blank = known.isna() | texts.str.lower().isin(blanks).reindex(known.index, fill_value=False)
    written = texts.map(lambda text: -1 if "e" in text.lower() else len(text.partition(decimal)[2]))
    by_cell = [each.reindex(codes).set_axis(cells.index) for each in (values, is_blank, written)]
    return by_cell[0], by_cell[1], by_cell[2].dropna()


def _parse(texts: pd.Series, decimal: str) -> pd.Series:
    plain = str.maketrans(decimal, ".", _SPACES + ",."[decimal == ","])
    numbers = texts[texts.str.fullmatch(_pattern(decimal)).astype(bool)]
    return numbers.map(lambda text: float(text.translate(plain))).astype(float).reindex(texts.index)


def count_decimals(values: pd.Series, is_single: bool = False) -> int | None:
    """The fewest decimals that spell every reading; None if they are given in full."""
    readings = values.dropna().to_numpy(dtype=float)
    for decimals in range(_MOST_DECIMALS + 1):
        if np.allclose(
            readings.round(decimals), readings, rtol=2e-7 if is_single else 1e-13, atol=0
        ):
            return decimals
    return None

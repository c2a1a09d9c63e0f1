"""Kinds of column, and readings that cannot be true. A new kind is one file, named in `KINDS`."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..panel import Panel
from .base import Kind
from .category import Category
from .circular import Circular
from .column import SAMPLE_ROWS, Column, sampled_columns
from .cumulative import Cumulative
from .intermittent import Intermittent
from .positive import Positive
from .static import Static

#: In the order in which they are tried.
KINDS: dict[str, type[Kind]] = {
    kind.name: kind
    for kind in (Static, Category, Circular, Cumulative, Intermittent, Positive, Kind)
}


def choose_kinds(
    panel: Panel, wanted: Sequence[Any], names: Sequence[Hashable], levels: Collection[int]
) -> tuple[list[Kind], np.ndarray]:
    """Each feature's kind, and whether it was inferred. Features in ``levels`` are no numbers."""
    kinds = []
    for number, (sample, label) in enumerate(zip(sampled_columns(panel), wanted, strict=True)):
        column = Column(panel.feature(number))
        extremes = panel.extremes[:, number]
        if label is None or label == "auto":
            candidates = [Static] if number in levels else KINDS.values()
            kind = _recognise(candidates if label else [], sample, column, *extremes)
        else:
            kind = _declare(label, column, names[number], number in levels)
        if number in levels:
            codes = Category.declare(column)
            kind = replace(kind, base=codes) if isinstance(kind, Static) else codes
        kinds.append(kind)
    inferred = np.array([label == "auto" for label in wanted])
    for candidate in KINDS.values():
        numbers = [n for n, kind in enumerate(kinds) if type(kind) is candidate and inferred[n]]
        for number in (
            candidate.doubted(panel.spread_sample(SAMPLE_ROWS), numbers) if numbers else ()
        ):
            kinds[number] = Kind()
    return kinds, inferred


def _recognise(
    candidates: Collection[type[Kind]],
    sample: Column,
    column: Column,
    lowest: float,
    highest: float,
) -> Kind:
    for candidate in candidates if lowest < highest else ():
        kind = candidate.recognise(sample, lowest, highest)
        if kind and candidate.needs_all_rows and sample.panel.n_rows < column.panel.n_rows:
            kind = candidate.recognise(column, lowest, highest)
        if kind:
            return kind
    return Kind()


def _declare(label: Any, column: Column, name: Hashable, has_levels: bool) -> Kind:
    kind, *arguments = label if isinstance(label, tuple | list) and label else [label]
    if not isinstance(kind, str) or kind not in KINDS or len(arguments) > (kind == "circular"):
        raise ValueError(
            f"The kind {label!r} of column {name!r} is not valid. Choose one of "
            f"{', '.join(map(repr, KINDS))}, ('circular', period) or 'auto'."
        )
    try:
        if has_levels and kind not in ("category", "static"):
            raise ValueError("it holds levels, not numbers")
        return KINDS[kind].declare(column, *arguments) if len(column.rows) else Kind()
    except ValueError as error:
        raise ValueError(
            f"Column {name!r} cannot be {kind!r}, since {error}. Correct it, or change its kind."
        ) from None

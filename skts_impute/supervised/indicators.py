"""A panel as a supervised model takes it, with indicators in place of levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..io.reading import Parsed
from ..kinds.base import Kind
from ..kinds.category import Category
from ..kinds.column import Column
from ..panel import Panel
from ..steps.kinds import Codec


@dataclass(frozen=True, eq=False)
class Indicators:
    """For each column of levels, by number: its indicators, and the level that each stands for."""

    categories: dict[int, Category]
    levels: dict[int, list[Any]]
    rows_are_series: bool

    @classmethod
    def fit(cls, parsed: Parsed) -> Self:
        if parsed.container.series is None:
            return cls({}, {}, rows_are_series=True)
        categories, levels = {}, {}
        for number, known in parsed.columns.levels.items():
            if len(known):
                categories[number] = kind = Category.declare(Column(parsed.panel.feature(number)))
                levels[number] = list(known[kind.levels[: kind.width].astype(int)])
        return cls(categories, levels, rows_are_series=False)

    def apply(self, parsed: Parsed) -> Panel:
        if self.rows_are_series and parsed.panel.n_features > 1:
            raise ValueError(
                "X is a panel, but fit saw a plain table, and read each of its rows as a series. "
                "Give both in the same form, with the same keys."
            )
        if not self.rows_are_series and parsed.container.series is None:
            raise ValueError(
                "X has no series, but fit saw a panel. Name the column that tells them apart in "
                "series_column, and give the steps before this one keep_keys=True."
            )
        if not self.categories:
            return parsed.panel
        kinds = [self.categories.get(number, Kind()) for number in range(parsed.panel.n_features)]
        return Codec(kinds).encode_panel(parsed.panel, causal=False)

    def feature_names(self, columns: Sequence[Any]) -> list[str]:
        if self.rows_are_series:
            return ["x"]
        suffixes = {n: [f"={level}" for level in levels] for n, levels in self.levels.items()}
        return [f"{name}{end}" for n, name in enumerate(columns) for end in suffixes.get(n, [""])]

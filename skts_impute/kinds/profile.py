"""All that ``fit`` concludes about each column before a method sees it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..io.columns import Columns, by_column
from ..io.diagnostics import warn_of_markers
from ..io.reading import Parsed
from ..panel import Panel
from . import choose_kinds
from .base import Kind
from .screen import MARKER, SPIKE, Screen


@dataclass(frozen=True, eq=False)
class Profile:
    """Each feature's kind, whether that was inferred, and the screen for suspect readings."""

    kinds: list[Kind]
    inferred: np.ndarray
    screen: Screen
    outliers: str

    @classmethod
    def fit(
        cls, parsed: Parsed, kinds: Any = "auto", outliers: str = "distrust", warn: bool = False
    ) -> tuple[Self, Panel]:
        """The profile for an imputer's ``kinds`` and ``outliers``, and the `trusted` panel.

        One spike can hide a kind, and some kinds jump by nature. So the screen is first tried on
        every feature, and then narrowed to the kinds that were found without its suspects.
        """
        panel, columns = parsed.panel, parsed.columns
        screen = Screen.fit(
            panel, range(panel.n_features) if outliers == "trust" else columns.not_numbers
        )
        reasons = screen.suspects(panel)
        wanted = by_column("kinds", kinds, columns.names, default="auto")
        found, inferred = choose_kinds(
            _without(panel, reasons), wanted, columns.names, columns.levels
        )
        profile = cls(found, inferred, screen.for_kinds(found), outliers)
        if outliers == "replace":
            return profile, profile.trusted(parsed)
        if reasons is not None:
            reasons[(reasons == SPIKE) & ~np.array([kind.may_spike for kind in found])] = 0
            warn_of_markers(parsed, (reasons == MARKER) & warn)
        return profile, _without(panel, reasons)

    def trusted(self, parsed: Parsed, causal: bool = False, warn: bool = False) -> Panel:
        """The panel with gaps in place of its suspects. Only new markers draw a warning."""
        reasons = self.screen.suspects(parsed.panel, causal, stuck=self.outliers == "replace")
        if warn and self.outliers == "distrust" and reasons is not None:
            is_new = ~np.isin(parsed.panel.values, np.concatenate(self.screen.markers))
            warn_of_markers(parsed, (reasons == MARKER) & is_new)
        return _without(parsed.panel, reasons)

    def reasons(self, panel: Panel) -> np.ndarray:
        """For each cell, 0 or the number of the reason to suspect it, stuck runs included."""
        reasons = self.screen.suspects(panel, stuck=True)
        return np.zeros(panel.values.shape, dtype=np.int8) if reasons is None else reasons

    def labels(self, columns: Columns) -> dict[Hashable, Any]:
        """The kinds by column, as the ``kinds`` parameter spells them."""
        pairs = enumerate(zip(columns.names, self.kinds, strict=True))
        return {name: kind.label for number, (name, kind) in pairs if number not in columns.unread}

    def markers(self, columns: Columns) -> dict[Hashable, list[Any]]:
        """By column, both those that the user declared and those that were found."""
        lists = zip(columns.names, columns.markers, self.screen.markers, strict=True)
        return {name: declared + found for name, declared, found in lists}


def _without(panel: Panel, reasons: np.ndarray | None) -> Panel:
    return panel if reasons is None else panel.hide(reasons > 0)

"""All that ``fit`` concludes about each column before a method sees it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..io.columns import by_column
from ..io.reading import Parsed
from ..panel import Panel
from . import choose_kinds
from .base import Kind
from .screen import SPIKE, Screen


@dataclass(frozen=True, eq=False)
class Profile:
    """Each feature's kind, whether that was inferred, and the screen unless all is trusted."""

    kinds: list[Kind]
    inferred: np.ndarray
    screen: Screen | None

    @classmethod
    def fit(
        cls, parsed: Parsed, kinds: Any = "auto", screened: bool = True
    ) -> tuple[Self, np.ndarray | None]:
        """The profile, and the panel's markers and spikes as from `Screen.suspects`.

        One spike can hide a kind, and some kinds jump by nature. So the screen is first tried on
        every feature, and then narrowed to the kinds that were found without its suspects.
        """
        panel, names, levels = parsed.panel, parsed.columns.names, parsed.columns.levels
        wanted = by_column("kinds", kinds, names, default="auto")
        screen = Screen.fit(panel, parsed.columns.not_numbers) if screened else None
        reasons = screen.suspects(panel) if screen else None
        found, inferred = choose_kinds(without(panel, reasons), wanted, names, levels)
        screen = screen.for_kinds(found) if screen else None
        if screen and reasons is not None:
            reasons[(reasons == SPIKE) & np.isinf(screen.jump)] = 0
        return cls(found, inferred, screen), reasons


def without(panel: Panel, reasons: np.ndarray | None) -> Panel:
    """The panel with gaps in place of its suspect readings."""
    return panel if reasons is None else panel.hide(reasons > 0)


def suspect_reasons(parsed: Parsed, profile: Profile) -> np.ndarray:
    """As `Screen.suspects`, with stuck runs, and always an array."""
    reasons = profile.screen.suspects(parsed.panel, stuck=True) if profile.screen else None
    return np.zeros(parsed.panel.values.shape, dtype=np.int8) if reasons is None else reasons

"""Masks that hide readings the ways real records lose them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..io.containers import Keys
from ..io.forms import blank, open_container, open_mask
from ..io.reading import read_with
from ..panel import Panel
from ..panel.hiding import GapShapes, hide_blocks, hide_points
from ..utils.parameters import check_count, check_number, draw_seed

Length = int | tuple[int, int]


def point_mask(X: Any, rate: float = 0.1, *, random_state: Any = None, **options: Any) -> Any:
    """Single cells, each with probability ``rate``.

    >>> point_mask(np.ones((1000, 3)), 0.2, random_state=0).mean().round(1)
    np.float64(0.2)
    """
    return _mask(X, rate, random_state, options, lambda panel, rng: hide_points(panel, rate, rng))


def block_mask(
    X: Any, rate: float = 0.1, length: Length = (6, 24), *, random_state: Any = None, **options: Any
) -> Any:
    """Runs of ``length`` rows, or of ``(shortest, longest)``, in one feature at a time."""
    span = _span(length)
    return _mask(X, rate, random_state, options, lambda p, rng: hide_blocks(p, rate, span, rng))


def outage_mask(
    X: Any, rate: float = 0.1, length: Length = (6, 24), *, random_state: Any = None, **options: Any
) -> Any:
    """Runs of rows in which all features are lost together."""
    span = _span(length)
    return _mask(
        X, rate, random_state, options, lambda p, rng: hide_blocks(p, rate, span, rng, outage=True)
    )


def value_dependent_mask(
    X: Any, rate: float = 0.1, strength: float = 3.0, *, random_state: Any = None, **options: Any
) -> Any:
    """Cells lost because of what they are, as when a sensor saturates.

    A feature's highest reading is ``exp(strength)`` times as likely to go as its lowest; a
    negative ``strength`` loses the low ones.
    """

    def choose(panel: Panel, rng: np.random.Generator) -> np.ndarray:
        odds = np.exp(strength * pd.DataFrame(panel.values).rank(pct=True))
        # The largest keys are a weighted sample without replacement.
        keys = odds / rng.exponential(size=odds.shape)
        return (keys.rank(pct=True, ascending=False) <= rate).to_numpy()

    return _mask(X, rate, random_state, options, choose)


def copied_mask(X: Any, rate: float = 0.1, *, random_state: Any = None, **options: Any) -> Any:
    """Gaps shaped like those of X; with none to copy, a mixture of points, blocks and outages."""
    return _mask(X, rate, random_state, options, lambda p, rng: GapShapes(p).hide(rate, rng))


def hide(X: Any, mask: Any, *, time_column: Any = None, series_column: Any = None) -> Any:
    """A copy of X with NaN where the mask is true."""
    keys = Keys(time_column, series_column, keep=True)
    container = open_container(X, keys)
    return container.rebuild(blank(container.rows, open_mask(mask, container.rows)))


def _span(length: Length) -> tuple[int, int]:
    shortest, longest = length if isinstance(length, tuple | list) else (length, length)
    check_count("length", shortest)
    check_count("length", longest, least=shortest)
    return shortest, longest


def _mask(
    X: Any,
    rate: float,
    random_state: Any,
    options: dict[str, Any],
    choose: Callable[[Panel, np.random.Generator], np.ndarray],
) -> Any:
    check_number("rate", rate, high=1)
    parsed = read_with(X, **options)
    mask = choose(parsed.panel, np.random.default_rng(draw_seed(random_state)))
    return parsed.like_X(
        parsed.timeline.to_caller(mask) & ~np.isnan(parsed.values) & parsed.columns.is_target
    )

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
    """Choose single cells to hide, each on its own.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    rate : float, default=0.1
        About this share of the readings is hidden.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    array, frame or list
        Booleans in the form of X, true at the readings to hide.

    See Also
    --------
    hide : Applies a mask.

    Examples
    --------
    >>> point_mask(np.ones((1000, 3)), 0.2, random_state=0).mean().round(1)
    np.float64(0.2)
    """
    return _mask(X, rate, random_state, options, lambda panel, rng: hide_points(panel, rate, rng))


def block_mask(
    X: Any, rate: float = 0.1, length: Length = (6, 24), *, random_state: Any = None, **options: Any
) -> Any:
    """Choose runs of rows to hide, in one feature at a time.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    rate : float, default=0.1
        About this share of the readings is hidden.
    length : int or (int, int), default=(6, 24)
        The rows in a run, or the shortest and the longest.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    array, frame or list
        Booleans in the form of X, true at the readings to hide.

    See Also
    --------
    outage_mask : The same in all features at once.
    hide : Applies a mask.

    Examples
    --------
    >>> block_mask(np.ones((5000, 3)), 0.2, length=10, random_state=0).mean().round(1)
    np.float64(0.2)
    """
    span = _span(length)
    return _mask(X, rate, random_state, options, lambda p, rng: hide_blocks(p, rate, span, rng))


def outage_mask(
    X: Any, rate: float = 0.1, length: Length = (6, 24), *, random_state: Any = None, **options: Any
) -> Any:
    """Choose runs of rows in which all features are lost together.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    rate : float, default=0.1
        About this share of the readings is hidden.
    length : int or (int, int), default=(6, 24)
        The rows in a run, or the shortest and the longest.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    array, frame or list
        Booleans in the form of X, true at the readings to hide.

    See Also
    --------
    block_mask : The same in one feature at a time.
    hide : Applies a mask.

    Examples
    --------
    >>> mask = outage_mask(np.ones((500, 2)), random_state=0)
    >>> bool((mask[:, 0] == mask[:, 1]).all())
    True
    """
    span = _span(length)
    return _mask(
        X, rate, random_state, options, lambda p, rng: hide_blocks(p, rate, span, rng, outage=True)
    )


def value_dependent_mask(
    X: Any, rate: float = 0.1, strength: float = 3.0, *, random_state: Any = None, **options: Any
) -> Any:
    """Choose cells to hide because of what they are, as when a sensor saturates.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    rate : float, default=0.1
        About this share of the readings is hidden.
    strength : float, default=3.0
        A feature's highest reading is ``exp(strength)`` times as likely to go as its lowest. A
        negative strength loses the low ones.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    array, frame or list
        Booleans in the form of X, true at the readings to hide.

    See Also
    --------
    hide : Applies a mask.

    Examples
    --------
    >>> X = np.arange(1000.0)[:, None]
    >>> bool(X[value_dependent_mask(X, random_state=0)].mean() > 600)
    True
    """

    def choose(panel: Panel, rng: np.random.Generator) -> np.ndarray:
        odds = np.exp(strength * pd.DataFrame(panel.values).rank(pct=True))
        # The largest keys are a weighted sample without replacement.
        keys = odds / rng.exponential(size=odds.shape)
        return (keys.rank(pct=True, ascending=False) <= rate).to_numpy()

    return _mask(X, rate, random_state, options, choose)


def copied_mask(X: Any, rate: float = 0.1, *, random_state: Any = None, **options: Any) -> Any:
    """Choose cells to hide in gaps shaped like those of X.

    Where X has none to copy, they are a mixture of points, blocks and outages.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    rate : float, default=0.1
        About this share of the readings is hidden.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    array, frame or list
        Booleans in the form of X, true at the readings to hide.

    See Also
    --------
    skts_impute.compare : Uses such a mask by default.
    hide : Applies a mask.

    Examples
    --------
    >>> copied_mask(np.ones((500, 2)), random_state=0).shape
    (500, 2)
    """
    return _mask(X, rate, random_state, options, lambda p, rng: GapShapes(p).hide(rate, rng))


def hide(X: Any, mask: Any, *, time_column: Any = None, series_column: Any = None) -> Any:
    """Remove the cells that a mask chooses.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    mask : booleans in the form of X
        True at the cells to remove.
    time_column : column name, default=None
        As for the imputers.
    series_column : column name or list of them, default=None
        As for the imputers.

    Returns
    -------
    array, frame or list
        A copy of X with NaN in those cells.

    See Also
    --------
    block_mask : Makes such a mask.

    Examples
    --------
    >>> hide(np.array([[1.0, 2.0]]), [[False, True]])
    array([[ 1., nan]])
    """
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

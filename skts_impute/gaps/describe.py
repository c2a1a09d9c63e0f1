"""Tables of what is missing, and of what should be."""

from typing import Any

import numpy as np
import pandas as pd

from ..io.reading import Parsed, read_with
from ..kinds.profile import Profile
from ..kinds.screen import REASONS
from ..panel.neighbours import find_runs, nearest_rows, time_to
from ..utils.parameters import check_flag


def summary(X: Any, *, kinds: Any = "auto", **options: Any) -> pd.DataFrame:
    """Describe each column: its gaps, its kind and its suspect readings.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    kinds : "auto", dict or None, default="auto"
        As for the imputers.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    DataFrame of shape (n_features, 10)
        How much is missing and in gaps of what length in rows; the ``kind``; and the number of
        ``markers``, ``spikes`` and ``stuck`` readings.

    See Also
    --------
    suspect : Which readings those are.

    Examples
    --------
    >>> table = summary(pd.DataFrame({"a": [1, None, None, 4, None], "b": [1, 2, 3, 4, 5]}))
    >>> table[["missing", "gaps", "longest_gap", "kind"]]
       missing  gaps  longest_gap  kind
    a        3     2            2  real
    b        0     0            0  real
    """
    parsed = read_with(X, kinds=kinds, **options)
    missing, profile = parsed.panel.missing, Profile.fit(parsed, kinds)[0]
    reasons = profile.reasons(parsed.panel)
    lengths = _gaps(parsed).groupby("column")["length"].agg(["size", "median", "max"])
    lengths = lengths.reindex(range(missing.shape[1]), fill_value=0)
    table = {
        "observed": (~missing).sum(axis=0),
        "missing": missing.sum(axis=0),
        "missing_share": missing.mean(axis=0),
        "gaps": lengths["size"],
        "median_gap": lengths["median"].astype(float),
        "longest_gap": lengths["max"],
        "kind": [kind.name for kind in profile.kinds],
    }
    for code, name in enumerate(("markers", "spikes", "stuck"), start=1):
        table[name] = (reasons == code).sum(axis=0)
    described = pd.DataFrame(table).set_axis(list(parsed.columns.names))
    return described.iloc[[n for n in range(len(described)) if n not in parsed.columns.unread]]


def suspect(X: Any, *, kinds: Any = "auto", **options: Any) -> Any:
    """Find the readings that cannot be true, and say why.

    A ``"marker"`` is an extreme value, far from all others, that repeats or is a run of nines. A
    ``"spike"`` stands alone, far off the readings either side. A ``"stuck"`` reading repeats the
    last for far longer than its column otherwise does. Floors, caps and level shifts are none.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    kinds : "auto", dict or None, default="auto"
        As for the imputers. Codes, angles and meters may jump or stand still by nature.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    array, frame or list
        In the form of X: the reason in each suspect cell, and None in all others.

    See Also
    --------
    summary : Counts them for each column.

    Examples
    --------
    >>> suspect([[15.0], [15.2], [-9999.0], [15.1], [15.4]]).ravel()
    array([None, None, 'marker', None, None], dtype=object)
    """
    parsed = read_with(X, kinds=kinds, **options)
    reasons = parsed.timeline.to_caller(Profile.fit(parsed, kinds)[0].reasons(parsed.panel))
    return parsed.like_X(np.array([None, *REASONS])[reasons * ~np.isnan(parsed.values)])


def gap_lengths(X: Any, **options: Any) -> pd.Series:
    """Measure every gap.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    Series of shape (n_gaps,)
        Each gap's length in rows, indexed by its column.

    See Also
    --------
    skts_impute.plot.gap_lengths : The same as a picture.

    Examples
    --------
    >>> gap_lengths([[1.0], [np.nan], [np.nan], [4.0], [np.nan]]).tolist()
    [2, 1]
    """
    parsed = read_with(X, **options)
    gaps = _gaps(parsed)
    return gaps["length"].set_axis(pd.Index(parsed.columns.names)[gaps["column"].to_numpy()])


def time_since_reading(X: Any, backward: bool = False, **options: Any) -> Any:
    """Count, for each cell, the steps since its column's last earlier reading or the start.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    backward : bool, default=False
        Count the steps until the next reading instead.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    array, frame or list
        In the form of X.

    See Also
    --------
    gap_lengths : One number for each gap.

    Examples
    --------
    >>> time_since_reading([[1.0], [np.nan], [np.nan], [4.0]]).ravel()
    array([0., 1., 2., 3.])
    """
    check_flag("backward", backward)
    parsed = read_with(X, **options)
    steps = time_to(parsed.panel, nearest_rows(parsed.panel, backward), backward)
    return parsed.like_X(parsed.timeline.to_caller(steps))


def _gaps(parsed: Parsed) -> pd.DataFrame:
    firsts, lengths = find_runs(parsed.panel)
    return pd.DataFrame({"column": firsts.features, "length": lengths.astype(np.int64)})

"""Tables of what is missing."""

from typing import Any

import numpy as np
import pandas as pd

from ..io.reading import Parsed, read_with
from ..panel.neighbours import find_runs, nearest_rows, time_to


def summary(X: Any, **options: Any) -> pd.DataFrame:
    """One row for each feature: how much is missing, and in gaps of what length, in rows.

    >>> summary(pd.DataFrame({"a": [1, None, None, 4, None], "b": [1, 2, 3, 4, 5]}))
       observed  missing  missing_share  gaps  median_gap  longest_gap
    a         2        3            0.6     2         1.5            2
    b         5        0            0.0     0         0.0            0
    """
    parsed = read_with(X, **options)
    missing = parsed.panel.missing[:, parsed.columns.firsts]
    lengths = _gaps(parsed).groupby("column")["length"].agg(["size", "median", "max"])
    lengths = lengths.reindex(range(missing.shape[1]), fill_value=0)
    table = {
        "observed": (~missing).sum(axis=0),
        "missing": missing.sum(axis=0),
        "missing_share": missing.mean(axis=0),
        "gaps": lengths["size"],
        "median_gap": lengths["median"].astype(float),
        "longest_gap": lengths["max"],
    }
    return pd.DataFrame(table).set_axis(list(parsed.columns.names))


def gap_lengths(X: Any, **options: Any) -> pd.Series:
    """The length in rows of every gap, indexed by its feature."""
    parsed = read_with(X, **options)
    gaps = _gaps(parsed)
    return gaps["length"].set_axis(pd.Index(parsed.columns.names)[gaps["column"].to_numpy()])


def time_since_reading(X: Any, backward: bool = False, **options: Any) -> Any:
    """For each cell, the steps since its feature's last earlier reading, or since the start.

    With ``backward``, the steps until the next one. The result is in the form of X.

    >>> time_since_reading([[1.0], [np.nan], [np.nan], [4.0]]).ravel()
    array([0., 1., 2., 3.])
    """
    parsed = read_with(X, **options)
    steps = time_to(parsed.panel, nearest_rows(parsed.panel, backward), backward)
    return parsed.like_X(parsed.timeline.to_caller(steps))


def _gaps(parsed: Parsed) -> pd.DataFrame:
    panel = parsed.panel
    firsts, lengths = find_runs(panel.with_values(panel.values[:, parsed.columns.firsts]))
    return pd.DataFrame({"column": firsts.features, "length": lengths.astype(np.int64)})

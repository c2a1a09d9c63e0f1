"""Rank imputers on the user's own data."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .base import BaseImputer
from .imputers.experts import Outside, by_name
from .imputers.interpolation import InterpolationImputer
from .io.columns import Roles
from .io.containers import Keys
from .io.forms import open_container, open_mask
from .io.reading import Parsed, read
from .kinds.profile import Profile
from .panel import Panel
from .uncertainty.scoring import Trial
from .utils.parameters import draw_seed


def compare(
    imputers: Mapping[str, Any] | Sequence[Any],
    X: Any,
    *,
    mask: Any = None,
    random_state: Any = 0,
    missing_values: Any = np.nan,
    time_column: Any = None,
    series_column: Any = None,
) -> pd.DataFrame:
    """Hide some readings, fit a clone of each imputer on the rest, and rank the fills.

    Parameters
    ----------
    imputers : list, or dict by name
        This package's imputers, or any transformer such as scikit-learn's ``KNNImputer``, which
        is given all rows as one 2-D array.
    X : array, frame or list
        In any form that the imputers take.
    mask : booleans in the form of X, optional
        The cells to hide. By default a tenth of the readings, in gaps shaped like X's own.
    random_state : int, default=0
        Decides the default mask.
    missing_values, time_column, series_column : optional
        As for the imputers, and in place of theirs; by default, what the imputers say.

    Returns
    -------
    DataFrame
        Best first. ``mae`` and ``rmse`` are in units of each feature's standard deviation;
        ``skill`` is 0 for linear interpolation and 1 for no error; ``seconds`` covers fit and
        transform.

    See Also
    --------
    skts_impute.gaps.block_mask : One of the masks that can be tried.

    Examples
    --------
    >>> X = np.sin(np.arange(300) / 9.0)[:, None]
    >>> table = compare([InterpolationImputer(method="mean"), InterpolationImputer()], X)
    >>> table.index[0], float(table["skill"].iloc[0])
    ('InterpolationImputer()', 0.0)
    """
    named = by_name("imputers", imputers)
    ours = [each for each in named.values() if isinstance(each, BaseImputer)]
    keys = Keys(
        _first_given([time_column, *(each.time_column for each in ours)]),
        _first_given([series_column, *(each.series_column for each in ours)]),
        keep=True,
    )
    markers = _first_given([missing_values, *(each.missing_values for each in ours)])
    targets = _first_given([each.targets for each in ours])
    kinds = next((each.kinds for each in ours if isinstance(each.kinds, Mapping)), "auto")
    parsed, seed = read(X, keys, Roles(markers, targets, kinds)), draw_seed(random_state)
    profile, trusted = Profile.fit(parsed, kinds)
    trial = Trial(
        trusted, profile.kinds, parsed.columns.is_target, seed, _panel_mask(mask, parsed, trusted)
    )
    visible = parsed.container.rebuild(parsed.without(trial.holdout.mask))

    def fill(imputer: Any) -> np.ndarray:
        if not isinstance(imputer, BaseImputer):
            shown = trial.holdout.visible
            return Outside(imputer).fit(shown, np.random.default_rng(seed)).fill(shown)
        filled = clone(imputer).set_output(transform="default")
        filled.set_params(time_column=keys.time, series_column=keys.series, keep_keys=True)
        filled.set_params(missing_values=np.nan, targets=targets, add_indicator=False)
        filled.set_params(max_gap=None, limit_area=None)
        return parsed.align(open_container(filled.fit_transform(visible), keys).rows)

    baseline = fill(InterpolationImputer(kinds=kinds))
    table = {}
    for name, imputer in named.items():
        start = time.perf_counter()
        fills = fill(imputer)
        seconds = time.perf_counter() - start
        errors = trial.errors(fills)
        table[name] = {
            "mae": errors.mean(),
            "rmse": np.sqrt((errors**2).mean()),
            "skill": trial.skill(fills, baseline),
            "seconds": seconds,
        }
    return pd.DataFrame(table).T.rename_axis("imputer").sort_values("mae", kind="stable")


def _first_given(values: list[Any]) -> Any:
    return next((each for each in values if np.ndim(each) or not pd.isna(each)), None)


def _panel_mask(mask: Any, parsed: Parsed, trusted: Panel) -> np.ndarray | None:
    if mask is None:
        return None
    spread = open_mask(mask, parsed.rows).astype(float)
    hidden = (parsed.timeline.to_panel(spread).values > 0) & ~trusted.missing
    if not hidden.any():
        raise ValueError("The mask hides no reading. Make it true at some observed cells.")
    return hidden

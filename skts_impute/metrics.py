"""Errors of fills against the truth, pooled over cells.

Arguments may be in any form of X. A cell counts where ``mask``, if given, is true and the truth
is known. Frames are matched by their names and index, and only the numeric columns that all of them
hold are scored, so that times and series stay out.
"""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy.special import logsumexp

from .io.columns import NUMBERS
from .io.containers import Keys
from .io.forms import open_container
from .utils.parameters import check_number


def mae(
    truth: Any, filled: Any, mask: Any = None, *, time_column: Any = None, series_column: Any = None
) -> float:
    """Mean absolute error.

    Parameters
    ----------
    truth : array, frame or list
        The true values, with NaN where they are unknown.
    filled : array, frame or list
        The result of ``transform``.
    mask : booleans in the same form, default=None
        The cells to score; by default all whose truth is known.
    time_column, series_column : column name, default=None
        Numeric keys that every argument holds, and that are not to be scored.

    Returns
    -------
    float
        In the units of the data.

    See Also
    --------
    rmse : Weighs large errors more.

    Examples
    --------
    >>> mae([[1.0, 2.0]], [[1.0, 5.0]], mask=[[False, True]])
    3.0
    """
    truth, filled = _scored(mask, Keys(time_column, series_column), truth, filled)
    return float(np.abs(filled - truth).mean())


def rmse(
    truth: Any, filled: Any, mask: Any = None, *, time_column: Any = None, series_column: Any = None
) -> float:
    """Root mean squared error.

    Parameters
    ----------
    truth : array, frame or list
        The true values, with NaN where they are unknown.
    filled : array, frame or list
        The result of ``transform``.
    mask : booleans in the same form, default=None
        The cells to score; by default all whose truth is known.
    time_column, series_column : column name, default=None
        Numeric keys that every argument holds, and that are not to be scored.

    Returns
    -------
    float
        In the units of the data.

    See Also
    --------
    mae : The error that the imputers minimise.

    Examples
    --------
    >>> rmse([[1.0, 2.0]], [[3.0, 0.0]])
    2.0
    """
    truth, filled = _scored(mask, Keys(time_column, series_column), truth, filled)
    return float(np.sqrt(((filled - truth) ** 2).mean()))


def mre(
    truth: Any, filled: Any, mask: Any = None, *, time_column: Any = None, series_column: Any = None
) -> float:
    """Mean relative error. It depends on how the data is centred.

    Parameters
    ----------
    truth : array, frame or list
        The true values, with NaN where they are unknown.
    filled : array, frame or list
        The result of ``transform``.
    mask : booleans in the same form, default=None
        The cells to score; by default all whose truth is known.
    time_column, series_column : column name, default=None
        Numeric keys that every argument holds, and that are not to be scored.

    Returns
    -------
    float
        ``sum|error| / sum|truth|``.

    See Also
    --------
    mae : The same errors, in the units of the data.

    Examples
    --------
    >>> mre([[4.0, 6.0]], [[5.0, 6.0]])
    0.1
    """
    truth, filled = _scored(mask, Keys(time_column, series_column), truth, filled)
    if not truth.any():
        raise ValueError("The truth is 0 in every scored cell, so no error is relative to it.")
    return float(np.abs(filled - truth).sum() / np.abs(truth).sum())


def coverage(
    truth: Any,
    lower: Any,
    upper: Any,
    mask: Any = None,
    *,
    time_column: Any = None,
    series_column: Any = None,
) -> float:
    """The share of cells whose truth lies in the interval, ends included.

    Parameters
    ----------
    truth : array, frame or list
        The true values, with NaN where they are unknown.
    lower, upper : array, frame or list
        The result of ``transform_interval``.
    mask : booleans in the same form, default=None
        The cells to score; by default all whose truth is known.
    time_column, series_column : column name, default=None
        Numeric keys that every argument holds, and that are not to be scored.

    Returns
    -------
    float
        From 0 to 1.

    See Also
    --------
    interval_score : Judges the width too.

    Examples
    --------
    >>> coverage([[1.0, 9.0]], [[0.0, 0.0]], [[2.0, 2.0]])
    0.5
    """
    truth, lower, upper = _scored(mask, Keys(time_column, series_column), truth, lower, upper)
    return float(np.mean((lower <= truth) & (truth <= upper)))


def interval_score(
    truth: Any,
    lower: Any,
    upper: Any,
    mask: Any = None,
    *,
    coverage: float = 0.9,
    time_column: Any = None,
    series_column: Any = None,
) -> float:
    """The width, plus ``2 / (1 - coverage)`` times the distance of any truth outside [1]_.

    Parameters
    ----------
    truth : array, frame or list
        The true values, with NaN where they are unknown.
    lower, upper : array, frame or list
        The result of ``transform_interval``.
    mask : booleans in the same form, default=None
        The cells to score; by default all whose truth is known.
    coverage : float, default=0.9
        The coverage that the intervals claim.
    time_column, series_column : column name, default=None
        Numeric keys that every argument holds, and that are not to be scored.

    Returns
    -------
    float
        Lower is better. Neither wider nor narrower intervals than the honest ones improve it.

    See Also
    --------
    crps : The same idea for draws.

    References
    ----------
    .. [1] T. Gneiting and A. E. Raftery, "Strictly proper scoring rules, prediction, and
       estimation", Journal of the American Statistical Association 102(477), 2007.

    Examples
    --------
    >>> interval_score([[3.0]], [[0.0]], [[2.0]], coverage=0.5)
    6.0
    """
    check_number("coverage", coverage, high=1, strict=True)
    truth, lower, upper = _scored(mask, Keys(time_column, series_column), truth, lower, upper)
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return float(np.mean(upper - lower + 2 / (1 - coverage) * miss))


def crps(
    truth: Any, draws: Any, mask: Any = None, *, time_column: Any = None, series_column: Any = None
) -> float:
    """The continuous ranked probability score of some draws [1]_; for one draw, its MAE.

    Parameters
    ----------
    truth : array, frame or list
        The true values, with NaN where they are unknown.
    draws : list
        The result of ``sample``.
    mask : booleans in the same form, default=None
        The cells to score; by default all whose truth is known.
    time_column, series_column : column name, default=None
        Numeric keys that every argument holds, and that are not to be scored.

    Returns
    -------
    float
        In its unbiased form, which does not favour larger numbers of draws. Lower is better.

    See Also
    --------
    interval_score : The same idea for intervals.

    References
    ----------
    .. [1] T. Gneiting and A. E. Raftery, "Strictly proper scoring rules, prediction, and
       estimation", Journal of the American Statistical Association 102(477), 2007.

    Examples
    --------
    >>> crps([[1.0]], [[[0.0]], [[4.0]]])
    0.0
    """
    truth, *cells = _scored(mask, Keys(time_column, series_column), truth, *draws)
    if not cells:
        raise ValueError("There are no draws. Give the list that an imputer's sample returns.")
    ordered, n = np.sort(cells, axis=0), len(cells)
    half_spread = (2 * np.arange(n) - n + 1) @ ordered / max(n * (n - 1), 1)
    return float(np.mean(np.abs(ordered - truth).mean(axis=0) - half_spread))


def nlpd(y: Any, samples: Any, bandwidth: float) -> float:
    """The negative log predictive density of y under a Parzen window over samples.

    Parameters
    ----------
    y : array of shape (n,) or (n, n_outputs)
        The true targets.
    samples : array of shape (n, n_samples) or (n, n_outputs, n_samples)
        As ``sample_y`` returns them.
    bandwidth : float
        The Gaussian window's standard deviation. Choose it on other data than the scored.

    Returns
    -------
    float
        The mean over rows. Lower is better.

    See Also
    --------
    skts_impute.CGANRegressor : Draws such samples.

    Examples
    --------
    >>> round(nlpd([0.0], [[0.0, 0.0]], bandwidth=1.0), 3)
    0.919
    """
    check_number("bandwidth", bandwidth, strict=True)
    y, samples = np.asarray(y, dtype=float), np.asarray(samples, dtype=float)
    if samples.shape[:-1] != y.shape:
        raise ValueError(
            f"y has shape {y.shape}, so samples must have that and one more axis, not "
            f"{samples.shape}."
        )
    gaps = (samples - y[..., None]).reshape(len(y), -1, samples.shape[-1]) / bandwidth
    log_norm = np.log(samples.shape[-1]) + gaps.shape[1] * np.log(bandwidth * np.sqrt(2 * np.pi))
    return float(np.mean(log_norm - logsumexp(-(gaps**2).sum(axis=1) / 2, axis=1)))


def _as_arrays(arguments: list[Any], keys: Keys) -> list[np.ndarray]:
    tables = [open_container(each).rows for each in arguments]
    frames = {n: _numbers(table, keys) for n, table in enumerate(tables) if hasattr(table, "loc")}
    first = next(iter(frames.values()), pd.DataFrame())
    shared = [name for name in first if all(name in frame for frame in frames.values())]
    for number, frame in frames.items():
        frame = frame[shared] if shared else frame
        if not frame.index.equals(first.index) and _has_same_labels(frame.index, first.index):
            frame = frame.loc[first.index]
        tables[number] = frame.to_numpy(float, na_value=np.nan)
    return [np.asarray(table, float) for table in tables]


def _numbers(frame: pd.DataFrame, keys: Keys) -> pd.DataFrame:
    frame = frame.drop(columns=keys.columns, errors="ignore")
    return frame.loc[
        :, [infer_dtype(column) in (*NUMBERS, "boolean") for _, column in frame.items()]
    ]


def _has_same_labels(index: pd.Index, other: pd.Index) -> bool:
    is_alike = len(index) == len(other) and index.nlevels == other.nlevels
    return is_alike and index.is_unique and other.is_unique and bool(index.isin(other).all())


def _scored(mask: Any, keys: Keys, truth: Any, *estimates: Any) -> list[np.ndarray]:
    """The scored cells of the truth and of each estimate."""
    arrays = _as_arrays([truth, *estimates] + [mask] * (mask is not None), keys)
    scored = np.ones(arrays[0].shape, dtype=bool) if mask is None else arrays.pop() == 1
    if wrong := [each.shape for each in (*arrays, scored) if each.shape != arrays[0].shape]:
        raise ValueError(
            f"The truth has shape {arrays[0].shape}, but another argument has {wrong[0]}. "
            "Give all of them the same rows and columns."
        )
    scored &= ~np.isnan(arrays[0])
    if not scored.any():
        raise ValueError("No cell is scored. Give a mask that is true where the truth is known.")
    cells = [array[scored] for array in arrays]
    if n_empty := max(np.isnan(each).sum() for each in cells):
        raise ValueError(f"{n_empty} scored cells were not filled. Leave them out of the mask.")
    return cells

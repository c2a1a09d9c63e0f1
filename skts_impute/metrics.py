"""Errors of fills against the truth, pooled over cells.

Arguments may be in any form of X. A cell counts where ``mask``, if given, is true and the truth
is known.
"""

from typing import Any

import numpy as np
from scipy.special import logsumexp

from .io.forms import open_container
from .utils.parameters import check_number


def mae(truth: Any, filled: Any, mask: Any = None) -> float:
    """Mean absolute error.

    >>> mae([[1.0, 2.0]], [[1.0, 5.0]], mask=[[False, True]])
    3.0
    """
    truth, filled = _scored(mask, truth, filled)
    return float(np.abs(filled - truth).mean())


def rmse(truth: Any, filled: Any, mask: Any = None) -> float:
    """Root mean squared error."""
    truth, filled = _scored(mask, truth, filled)
    return float(np.sqrt(((filled - truth) ** 2).mean()))


def mre(truth: Any, filled: Any, mask: Any = None) -> float:
    """Mean relative error, ``sum|error| / sum|truth|``. It depends on how the data is centred."""
    truth, filled = _scored(mask, truth, filled)
    if not truth.any():
        raise ValueError("The truth is 0 in every scored cell, so no error is relative to it.")
    return float(np.abs(filled - truth).sum() / np.abs(truth).sum())


def coverage(truth: Any, lower: Any, upper: Any, mask: Any = None) -> float:
    """The share of cells whose truth lies in the interval, ends included."""
    truth, lower, upper = _scored(mask, truth, lower, upper)
    return float(np.mean((lower <= truth) & (truth <= upper)))


def interval_score(
    truth: Any, lower: Any, upper: Any, mask: Any = None, *, coverage: float = 0.9
) -> float:
    """The width, plus ``2 / (1 - coverage)`` times any miss (Gneiting and Raftery 2007).

    Lower is better. Neither wider nor narrower intervals than the honest ones improve it.
    """
    check_number("coverage", coverage, high=1, strict=True)
    truth, lower, upper = _scored(mask, truth, lower, upper)
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return float(np.mean(upper - lower + 2 / (1 - coverage) * miss))


def crps(truth: Any, draws: Any, mask: Any = None) -> float:
    """The continuous ranked probability score of a list of draws; for one draw, its MAE.

    This is the unbiased form, which does not favour larger numbers of draws.

    >>> crps([[1.0]], [[[0.0]], [[4.0]]])
    0.0
    """
    truth, *cells = _scored(mask, truth, *draws)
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
    samples : array of shape (n, n_samples) or (n, n_outputs, n_samples)
        As ``sample_y`` returns them.
    bandwidth : float
        The Gaussian window's standard deviation. Choose it on other data than the scored.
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


def _as_array(X: Any) -> np.ndarray:
    rows = open_container(X).rows
    return (
        rows.to_numpy(float, na_value=np.nan) if hasattr(rows, "iloc") else np.asarray(rows, float)
    )


def _scored(mask: Any, truth: Any, *estimates: Any) -> list[np.ndarray]:
    """The scored cells of the truth and of each estimate."""
    arrays = [_as_array(each) for each in (truth, *estimates)]
    scored = np.ones(arrays[0].shape, dtype=bool) if mask is None else _as_array(mask) == 1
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

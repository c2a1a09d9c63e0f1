"""Cross-feature regressions learned from the series at hand, for relations that drift.

Each function takes one series: its readings, a completion of them, and returns an estimate of
every cell.
"""

import numpy as np
from scipy import ndimage

from ..panel import Panel

SHORTEST_SERIES = 96
_N_ANALOGUES = 20
#: With more features a few hundred rows cannot tell how their relations drift.
_WIDEST_TO_DRIFT = 40
_REACH = 500
#: Standardised regressors are clipped here, so that a wild reading does bounded harm.
BOUND = 8


def refine_locally(
    panel: Panel, completed: np.ndarray, on_levels: np.ndarray, on_changes: np.ndarray
) -> dict[str, np.ndarray]:
    """Refinements of two global regressions, which stand in for them in short series."""
    analogues, drifting = on_levels.copy(order="F"), on_changes.copy(order="F")
    is_narrow = panel.n_features <= _WIDEST_TO_DRIFT
    for series in np.flatnonzero(panel.lengths >= SHORTEST_SERIES):
        rows = slice(*panel.offsets[series : series + 2])
        y = completed[rows].clip(-BOUND, BOUND)
        analogues[rows] += analogue_residuals(panel.values[rows] - analogues[rows], y)
        if is_narrow:
            drifting[rows] = drifting_regression(y)
    return {"analogues": analogues} | ({"drifting regression": drifting} if is_narrow else {})


def drifting_regression(y: np.ndarray) -> np.ndarray:
    """Each feature on all others, by how they moved together in about 400 steps around each."""
    n_rows, n_features = y.shape
    moves = y - 0.7 * np.vstack([y[:1], y[:-1]])
    moves = _blocks(moves / np.sqrt(np.abs(moves).mean(axis=1, keepdims=True) + 0.05), 48)
    grams = moves.mT @ moves
    overall = grams.sum(axis=0, dtype=float) / n_rows
    prior = 3 * n_features * (overall + np.diag(0.05 * np.diag(overall) + 1e-9))
    precision = np.linalg.inv(_nearby(grams, 4) + prior)
    weights = np.eye(n_features) - precision / np.einsum("nii->ni", precision)[:, :, None]
    return (_blocks(y, 48) @ weights.mT.astype(np.float32)).reshape(-1, n_features)[:n_rows]


def analogue_residuals(residuals: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A regression's mean residual at the steps that look most like each one."""
    padded = np.arcsinh(np.pad(y, ((1, 1), (0, 0)), mode="edge"))
    looks = np.hstack([padded[1:-1], 0.5 * padded[:-2], 0.5 * padded[2:]])
    sizes = (looks**2).sum(axis=1) / 2
    evidence = np.hstack(
        [np.nan_to_num(residuals), ~np.isnan(residuals)], dtype=np.float32, casting="unsafe"
    )
    found = np.empty_like(residuals)
    for start in range(0, len(y), _REACH):
        first = max(min(start - _REACH, len(y) - 3 * _REACH), 0)
        rows, pool = slice(start, start + _REACH), slice(first, first + 3 * _REACH)
        distances = looks[rows] @ -looks[pool].T
        distances += sizes[pool]
        np.fill_diagonal(distances[:, start - first :], np.inf)
        reach = np.partition(distances, _N_ANALOGUES, axis=1)[:, [_N_ANALOGUES]]
        totals, counts = np.hsplit((distances <= reach).astype(np.float32) @ evidence[pool], 2)
        found[rows] = totals / (counts + 1)
    return found


def _blocks(values: np.ndarray, length: int) -> np.ndarray:
    return np.pad(values, ((0, -len(values) % length), (0, 0))).reshape(-1, length, values.shape[1])


def _nearby(sums: np.ndarray, width: float) -> np.ndarray:
    """Each block's sums plus those of its neighbours, fading over ``width`` blocks."""
    return ndimage.gaussian_filter1d(sums, width, axis=0, mode="constant") * np.float32(2.5 * width)

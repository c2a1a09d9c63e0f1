"""Cross-feature regressions learned from the series at hand, for relations that drift.

Each function takes one series: its readings, a completion of them, and returns an estimate of
every cell.
"""

import numpy as np
from scipy import ndimage

from ..panel import Panel

SHORTEST_SERIES = 96
_N_ANALOGUES = 20
_REACH = 1000


def refine_locally(
    panel: Panel, completed: np.ndarray, estimates: list[np.ndarray], related: np.ndarray
) -> list[np.ndarray]:
    """Three refinements of the global regressions, which stand in for them in short series."""
    on_related, on_levels, on_changes = refined = [each.copy(order="F") for each in estimates]
    for series in np.flatnonzero(panel.lengths >= SHORTEST_SERIES):
        rows = slice(*panel.offsets[series : series + 2])
        values, y = panel.values[rows], completed[rows].clip(-8, 8)
        on_related[rows] += drifting_residuals(
            values - on_related[rows], y, on_related[rows], related
        )
        on_levels[rows] += analogue_residuals(values - on_levels[rows], y)
        on_changes[rows] = drifting_regression(y)
    return refined


def drifting_residuals(
    residuals: np.ndarray, y: np.ndarray, estimate: np.ndarray, related: np.ndarray
) -> np.ndarray:
    """A regression's residuals, regressed on the related features over about 100 steps around."""
    found = np.empty_like(residuals)
    for feature, others in enumerate(related.T):
        design = _blocks(
            np.column_stack([y[:, others], estimate[:, feature], np.ones_like(y[:, 0])]), 24
        )
        seen, target = ~np.isnan(residuals[:, [feature]]), np.nan_to_num(residuals[:, [feature]])
        size = np.abs(target).sum() / max(seen.sum(), 1) + 1e-6
        weighted = (design * _blocks(seen * size / (np.abs(target) + size), 24)).mT
        grams, moments = (_nearby(weighted @ each, 2) for each in (design, _blocks(target, 24)))
        fitted = design @ np.linalg.solve(grams + 0.5 * np.eye(design.shape[2]), moments)
        found[:, feature] = fitted.ravel()[: len(y)]
    return found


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

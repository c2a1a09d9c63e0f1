"""A small ridge regression for each gap, fitted to the readings around it."""

import numpy as np

from .view import Part, View

#: Levels count this much beside changes, since residuals that wander make levels mislead.
_LEVEL_WEIGHT = 0.4
#: The ridge, as a share of the variance that the best single regressor leaves.
_RIDGE = 0.3


def fit_around_gaps(view: View, name: str, around: np.ndarray, here: np.ndarray) -> Part:
    """Regress each gap's context on some regressors, and apply that to the gap's cells.

    ``around`` holds them at the context's rows, shaped (n_gaps, n_regressors, n_readings), and
    ``here`` at the cells, shaped (n_cells, n_regressors).
    """
    context, n_regressors = view.context, around.shape[1]
    gaps, weights = context.gaps, context.weights
    table = np.concatenate([around, context.values[:, None]], axis=1)
    total = weights.sum(axis=1) + np.float32(1e-9)
    means = np.einsum("gmk,gk->gm", table, weights) / total[:, None]
    table -= means[:, :, None]
    moves = np.diff(table) * np.minimum(weights[:, 1:], weights[:, :-1])[:, None]
    design = np.concatenate([moves, table * (_LEVEL_WEIGHT * weights[:, None])], axis=2)
    gram = design @ design.mT
    squares = np.einsum("gmm->gm", gram)
    # A regressor that is still around the gap may move inside it, so it gets no large weight.
    sizes = np.sqrt(squares + 1e-3 * squares.mean(axis=1, keepdims=True) + 1e-14)
    gram = gram / (sizes[:, :, None] * sizes[:, None])
    moments = gram[:, :-1, -1]
    ridge = _RIDGE * (1 - (moments**2).max(axis=1)) + 1e-3 + 0.3 / (0.3 + total**2)
    system = gram[:, :-1, :-1] + ridge[:, None, None] * np.eye(n_regressors, dtype=np.float32)
    found = np.linalg.solve(system, moments[..., None])[..., 0]
    unexplained = (1 - np.einsum("gm,gm->g", found, moments)).clip(1e-3)
    slopes = found * sizes[:, -1:] / sizes[:, :-1]

    fitted = means[gaps, -1] + np.einsum("nm,nm->n", here - means[gaps, :-1], slopes[gaps])
    fitted[total[gaps] < 1e-6] = np.nan
    edges = table[:, :, context.edges]
    residuals = edges[:, -1] - np.einsum("gme,gm->ge", edges[:, :-1], slopes)
    return Part(
        {name: fitted, f"{name} across": fitted + view.between(list(residuals[gaps].T))},
        {f"{name} miss": (sizes[:, -1] * np.sqrt(unexplained / total))[gaps]},
        {f"{name} unexplained": np.log(unexplained)[gaps] / 2},
    )

"""The layers that turn each published network into a correction of interpolation."""

import numpy as np
import torch
from torch import Tensor, nn

from ..methods.regression import fit_stage
from ..methods.related import changes, most_related
from ..panel.interpolation import interpolate
from ..panel.neighbours import typical_jumps
from .base import ImputingNetwork
from .batches import Batch, Round
from .layers import Dense, as_tensor

#: Interpolation's few parameters are on a log scale, and the regressions start near their optimum.
CORRECTION_RATES = (("*interpolation*", 8.0), ("*regression*", 0.3))
#: Standardised inputs are clipped here, so that one wild reading cannot swamp the other features.
INPUT_BOUND = 8
_READINGS_PER_WEIGHT, _FEWEST_RELATED, _START_ROWS = 150, 6, 30_000
#: A gathered input costs about as much as this many in a dense product.
_GATHER_COST = 40
#: A distance over which any residual fades away, for a side with no reading in the window.
_FAR = 1e4


class FeatureRegression(nn.Module):
    """Each feature from the others at the same step; never from itself.

    Where ``start`` has any weight, its zeros stay zeros.
    """

    def __init__(self, start: np.ndarray) -> None:
        super().__init__()
        self.weight = nn.Parameter(as_tensor(start))
        self.others: Tensor
        others = (1 - np.eye(start.shape[-1])) * ((start != 0) | (not start.any()))
        self.register_buffer("others", as_tensor(others))

    def forward(self, x: Tensor) -> Tensor:
        return x.clamp(-INPUT_BOUND, INPUT_BOUND) @ (self.weight * self.others)


class SparseRegression(nn.Module):
    """A `FeatureRegression` for a ``start`` of nearly all zeros, which computes only the rest."""

    related: Tensor
    used: Tensor

    def __init__(self, start: np.ndarray, n_related: int) -> None:
        super().__init__()
        related = np.argsort(start == 0, axis=0, kind="stable")[:n_related]
        weights = np.take_along_axis(start, related, axis=0)[..., None]
        self.weight = nn.Parameter(as_tensor(weights))
        self.register_buffer("related", torch.tensor(related.ravel()))
        self.register_buffer("used", torch.tensor(weights != 0))

    def forward(self, x: Tensor) -> Tensor:
        by_feature = x.clamp(-INPUT_BOUND, INPUT_BOUND).flatten(0, -2).T.contiguous()
        inputs = by_feature.index_select(0, self.related).unflatten(0, self.weight.shape[:2])
        return (inputs * (self.weight * self.used)).sum(dim=0).T.reshape(x.shape)


def least_squares_start(first: Round) -> np.ndarray:
    """First weights for `FeatureRegression`, which spare epochs.

    With ``d`` the changes from step to step, column ``j`` minimises
    ``sum_t (d[t, j] - sum_(i != j) w[i, j] d[t, i]) ** 2``. A feature with few readings is
    regressed on its most related features only, since weights on all would overfit.
    """
    panel = first.panel
    if first.seasonal is not None:
        panel = panel.with_values(panel.values - first.seasonal)
    filled = interpolate(panel).T.clip(-INPUT_BOUND, INPUT_BOUND)
    differences = changes(filled, np.roll(filled, 1, axis=1))
    rows = np.flatnonzero(panel.position > 0 if panel.lengths.max() > 1 else panel.position == 0)
    rows = rows[:: len(rows) // _START_ROWS + 1]
    precision = fit_stage(differences, ~panel.missing.T, rows, []).precision
    affordable = int(np.count_nonzero(~panel.missing)) // (_READINGS_PER_WEIGHT * len(precision))
    if (n_related := max(affordable, _FEWEST_RELATED)) >= len(precision) - 1:
        return -precision / np.diag(precision)
    covariance, weights = np.linalg.inv(precision), np.zeros_like(precision)
    similarity = covariance / np.sqrt(np.diag(covariance))
    for feature, related in enumerate(most_related(similarity, n_related)):
        among = covariance[np.ix_(related, related)]
        weights[related, feature] = np.linalg.solve(among, covariance[related, feature])
    return weights


class ResidualInterpolation(nn.Module):
    """Makes an estimate meet the readings at both edges of a gap, by interpolating its residuals.

    The residuals are taken for an Ornstein-Uhlenbeck process about their mean ``m`` in the window.
    With ``r0`` and ``r1`` those at the edges less ``m``, and ``a`` and ``b`` equal to
    ``exp(-rate * distance)`` for each edge, the estimate gains the conditional mean::

        m + (r0 * a * (1 - b**2) + r1 * b * (1 - a**2)) / (1 - a**2 * b**2)

    Both terms have a learned weight. For an estimate of 0 and a rate near 0, this is linear
    interpolation.
    """

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.log_rate = nn.Parameter(torch.full((n_features,), -3.0))
        self.logits = nn.Parameter(torch.full((2, n_features), 2.0))

    def forward(self, estimate: Tensor, batch: Batch) -> Tensor:
        residuals = (batch.values - estimate) * batch.observed
        edge_weight, mean_weight = torch.sigmoid(self.logits) * 1.1
        mean = mean_weight * residuals.sum(dim=0) / (batch.observed.sum(dim=0) + 0.2)
        residuals, rate = residuals - mean, torch.exp(self.log_rate.clamp(-7, 2))
        edges, fades = [], []
        for steps, gaps in ((batch.before, batch.since), (batch.after, batch.until)):
            edges.append(residuals.gather(0, steps.clamp(min=0)))
            fades.append(torch.exp((-rate * torch.where(steps < 0, _FAR, gaps)).clamp(-20, -1e-5)))
        (left, right), both = fades, fades[0] * fades[1]
        from_edges = edges[0] * (left - both * right) + edges[1] * (right - both * left)
        return estimate + mean + edge_weight * from_edges / (1 - both * both)


class CorrectingNetwork(ImputingNetwork):
    """A network that corrects a base estimate: a regression on the other features, made to meet
    the edges of each gap."""

    relative_rates: tuple[tuple[str, float], ...] = CORRECTION_RATES
    jumps: Tensor

    def __init__(self, first: Round) -> None:
        super().__init__()
        start = least_squares_start(first)
        n_related = int(np.count_nonzero(start, axis=0).max())
        is_sparse = 0 < n_related * _GATHER_COST < len(start)
        self.regressions = nn.ModuleList(
            SparseRegression(start, n_related) if is_sparse else FeatureRegression(start)
            for _ in range(2)
        )
        self.interpolations = nn.ModuleList(ResidualInterpolation(len(start)) for _ in range(2))
        self.register_buffer("jumps", as_tensor(typical_jumps(first.panel)))

    def base_estimate(self, guess: Tensor, batch: Batch) -> Tensor:
        """Two passes, of which the second regresses on the better fills of the first."""
        for regression, interpolation in zip(self.regressions, self.interpolations, strict=True):
            guess = interpolation(
                regression(torch.lerp(guess, batch.values, batch.observed)), batch
            )
        return guess

    def row_inputs(self, base: Tensor, batch: Batch) -> Tensor:
        """Three inputs for each feature: its level, its departure from interpolation, its mask."""
        level = torch.lerp(base.detach(), batch.values, batch.observed)
        departure = (level - batch.linear) / self.jumps
        return torch.cat([squash(level), squash(departure), batch.observed], dim=-1)


def squash(x: Tensor) -> Tensor:
    """``x / sqrt(1 + |x|)``, which tames large values and keeps their order."""
    return x * torch.rsqrt(1 + x.abs())


class Readout(nn.Module):
    """From a state to each feature's correction: a shift, a share of its seasonal component, and
    a step toward each of some other estimates. It starts at 0."""

    def __init__(self, n_in: int, first: Round, n_others: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.dense = Dense(n_in, (2 + n_others) * first.panel.n_features, rng, gain=0.0)
        self.jumps: Tensor
        self.register_buffer("jumps", as_tensor(typical_jumps(first.panel)))

    def forward(self, state: Tensor, estimate: Tensor, batch: Batch, *others: Tensor) -> Tensor:
        shift, share, *steps = self.dense(state).chunk(2 + len(others), dim=-1)
        corrected = estimate + shift * self.jumps + 0.3 * share * batch.seasonal
        for step, other in zip(steps, others, strict=True):
            corrected = corrected + step * (other - estimate)
        return corrected

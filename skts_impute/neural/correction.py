"""The layers that turn each published network into a correction of interpolation."""

import numpy as np
import torch
from torch import Tensor, nn

from ..methods.regression import fit_stage
from ..panel.interpolation import interpolate
from ..panel.neighbours import typical_jumps
from .batches import FAR, Batch, Round
from .layers import Dense

#: The bridge has few parameters, on a log scale, so they can move faster than the rest.
BRIDGE_RATES = (("*bridge*", 8.0), ("*regression*", 0.3))
_READINGS_PER_WEIGHT = 150
#: A gathered input costs about as much as this many in a dense product.
_GATHER_COST = 40


class FeatureRegression(nn.Module):
    """Each feature from the others at the same step; never from itself.

    Where ``start`` has any weight, its zeros stay zeros.
    """

    def __init__(self, start: np.ndarray) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(start, dtype=torch.float32))
        self.others: Tensor
        others = (1 - np.eye(start.shape[-1])) * ((start != 0) | (not start.any()))
        self.register_buffer("others", torch.tensor(others, dtype=torch.float32))

    @property
    def matrix(self) -> Tensor:
        return self.weight * self.others

    def forward(self, x: Tensor) -> Tensor:
        return x.clamp(-8, 8) @ self.matrix


class PartnerRegression(nn.Module):
    """The same for a ``start`` that is nearly all zeros, at the cost of the other weights alone."""

    def __init__(self, start: np.ndarray, n_partners: int) -> None:
        super().__init__()
        partners = np.argsort(start == 0, axis=0, kind="stable")[:n_partners]
        weights = np.take_along_axis(start, partners, axis=0)[..., None]
        self.weight = nn.Parameter(torch.tensor(weights, dtype=torch.float32))
        self.partners: Tensor
        self.used: Tensor
        self.register_buffer("partners", torch.tensor(partners.ravel()))
        self.register_buffer("used", torch.tensor(weights != 0))

    def forward(self, x: Tensor) -> Tensor:
        by_feature = x.clamp(-8, 8).flatten(0, -2).T.contiguous()
        inputs = by_feature.index_select(0, self.partners).unflatten(0, self.weight.shape[:2])
        return (inputs * (self.weight * self.used)).sum(dim=0).T.reshape(x.shape)


def least_squares_start(first: Round) -> np.ndarray:
    """Weights for `FeatureRegression` from how the features move together, to spare epochs.

    With few readings for each feature, it is given its closest partners only: weights on all the
    others would fit the training cells too well, and be trusted too much.
    """
    panel = first.panel
    if first.course is not None:
        panel = panel.with_values(panel.values - first.course)
    filled = interpolate(panel).T.clip(-8, 8)
    moves = filled - 0.8 * np.roll(filled, 1, axis=1)
    rows = np.flatnonzero(panel.position > 0 if panel.lengths.max() > 1 else panel.position == 0)
    precision = fit_stage(moves, ~panel.missing.T, rows[:: len(rows) // 30_000 + 1], []).precision
    n_partners = max(
        int(np.count_nonzero(~panel.missing)) // (_READINGS_PER_WEIGHT * len(precision)), 6
    )
    if n_partners >= len(precision) - 1:
        return -precision / np.diag(precision)
    covariance, weights = np.linalg.inv(precision), np.zeros_like(precision)
    closeness = np.abs(covariance) / np.sqrt(np.diag(covariance)) * (1 - np.eye(len(weights)))
    for feature, partners in enumerate(np.argsort(-closeness, axis=1)[:, :n_partners]):
        among = covariance[np.ix_(partners, partners)]
        weights[partners, feature] = np.linalg.solve(among, covariance[partners, feature])
    return weights


class Bridge(nn.Module):
    """Makes an estimate meet the readings at both edges of a gap.

    It adds the estimate's misses at those readings, fading with distance toward its mean miss in
    the window. With an estimate of 0 and no fading, this is linear interpolation.
    """

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.log_rate = nn.Parameter(torch.full((n_features,), -3.0))
        self.trust = nn.Parameter(torch.full((2, n_features), 2.0))

    def forward(self, estimate: Tensor, batch: Batch) -> Tensor:
        misses = (batch.values - estimate) * batch.observed
        trust_edges, trust_mean = torch.sigmoid(self.trust) * 1.1
        usual = trust_mean * misses.sum(dim=0) / (batch.observed.sum(dim=0) + 0.2)
        misses, rate = misses - usual, torch.exp(self.log_rate.clamp(-7, 2))
        edges, fades = [], []
        for steps, gaps in ((batch.before, batch.since), (batch.after, batch.until)):
            edges.append(misses.gather(0, steps.clamp(min=0)))
            fades.append(torch.exp((-rate * torch.where(steps < 0, FAR, gaps)).clamp(-20, -1e-5)))
        # The conditional mean of an Ornstein-Uhlenbeck process between two known points.
        (left, right), both = fades, fades[0] * fades[1]
        pull = edges[0] * (left - both * right) + edges[1] * (right - both * left)
        return estimate + usual + trust_edges * pull / (1 - both * both)


class CrossBridge(nn.Module):
    """Regress on the other features, meet the edges, and repeat with the better fills."""

    def __init__(self, first: Round, n_passes: int) -> None:
        super().__init__()
        start = least_squares_start(first)
        n_partners = int(np.count_nonzero(start, axis=0).max())
        is_sparse = 0 < n_partners * _GATHER_COST < len(start)
        self.regressions = nn.ModuleList(
            PartnerRegression(start, n_partners) if is_sparse else FeatureRegression(start)
            for _ in range(n_passes)
        )
        self.bridges = nn.ModuleList(Bridge(len(start)) for _ in range(n_passes))

    def forward(self, guess: Tensor, batch: Batch) -> Tensor:
        for regression, bridge in zip(self.regressions, self.bridges, strict=True):
            guess = bridge(regression(torch.lerp(guess, batch.values, batch.observed)), batch)
        return guess


class Inputs(nn.Module):
    """A row as a recurrent layer reads it best: levels, surprises and the mask, all bounded."""

    WIDTH = 3

    def __init__(self, first: Round) -> None:
        super().__init__()
        self.jumps: Tensor
        self.register_buffer("jumps", torch.tensor(typical_jumps(first.panel), dtype=torch.float32))

    def forward(self, batch: Batch, guess: Tensor) -> Tensor:
        level = torch.lerp(guess, batch.values, batch.observed)
        surprise = (level - batch.line) / self.jumps
        return torch.cat([squash(level), squash(surprise), batch.observed], dim=-1)


def squash(x: Tensor) -> Tensor:
    return x * torch.rsqrt(1 + x.abs())


class Readout(nn.Module):
    """From a state to each feature's correction: a shift, a share of its seasonal course, and a
    step toward each rival estimate. It starts at 0."""

    def __init__(self, n_in: int, first: Round, n_rivals: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.dense = Dense(n_in, (2 + n_rivals) * first.panel.n_features, rng, gain=0.0)
        self.jumps: Tensor
        self.register_buffer("jumps", torch.tensor(typical_jumps(first.panel), dtype=torch.float32))

    def forward(self, state: Tensor, estimate: Tensor, batch: Batch, *rivals: Tensor) -> Tensor:
        shift, share, *steps = self.dense(state).chunk(2 + len(rivals), dim=-1)
        corrected = estimate + shift * self.jumps + 0.3 * share * batch.course
        for step, rival in zip(steps, rivals, strict=True):
            corrected = corrected + step * (rival - estimate)
        return corrected

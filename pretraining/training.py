"""Train the blender network on episodes. This is its twin in torch, with one layout for all."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from skts_impute.candidates import Layout
from skts_impute.candidates.describe import SQUASH_KNEE
from skts_impute.candidates.view import TRAIT
from skts_impute.ensemble.network import LOG_WIDTHS, N_FIXED_OUTPUTS
from skts_impute.ensemble.tuning import HIGHEST_COST, LEAST_ERROR, LEAST_WIDTH, QUANTILE_WEIGHT
from skts_impute.panel.holdout import LEVELS

from .episodes import Episode

WIDTH, N_HIDDEN = 160, 2
_BATCH = 1536
#: Both rates were chosen on episodes from real sets that were kept out of training.
_MATRIX_RATE, _BIAS_RATE, _DECAY = 1e-2, 3e-3, 0.05
#: The traits are the same for all of a feature's cells. Without noise on them, the network knows
#: each episode by them, and learns it by heart.
_TRAIT_NOISE = 0.25


class Examples:
    """The cells of many episodes in one layout, with 0 for what an episode lacks."""

    def __init__(self, episodes: Sequence[Episode], layout: Layout | None = None) -> None:
        if layout is None:
            names = zip(*(each.layout for each in episodes), strict=True)
            layout = Layout(*(tuple(sorted(set().union(*each))) for each in names))
        self.layout, n_estimates = layout, len(layout.estimates)
        column = {name: number for number, name in enumerate(layout.estimates)}
        later = {name: n_estimates + number for number, name in enumerate(layout.covariates)}
        sizes = [len(each.target) for each in episodes]
        table = np.zeros((sum(sizes), len(column) + len(later)), dtype=np.float16)
        present = np.zeros((len(episodes), n_estimates), dtype=bool)
        for number, (each, stop) in enumerate(zip(episodes, np.cumsum(sizes), strict=True)):
            rows = table[stop - sizes[number] : stop]
            own = _copy_known(each.estimates, each.layout.estimates, rows, column)
            _copy_known(each.covariates, each.layout.covariates, rows, later)
            present[number, own] = True
        self.traits = torch.tensor([later[name] for name in later if name.startswith(TRAIT)])
        self.table, self.present = torch.from_numpy(table), torch.from_numpy(present)
        self.episode = torch.from_numpy(np.repeat(np.arange(len(sizes)), sizes))
        # Episodes of few cells would otherwise have no say, and they are all that small data has.
        weights = torch.from_numpy(np.repeat(np.clip(sizes, 8, None) ** -0.4, sizes)).float()
        self.weights = weights / weights.mean()
        self.target = torch.from_numpy(np.concatenate([each.target for each in episodes]))
        self.scale = torch.from_numpy(np.concatenate([each.scale for each in episodes]))

    def batch(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        return self.table.index_select(0, cells).float(), self.present[self.episode[cells]]

    def by_episode(self, errors: Tensor) -> Tensor:
        """Each episode's mean absolute error, from its cells' in scales; never quite 0."""
        sizes = (errors.abs() + LEAST_ERROR) * self.scale
        return torch.bincount(self.episode, sizes) / torch.bincount(self.episode)


def _copy_known(
    source: np.ndarray, names: Sequence[str], target: np.ndarray, columns: dict[str, int]
) -> list[int]:
    """Copy each named column that has a place in the target, and return those places."""
    places = [columns[name] for name in names if name in columns]
    target[:, places] = source[:, [name in columns for name in names]]
    return places


class Prediction(NamedTuple):
    correction: Tensor
    offsets: Tensor


class Network(nn.Module):
    """See `skts_impute.ensemble.network.BlenderNetwork`, which runs what this learns."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout, n_estimates = layout, len(layout.estimates)
        self.first = nn.Linear(n_estimates + len(layout.covariates), WIDTH)
        self.hidden = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(N_HIDDEN))
        self.last = nn.Linear(WIDTH, n_estimates + N_FIXED_OUTPUTS)
        with torch.no_grad():
            self.last.weight.zero_()
            self.last.bias.zero_()
            self.last.bias[-N_FIXED_OUTPUTS] = 5.0  # training starts near the anchor

    def forward(self, table: Tensor, present: Tensor) -> Prediction:
        n = present.shape[1]
        estimates = table[:, :n]
        squashed = estimates * torch.rsqrt(estimates.abs() + SQUASH_KNEE)
        state = torch.relu(self.first(torch.cat([squashed, table[:, n:]], dim=1)))
        for layer in self.hidden:
            state = state + torch.relu(layer(state))
        logits, own, widths = self.last(state).split([n, 1, 4], dim=1)
        logits = torch.cat([logits.masked_fill(~present, -torch.inf), own], dim=1)
        correction = (torch.softmax(logits, dim=1)[:, :n] * estimates).sum(dim=1)
        widths = torch.exp(widths.clamp(*LOG_WIDTHS))
        lower, upper = widths[:, :2].cumsum(dim=1), widths[:, 2:].cumsum(dim=1)
        return Prediction(correction, torch.cat([-lower.flip(1), upper], dim=1))


def train(
    examples: Examples,
    n_steps: int,
    seed: int,
    report: Callable[[int, Network], None] | None = None,
) -> Network:
    """Minimise the mean over episodes of the log of their absolute error, and a pinball loss.

    The gradient of a log is the error's own over its size, so each episode's size is kept track of.
    """
    torch.manual_seed(seed)
    network = Network(examples.layout)
    matrices = [each for each in network.parameters() if each.ndim == 2]
    adam = torch.optim.Adam([each for each in network.parameters() if each.ndim == 1])
    momenta = [torch.zeros_like(each) for each in matrices]
    traits = examples.traits
    errors, order = examples.target.clone(), torch.empty(0)
    for step in range(n_steps):
        if len(order) < _BATCH:
            order = torch.randperm(len(errors))
            costs = examples.scale / examples.by_episode(errors)[examples.episode]
            costs = costs.clamp(max=HIGHEST_COST) * examples.weights
        cells, order = order[:_BATCH], order[_BATCH:]
        table, present = examples.batch(cells)
        table[:, traits] += _TRAIT_NOISE * torch.randn(len(cells), len(traits))
        correction, offsets = network(table, present)
        error = examples.target[cells] - correction
        errors[cells] = error.detach()
        loss = (costs[cells] * error.abs()).mean()
        loss = loss + QUANTILE_WEIGHT * pinball(error.detach(), offsets)
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        pace = min((step + 1) / 50, 1.0, 1.4 * (1 - step / n_steps))
        adam.param_groups[0]["lr"] = _BIAS_RATE * pace
        adam.step()
        _muon_step(matrices, momenta, _MATRIX_RATE * pace)
        if report:
            report(step + 1, network)
    return network


def pinball(errors: Tensor, offsets: Tensor) -> Tensor:
    """In units of each cell's predicted width, so that calm cells teach as much as wild ones."""
    levels, misses = torch.tensor(LEVELS), errors[:, None] - offsets
    width = (offsets[:, -1:] - offsets[:, :1]).detach() + LEAST_WIDTH
    return (torch.maximum(levels * misses, (levels - 1) * misses) / width).sum(dim=1).mean()


@torch.no_grad()
def _muon_step(matrices: Sequence[Tensor], momenta: Sequence[Tensor], rate: float) -> None:
    """Muon (Jordan et al. 2024): momentum, made nearly orthogonal by Newton-Schulz iterations.

    torch's own works in bfloat16, which is very slow on most processors.
    """
    for matrix, momentum in zip(matrices, momenta, strict=True):
        assert matrix.grad is not None
        momentum.lerp_(matrix.grad, 0.07)
        update = matrix.grad.lerp(momentum, 0.93)
        is_tall = len(update) > update.shape[1]
        update = (update.T if is_tall else update) / (update.norm() + 1e-12)
        for _ in range(4):
            gram = update @ update.T
            polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
            update = torch.addmm(update, polynomial, update, beta=3.4445)
        matrix.mul_(1 - rate * _DECAY)
        matrix.sub_(update.T if is_tall else update, alpha=0.2 * rate * max(matrix.shape) ** 0.5)


@torch.no_grad()
def evaluate(network: Network, examples: Examples) -> dict[str, float]:
    """The geometric mean over episodes of the error over the anchor's, and the 90% coverage."""
    chunks = torch.arange(len(examples.target)).split(4096)
    parts = [network(*examples.batch(cells)) for cells in chunks]
    correction, offsets = (torch.cat(each) for each in zip(*parts, strict=True))
    errors = examples.target - correction
    ratios = examples.by_episode(errors) / examples.by_episode(examples.target)
    covered = (offsets[:, 0] <= errors) & (errors <= offsets[:, -1])
    return {
        "error ratio": float(ratios.log().mean().exp()),
        "99th percentile": float(ratios.quantile(0.99)),
        "coverage": float(covered.float().mean()),
    }


def export(network: Network) -> dict[str, Any]:
    """Plain arrays, as the package ships them: each layer's matrix with its bias as a last row."""
    layers = [network.first, *network.hidden, network.last]
    arrays = {
        f"layer {number}": torch.cat([layer.weight.T, layer.bias[None]]).detach().half().numpy()
        for number, layer in enumerate(layers)
    }
    return arrays | {name: np.array(names) for name, names in network.layout._asdict().items()}

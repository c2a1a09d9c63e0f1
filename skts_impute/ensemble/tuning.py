"""Tune the pretrained blender network on readings hidden from the data at hand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..candidates.describe import squash
from ..panel import Panel
from ..panel.hiding import GapShapes
from ..panel.holdout import LEVELS, Holdout
from ..utils.memory import check_memory
from ..utils.progress import track
from .experts import Team, fill_all
from .network import SLOPE_UNIT, WIDTHS_TO_OFFSETS, BlenderNetwork

_BATCH = 256
#: With fewer examples, free multiples of the candidates did more harm than good.
FEWEST_FOR_SLOPES = 50_000
_BYTES_PER_EXAMPLE = 900
#: Adam's rate with very many examples. It is half that with `_HALF_RATE_EXAMPLES`.
_RATE, _HALF_RATE_EXAMPLES = 2.5e-3, 30_000
#: Each feature's embedding gets few of a batch's cells, and starts with nothing to lose.
_EMBEDDING_RATE = 4.0
#: The outputs' biases are few and plain, so they can move fast: toward a new expert, for one.
_OUTPUT_BIAS_RATE = 0.02
_BETA_1, _BETA_2 = 0.9, 0.99
#: The pull back toward the pretrained weights, in each step and for each unit of rate.
_DECAY = 0.3
#: Of the quantiles' loss beside the fill's, here and in pretraining.
QUANTILE_WEIGHT = 2.0
#: A little width that all cells are taken to have, so that none's pinball loss counts without end.
LEAST_WIDTH = 0.01
#: Errors count in units of their mean, which is taken to be at least this many scales. However
#: small it is, no cell counts more than `HIGHEST_COST` times.
LEAST_ERROR, HIGHEST_COST = 0.003, 20.0


class Examples(NamedTuple):
    """Hidden cells, a row for each. ``target`` is the truth less the anchor, in scales."""

    estimates: np.ndarray
    covariates: np.ndarray
    features: np.ndarray
    target: np.ndarray
    scale: np.ndarray


def gather_examples(
    team: Team,
    panel: Panel,
    shapes: GapShapes,
    n_rounds: int,
    share: float,
    rng: np.random.Generator,
) -> Examples:
    """In each round a share of the readings is hidden, and the team is fitted again without it.

    The experts start anew. From their last fit they would be quicker, but would remember enough of
    the hidden readings for the blender to trust them too far: 3% more error on wide data.
    """
    n_examples = n_rounds * share * np.count_nonzero(~panel.missing)
    check_memory(n_examples * _BYTES_PER_EXAMPLE, "The blender", "Lower the effort.")
    parts, masks = [], _fresh_masks(panel, shapes, share, rng)
    for _ in track(range(n_rounds)):
        held = Holdout.of(panel, next(masks))
        refitted = team.fit_experts(held.visible, rng)
        fills = fill_all(refitted, held.visible)
        advisers = team.advisers(held.visible, refitted, next(iter(fills.values())))
        describer = advisers.describer(held.visible, fills)
        truth = held.truth
        for table, _ in describer.in_chunks(held.cells):
            own, truth = np.split(truth, [len(table.anchor)])
            inputs = (each.T.astype(np.float16, order="C") for each in table[3:])
            parts.append((*inputs, table.features, (own - table.anchor) / table.scale, table.scale))
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _fresh_masks(
    panel: Panel, shapes: GapShapes, share: float, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Endless masks that take turns over the readings."""
    used = np.zeros_like(panel.missing)
    while True:
        if used.sum() > 0.8 * np.count_nonzero(~panel.missing):
            used[:] = False
        mask = shapes.hide(share, rng, variety=0.15, used=used) & ~panel.missing
        used |= mask
        yield mask


def tune(
    start: BlenderNetwork,
    examples: Examples,
    passes: float,
    most_steps: int,
    rng: np.random.Generator,
) -> BlenderNetwork:
    """Adam on the loss of `gradients`, at a rate that falls with the number of examples."""
    n_examples = len(examples.target)
    n_steps = int(min(passes * n_examples / _BATCH, most_steps))
    if not n_steps:
        return start
    origin = np.concatenate([each.ravel() for each in start.parameters])
    flat, first_moment, second_moment = origin.copy(), *np.zeros((2, len(origin)), np.float32)
    network = start.with_parameters(_views(flat, start.parameters))
    rates = np.full_like(flat, _RATE * n_examples / (n_examples + _HALF_RATE_EXAMPLES))
    of_biases = start.with_parameters(_views(rates, start.parameters)).biases
    of_biases[0][:] *= _EMBEDDING_RATE
    of_biases[-1][:] = _OUTPUT_BIAS_RATE
    # The absolute error counts in units of the anchor's, as it did in pretraining.
    costs = examples.scale / np.mean((np.abs(examples.target) + LEAST_ERROR) * examples.scale)
    examples = examples._replace(scale=np.minimum(costs, HIGHEST_COST * costs.mean()))
    order = np.concatenate([rng.permutation(n_examples) for _ in range(int(passes) + 1)])
    for step in track(range(n_steps)):
        cells = order[step * _BATCH : (step + 1) * _BATCH]
        found = gradients(network, Examples(*(each.take(cells, axis=0) for each in examples)))
        gradient = np.concatenate([each.ravel() for each in found])
        # Plain means at first, so that neither moment has a bias.
        beta_1, beta_2 = (min(beta, step / (step + 1)) for beta in (_BETA_1, _BETA_2))
        first_moment += (1 - beta_1) * (gradient - first_moment)
        second_moment += (1 - beta_2) * (gradient**2 + np.float32(1e-12) - second_moment)
        pace = min((step + 1) / (0.1 * n_steps), 1 - step / n_steps)
        flat -= pace * rates * (first_moment / np.sqrt(second_moment) + _DECAY * (flat - origin))
    return network


def gradients(network: BlenderNetwork, batch: Examples) -> list[np.ndarray]:
    """Of the mean of ``scale * |error| + QUANTILE_WEIGHT * pinball loss / predicted width``.

    In the second term the error and the predicted width count as constants.
    """
    estimates = batch.estimates.astype(np.float32)
    inputs = np.hstack([squash(estimates), batch.covariates])
    states, shares, correction, added, widths = network.forward(inputs, estimates, batch.features)
    errors, n_cells = batch.target - correction - added, len(inputs)

    deltas = np.empty((n_cells, network.matrices[-1].shape[1]), dtype=np.float32)
    of_logits, of_widths, of_slopes = np.split(deltas, shares.shape[1] + np.array([0, 4]), axis=1)
    of_fill = (-np.sign(errors) * batch.scale / n_cells)[:, None]
    of_slopes[:] = inputs[:, : of_slopes.shape[1]] * (SLOPE_UNIT * of_fill)
    of_logits[:, :-1], of_logits[:, -1] = estimates, 0
    of_logits -= correction[:, None]
    of_logits *= shares * of_fill
    slopes = (errors[:, None] < widths @ WIDTHS_TO_OFFSETS) - np.array(LEVELS, dtype=np.float32)
    weights = QUANTILE_WEIGHT / n_cells / (widths.sum(axis=1, keepdims=True) + LEAST_WIDTH)
    of_widths[:] = slopes @ WIDTHS_TO_OFFSETS.T * widths * weights

    ones, shape = np.ones(n_cells, dtype=np.float32), (len(network.biases[0]), n_cells)
    by_feature = sparse.csc_array((ones, batch.features, np.arange(n_cells + 1)), shape)
    matrices, biases = [states[-1].T @ deltas], [by_feature @ deltas]
    deltas = deltas @ network.matrices[-1].T
    for layer in range(len(states) - 1, 0, -1):
        active = deltas * (states[layer] > states[layer - 1])
        matrices.append(states[layer - 1].T @ active)
        biases.append(active.sum(axis=0))
        deltas += active @ network.matrices[layer].T
    deltas *= states[0] > 0
    return [inputs.T @ deltas, *matrices[::-1], by_feature @ deltas, *biases[::-1]]


def _views(flat: np.ndarray, like: list[np.ndarray]) -> list[np.ndarray]:
    parts = np.split(flat, np.cumsum([each.size for each in like])[:-1])
    return [part.reshape(each.shape) for part, each in zip(parts, like, strict=True)]

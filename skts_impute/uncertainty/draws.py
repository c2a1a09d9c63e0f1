"""Give calibrated errors the joint shape of a model's draws."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import special

from ..methods.groups import Autoregression, fit_autoregression
from ..panel import Cells, Panel

_NOISE_CELLS = 150_000
_FEWEST_DRAWS = 10


def fit_noise(panel: Panel, rng: np.random.Generator) -> Autoregression:
    """A quick autoregression, to tell how errors hang together in time and across features."""
    return fit_autoregression(panel.subsample(_NOISE_CELLS, rng), None, rng, 3)


def draw_levels(
    deviations: Iterator[np.ndarray], cells: Cells, n_draws: int
) -> Iterator[np.ndarray]:
    """Uniform levels for the cells that rise and fall together as the deviations do.

    A deviation over the root mean square of the other draws at its cell has Student's
    distribution, whatever the model took that cell's spread to be.
    """
    draws = [each[cells] for each in islice(deviations, max(n_draws, _FEWEST_DRAWS))]
    total, freedom = sum(np.square(draw, dtype=float) for draw in draws), len(draws) - 1
    grid = np.sinh(np.linspace(-4, 4, 801))
    for draw in draws[:n_draws]:
        others = np.sqrt(np.maximum(total - np.square(draw, dtype=float), 1e-30) / freedom)
        yield np.interp(draw / others, grid, special.stdtr(freedom, grid))

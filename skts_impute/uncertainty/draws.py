"""Give calibrated errors the joint shape of a model's draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from scipy import special

from ..methods.groups import AnyAutoregression, fit_autoregression
from ..panel import Cells, Panel
from ..panel.grid import longest_jump, make_grid
from ..panel.scaling import Scaler

_NOISE_CELLS = 150_000
_FEWEST_DRAWS = 10


@dataclass(frozen=True, eq=False)
class Noise:
    """A quick autoregression, to tell how errors hang together in time and across features."""

    dynamics: AnyAutoregression
    longest_jump: int
    causal: bool

    @classmethod
    def fit(cls, panel: Panel, causal: bool) -> Self:
        # The held-out cells in the panel are random already, so a fixed seed loses nothing.
        rng, longest = np.random.default_rng(0), longest_jump(panel)
        sample = panel.subsample(_NOISE_CELLS, rng)
        grid = make_grid(Scaler.fit(sample).standardize(sample), longest)[0]
        return cls(fit_autoregression(grid, None, rng, n_rounds=3), longest, causal)

    def deviations(self, panel: Panel, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """As `Model.deviations`. They depend on where the gaps are, and on no reading."""
        zeros = panel.with_values(np.where(panel.missing, np.float32(np.nan), np.float32(0)))
        grid, places = make_grid(zeros, self.longest_jump)
        return (each[places] for each in self.dynamics.deviations(grid, self.causal, rng))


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

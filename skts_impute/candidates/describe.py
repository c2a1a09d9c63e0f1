"""The candidates for a cell, and the covariates that tell which to trust."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..panel import Cells, Panel
from . import cycles, others, own
from .relations import Relations
from .view import Part, Scene, View

#: In units of the cell's scale. However far off an estimate is, it does no more harm than this.
FARTHEST = 16.0
#: The least scale, as a share of the feature's usual jump.
_LEAST_SCALE = 2e-4
_CHUNK = 4096
#: `squash` is straight well below this many scales, and a square root well above.
SQUASH_KNEE = 0.2

_PLAIN: tuple[Callable[[View], Part], ...] = (
    own.nearest_readings,
    others.related_features,
    others.guides,
    cycles.adjacent_cycles,
)
_DETAILED = (
    own.shapes,
    own.quantiles_nearby,
    others.local_regression,
    cycles.similar_cycles,
    cycles.local_season,
)


class Candidates(NamedTuple):
    """A fill is ``anchor + scale * correction``, where the correction is learned from the rest.

    ``estimates`` holds other estimates less the anchor, in units of ``scale``, and ``covariates``
    what tells which to trust. Both are shaped (n_inputs, n_cells), and neither has units.
    """

    anchor: np.ndarray
    scale: np.ndarray
    features: np.ndarray
    estimates: np.ndarray
    covariates: np.ndarray


class Layout(NamedTuple):
    """The names of the rows of `Candidates`. Which there are depends on ``fit`` alone."""

    estimates: tuple[str, ...]
    covariates: tuple[str, ...]


class Describer:
    """A panel with what experts make of it.

    Parameters
    ----------
    anchor : ndarray
        A completion of the panel, which all estimates are measured from.
    guides : dict of ndarray
        Estimates of every cell, observed or not, so that their recent residuals are known.
    rivals : dict of ndarray
        Other completions.
    detailed : bool
        Whether to add the candidates that take longest, such as a fit around each gap.
    """

    def __init__(
        self,
        relations: Relations,
        panel: Panel,
        anchor: np.ndarray,
        guides: Mapping[str, np.ndarray],
        *,
        rivals: Mapping[str, np.ndarray] | None = None,
        detailed: bool = False,
    ) -> None:
        self.scene = Scene(relations, panel, anchor, guides)
        self.rivals = rivals or {}
        self.parts = _PLAIN + _DETAILED if detailed else _PLAIN

    def in_chunks(self, cells: Cells) -> Iterator[tuple[Candidates, Layout]]:
        """`describe`, for as many cells at a time as stay in the cache; once at least."""
        for start in range(0, max(len(cells.rows), 1), _CHUNK):
            yield self.describe(cells.pick(slice(start, start + _CHUNK)))

    def describe(self, cells: Cells) -> tuple[Candidates, Layout]:
        """Describe missing cells. If causal, nothing later than a cell's own row is read."""
        view, whole = View(self.scene, cells), Part()
        for part in (each(view) for each in self.parts):
            whole.estimates |= part.estimates
            whole.sizes |= part.sizes
            whole.covariates |= part.covariates
        whole.estimates |= {name: rival[cells] for name, rival in self.rivals.items()}
        if self.scene.relations.causal:
            whole.covariates["causal"] = np.ones_like(view.anchor)

        scale = _scale(view, whole.sizes)
        estimates = np.array(list(whole.estimates.values()), dtype=np.float32)
        estimates -= view.anchor
        estimates /= scale
        covariates = np.array([*whole.sizes.values(), *whole.covariates.values()], dtype=np.float32)
        sizes = covariates[: len(whole.sizes)]
        np.log((sizes / scale).clip(0, 100) + np.float32(0.005), out=sizes)
        sizes *= 0.5
        for table in (estimates, covariates):
            np.copyto(table, 0, where=np.isnan(table))
        np.clip(estimates, -FARTHEST, FARTHEST, out=estimates)
        return (
            Candidates(view.anchor, scale, cells.features, estimates, covariates),
            Layout(tuple(whole.estimates), (*whole.sizes, *whole.covariates)),
        )


def _scale(view: View, sizes: Mapping[str, np.ndarray]) -> np.ndarray:
    """How much is at stake: the volatility nearby, and how far the anchor is from the edges.

    The feature's usual jump counts only without any readings, since series may differ in scale.
    """
    usual = sizes["usual jump"]
    volatility = 0.9 * sizes["volatility of 12"] + 0.1 * sizes["volatility of 100"]
    edges = [edge for edge, _ in view.nearest] + [view.line]
    apart = sum(np.fmax(np.abs(edge - view.anchor), 0) for edge in edges) / len(edges)
    volatility = np.where(np.isnan(volatility), usual, volatility)
    return (volatility + apart) / 2 + (_LEAST_SCALE * usual + np.float32(1e-7))


def squash(estimates: np.ndarray) -> np.ndarray:
    """Estimates as a network's inputs: small differences are enlarged, and large ones tamed."""
    return estimates / np.sqrt(np.abs(estimates) + np.float32(SQUASH_KNEE))

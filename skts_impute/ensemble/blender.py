"""Learn, cell by cell, how far to trust the experts and each cell's other candidates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..candidates import CrossRegressions, Describer, Relations
from ..candidates.local import SHORTEST_SERIES
from ..methods.base import Method
from ..methods.season import Season
from ..panel import Cells, Panel
from ..panel.hiding import GapShapes
from ..panel.holdout import Holdout
from ..panel.log_transform import LogTransform
from ..utils.memory import check_memory
from ..utils.progress import track
from .experts import Fills, fill_all, fit_all
from .network import BlenderNetwork, Examples, predict
from .plan import Effort, Team

_CHUNK = 16_384
_BYTES_PER_EXAMPLE = 400
#: An expert whose error is this many times the best one's is not worth its time.
_USELESS = 1.5


@dataclass(eq=False)
class Blender:
    """Networks that weigh the fills of the ``advisers``, the first of which is the anchor."""

    advisers: list[str]
    relations: Relations
    log: LogTransform
    is_local: bool
    regressions: CrossRegressions = field(default_factory=CrossRegressions)
    networks: Sequence[BlenderNetwork] = ()

    @classmethod
    def untrained(cls, panel: Panel, team: Team, effort: Effort, errors: dict[str, float]) -> Self:
        """Advised by the experts whose ``errors`` are near the best."""
        plain = next(iter(errors))
        ranked = sorted(errors, key=errors.__getitem__)
        useful = [name for name in ranked if errors[name] <= _USELESS * errors[ranked[0]]]
        is_long = panel.typical_length >= 2 * SHORTEST_SERIES
        return cls(
            # The baseline is among the candidates anyway, so it advises only as the anchor.
            [name for name in useful if name != plain or name == ranked[0]],
            Relations.fit(panel, Season.fit(panel, team.period), team.causal),
            LogTransform.fit(panel),
            effort.local_regressions and not team.causal and is_long,
        )

    def train(
        self,
        panel: Panel,
        shapes: GapShapes,
        team: Team,
        effort: Effort,
        rng: np.random.Generator,
    ) -> None:
        advisers = {name: team.experts[name] for name in self.advisers}
        n_rounds = effort.n_rounds(panel, has_experts=len(team.experts) > 1)
        n_examples = n_rounds * effort.hidden_share * np.count_nonzero(~panel.missing)
        check_memory(n_examples * _BYTES_PER_EXAMPLE, "The blender", "Lower the effort.")
        rounds = track(range(n_rounds))
        masks = _fresh_masks(panel, shapes, effort.hidden_share, rng)
        examples = Examples.join(self._examples(panel, next(masks), advisers, rng) for _ in rounds)
        n_steps = effort.n_steps(len(examples.target))
        self.networks = [
            BlenderNetwork(effort.width, panel.n_features).fit(examples, n_steps, rng)
            for _ in track(range(effort.n_networks))
        ]

    def fit_regressions(self, panel: Panel, fills: Fills) -> None:
        anchor, related = fills[self.advisers[0]], self.relations.related
        self.regressions = CrossRegressions.fit(panel, anchor, related, self.log, self.is_local)

    def blend(self, panel: Panel, fills: Fills, cells: Cells) -> np.ndarray:
        """The cells' fills, and the errors to expect of them: shaped (2, n_cells)."""
        describer = self._describer(panel, fills)
        blended = np.empty((2, len(cells.rows)), dtype=np.float32)
        for start in range(0, len(cells.rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            blended[:, chunk] = predict(self.networks, describer.describe(cells.pick(chunk)))
        return blended

    def _examples(
        self,
        panel: Panel,
        mask: np.ndarray,
        advisers: Mapping[str, Method],
        rng: np.random.Generator,
    ) -> Examples:
        """The experts are fitted anew for each mask, so that none has seen its cells."""
        held = Holdout.of(panel, mask)
        fills = fill_all(fit_all(advisers, held.visible, rng), held.visible)
        self.fit_regressions(held.visible, fills)
        return Examples.of(self._describer(held.visible, fills).describe(held.cells), held.truth)

    def _describer(self, panel: Panel, fills: Fills) -> Describer:
        advice = [fills[name] for name in self.advisers]
        return Describer(self.relations, panel, advice, self.regressions.apply(panel, advice[0]))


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

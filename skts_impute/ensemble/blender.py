"""Learn, cell by cell, how far to trust the experts and each cell's other candidates."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ..candidates import CrossRegressions, Describer, Relations
from ..candidates.local import SHORTEST_SERIES
from ..methods.season import Season
from ..panel import Cells, Panel
from ..panel.hiding import GapShapes
from ..panel.log_transform import LogTransform
from ..utils.memory import check_memory
from .experts import fill_all, fit_all
from .network import Examples, Gate, predict
from .plan import Effort, Team

_CHUNK = 16_384
_BYTES_PER_EXAMPLE = 400
#: An expert whose error is this many times the best one's is not worth its time.
_USELESS = 1.5

Fills = Mapping[str, np.ndarray]
Track = Callable[[range], Iterable[int]]


@dataclass(eq=False)
class Blender:
    """Gates over the fills of the ``advisers``, the first of which is the anchor."""

    advisers: list[str]
    relations: Relations
    warp: LogTransform
    is_local: bool
    echoes: CrossRegressions = field(default_factory=CrossRegressions)
    gates: Sequence[Gate] = ()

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
            effort.local_echoes and not team.causal and is_long,
        )

    def train(
        self,
        panel: Panel,
        shapes: GapShapes,
        team: Team,
        effort: Effort,
        rng: np.random.Generator,
        track: Track,
    ) -> None:
        advisers = {name: team.experts[name] for name in self.advisers}
        n_rounds = effort.n_rounds(panel, has_experts=len(team.experts) > 1)
        n_examples = n_rounds * effort.hidden_share * np.count_nonzero(~panel.missing)
        check_memory(n_examples * _BYTES_PER_EXAMPLE, "The blender", "Lower the effort.")
        rounds = track(range(n_rounds))
        masks = _fresh_masks(panel, shapes, effort.hidden_share, rng)
        examples = Examples.join(self._examples(panel, next(masks), advisers, rng) for _ in rounds)
        n_steps = effort.gate_steps(len(examples.target))
        self.gates = [
            Gate(effort.gate_width, panel.n_features).fit(examples, n_steps, rng)
            for _ in track(range(effort.n_gates))
        ]

    def fit_echoes(self, panel: Panel, fills: Fills) -> None:
        anchor, partners = fills[self.advisers[0]], self.relations.related
        self.echoes = CrossRegressions.fit(panel, anchor, partners, self.warp, self.is_local)

    def blend(self, panel: Panel, fills: Fills, cells: Cells) -> np.ndarray:
        """The cells' fills, and the errors to expect of them: shaped (2, n_cells)."""
        context = self._context(panel, fills)
        blended = np.empty((2, len(cells.rows)), dtype=np.float32)
        for start in range(0, len(cells.rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            blended[:, chunk] = predict(self.gates, context.describe(cells.pick(chunk)))
        return blended

    def _examples(
        self, panel: Panel, mask: np.ndarray, advisers: Mapping[str, Any], rng: np.random.Generator
    ) -> Examples:
        """The experts are fitted anew for each mask, so that none has seen its cells."""
        visible, cells = panel.hide(mask), Cells.where(mask)
        fills = fill_all(fit_all(advisers, visible, rng), visible)
        self.fit_echoes(visible, fills)
        return Examples.of(self._context(visible, fills).describe(cells), panel.values[cells])

    def _context(self, panel: Panel, fills: Fills) -> Describer:
        advice = [fills[name] for name in self.advisers]
        return Describer(self.relations, panel, advice, self.echoes.apply(panel, advice[0]))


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

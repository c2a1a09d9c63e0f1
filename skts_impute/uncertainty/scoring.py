"""Judge fills without labels, on readings hidden for the purpose."""

from collections.abc import Sequence

import numpy as np

from ..kinds.base import Kind
from ..methods.base import Model
from ..panel import Panel
from ..panel.hiding import GapShapes
from ..panel.holdout import Holdout, Validation

HIDDEN_SHARE = 0.1


class Trial:
    """A panel with some readings of the targets hidden, in gaps shaped like its own.

    With the default seed the hidden cells depend on the panel alone, so that scores compare.
    """

    def __init__(
        self,
        panel: Panel,
        kinds: Sequence[Kind],
        is_target: np.ndarray,
        seed: int = 0,
        mask: np.ndarray | None = None,
    ) -> None:
        if mask is None:
            shapes = GapShapes(panel if is_target.all() else panel.select(is_target))
            mask = np.zeros_like(panel.missing)
            mask[:, is_target] = shapes.hide(HIDDEN_SHARE, np.random.default_rng(seed))
        self.holdout, self.kinds = Holdout.of(panel, mask & is_target), kinds
        units = [
            kind.error_unit(each) for kind, each in zip(kinds, panel.moments.scale, strict=True)
        ]
        self.units = np.array(units)[self.holdout.cells.features]

    def errors(self, completed: np.ndarray) -> np.ndarray:
        """Their sizes, in units of each feature's standard deviation."""
        return _error_sizes(self.holdout, completed[self.holdout.cells], self.kinds) / self.units

    def skill(self, fills: np.ndarray, baseline: np.ndarray) -> float:
        ours, theirs = (self.errors(each).sum() for each in (fills, baseline))
        # Errors at the level of rounding count as none.
        floor = 1e-6 * max(len(self.units), 1)
        return float(1 - max(ours, floor) / max(theirs, floor))


def mean_errors(
    validations: Sequence[Validation], kinds: Sequence[Kind], baseline: Model
) -> dict[str, np.ndarray]:
    """Each column's mean absolute error and the baseline's; NaN if none was held out."""
    totals = np.zeros((3, len(kinds)))
    for each in validations:
        held = each.holdout
        line = baseline.fill(held.visible)[held.cells]
        weights = 1.0 if each.weights is None else each.weights
        sizes = [weights * _error_sizes(held, fills, kinds) for fills in (each.fills, line)]
        totals += [np.bincount(held.cells.features, part, len(kinds)) for part in (*sizes, None)]
    ours, linear = totals[:2] / np.where(totals[2] > 0, totals[2], np.nan)
    for number, kind in enumerate(kinds):
        held_out = (each.holdout for each in validations)
        if type(kind) is not Kind:
            truth = np.concatenate([held.truth[held.cells.features == number] for held in held_out])
            ours[number], linear[number] = (
                kind.expected_error(each[number], truth) for each in (ours, linear)
            )
    return {"mae": ours, "linear_mae": linear}


def _error_sizes(held: Holdout, fills: np.ndarray, kinds: Sequence[Kind]) -> np.ndarray:
    """As each cell's kind measures them, such as the short way round a circle."""
    edges = np.searchsorted(held.cells.features, np.arange(1, len(kinds)))
    parts = zip(
        kinds, np.split(fills, edges), np.split(held.truth.astype(float), edges), strict=True
    )
    return np.concatenate([kind.errors(own, truth) for kind, own, truth in parts])

"""Fill by completing a low-rank tensor of (feature, slice, step)."""

from dataclasses import dataclass

import numpy as np

from ..panel import Panel
from ..panel.interpolation import interpolate
from ..utils.progress import track
from . import nuclear
from .base import Model
from .factors import CP
from .folding import Folded, Folding
from .low_rank import TRAINING_CELLS, LowRank

#: ADMM's penalty grows by this factor over all iterations.
_FINAL_RHO = 300.0
_AUTOMATIC_RANK = 10


@dataclass(frozen=True, kw_only=True)
class TensorCompletion(LowRank):
    """Minimise ``mean(|Z_(k)|_r) + smoothness / 2 * |P Z|^2`` over Z that hold the readings.

    ``|Z_(k)|_r`` sums the singular values of the k-th unfolding but for the r largest, and ``P Z``
    are the weighted residuals of each feature's autoregression. ``"tnn"`` has no such term, and
    ``"halrtc"`` also has r = 0. ``"cp"`` instead fits a sum of outer products by ridge regression.
    """

    method: str = "latc"
    truncation: float = 0.1
    smoothness: float | str = "auto"

    def fit(self, panel: Panel, rng: np.random.Generator) -> "TensorModel":
        folding = Folding.fit(panel, self.period)
        # A series far shorter than a slice would add little but padding.
        is_long = 4 * panel.lengths >= folding.length
        if not is_long.all():
            panel = panel.stretches(panel.offsets[:-1][is_long], panel.offsets[1:][is_long])
        centred = self.standardize and self.method == "latc"
        folded = folding.fold(panel, centred)
        padded = folded.panel.subsample(TRAINING_CELLS, rng, cycle=folding.length)
        iterations = track(range(self.max_iter))
        if self.method == "cp":
            rank = _AUTOMATIC_RANK if isinstance(self.rank, str) else self.rank
            alpha = 1.0 if isinstance(self.alpha, str) else self.alpha
            cp = CP.fit(folded.tensor(padded.values), rank, alpha, iterations, self.tol, rng)
            return TensorModel(folding, cp, len(cp.objectives), centred)

        usual = None if centred else padded.moments.mean.astype(np.float32)[:, None, None]
        if usual is not None and self.method != "halrtc":
            # Spared singular values would keep a wrong start for good.
            usual = usual + folding.usual_slice()
        start, missing = _start(folded, padded, usual)
        spared = [self._spared(size, start.size) for size in start.shape]
        automatic = 0.25 / max(1 - missing.mean(), 0.05)
        smoothness = automatic if isinstance(self.smoothness, str) else self.smoothness
        smoothness *= self.method == "latc"
        completed, n_iter = nuclear.complete(
            start,
            missing,
            spared,
            iterations,
            growth=max(_FINAL_RHO ** (1 / self.max_iter), 1.05),
            tol=self.tol,
            smoothness=smoothness,
            position=padded.position,
            forget=centred,
        )
        penalty = (
            nuclear.Smoothness.fit(completed, padded.position, smoothness) if smoothness else None
        )
        norm = nuclear.FrozenNorm.fit(completed, spared, penalty)
        return TensorModel(folding, norm, n_iter, centred, usual)

    def _spared(self, size: int, n_cells: int) -> int:
        if self.method == "halrtc":
            return 0
        size = min(size, n_cells // size)
        wanted = self.truncation if self.truncation >= 1 else np.ceil(self.truncation * size)
        return int(min(wanted, max(size - 1, 1)))


@dataclass(eq=False)
class TensorModel(Model):
    """A completion starts from the ``usual`` values, or without them from interpolation."""

    folding: Folding
    structure: CP | nuclear.FrozenNorm
    n_iter: int
    centred: bool
    usual: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.period = self.folding.length

    def fill(self, panel: Panel) -> np.ndarray:
        folded = self.folding.fold(panel, self.centred)
        padded = folded.panel
        if isinstance(self.structure, CP):
            return folded.unfold(self.structure.complete(folded.tensor(padded.values)))
        start, missing = _start(folded, padded, self.usual)
        return folded.unfold(
            self.structure.complete(start, missing, padded.series, padded.position)
        )


def _start(
    folded: Folded, padded: Panel, usual: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    missing = folded.tensor(padded.missing)
    if usual is None:
        return folded.tensor(interpolate(padded)), missing
    return np.where(missing, usual, folded.tensor(padded.values)), missing

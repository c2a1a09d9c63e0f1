"""The imputer around tensor completion."""

from dataclasses import dataclass

import numpy as np

from ..methods import nuclear
from ..methods.factors import CP
from ..methods.folding import Folded, Folding
from ..panel import Panel
from ..panel.interpolation import interpolate
from ..panel.scaling import Scaler
from ..utils.parameters import check_choice, check_number
from .low_rank import LowRankImputer

_TRAINING_CELLS = 1_000_000
_FINAL_RHO = 300.0


@dataclass(kw_only=True, eq=False, repr=False)
class TensorCompletionImputer(LowRankImputer):
    """Low-rank tensor completion that also applies to new series.

    A long record is folded by its period into (feature, cycle, phase); a panel of short series is
    the tensor (feature, series, step). ``fit`` completes the tensor and keeps its structure, and
    ``transform`` completes each series against that.

    Parameters
    ----------
    method : {"latc", "tnn", "halrtc", "cp"}, default="latc"
        ``"halrtc"`` minimises the unfoldings' nuclear norms (Liu et al. 2013). ``"tnn"`` spares
        their largest singular values (Chen et al. 2020). ``"latc"`` adds an autoregression along
        time (Chen et al. 2022). ``"cp"`` fits a sum of outer products.
    truncation : float or int, default=0.1
        The share of each mode's singular values that ``"tnn"`` and ``"latc"`` spare, or, from 1
        up, their number.
    smoothness : float or "auto", default="auto"
        The weight of the autoregression in ``"latc"``; ``"auto"`` is 0.25 over the observed share.
    rank : int or "auto", default="auto"
        The number of products in ``"cp"``; ``"auto"`` is 10.
    alpha : float or "auto", default="auto"
        The ridge in ``"cp"``; ``"auto"`` is 1.
    period : int, "auto" or None, default="auto"
        Steps in a cycle. With None, each series of a panel is one slice.
    standardize : bool, default=True
        Centre and scale each feature; ``"latc"`` centres phase by phase. The papers do neither,
        on counts that share a unit.
    max_iter : int, default=40
        The threshold falls over this many iterations; for ``"cp"``, the most sweeps.
    tol : float, default=1e-4
        Stop earlier once the relative change is below this.
    {classical parameters}

    Attributes
    ----------
    period_ : int
        The length of a slice.
    n_iter_ : int
    """

    method: str = "latc"
    truncation: float = 0.1
    smoothness: float | str = "auto"

    @property
    def _is_centred(self) -> bool:
        return self.standardize and self.method == "latc"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("method", self.method, ("latc", "tnn", "halrtc", "cp"))
        check_number("truncation", self.truncation)
        check_number("smoothness", self.smoothness, also=("auto",))

    def _fit(self, panel: Panel, rng: np.random.Generator) -> None:
        self.folding_ = Folding.fit(panel, self.period)
        self.period_ = self.folding_.length
        # A series far shorter than a slice would add little but padding.
        is_long = 4 * panel.lengths >= self.period_
        if not is_long.all():
            panel = panel.stretches(panel.offsets[:-1][is_long], panel.offsets[1:][is_long])
        folded = self.folding_.fold(panel, self._is_centred)
        padded = folded.panel.subsample(_TRAINING_CELLS, rng, cycle=self.period_)
        iterations = self._track(range(self.max_iter))
        self.model_: CP | nuclear.FrozenNorm
        if self.method == "cp":
            rank = 10 if isinstance(self.rank, str) else self.rank
            alpha = 1.0 if isinstance(self.alpha, str) else self.alpha
            tensor = folded.tensor(padded.values)
            self.model_ = CP.fit(tensor, rank, alpha, iterations, self.tol, rng)
            self.n_iter_ = len(self.model_.objectives)
            return
        self.means_ = Scaler.fit(padded).mean.astype(np.float32)
        start, missing = self._start(folded, padded)
        spared = [self._spared(size, start.size) for size in start.shape]
        automatic = 0.25 / max(1 - missing.mean(), 0.05)
        smoothness = automatic if isinstance(self.smoothness, str) else self.smoothness
        smoothness *= self.method == "latc"
        growth = max(_FINAL_RHO ** (1 / self.max_iter), 1.05)
        completed, self.n_iter_ = nuclear.complete(
            start,
            missing,
            spared,
            iterations,
            growth,
            self.tol,
            smoothness,
            padded.position,
            forget=self._is_centred,
        )
        penalty = (
            nuclear.Smoothness.fit(completed, padded.position, smoothness) if smoothness else None
        )
        self.model_ = nuclear.FrozenNorm.fit(completed, spared, penalty)

    def _fill(self, panel: Panel) -> np.ndarray:
        folded = self.folding_.fold(panel, self._is_centred)
        padded = folded.panel
        if isinstance(self.model_, CP):
            return folded.unfold(self.model_.complete(folded.tensor(padded.values)))
        start, missing = self._start(folded, padded)
        return folded.unfold(self.model_.complete(start, missing, padded.series, padded.position))

    def _start(self, folded: Folded, padded: Panel) -> tuple[np.ndarray, np.ndarray]:
        missing = folded.tensor(padded.missing)
        if self._is_centred:
            return folded.tensor(interpolate(padded)), missing
        usual = self.means_[:, None, None]
        if self.method != "halrtc":  # spared singular values would keep a wrong start for good
            usual = usual + self.folding_.usual_slice()
        return np.where(missing, usual, folded.tensor(padded.values)), missing

    def _spared(self, size: int, n_cells: int) -> int:
        if self.method == "halrtc":
            return 0
        size = min(size, n_cells // size)
        wanted = self.truncation if self.truncation >= 1 else np.ceil(self.truncation * size)
        return int(min(wanted, max(size - 1, 1)))

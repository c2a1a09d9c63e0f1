"""Windows, hiding and validation, once for every neural imputer."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from torch import Tensor

from ..methods.base import Model, SelfValidating
from ..methods.period import Period, resolve_period
from ..methods.season import Season
from ..panel import SAMPLE_CELLS, Panel
from ..panel.hiding import GapShapes
from ..panel.holdout import Holdout, Validation
from .batches import Batch, Round, random_batches
from .devices import Runner, plain_torch
from .layers import masked_mean
from .training import Feed, Net, Network, Training, or_auto

#: The most cells to calibrate on, to validate on each epoch, to hide anew at once, and in a batch.
_HELD_OUT_CELLS, _VALIDATION_CELLS, ROUND_CELLS, _BATCH_CELLS = 2_500_000, 700_000, 10**6, 40_000
#: The share of readings hidden in a round, and the share of those in gaps unlike the data's own.
_TRAINING_RATE, _TRAINING_VARIETY = 0.12, 0.15

Hiding = tuple[Panel, np.ndarray, np.ndarray]


def hidden_error(estimate: Tensor, target: Tensor) -> Tensor:
    """The mean absolute error where there is a target; 0 for a batch with none."""
    return masked_mean((estimate - target.nan_to_num()).abs(), ~target.isnan())


class ImputingNetwork(Network):
    """A network from a `Batch` to an estimate of each of its cells.

    With ``E`` the mean absolute error on hidden cells, the loss is by default
    ``E(fills) + auxiliary_weight * E(intermediate estimate)``.
    """

    auxiliary_weight = 0.3

    def estimate(self, batch: Batch) -> tuple[Tensor, ...]:
        """The fills, and then whatever else the loss needs: by default an intermediate estimate."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        return self.estimate(batch)[0]

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        of_fills, of_intermediate = (hidden_error(each, target) for each in self.estimate(batch))
        return of_fills + self.auxiliary_weight * of_intermediate

    def validation_loss(self, batch: Batch, target: Tensor) -> Tensor:
        return hidden_error(self(batch), target)


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """What is learned before the network, and turns a panel into the network's view of it."""

    season: Season

    def __call__(self, panel: Panel, wanted: np.ndarray) -> Round:
        seasonal = self.season.component(panel) if self.season.period > 1 else None
        return Round(panel, wanted, seasonal)


@dataclass(frozen=True, eq=False)
class NetworkModel(Model):
    """A trained network, run over overlapping windows."""

    net: Net
    preprocessor: Preprocessor
    window: int
    period: int | None
    n_iter: int

    def fill(self, panel: Panel) -> np.ndarray:
        return self.estimate(self.preprocessor(panel, panel.missing))

    def estimate(self, round_: Round, rng: Generator | None = None) -> np.ndarray:
        """The fills of a round's wanted cells; with ``rng``, a draw if the network can make one."""
        run = Runner(self.net.module_, self.net.prediction_device)
        return round_.estimate(run, self.window, rng)


class StochasticModel(NetworkModel):
    """A network that draws when its batch carries a generator."""

    def deviations(self, panel: Panel, rng: Generator) -> Iterator[np.ndarray]:
        round_ = self.preprocessor(panel, panel.missing)
        centre = self.estimate(round_)
        while True:
            yield self.estimate(round_, rng) - centre


@dataclass(frozen=True, kw_only=True)
class NetworkMethod(SelfValidating):
    """Hold cells out, and train a network on random windows of the rest, with fresh gaps.

    The held-out cells choose the epoch to keep, and are reported for calibration. A subclass
    builds its network in `build_network`, and may add to what that sees in `fit_preprocessor`.

    Attributes
    ----------
    form : str
        Any but ``"corrected"`` is a published form, which knows no season.
    forms_that_hide : tuple of str
        The forms that train on hidden cells. The others are scored on the readings that they see.
    """

    training: Training
    hidden_size: int = 64
    window: int | str = "auto"
    period: Period = "auto"
    form: str = "corrected"

    model_class: ClassVar[type[NetworkModel]] = NetworkModel
    forms_that_hide: ClassVar[tuple[str, ...]] = ("corrected",)

    @abstractmethod
    def build_network(self, first: Round, n_batches: int, rng: Generator) -> Network:
        """An untrained network for data like ``first``, and for epochs of ``n_batches``."""

    def fit_preprocessor(self, visible: Panel, season: Season, rng: Generator) -> Any:
        return Preprocessor(season)

    @plain_torch()
    def fit_and_validate(
        self, panel: Panel, rng: Generator
    ) -> tuple[NetworkModel, list[Validation]]:
        period = resolve_period(self.period, panel)
        panel = panel.subsample(SAMPLE_CELLS, rng, period or 1)
        shapes = GapShapes(panel, period)
        visible = shapes.hold_out(rng).visible
        season = Season.fit(visible, period if self.form == "corrected" else None)
        preprocessor = self.fit_preprocessor(visible, season, rng)
        window = or_auto(self.window, np.clip(2 * shapes.long_gap, 48, 96))
        window = min(window, max(int(visible.lengths.max()), 2))

        # The same stretches of both, since the generator is in the same state.
        known = panel.subsample(_HELD_OUT_CELLS, copy.deepcopy(rng), period or 1)
        shown = visible.subsample(_HELD_OUT_CELLS, rng, period or 1)
        holdout = Holdout.of(known, hidden := shown.missing & ~known.missing)
        validation = preprocessor(holdout.visible, hidden)

        size = np.clip(min(_BATCH_CELLS // (window * panel.n_features), panel.n_rows // 4), 4, 32)
        n_batches = np.clip(np.sqrt(np.count_nonzero(~visible.missing)) / 4 - 1, 1, 50)
        hidings = self.hidings(visible, period, rng)
        rounds = self.training_rounds(hidings, panel.values.size, preprocessor, rng)
        feed = Feed(
            random_batches(rounds, window, or_auto(self.training.batch_size, size), rng),
            or_auto(self.training.steps_per_epoch, n_batches),
            self.validation_batches(validation, known.values, window),
        )
        net = self.training.run(self.build_network(validation, len(feed), rng), feed)
        model = self.model_class(net, preprocessor, window, period, net.n_iter_)
        return model, [Validation(holdout, model.estimate(validation)[holdout.cells])]

    def training_rounds(
        self, hidings: Iterator[Hiding], n_cells: int, prepare: Preprocessor, rng: Generator
    ) -> Iterator[tuple[Round, np.ndarray]]:
        """The network's view of each hiding, with the true values."""
        return ((prepare(rest, mask), truth) for rest, mask, truth in hidings)

    def hidings(self, visible: Panel, period: int | None, rng: Generator) -> Iterator[Hiding]:
        """Endless parts of the panel, with fresh cells hidden; each with its mask and truth."""
        shapes = None
        while True:
            part = visible.subsample(ROUND_CELLS, rng, period or 1)
            mask = np.zeros_like(part.missing)
            if self.form in self.forms_that_hide:
                shapes = shapes if shapes and shapes.panel is part else GapShapes(part, period)
                mask = shapes.hide(_TRAINING_RATE, rng, _TRAINING_VARIETY)
            yield part.hide(mask), mask, part.values

    def validation_batches(self, round_: Round, truth: np.ndarray, window: int) -> list[Any]:
        """At most one batch, so that the loss is pooled over cells and not over batches."""
        windows = round_.windows(window, window)
        stride = len(windows.rows) * round_.window_cells(window) // _VALIDATION_CELLS + 1
        windows = windows.pick(slice(None, None, stride))
        return [(round_.batch(windows), round_.target(windows, truth))] if len(windows.rows) else []

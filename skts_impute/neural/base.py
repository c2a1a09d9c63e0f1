"""Windows, hiding and validation, once for every neural imputer."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from ..base import BaseImputer
from ..methods.season import Season, resolve_period
from ..panel import SAMPLE_CELLS, Panel
from ..panel.hiding import GapShapes, validation_rate
from ..panel.limits import Limits
from ..panel.windows import Windows
from ..uncertainty.calibration import HeldOut
from ..utils.parameters import check_choice, check_count
from .batches import Batch, Round
from .layers import masked_mean
from .training import Feed, Network, Trained

_HELD_OUT_CELLS = 2_500_000
_ROUND_CELLS = 1_000_000
_BATCH_CELLS = 40_000
_VALIDATION_CELLS = 700_000
_PREDICTION_CELLS = 400_000
TRAINING_RATE = 0.12


class ImputingNetwork(Network):
    """A network from a `Batch` to an estimate of each of its cells."""

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        return hidden_error(self(batch), target)

    def validation_loss(self, batch: Batch, target: Tensor) -> Tensor:
        return hidden_error(self(batch), target)


def hidden_error(estimate: Tensor, target: Tensor) -> Tensor:
    """The mean absolute error where there is a target; 0 for a batch with none."""
    return masked_mean((estimate - torch.nan_to_num(target)).abs(), ~target.isnan())


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkImputer(Trained, BaseImputer):
    """A subclass builds its network in ``_build``, and may add to what it sees in ``_round``."""

    window: int | str = "auto"
    period: int | str | None = "auto"

    _limits: ClassVar[Limits] = Limits(bytes_at_work=160)

    @property
    def _is_published(self) -> bool:
        """The published forms know no season, and are scored on the readings that they see."""
        return False

    def _build(self, first: Round, rng: np.random.Generator) -> ImputingNetwork:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._check_training()
        check_count("window", self.window, also=("auto",))

    def _fit(self, panel: Panel, rng: np.random.Generator) -> Sequence[HeldOut]:
        self.period_ = resolve_period(self.period, panel)
        panel = panel.subsample(SAMPLE_CELLS, rng, self._cycle)
        shapes = GapShapes(panel, self.period_)
        mask = shapes.hide(validation_rate(panel), rng, variety=0.1)
        visible = panel.hide(mask)
        self._set_up(visible, shapes, rng)
        # The same stretches of both, since the generator is in the same state.
        known = panel.subsample(_HELD_OUT_CELLS, copy.deepcopy(rng), self._cycle)
        shown = visible.subsample(_HELD_OUT_CELLS, rng, self._cycle)
        validation = self._round(shown, shown.missing & ~known.missing)
        self._learn_from(self._rounds(visible, rng), visible, validation, known.values, rng)
        return [HeldOut.of(known, validation.wanted, self._run(validation))]

    def _fill(self, panel: Panel) -> np.ndarray:
        return self._run(self._round(panel, panel.missing))

    def _set_up(self, visible: Panel, shapes: GapShapes, rng: np.random.Generator) -> None:
        """Learn what ``_round`` needs."""
        self.season_ = Season.fit(visible, None if self._is_published else self.period_)
        automatic = int(np.clip(2 * shapes.long_gap, 48, 96))
        wanted = automatic if isinstance(self.window, str) else self.window
        self.window_ = min(wanted, max(int(visible.lengths.max()), 2))

    def _round(self, panel: Panel, wanted: np.ndarray) -> Round:
        return Round(
            panel, wanted, self.season_.component(panel) if self.season_.period > 1 else None
        )

    def _rounds(
        self, visible: Panel, rng: np.random.Generator
    ) -> Iterator[tuple[Round, np.ndarray]]:
        """Endless fresh hidings of parts of the panel, each with its truth."""
        while True:
            part = visible.subsample(_ROUND_CELLS, rng, self._cycle)
            shapes = GapShapes(part, self.period_)
            for _ in range(1 if part is not visible else 10**9):
                mask = np.zeros_like(part.missing)
                if not self._is_published:
                    mask = shapes.hide(TRAINING_RATE, rng, variety=0.15)
                yield self._round(part.hide(mask), mask), part.values

    def _learn_from(
        self,
        rounds: Iterator[tuple[Round, np.ndarray]],
        visible: Panel,
        validation: Round,
        truth: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        window_cells = self.window_ * visible.n_features
        size = int(np.clip(min(_BATCH_CELLS // window_cells, visible.n_rows // 4), 4, 32))
        size = size if isinstance(self.batch_size, str) else self.batch_size
        steps = int(np.clip(np.sqrt(np.count_nonzero(~visible.missing)) / 4 - 1, 1, 50))
        self.steps_ = steps if isinstance(self.steps_per_epoch, str) else self.steps_per_epoch
        windows = validation.windows(self.window_, self.window_)
        stride, checks = len(windows.rows) * self._window_cost(visible) // _VALIDATION_CELLS + 1, []
        if self._validates and len(windows.rows):
            # One batch, so that its loss is pooled over cells.
            windows = windows.pick(slice(None, None, stride))
            checks.append((validation.batch(windows), validation.target(windows, truth)))
        feed = Feed(_stream(rounds, self.window_, size, rng), self.steps_, checks)
        self._train(self._build(validation, rng), feed, self.verbose)

    @property
    def _validates(self) -> bool:
        return True

    def _run(self, round_: Round, rng: np.random.Generator | None = None) -> np.ndarray:
        cells = _PREDICTION_CELLS * (20 if self._device_now.type == "cuda" else 1)
        size = max(cells // self._window_cost(round_.panel), 1)
        return round_.estimate(self._runner(), self.window_, size, rng)

    def _window_cost(self, panel: Panel) -> int:
        """In cells. A row's hidden states take the room of many features, even if it has one."""
        return self.window_ * max(panel.n_features, 16)


@dataclass(kw_only=True, eq=False, repr=False)
class CorrectedImputer(NetworkImputer):
    """A network that comes both as published and with our corrections."""

    form: str = "corrected"

    _forms: ClassVar[tuple[str, ...]] = ("corrected", "published")

    @property
    def _is_published(self) -> bool:
        return self.form != "corrected"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("form", self.form, self._forms)


@dataclass(kw_only=True, eq=False, repr=False)
class StochasticImputer(NetworkImputer):
    """A network that draws when its batch carries a generator."""

    def _fit_noise(self, panel: Panel, rng: np.random.Generator) -> None:
        return None

    def _deviations(self, panel: Panel, rng: np.random.Generator) -> Iterator[np.ndarray]:
        round_ = self._round(panel, panel.missing)
        centre = self._run(round_)
        while True:
            yield self._run(round_, rng) - centre


def _stream(
    rounds: Iterator[tuple[Round, np.ndarray]], length: int, size: int, rng: np.random.Generator
) -> Iterator[tuple[Batch, Tensor]]:
    """Random windows, about one pass over each round."""
    for round_, truth in rounds:
        panel = round_.panel
        for _ in range(max(panel.n_rows // (length * size), 1)):
            # Every row is as likely to be in a window, the first and last of a series too.
            rows = rng.integers(panel.n_rows, size=size)
            slack = np.maximum(panel.lengths[panel.series[rows]] - length, 0)
            shifts = np.clip(panel.position[rows] - rng.integers(length, size=size), 0, slack)
            windows = Windows.at(panel, rows - panel.position[rows] + shifts, length)
            yield round_.batch(windows, rng), round_.target(windows, truth)

"""TCBRNN: tensor completion, gated with a bidirectional LSTM (He, Lai and Shi 2024)."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..ensemble.experts import Expert, check_expert
from ..imputers.tensor import TensorCompletionImputer
from ..panel import Panel
from ..panel.hiding import GapShapes
from ..uncertainty.calibration import HeldOut
from ..utils.parameters import check_count, check_number
from .base import TRAINING_RATE, CorrectedImputer, ImputingNetwork, hidden_error
from .batches import Batch, Round
from .correction import BRIDGE_RATES, CrossBridge, Inputs, Readout, squash
from .layers import BidirectionalLSTM, Dense, Stepwise, decay, dropout, lstm_step, masked_mean

_FOLD_CELLS = 1_000_000
_DROPOUT = 0.15


class GapGate(nn.Module):
    """Trust in the recurrent estimate, which falls toward the completion as a gap grows."""

    def __init__(self, n_features: int, slope: float, offset: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((2, 1, 1, n_features), slope))
        self.bias = nn.Parameter(torch.full((2, 1, 1, n_features), offset))

    def forward(self, gaps: Tensor) -> Tensor:
        return decay(self.weight * gaps + self.bias)


class _Gated(ImputingNetwork):
    """Each direction's estimate, gated with the completion; their mean is the fill."""

    consistency: float

    def directions(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The two gated estimates, and any loss of the recurrent part's own."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        ahead, back, _ = self.directions(batch)
        return (ahead + back) / 2


class CorrectedTCBRNN(_Gated):
    """The LSTMs read the completed rows, which lets them run fused, and correct a bridge."""

    relative_rates = (*BRIDGE_RATES, ("of_cell*", 3.0), ("readout*", 0.5))
    weight_decay = 0.3

    def __init__(
        self, first: Round, size: int, consistency: float, rng: np.random.Generator
    ) -> None:
        super().__init__()
        n_features, self.consistency = first.panel.n_features, consistency
        self.cross = CrossBridge(first, n_passes=2)
        self.inputs = Inputs(first)
        self.embed = Dense(Inputs.WIDTH * n_features, size, rng)
        self.lstm = BidirectionalLSTM(size, size, rng)
        self.mix = Dense(3 * size, size, rng)
        self.readout = Readout(size, first, 2, rng)
        self.of_cell = nn.Sequential(
            Dense(6, 16, rng, gain=2.0), nn.ReLU(), Dense(16, 3, rng, gain=0.0)
        )
        self.gate = GapGate(n_features, slope=0.1, offset=0.1)

    def directions(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        bridged = self.cross(batch.guide, batch)
        rows = self.embed(self.inputs(batch, bridged.detach()))
        state = torch.relu(self.mix(torch.cat([rows, *self.lstm(rows, batch.ways)], dim=-1)))
        state = dropout(state, _DROPOUT, batch.rng)
        recurrent = self.readout(state, bridged, batch, batch.line, batch.guide)
        gaps, jumps = torch.log1p(torch.stack([batch.since, batch.until])), self.inputs.jumps
        # One small network for all features, which therefore learns from every cell.
        apart = [(rival - recurrent.detach()) / jumps for rival in (batch.line, batch.guide)]
        signs = [*map(squash, (*apart, batch.guide + batch.course, batch.course)), *gaps / 2]
        shift, to_line, to_guide = self.of_cell(torch.stack(signs, dim=-1)).unbind(-1)
        recurrent = recurrent + jumps * (shift + to_line * apart[0] + to_guide * apart[1])
        ahead, back = torch.lerp(batch.guide, recurrent, self.gate(gaps))
        return ahead, back, bridged

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        ahead, back, bridged = self.directions(batch)
        apart = masked_mean((ahead - back) ** 2, ~target.isnan())
        errors = hidden_error((ahead + back) / 2, target) + 0.3 * hidden_error(bridged, target)
        return errors + self.consistency * apart


class PublishedTCBRNN(_Gated):
    """Each LSTM forecasts a row, and then reads it with the gaps filled by the gated forecast."""

    def __init__(
        self, n_features: int, size: int, consistency: float, honest: bool, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.consistency, self.honest = consistency, honest
        self.forecast = Dense(size, n_features, rng, copies=2)
        self.lstm = Dense(n_features + size, 4 * size, rng, copies=2)
        self.gate = GapGate(n_features, slope=0.1, offset=0.1)

    def directions(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        ways, trust = batch.ways, self.gate(batch.gaps_both_ways)
        completion, observed = ways.split(batch.guide), ways.split(batch.observed)
        forecast, gates = (
            Stepwise(layer.weight, layer.bias[:, None].expand(*trust.shape[:3], -1))
            for layer in (self.forecast, self.lstm)
        )
        state = cell = trust.new_zeros(2, len(batch), self.forecast.weight.shape[1])
        forecasts = []
        for row, share in zip(
            completion.unbind(1), (trust * (1 - observed)).unbind(1), strict=True
        ):
            forecasts.append(forecast(state))
            filled = torch.lerp(row, forecasts[-1], share)
            state, cell = lstm_step(gates(torch.cat([filled, state], dim=-1)), cell)
        forecasted = torch.stack(forecasts, dim=1)
        skill = masked_mean((forecasted - completion) ** 2, observed)
        return *ways.align(torch.lerp(completion, forecasted, trust)), skill

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        ahead, back, skill = self.directions(batch)
        apart = self.consistency * masked_mean((ahead - back) ** 2, batch.real[..., None])
        truth, scored = torch.nan_to_num(target), ~target.isnan()
        if not self.honest:
            truth, scored, skill = batch.values, batch.observed, 0 * skill
        return (
            apart + 2 * masked_mean((torch.stack([ahead, back]) - truth) ** 2, scored) + 2 * skill
        )


@dataclass(kw_only=True, eq=False, repr=False)
class TCBRNNImputer(CorrectedImputer):
    """Tensor completion, gated by the length of each gap with a bidirectional LSTM.

    The network trains on folds of hidden cells, against a completion that was made without them.

    Parameters
    ----------
    completer : imputer, default=None
        Any imputer. None is ``TensorCompletionImputer()``, or HaLRTC in the published forms.
    form : {"corrected", "published", "published_loss"}, default="corrected"
        ``"published"`` is the paper's network, trained on hidden cells. ``"published_loss"`` has
        the paper's loss too, which the completion alone minimises: it is for ablations.
    n_folds : int or "auto", default="auto"
        Completions made for training; ``"auto"`` is up to 24, fewer on large or tiny data.
    consistency : float, default=0.1
        The weight of the disagreement between the two directions.
    hidden_size : int, default=64
    {network parameters}
    """

    completer: Any = None
    n_folds: int | str = "auto"
    max_epochs: int = 24
    patience: int = 24
    consistency: float = 0.1

    _forms: ClassVar[tuple[str, ...]] = ("corrected", "published", "published_loss")

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn; ``completer__...`` also reaches the default completer."""
        nested = any(name.startswith("completer__") for name in params)
        if nested and params.get("completer", self.completer) is None:
            params["completer"] = self._default_completer(params.get("form", self.form))
        return super().set_params(**params)

    @staticmethod
    def _default_completer(form: str) -> TensorCompletionImputer:
        return TensorCompletionImputer(method="latc" if form == "corrected" else "halrtc")

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_folds", self.n_folds, also=("auto",))
        check_number("consistency", self.consistency)
        if self.completer is not None:
            check_expert("completer", self.completer)

    def _new_completer(self, panel: Panel, rng: np.random.Generator) -> Expert:
        if self.completer is not None:
            return Expert(self.completer).fit(panel, rng)
        completer = self._default_completer(self.form).set_params(period=self.period)
        return Expert(completer).fit(panel, rng)

    def _fit(self, panel: Panel, rng: np.random.Generator) -> Sequence[HeldOut]:
        held_out = super()._fit(panel, rng)
        self.completer_ = self._new_completer(panel, rng)
        return held_out

    def _set_up(self, visible: Panel, shapes: GapShapes, rng: np.random.Generator) -> None:
        super()._set_up(visible, shapes, rng)
        self.completer_ = self._new_completer(visible, rng)

    def _round(self, panel: Panel, wanted: np.ndarray, completer: Expert | None = None) -> Round:
        guide = (completer or self.completer_).fill(panel)
        return replace(super()._round(panel, wanted), guide=guide)

    def _rounds(
        self, visible: Panel, rng: np.random.Generator
    ) -> Iterator[tuple[Round, np.ndarray]]:
        folds, rate = [], 0.0 if self.form == "published_loss" else TRAINING_RATE
        automatic = int(np.clip(8e6 / min(visible.values.size, _FOLD_CELLS), 8, 24))
        automatic = automatic if visible.values.size > 2000 else 4
        n_folds = automatic if isinstance(self.n_folds, str) else self.n_folds
        for _ in range(n_folds if rate else 1):
            part = visible.subsample(_FOLD_CELLS, rng, self._cycle)
            mask = GapShapes(part, self.period_).hide(rate, rng, variety=0.15) & bool(rate)
            rest = part.hide(mask)
            folds.append((self._round(rest, mask, self._new_completer(rest, rng)), part.values))
        return itertools.cycle(folds)

    def _build(self, first: Round, rng: np.random.Generator) -> ImputingNetwork:
        if not self._is_published:
            return CorrectedTCBRNN(first, self.hidden_size, self.consistency, rng)
        honest = self.form == "published"
        return PublishedTCBRNN(
            first.panel.n_features, self.hidden_size, self.consistency, honest, rng
        )

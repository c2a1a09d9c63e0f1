"""TCBRNN: tensor completion, gated with a bidirectional LSTM (He, Lai and Shi 2024)."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..methods.base import Method, Model
from ..methods.season import Season
from ..panel import Panel
from ..utils.progress import progress
from .base import ROUND_CELLS, Hiding, ImputingNetwork, NetworkMethod, Preprocessor, hidden_error
from .batches import Batch, Round
from .correction import CORRECTION_RATES, CorrectingNetwork, Readout, squash
from .layers import BidirectionalLSTM, Dense, Stepwise, decay, dropout, lstm_step, masked_mean
from .training import Network, or_auto

_DROPOUT = 0.15
#: The automatic folds complete about this many cells in all; a record this tiny gets four folds.
_FOLD_BUDGET, _TINY_CELLS = 8e6, 2000


class GapGate(nn.Module):
    """The recurrent estimate's share, which gives way to the completion as a gap grows."""

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((2, 1, 1, n_features), 0.1))
        self.bias = nn.Parameter(torch.full((2, 1, 1, n_features), 0.1))

    def forward(self, gaps: Tensor) -> Tensor:
        return decay(self.weight * gaps + self.bias)


class CorrectedTCBRNN(CorrectingNetwork):
    """The LSTMs read completed rows, which lets them run fused, and correct the base estimate."""

    relative_rates = (*CORRECTION_RATES, ("of_cell*", 3.0), ("readout*", 0.5))
    weight_decay = 0.3

    def __init__(self, first: Round, method: "TCBRNNMethod", rng: np.random.Generator) -> None:
        super().__init__(first)
        n_features, size = first.panel.n_features, method.hidden_size
        self.consistency = method.consistency
        self.embed = Dense(3 * n_features, size, rng)
        self.lstm = BidirectionalLSTM(size, size, rng)
        self.mix = Dense(3 * size, size, rng)
        self.readout = Readout(size, first, 2, rng)
        self.of_cell = nn.Sequential(
            Dense(6, 16, rng, gain=2.0), nn.ReLU(), Dense(16, 3, rng, gain=0.0)
        )
        self.gate = GapGate(n_features)

    def estimate(self, batch: Batch) -> tuple[Tensor, ...]:
        """The fills, the difference between the two directions, and the base estimate."""
        base = self.base_estimate(batch.guess, batch)
        rows = self.embed(self.row_inputs(base, batch))
        state = torch.relu(self.mix(torch.cat([rows, *self.lstm(rows, batch.ways)], dim=-1)))
        state = dropout(state, _DROPOUT, batch.rng)
        recurrent = self.readout(state, base, batch, batch.linear, batch.guess)
        gaps, jumps = torch.log1p(torch.stack([batch.since, batch.until])), self.jumps
        # One small network for all features, which therefore learns from every cell.
        offsets = [(other - recurrent.detach()) / jumps for other in (batch.linear, batch.guess)]
        levels = [batch.guess + batch.seasonal, batch.seasonal]
        covariates = [*map(squash, offsets + levels), *gaps / 2]
        shift, to_linear, to_guess = self.of_cell(torch.stack(covariates, dim=-1)).unbind(-1)
        recurrent = recurrent + jumps * (shift + to_linear * offsets[0] + to_guess * offsets[1])
        ahead, back = torch.lerp(batch.guess, recurrent, self.gate(gaps))
        return (ahead + back) / 2, ahead - back, base

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        fills, difference, base = self.estimate(batch)
        errors = hidden_error(fills, target) + self.auxiliary_weight * hidden_error(base, target)
        return errors + self.consistency * masked_mean(difference**2, ~target.isnan())


class PublishedTCBRNN(ImputingNetwork):
    """Each LSTM forecasts a row, and then reads it with the gaps filled by the gated forecast."""

    def __init__(self, first: Round, method: "TCBRNNMethod", rng: np.random.Generator) -> None:
        super().__init__()
        n_features, size = first.panel.n_features, method.hidden_size
        self.consistency, self.scores_readings = method.consistency, method.form == "published_loss"
        self.forecast = Dense(size, n_features, rng, copies=2)
        self.lstm = Dense(n_features + size, 4 * size, rng, copies=2)
        self.gate = GapGate(n_features)

    def estimate(self, batch: Batch) -> tuple[Tensor, ...]:
        """The fills, the gated estimate of each direction, and the forecasts' own error."""
        ways, shares = batch.ways, self.gate(batch.gaps_both_ways)
        completion, observed = ways.split(batch.guess), ways.split(batch.observed)
        forecast, gates = (
            Stepwise(layer.weight, layer.bias[:, None].expand(*shares.shape[:3], -1))
            for layer in (self.forecast, self.lstm)
        )
        state = cell = shares.new_zeros(2, len(batch), self.forecast.weight.shape[1])
        forecasts, in_gaps = [], shares * (1 - observed)
        for row, share in zip(completion.unbind(1), in_gaps.unbind(1), strict=True):
            forecasts.append(forecast(state))
            filled = torch.lerp(row, forecasts[-1], share)
            state, cell = lstm_step(gates(torch.cat([filled, state], dim=-1)), cell)
        forecasted = torch.stack(forecasts, dim=1)
        ahead, back = ways.align(torch.lerp(completion, forecasted, shares))
        forecast_error = masked_mean((forecasted - completion) ** 2, observed)
        return (ahead + back) / 2, ahead, back, forecast_error

    def loss(self, batch: Batch, target: Tensor) -> Tensor:
        _, ahead, back, forecast_error = self.estimate(batch)
        disagreement = masked_mean((ahead - back) ** 2, batch.real[..., None])
        truth, scored = torch.nan_to_num(target), ~target.isnan()
        if self.scores_readings:
            truth, scored, forecast_error = batch.values, batch.observed, 0 * forecast_error
        error = masked_mean((torch.stack([ahead, back]) - truth) ** 2, scored)
        return self.consistency * disagreement + 2 * error + 2 * forecast_error


@dataclass(frozen=True, eq=False)
class CompletingPreprocessor(Preprocessor):
    """Also gives the network a completion of the panel as its first guess."""

    completer: Model

    def __call__(self, panel: Panel, wanted: np.ndarray) -> Round:
        with progress(verbose=False):
            guess = np.where(panel.missing, self.completer.fill(panel), panel.values)
        return replace(super().__call__(panel, wanted), guess=guess)


@dataclass(frozen=True, kw_only=True)
class TCBRNNMethod(NetworkMethod):
    """Trains TCBRNN on folds of hidden cells, each with a completion that was made without them.

    With ``f`` and ``b`` the gated estimates of the two directions, and ``E`` the mean absolute
    error on hidden cells, each form minimises ``consistency * mean (f - b) ** 2`` plus::

        corrected:       E((f + b) / 2) + 0.3 * E(base estimate)
        published:       MSE(f) + MSE(b) on hidden cells, + each forecast's MSE on the readings
        published_loss:  MSE(f) + MSE(b) on the readings
    """

    completer: Method
    n_folds: int | str
    consistency: float

    forms_that_hide = ("corrected", "published")

    def fit_and_validate(self, panel: Panel, rng: np.random.Generator) -> Any:
        """Once the held-out cells have served, the completer is fitted again with them."""
        model, validations = super().fit_and_validate(panel, rng)
        preprocessor = self.fit_preprocessor(panel, model.preprocessor.season, rng)
        return replace(model, preprocessor=preprocessor), validations

    def fit_preprocessor(self, visible: Panel, season: Season, rng: np.random.Generator) -> Any:
        with progress(verbose=False):
            return CompletingPreprocessor(season, self.completer.fit(visible, rng))

    def training_rounds(
        self, hidings: Iterator[Hiding], n_cells: int, prepare: Preprocessor, rng: Any
    ) -> Iterator[tuple[Round, np.ndarray]]:
        """A cycle of a few folds, since each costs a fit of the completer."""
        affordable = np.clip(_FOLD_BUDGET / min(n_cells, ROUND_CELLS), 8, 24)
        n_folds = or_auto(self.n_folds, affordable if n_cells > _TINY_CELLS else 4)
        folds = itertools.islice(hidings, n_folds if self.form in self.forms_that_hide else 1)
        fit = partial(self.fit_preprocessor, season=prepare.season, rng=rng)
        return itertools.cycle([(fit(rest)(rest, mask), truth) for rest, mask, truth in folds])

    def build_network(self, first: Round, n_batches: int, rng: np.random.Generator) -> Network:
        return (CorrectedTCBRNN if self.form == "corrected" else PublishedTCBRNN)(first, self, rng)

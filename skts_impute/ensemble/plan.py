"""How much work each effort spends, from the data's shape alone, so that results repeat."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..methods.autoregression import Autoregression
from ..methods.base import Method
from ..methods.interpolation import Interpolation
from ..methods.tensor import TensorCompletion
from ..panel import Panel
from ..panel.log_transform import LogTransform

ANCHOR, LOG_EXPERT, LOW_RANK_EXPERT = "autoregression", "log autoregression", "low rank"
_FEWEST_FOR_NETWORK = 30_000
_FEWEST_ROWS_FOR_TENSOR = 60
_WIDEST_FOR_NETWORK = 500
_LONGEST_STRIDE = 12
_MANY_READINGS = 100_000
#: With fewer features, tensor completion told the blender nothing on the pretraining sets.
_FEWEST_FEATURES_FOR_TENSOR = 24


@dataclass(frozen=True, kw_only=True)
class Effort:
    """Budgets. Work is counted in cells passed through a step, and shared out by the data's size.

    Attributes
    ----------
    training_readings : int
        More than this are subsampled.
    solver_work : float
        For one fill by the autoregression, over all its steps of conjugate gradients.
    blending_work : float
        The missing cells that the blender takes one by one, where most cells are missing.
    second_opinions : float
        The most cells for which the log autoregression and tensor completion advise too.
    is_thorough : bool
        Whether to add regressions that drift in time and analogous steps, and to fit the
        regressions once more with the held-out cells.
    fewest_to_tune : int
        With fewer readings, the blender is used as it is.
    tuning_work, most_rounds : float, int
        For the rounds of hiding that yield examples to tune on.
    hidden_share : float
        Of the readings, in each round.
    passes, most_steps : float, int
        How often tuning sees each example, and in how many steps at most.
    network_epochs : int
        For the residual network; 0 for none.
    """

    training_readings: int
    solver_work: float
    blending_work: float
    second_opinions: float
    is_thorough: bool
    fewest_to_tune: int
    tuning_work: float
    most_rounds: int
    hidden_share: float
    passes: float
    most_steps: int
    network_epochs: int

    def n_rounds(self, panel: Panel) -> int:
        n_readings = np.count_nonzero(~panel.missing)
        if n_readings < self.fewest_to_tune:
            return 0
        # Further rounds hide the same readings again, which teaches more where there are many.
        useful = self.most_rounds * np.clip(np.sqrt(n_readings / _MANY_READINGS), 0.5, 1)
        return int(np.clip(self.tuning_work / _work(panel), 1, useful))

    def stride(self, panel: Panel) -> int:
        """The blender takes one cell in this many where gaps are long and nothing is new."""
        n_gaps = np.count_nonzero(panel.wanted)
        is_mostly_gaps = 2 * n_gaps > panel.values.size
        return (
            int(np.clip(n_gaps / self.blending_work, 1, _LONGEST_STRIDE)) if is_mostly_gaps else 1
        )

    def for_new_experts(self) -> Self:
        """Tuning long enough, and on little enough data, to learn about a user's experts."""
        return replace(
            self,
            fewest_to_tune=500,
            passes=max(self.passes, 10),
            most_steps=max(self.most_steps, 1500),
        )

    def experts(self, panel: Panel, periods: tuple[int, ...], causal: bool) -> dict[str, Method]:
        n_rounds = int(np.clip(self.solver_work / (10 * _work(panel)), 3, 12))
        n_steps = int(np.clip(self.solver_work / panel.values.size, 6, 40))
        experts = built_in_experts(panel, periods, causal, n_rounds, n_steps)
        if panel.n_features < _FEWEST_FEATURES_FOR_TENSOR and not self.network_epochs:
            experts.pop(LOW_RANK_EXPERT, None)
        return experts if _work(panel) <= self.second_opinions else {ANCHOR: experts[ANCHOR]}


EFFORTS = {
    "fast": Effort(
        training_readings=500_000,
        solver_work=1e7,
        blending_work=4e5,
        second_opinions=0,
        is_thorough=False,
        fewest_to_tune=50_000,
        tuning_work=7e5,
        most_rounds=3,
        hidden_share=0.2,
        passes=2,
        most_steps=700,
        network_epochs=0,
    ),
    "balanced": Effort(
        training_readings=1_500_000,
        solver_work=2.5e7,
        blending_work=1e6,
        second_opinions=2e6,
        is_thorough=True,
        fewest_to_tune=3_000,
        tuning_work=2.2e6,
        most_rounds=12,
        hidden_share=0.16,
        passes=2.5,
        most_steps=3_000,
        network_epochs=0,
    ),
    "best": Effort(
        training_readings=3_000_000,
        solver_work=1e8,
        blending_work=1e7,
        second_opinions=4e6,
        is_thorough=True,
        fewest_to_tune=500,
        tuning_work=1.6e7,
        most_rounds=40,
        hidden_share=0.09,
        passes=3.5,
        most_steps=16_000,
        network_epochs=50,
    ),
}


def _work(panel: Panel) -> float:
    """The cells, and as many more as the matrices over all pairs of features cost."""
    return panel.values.size + 4 * panel.n_features * min(panel.n_features, 256)


def baseline(causal: bool) -> dict[str, Method]:
    """The plain method that the blend is reported against, and may fall back to."""
    if causal:
        return {"previous value": Interpolation(rule="previous")}
    return {"linear interpolation": Interpolation()}


def built_in_experts(
    panel: Panel, periods: tuple[int, ...], causal: bool, n_rounds: int, n_steps: int = 40
) -> dict[str, Method]:
    """The experts that the blender was pretrained with, as far as they apply; the anchor first."""
    autoregression = Autoregression(
        period=periods, n_rounds=n_rounds, stops_early=True, n_steps=n_steps, causal=causal
    )
    experts: dict[str, Method] = {ANCHOR: autoregression}
    if len(LogTransform.fit(panel).features):
        experts[LOG_EXPERT] = replace(autoregression, log=True)
    is_mostly_padding = panel.n_series * max(periods[:1], default=1) > 3 * panel.n_rows
    if not (causal or panel.n_rows < _FEWEST_ROWS_FOR_TENSOR or is_mostly_padding):
        experts[LOW_RANK_EXPERT] = TensorCompletion(
            method="tnn", period=periods or "auto", max_iter=16
        )
    return experts


def suits_a_network(panel: Panel) -> bool:
    n_readings = np.count_nonzero(~panel.missing)
    return bool(n_readings >= _FEWEST_FOR_NETWORK and panel.n_features <= _WIDEST_FOR_NETWORK)

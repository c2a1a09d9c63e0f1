"""How much work each effort spends, from the data's shape alone, so that results repeat."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..methods.autoregression import Autoregression
from ..methods.base import Method
from ..methods.interpolation import Interpolation
from ..methods.tensor import TensorCompletion
from ..panel import Panel

#: With fewer readings a blender would learn noise, and the experts are weighed directly.
FEWEST_FOR_BLENDER = 2_500
_FEWEST_FOR_NETWORK = 30_000
_FEWEST_ROWS_FOR_TENSOR = 60
_WIDEST_FOR_NETWORK = 500


@dataclass(frozen=True, kw_only=True)
class Effort:
    training_readings: int  # more than this are subsampled
    expert_work: float  # cells to pass through the experts, over all rounds
    most_rounds: int
    hidden_share: float  # of the readings, in each round
    n_networks: int
    width: int
    passes: int
    most_steps: int
    local_regressions: bool
    network_epochs: int

    def n_rounds(self, panel: Panel, has_experts: bool) -> int:
        work = (
            panel.values.size * (1 if has_experts else 0.05) + 4 * min(panel.n_features, 256) ** 2
        )
        return int(np.clip(self.expert_work / work, 2, self.most_rounds))

    def n_steps(self, n_cells: int) -> int:
        return int(np.clip(self.passes * n_cells / 512, 60, self.most_steps))


EFFORTS = {
    "fast": Effort(
        training_readings=1_300_000,
        expert_work=1.4e6,
        most_rounds=8,
        hidden_share=0.16,
        n_networks=1,
        width=96,
        passes=8,
        most_steps=3_500,
        local_regressions=False,
        network_epochs=0,
    ),
    "balanced": Effort(
        training_readings=1_500_000,
        expert_work=4.5e6,
        most_rounds=16,
        hidden_share=0.11,
        n_networks=3,
        width=128,
        passes=10,
        most_steps=8_000,
        local_regressions=True,
        network_epochs=0,
    ),
    "best": Effort(
        training_readings=3_000_000,
        expert_work=1.6e7,
        most_rounds=40,
        hidden_share=0.07,
        n_networks=6,
        width=160,
        passes=12,
        most_steps=16_000,
        local_regressions=True,
        network_epochs=50,
    ),
}


@dataclass(frozen=True)
class Team:
    """Methods by name. The first expert is the baseline.

    Networks train on fresh gaps of their own, so they join the blend after the blender.
    """

    experts: Mapping[str, Method]
    networks: Mapping[str, Method]
    period: int | None
    causal: bool


def baseline(causal: bool) -> dict[str, Method]:
    """The plain method that the blend is reported against, and may fall back to."""
    if causal:
        return {"previous value": Interpolation(rule="previous")}
    return {"linear interpolation": Interpolation()}


def choose_experts(
    effort: str, panel: Panel, period: int | None, causal: bool
) -> dict[str, Method]:
    """The library's own methods that are worth their time on data of this shape."""
    if panel.missing.mean() > 0.6 and panel.values.size > 2e6 and panel.n_series > 1:
        return {}  # nearly all their work would go to cells that tell the blender nothing
    is_fast, is_large = effort == "fast", panel.values.size > 50_000
    n_rounds = (3 if is_fast else 4) if is_large and panel.missing.mean() < 0.5 else None
    autoregression = Autoregression(period=period, n_rounds=n_rounds, causal=causal)
    experts: dict[str, Method] = {"autoregression": autoregression}
    is_mostly_padding = panel.n_series * (period or 1) > 3 * panel.n_rows
    if causal or panel.n_rows < _FEWEST_ROWS_FOR_TENSOR or is_mostly_padding:
        return experts
    experts["low rank"] = TensorCompletion(
        method="tnn", period=period or "auto", max_iter=16 if is_fast else 25
    )
    if not is_fast:
        experts["log autoregression"] = replace(autoregression, log=True)
    return experts


def suits_a_network(panel: Panel) -> bool:
    n_readings = np.count_nonzero(~panel.missing)
    return bool(n_readings >= _FEWEST_FOR_NETWORK and panel.n_features <= _WIDEST_FOR_NETWORK)

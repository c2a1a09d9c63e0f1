"""How much work each effort spends, from the data's shape alone, so that results repeat."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..imputers.autoregressive import AutoregressiveImputer
from ..imputers.interpolation import InterpolationImputer
from ..imputers.tensor import TensorCompletionImputer
from ..panel import Panel

#: With fewer readings a blender would learn noise, and the experts are weighed directly.
FEWEST_FOR_BLENDER = 2_500
_FEWEST_FOR_NETWORK = 30_000
_FEWEST_ROWS_FOR_TENSOR = 60
_WIDEST_FOR_NETWORK = 500


@dataclass(frozen=True)
class Effort:
    training_readings: int  # more than this are subsampled
    expert_work: float  # cells to pass through the experts, over all rounds
    most_rounds: int
    hidden_share: float  # of the readings, in each round
    n_gates: int
    gate_width: int
    gate_passes: int
    most_gate_steps: int
    local_echoes: bool
    network_epochs: int

    def n_rounds(self, panel: Panel, has_experts: bool) -> int:
        work = (
            panel.values.size * (1 if has_experts else 0.05) + 4 * min(panel.n_features, 256) ** 2
        )
        return int(np.clip(self.expert_work / work, 2, self.most_rounds))

    def gate_steps(self, n_cells: int) -> int:
        return int(np.clip(self.gate_passes * n_cells / 512, 60, self.most_gate_steps))


EFFORTS = {
    "fast": Effort(1_300_000, 1.4e6, 8, 0.16, 1, 96, 8, 3_500, False, 0),
    "balanced": Effort(1_500_000, 4.5e6, 16, 0.11, 3, 128, 10, 8_000, True, 0),
    "best": Effort(3_000_000, 1.6e7, 40, 0.07, 6, 160, 12, 16_000, True, 50),
}


@dataclass(frozen=True)
class Team:
    """Unfitted imputers by name. The first expert is the baseline."""

    experts: Mapping[str, Any]
    networks: Mapping[str, Any]
    period: int | None
    causal: bool


def baseline(causal: bool) -> tuple[str, Any]:
    """The plain method that the blend is reported against, and may fall back to."""
    if causal:
        return "previous value", InterpolationImputer(method="previous")
    return "linear interpolation", InterpolationImputer()


def choose_experts(effort: str, panel: Panel, period: int | None, causal: bool) -> dict[str, Any]:
    """The library's own imputers that are worth their time on data of this shape."""
    if panel.missing.mean() > 0.6 and panel.values.size > 2e6 and panel.n_series > 1:
        return {}  # nearly all their work would go to cells that tell the blender nothing
    is_fast, is_large = effort == "fast", panel.values.size > 50_000
    rounds = (3 if is_fast else 4) if is_large and panel.missing.mean() < 0.5 else "auto"
    shared: dict[str, Any] = {"period": period, "max_iter": rounds, "causal": causal}
    experts: dict[str, Any] = {"autoregression": AutoregressiveImputer(**shared)}
    is_mostly_padding = panel.n_series * (period or 1) > 3 * panel.n_rows
    if causal or panel.n_rows < _FEWEST_ROWS_FOR_TENSOR or is_mostly_padding:
        return experts
    folding = {"period": period or "auto", "max_iter": 16 if is_fast else 25}
    experts["low rank"] = TensorCompletionImputer(method="tnn", **folding)  # type: ignore[arg-type]
    if not is_fast:
        experts["log autoregression"] = AutoregressiveImputer(log=True, **shared)
    return experts


def choose_networks(effort: str, panel: Panel, period: int | None, causal: bool) -> dict[str, Any]:
    """Networks train on fresh gaps of their own, so they join the blend after the blender."""
    plan, n_readings = EFFORTS[effort], np.count_nonzero(~panel.missing)
    is_suited = n_readings >= _FEWEST_FOR_NETWORK and panel.n_features <= _WIDEST_FOR_NETWORK
    if causal or not is_suited or not plan.network_epochs:
        return {}
    from ..neural.residual import ResidualNetImputer

    epochs = plan.network_epochs
    return {
        "residual network": ResidualNetImputer(period=period, max_epochs=epochs, patience=epochs)
    }

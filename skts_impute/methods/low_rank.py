"""The settings that matrix and tensor completion share."""

from dataclasses import dataclass
from typing import Literal

from .base import Method
from .period import Period

TRAINING_CELLS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class LowRank(Method):
    rank: int | str = "auto"
    alpha: float | str = "auto"
    period: Period = "auto"
    standardize: bool = True
    max_iter: int = 40
    tol: float = 1e-4

    @property
    def scaling(self) -> Literal["standard", "common"]:
        return "standard" if self.standardize else "common"

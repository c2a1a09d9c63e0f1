"""The parameters that the matrix and the tensor imputers share."""

from dataclasses import dataclass
from typing import Any

from ..base import BaseImputer
from ..utils.parameters import check_count, check_flag, check_number


@dataclass(kw_only=True, eq=False, repr=False)
class LowRankImputer(BaseImputer):
    rank: int | str = "auto"
    alpha: float | str = "auto"
    period: Any = "auto"
    standardize: bool = True
    max_iter: int = 40
    tol: float = 1e-4
    calibrate: bool = False

    def _low_rank_settings(self) -> dict[str, Any]:
        check_count("rank", self.rank, also=("auto",))
        check_number("alpha", self.alpha, strict=True, also=("auto",))
        check_flag("standardize", self.standardize)
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol)
        names = ("rank", "alpha", "period", "standardize", "max_iter", "tol")
        return {name: getattr(self, name) for name in names}

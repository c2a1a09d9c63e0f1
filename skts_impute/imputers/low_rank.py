"""What the matrix and the tensor imputers share."""

from dataclasses import dataclass

from ..panel import Panel
from ..panel.scaling import Scaler
from ..utils.parameters import check_count, check_number
from .classical import ClassicalImputer


@dataclass(kw_only=True, eq=False, repr=False)
class LowRankImputer(ClassicalImputer):
    rank: int | str = "auto"
    alpha: float | str = "auto"
    period: int | str | None = "auto"
    standardize: bool = True
    max_iter: int = 40
    tol: float = 1e-4

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("rank", self.rank, also=("auto",))
        check_number("alpha", self.alpha, strict=True, also=("auto",))
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol)

    def _fit_scaler(self, panel: Panel) -> Scaler:
        scaler = super()._fit_scaler(panel)
        return scaler if self.standardize else scaler.with_one_scale()

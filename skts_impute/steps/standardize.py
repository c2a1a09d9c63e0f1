"""Give a method every feature on the same scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..panel import Panel
from ..panel.interpolation import carry_forward, interpolate
from ..panel.scaling import Scaler
from .base import Complete, Fit, Fitted, Step, StepModel


@dataclass(frozen=True, eq=False)
class Standardized(Step):
    """Without ``centre``, all features share one scale and keep their zero."""

    centre: bool = True

    def wrap(self, panel: Panel, fit_inner: Fit) -> Fitted:
        scaler = Scaler.fit(panel) if self.centre else Scaler.fit(panel).with_one_scale()
        inner, validations = fit_inner(scaler.standardize(panel))
        return StandardizedModel(inner, scaler), [scaler.restore_cells(v) for v in validations]


@dataclass(eq=False)
class StandardizedModel(StepModel):
    scaler: Scaler

    def around(self, panel: Panel, complete: Complete) -> Sequence[np.ndarray]:
        results = [self.scaler.decode(each) for each in complete(self.scaler.standardize(panel))]
        observed, idle = ~panel.missing, ~self.scaler.varies
        for result in results:
            np.copyto(result, panel.values, where=observed)
        # Nothing could be learned of a feature that was absent or constant in fit.
        if idle.any():
            fill = carry_forward if self.context.causal else interpolate
            own = fill(panel.select(idle), np.nan_to_num(self.scaler.lowest[idle]))
            for result in results:
                result[:, idle] = own
        return results


@dataclass(frozen=True, eq=False)
class InOriginalUnits(Step):
    """Undo what outer steps did to the values, for an expert whose settings refer to the data."""

    def wrap(self, panel: Panel, fit_inner: Fit) -> Fitted:
        return InOriginalUnitsModel(fit_inner(_original(panel))[0]), []


class InOriginalUnitsModel(StepModel):
    def around(self, panel: Panel, complete: Complete) -> Sequence[np.ndarray]:
        results = complete(_original(panel))
        for encoding in panel.encodings:
            results = [encoding.encode(result) for result in results]
        return results


def _original(panel: Panel) -> Panel:
    values = panel.values
    for encoding in reversed(panel.encodings):
        values = encoding.decode(values)
    return replace(panel.with_values(values), encodings=())

"""Give a model quantiles and draws, sized by its errors on held-out cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..methods.base import Model
from ..panel import Cells, Panel
from ..uncertainty.calibration import Calibration
from ..uncertainty.draws import Noise, draw_levels
from .base import Fit, Fitted, Step, StepModel

#: For some cells, the level from 0 to 1 at which to take each, once for every completion.
Levels = Callable[[Cells], Iterable[np.ndarray | float]]


class Calibrated(Step):
    def fit(self, panel: Panel, rng: np.random.Generator) -> Model:
        return self.fit_and_validate(panel, rng)[0]

    def wrap(self, panel: Panel, fit_inner: Fit) -> Fitted:
        inner, validations = fit_inner(panel)
        causal = inner.context.causal
        noise = inner if inner.has_deviations else Noise.fit(validations[0].holdout.visible, causal)
        return CalibratedModel(inner, Calibration.fit(validations, causal), noise), validations


@dataclass(eq=False)
class CalibratedModel(StepModel):
    calibration: Calibration
    noise: Model | Noise

    def quantiles(self, panel: Panel, levels: Sequence[float]) -> Sequence[np.ndarray]:
        return self._at_levels(panel, lambda cells: levels)

    def draws(self, panel: Panel, n_draws: int, rng: np.random.Generator) -> Sequence[np.ndarray]:
        deviations = self.noise.deviations(panel, rng)
        return self._at_levels(panel, lambda cells: draw_levels(deviations, cells, n_draws))

    def _at_levels(self, panel: Panel, levels: Levels) -> list[np.ndarray]:
        gaps, results = Cells.where(panel.missing), []
        fills, error_scale = self.inner.fill_with_error_scale(panel)
        errors = self.calibration.errors(
            panel, gaps, fills[gaps], None if error_scale is None else error_scale[gaps]
        )
        for level in levels(gaps):
            results.append(shifted := fills.astype(float))
            shifted[gaps] += errors(level)
        return results

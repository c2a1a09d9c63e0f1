"""Give a model quantiles and draws, sized by its errors on held-out cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..methods.base import Model
from ..methods.season import Season, has_unseen_phases
from ..panel import Cells, Panel
from ..panel.holdout import LEVELS
from ..panel.moments import Moments
from ..uncertainty.calibration import Calibration
from ..uncertainty.draws import Noise, draw_levels
from ..uncertainty.predicted import Adjustment
from .base import Fit, Fitted, Step, StepModel

#: For some cells, the level from 0 to 1 at which to take each, once for every completion.
Levels = Callable[[Cells], Iterable[np.ndarray | float]]
#: Tails end this many standard deviations outside the readings of ``fit``, or, where that is
#: farther, this many times as far from the fill as the 90% interval does.
_BEYOND_READINGS, _BEYOND_INTERVAL = 1.8, 1.5
#: The standard error of a seasonal shape that a feature took from another, as a share of its size.
_BORROWED_ERROR = 0.8


class Calibrated(Step):
    def fit(self, panel: Panel, rng: np.random.Generator) -> Model:
        return self.fit_and_validate(panel, rng)[0]

    def wrap(self, panel: Panel, fit_inner: Fit) -> Fitted:
        inner, validations = fit_inner(panel)
        causal = inner.context.causal
        noise = inner if inner.has_deviations else Noise.fit(validations[0].holdout.visible, causal)
        calibration: Calibration | Adjustment
        if inner.has_quantiles:
            calibration = Adjustment.fit(validations, causal)
            validations = [each._replace(offsets=None) for each in validations]
        else:
            calibration = Calibration.fit(validations, causal)
            validations = calibration.weighed_to_gaps(validations, panel)
        unseen = _unseen_errors(panel, inner.context.cycle)
        return CalibratedModel(inner, calibration, noise, panel.moments, unseen), validations


def _unseen_errors(panel: Panel, cycle: int) -> np.ndarray:
    """What held-out cells cannot show of a feature that is read only at some phases of a cycle."""
    if cycle == 1 or not has_unseen_phases(panel, cycle).any():
        return np.zeros(panel.n_features)
    return _BORROWED_ERROR * np.asarray(Season.fit(panel, cycle).borrowed)


@dataclass(eq=False)
class CalibratedModel(StepModel):
    calibration: Calibration | Adjustment
    noise: Model | Noise
    moments: Moments
    unseen_errors: np.ndarray

    def quantiles(self, panel: Panel, levels: Sequence[float]) -> Sequence[np.ndarray]:
        return self._at_levels(panel, lambda cells: levels)

    def draws(self, panel: Panel, n_draws: int, rng: np.random.Generator) -> Sequence[np.ndarray]:
        deviations = self.noise.deviations(panel, rng)
        return self._at_levels(panel, lambda cells: draw_levels(deviations, cells, n_draws))

    def _at_levels(self, panel: Panel, levels: Levels) -> list[np.ndarray]:
        gaps, results = Cells.where(panel.wanted), []
        fills, calibrated = self._fills_and_errors(panel, gaps)

        def errors(level: np.ndarray | float) -> np.ndarray:
            if not self.unseen_errors.any():
                return calibrated(level)
            unseen = self.unseen_errors[gaps.features] * special.ndtri(level).clip(-5, 5)
            return np.sign(level - 0.5) * np.hypot(calibrated(level), unseen)

        _, scale, lowest, highest = (each[gaps.features] for each in self.moments)
        room = _BEYOND_READINGS * scale
        least = np.fmin(lowest - room - fills[gaps], _BEYOND_INTERVAL * errors(LEVELS[0]))
        most = np.fmax(highest + room - fills[gaps], _BEYOND_INTERVAL * errors(LEVELS[-1]))
        for level in levels(gaps):
            results.append(shifted := fills.astype(float))
            shifted[gaps] += errors(level).clip(least, most)
        return results

    def _fills_and_errors(
        self, panel: Panel, gaps: Cells
    ) -> tuple[np.ndarray, Callable[[np.ndarray | float], np.ndarray]]:
        if isinstance(self.calibration, Adjustment):
            fills, *ends = self.inner.quantiles(panel, (0.5, *LEVELS))
            offsets = np.column_stack([each[gaps] - fills[gaps] for each in ends])
            return fills, self.calibration.errors(panel, gaps, offsets)
        fills, error_scale = self.inner.fill_with_error_scale(panel)
        own = None if error_scale is None else error_scale[gaps]
        return fills, self.calibration.errors(panel, gaps, fills[gaps], own)

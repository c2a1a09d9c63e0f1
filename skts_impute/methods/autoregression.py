"""Fill by the conditional mean of a seasonal vector autoregression."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..panel import Panel
from ..panel.log_transform import LogTransform
from .base import Method, Model
from .groups import AnyAutoregression, fit_autoregression
from .level import Level
from .period import Period, resolve_periods
from .season import Season, has_unseen_phases
from .var import FILLING_STEPS

_SMALL_CELLS = 20_000


@dataclass(frozen=True, kw_only=True)
class Autoregression(Method):
    """``y[t] = s[t] + z[t]`` and ``z[t] = c[t] + sum(A[lag] @ z[t - lag]) + e[t]``, e ~ N(0, S).

    y is each series at its own `Level`. The seasonal component s is fitted first, and A and S by
    stochastic EM. The fills minimise ``sum(e[t] @ inv(S) @ e[t])`` over the missing cells and over
    the intercept c, which may change only slowly, in at most ``n_steps`` of conjugate gradients.
    """

    period: Period = "auto"
    log: bool = False
    n_rounds: int | None = None
    stops_early: bool = False
    n_steps: int = FILLING_STEPS
    causal: bool = False

    def fit(self, panel: Panel, rng: np.random.Generator) -> "AutoregressionModel":
        log = LogTransform.fit(panel) if self.log else LogTransform.identity()
        level = Level.fit(panel := log.apply(panel))
        basis = panel = level.apply(panel, self.causal).panel
        periods = resolve_periods(self.period, panel)
        period, first = next(iter(periods), None), None
        if period and _needs_completion(panel, period):
            first = fit_autoregression(panel, period, rng, self.n_rounds, stops_early=True)
            basis = panel.with_values(first.mean(panel, False, self.n_steps))
        season = Season.fit(basis, periods)
        rest = panel.with_values(panel.values - season.component(panel))
        dynamics = fit_autoregression(rest, period, rng, self.n_rounds, first, self.stops_early)
        return AutoregressionModel(log, level, season, dynamics, periods, self.n_steps, self.causal)

    def refit(self, model: Model, panel: Panel, rng: np.random.Generator) -> Model:
        """A new season, and one more round of EM."""
        assert isinstance(model, AutoregressionModel)
        basis = panel = model.level.apply(model.log.apply(panel), self.causal).panel
        if model.period and _needs_completion(panel, model.period):
            basis = panel.with_values(model.fill_levelled(panel, causal=False))
        season = Season.fit(basis, model.periods)
        rest = panel.with_values(panel.values - season.component(panel))
        dynamics = fit_autoregression(rest, model.period, rng, 1, model.dynamics)
        return replace(model, season=season, dynamics=dynamics)


def _needs_completion(panel: Panel, period: int) -> bool:
    """Profiles of few cycles differ by the gaps in each, and so blur how features relate.

    They are then fitted to a first completion, unless that would hide which phases are unseen.
    """
    is_small = panel.n_features > 1 and panel.values.size < _SMALL_CELLS
    return is_small and not has_unseen_phases(panel, period).any()


@dataclass(eq=False)
class AutoregressionModel(Model):
    log: LogTransform
    level: Level
    season: Season
    dynamics: AnyAutoregression
    periods: tuple[int, ...]
    n_steps: int
    causal: bool

    def __post_init__(self) -> None:
        self.period = next(iter(self.periods), None)

    @property
    def n_iter(self) -> int:
        return self.dynamics.n_rounds

    def fill(self, panel: Panel) -> np.ndarray:
        levelled, centre, spread = self.level.apply(self.log.apply(panel), self.causal)
        return self.log.invert(centre + spread * self.fill_levelled(levelled, self.causal))

    def fill_levelled(self, panel: Panel, causal: bool) -> np.ndarray:
        seasonal = self.season.component(panel, causal)
        rest = panel.with_values(panel.values - seasonal)
        return seasonal + self.dynamics.mean(rest, causal, self.n_steps)

    def left_out(self, panel: Panel, completed: np.ndarray) -> np.ndarray:
        """The model's ``completed`` panel, with each reading as the rest would estimate it.

        How far these lie from the readings near a gap tells how far to trust the model there.
        """
        levelled, centre, spread = self.level.apply(self.log.apply(panel), self.causal)
        values = (self.log.apply(panel.with_values(completed)).values - centre) / spread
        rest = panel.with_values(values - self.season.component(levelled, self.causal))
        values -= self.dynamics.surprises(rest, self.causal) * ~panel.missing
        return self.log.invert(centre + spread * values)

    def deviations(self, panel: Panel, rng: np.random.Generator) -> Iterator[np.ndarray]:
        return self.dynamics.deviations(panel, self.causal, rng)

"""Fill by the conditional mean of a seasonal vector autoregression."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..panel import Panel
from ..panel.log_transform import LogTransform
from .base import Method, Model
from .groups import AnyAutoregression, fit_autoregression
from .season import Season, resolve_period

_SMALL_CELLS = 20_000


@dataclass(frozen=True, kw_only=True)
class Autoregression(Method):
    """``y[t] = s[t] + z[t]`` and ``z[t] = sum(A[lag] @ z[t - lag]) + e[t]``, with e ~ N(0, S).

    The seasonal component s is fitted first, and A and S by stochastic EM. The fills minimise
    ``sum(e[t] @ inv(S) @ e[t])`` over the missing cells.
    """

    period: int | str | None = "auto"
    log: bool = False
    n_rounds: int | None = None
    causal: bool = False

    def fit(self, panel: Panel, rng: np.random.Generator) -> "AutoregressionModel":
        log = LogTransform.fit(panel) if self.log else LogTransform.identity()
        basis = panel = log.apply(panel)
        period = resolve_period(self.period, panel)
        if period and panel.n_features > 1 and panel.values.size < _SMALL_CELLS:
            # Profiles of few cycles differ by the gaps in each, and so blur how features relate.
            first = fit_autoregression(panel, period, rng, self.n_rounds)
            basis = panel.with_values(first.mean(panel, causal=False))
        season = Season.fit(basis, period)
        rest = panel.with_values(panel.values - season.component(panel))
        dynamics = fit_autoregression(rest, period, rng, self.n_rounds)
        return AutoregressionModel(log, season, dynamics, period, self.causal)


@dataclass(eq=False)
class AutoregressionModel(Model):
    log: LogTransform
    season: Season
    dynamics: AnyAutoregression
    period: int | None
    causal: bool

    @property
    def n_iter(self) -> int:
        return self.dynamics.n_rounds

    def fill(self, panel: Panel) -> np.ndarray:
        panel = self.log.apply(panel)
        seasonal = self.season.component(panel, self.causal)
        rest = self.dynamics.mean(panel.with_values(panel.values - seasonal), self.causal)
        return self.log.invert(seasonal + rest)

    def deviations(self, panel: Panel, rng: np.random.Generator) -> Iterator[np.ndarray]:
        return self.dynamics.deviations(panel, self.causal, rng)

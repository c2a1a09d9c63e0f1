"""The imputer around the vector autoregression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..methods.groups import Autoregression, fit_autoregression
from ..methods.season import Season, resolve_period
from ..panel import Panel
from ..panel.log_transform import LogTransform
from ..utils.parameters import check_count
from .classical import ClassicalImputer

_SMALL_CELLS = 20_000


@dataclass(kw_only=True, eq=False, repr=False)
class AutoregressiveImputer(ClassicalImputer):
    """The exact conditional mean of a seasonal vector autoregression.

    Each feature follows its seasonal profile, its own recent past and the cycle before, the
    recent past of all others, and their surprises at the same instant. A fill uses the readings
    both before and after it, so it meets both edges of a gap.

    Parameters
    ----------
    period : int, "auto" or None, default="auto"
        Steps in a cycle.
    log : bool, default=False
        Model right-skewed features, such as counts and concentrations, on a shifted log scale.
        Fills are then medians rather than means.
    max_iter : int or "auto", default="auto"
        Rounds of drawing the gaps and refitting.
    causal : bool, default=False
        Read no row later than the one being filled: a filter instead of a smoother.
    {classical parameters}

    Attributes
    ----------
    period_ : int or None
        The period in use.

    Examples
    --------
    >>> a = np.random.default_rng(0).standard_normal(200).cumsum()
    >>> X = np.column_stack([a, 2 * a])
    >>> X[80:110, 1] = np.nan
    >>> filled = AutoregressiveImputer(random_state=0).fit_transform(X)
    >>> bool(np.abs(filled[:, 1] - 2 * a).max() < 0.1)
    True
    """

    period: int | str | None = "auto"
    log: bool = False
    max_iter: int | str = "auto"
    causal: bool = False

    _handles_shuffled_rows: ClassVar[bool] = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("max_iter", self.max_iter, also=("auto",))

    def _fit(self, panel: Panel, rng: np.random.Generator) -> None:
        self.warp_ = LogTransform.fit(panel) if self.log else LogTransform.identity(panel)
        panel = self.warp_.apply(panel)
        self.period_ = resolve_period(self.period, panel)
        n_rounds = None if isinstance(self.max_iter, str) else self.max_iter
        basis = panel
        if self.period_ and panel.n_features > 1 and panel.values.size < _SMALL_CELLS:
            # Profiles of few cycles differ by the gaps in each, and so blur how features relate.
            first = fit_autoregression(panel, self.period_, rng, n_rounds)
            basis = panel.with_values(first.mean(panel, causal=False))
        self.season_ = Season.fit(basis, self.period_)
        rest = panel.with_values(panel.values - self.season_.component(panel))
        self.model_ = fit_autoregression(rest, self.period_, rng, n_rounds, self._track)
        self.n_iter_ = self.model_.n_rounds

    def _fill(self, panel: Panel) -> np.ndarray:
        panel = self.warp_.apply(panel)
        course = self.season_.component(panel, self.causal)
        rest = self.model_.mean(panel.with_values(panel.values - course), self.causal)
        return self.warp_.invert(course + rest)

    def _fit_noise(self, panel: Panel, rng: np.random.Generator) -> Autoregression:
        return self.model_

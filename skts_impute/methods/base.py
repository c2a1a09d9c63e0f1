"""What a way of filling gaps is made of: a method, and the model that it learns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..panel import Panel
from ..panel.hiding import GapShapes
from ..panel.holdout import Validation
from ..utils.progress import progress

#: The candidates of a cell reach 21 cycles away, and its analogues up to 1,500 rows.
_CONTEXT_ROWS, _CONTEXT_CYCLES = 1500, 22
_VALIDATION_CELLS = 1_500_000
_VALIDATION_RATE = 0.08
_ENOUGH_HIDDEN = 30_000
_MOST_ROUNDS = 8


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a model needs to see around a gap, so that large data can be filled in parts.

    Parameters
    ----------
    rows : int
        How many rows either side can bear on a fill, beyond each feature's nearest readings.
    cycle : int, default=1
        The steps in the season that the model follows.
    causal : bool, default=False
        Whether it reads no row later than the one being filled.
    other_series : bool, default=False
        Whether it reads other series at the same time.
    """

    rows: int
    cycle: int = 1
    causal: bool = False
    other_series: bool = False


class Model(ABC):
    """What a `Method` learned. It knows nothing of containers or of scikit-learn.

    Attributes
    ----------
    period : int or None
        The steps in the season that it follows.
    causal : bool
        Whether it reads no row later than the one being filled.

    See Also
    --------
    Method : Makes a model.

    Examples
    --------
    >>> class Zeros(Model):
    ...     def fill(self, panel):
    ...         return np.nan_to_num(panel.values)
    >>> Zeros().fill(Panel.from_array(np.array([[1.0], [np.nan]]))).ravel()
    array([1., 0.])
    """

    period: int | None
    causal: bool

    @abstractmethod
    def fill(self, panel: Panel) -> np.ndarray:
        """Estimate the gaps.

        Parameters
        ----------
        panel : Panel
            Any series with the features that the method was fitted on.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            A new array, finite at least wherever the panel has a gap.
        """

    @property
    def context(self) -> Context:
        """What the model needs to see around a gap; by default, enough for any built-in one."""
        cycle, causal = getattr(self, "period", None) or 1, getattr(self, "causal", False)
        return Context(rows=_CONTEXT_ROWS + _CONTEXT_CYCLES * cycle, cycle=cycle, causal=causal)

    def fill_with_error_scale(self, panel: Panel) -> tuple[np.ndarray, np.ndarray | None]:
        """Estimate the gaps, and how far off each estimate will be.

        Parameters
        ----------
        panel : Panel
            As for `fill`.

        Returns
        -------
        fills : ndarray of shape (n_rows, n_features)
            As from `fill`.
        error_scale : ndarray of the same shape, or None
            The expected absolute error. None, the default, leaves that to the calibration.
        """
        return self.fill(panel), None

    @property
    def has_quantiles(self) -> bool:
        """Whether the model predicts `quantiles` of its own, which calibration then adjusts.

        Its validations must hold them too, at the levels ``skts_impute.panel.holdout.LEVELS``.
        """
        return False

    @property
    def has_deviations(self) -> bool:
        """Whether the model shapes its own draws. If not, a small autoregression does."""
        return type(self).deviations is not Model.deviations

    def deviations(self, panel: Panel, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Draw the fills' errors jointly, without end. Optional.

        Parameters
        ----------
        panel : Panel
            As for `fill`.
        rng : numpy.random.Generator
            The only source of randomness.

        Returns
        -------
        iterator of ndarray of shape (n_rows, n_features)
            Only their shape in time and across features counts; calibration sets their size.
        """
        raise NotImplementedError

    def quantiles(self, panel: Panel, levels: Sequence[float]) -> Sequence[np.ndarray]:
        """Complete the panel at given levels of each gap's distribution. Calibration adds this.

        Parameters
        ----------
        panel : Panel
            As for `fill`.
        levels : sequence of float
            Each from 0 to 1.

        Returns
        -------
        list of ndarray of shape (n_rows, n_features)
            One for each level.
        """
        raise NotImplementedError

    def draws(self, panel: Panel, n_draws: int, rng: np.random.Generator) -> Sequence[np.ndarray]:
        """Complete the panel in ways that are each plausible as a whole. Calibration adds this.

        Parameters
        ----------
        panel : Panel
            As for `fill`.
        n_draws : int
            How many.
        rng : numpy.random.Generator
            The only source of randomness.

        Returns
        -------
        list of ndarray of shape (n_rows, n_features)
            One for each draw.
        """
        raise NotImplementedError


class Method(ABC):
    """A way of filling gaps, with its settings. It never changes, and is cheap to make.

    See Also
    --------
    Model : What it learns.
    skts_impute.base.BaseImputer : Makes a scikit-learn estimator of it.

    Examples
    --------
    >>> from skts_impute import InterpolationImputer
    >>> panel = Panel.from_array(np.array([[1.0], [np.nan], [3.0]]))
    >>> method = InterpolationImputer().build_method()
    >>> method.fit(panel, np.random.default_rng(0)).fill(panel).ravel()
    array([1., 2., 3.])
    """

    @property
    def scaling(self) -> Literal["standard", "common", "none"]:
        """The values that it wants, as float32 on equal steps unless ``"none"``.

        ``"standard"`` is mean 0 and variance 1 in each feature, and ``"common"`` one scale for all
        with no centring. With ``"none"`` it gets the readings and their times as they are, and
        must return the readings unchanged.
        """
        return "standard"

    @abstractmethod
    def fit(self, panel: Panel, rng: np.random.Generator) -> Model:
        """Learn from the readings.

        Parameters
        ----------
        panel : Panel
            With values as `scaling` asks.
        rng : numpy.random.Generator
            The only source of randomness.

        Returns
        -------
        Model
            What was learned.
        """

    def refit(self, model: Model, panel: Panel, rng: np.random.Generator) -> Model:
        """Learn from much the same readings again; by default from the beginning.

        Parameters
        ----------
        model : Model
            An earlier result of this method, from which an iterative one may start.
        panel : Panel
            As for `fit`.
        rng : numpy.random.Generator
            The only source of randomness.

        Returns
        -------
        Model
            As from `fit`.
        """
        return self.fit(panel, rng)

    def fit_and_validate(
        self, panel: Panel, rng: np.random.Generator
    ) -> tuple[Model, list[Validation]]:
        """Learn from the readings, and fill some that were held out, to calibrate on.

        By default the method is fitted again for each of a few rounds of hiding. One that holds
        cells out anyway derives from `SelfValidating` and reports those.

        Parameters
        ----------
        panel : Panel
            As for `fit`.
        rng : numpy.random.Generator
            The only source of randomness.

        Returns
        -------
        model : Model
            As from `fit`.
        validations : list of Validation
            Fills of cells that the model which made them never saw.
        """
        model = self.fit(panel, rng)
        cycle = model.context.cycle
        shapes = GapShapes(panel.subsample(_VALIDATION_CELLS, rng, cycle), cycle)
        rounds: list[Validation] = []
        with progress(verbose=False):
            while len(rounds) < _MOST_ROUNDS and sum(len(r.fills) for r in rounds) < _ENOUGH_HIDDEN:
                held = shapes.hold_out(rng, _VALIDATION_RATE)
                fills = self.fit(held.visible, rng).fill(held.visible)
                rounds.append(Validation(held, fills[held.cells]))
        return model, rounds


class SelfValidating(Method):
    """A method that holds cells out in order to learn, and so is calibrated at no further cost."""

    @abstractmethod
    def fit_and_validate(
        self, panel: Panel, rng: np.random.Generator
    ) -> tuple[Model, list[Validation]]: ...

    def fit(self, panel: Panel, rng: np.random.Generator) -> Model:
        return self.fit_and_validate(panel, rng)[0]

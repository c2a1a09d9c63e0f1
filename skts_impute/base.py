"""The estimator that every imputer is: it reads X, runs a method, and writes the result back."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .io.columns import Roles, by_column
from .io.containers import Keys
from .io.diagnostics import (
    check_readings,
    warn_if_series_are_joined,
    warn_if_shuffled,
)
from .io.forms import is_dask
from .io.output import output_names
from .io.partitions import empty_output, fill_lazily, take_sample
from .io.reading import Parsed, read
from .io.transformer import PanelTransformer
from .kinds.profile import Profile
from .methods.base import Method, SelfValidating
from .methods.interpolation import Interpolation
from .panel import SAMPLE_CELLS, Panel
from .panel.limits import Limits
from .panel.max_gap import outside_readings, parse_max_gap, too_long
from .steps import prepared
from .steps.base import innermost
from .steps.blocks import blocks_for
from .steps.bounds import bounded
from .steps.kinds import by_kind
from .uncertainty.scoring import Trial, mean_errors
from .utils.fitting import fitting
from .utils.parameters import check_choice, check_count, check_flag, check_number, draw_seed
from .utils.progress import progress

_MOST_CONTEXT = 100_000
#: The bytes for each cell of X that each job was measured to take, beside X itself.
_BYTES_TO_FIT, _BYTES_TO_SCORE, _BYTES_PER_RESULT = 25, 40, 12


@dataclass(kw_only=True, eq=False, repr=False)
class BaseImputer(PanelTransformer, ABC):
    """What every imputer does. A subclass adds its parameters and `build_method`.

    Parameters
    ----------
    missing_values : scalar, list or dict, default=np.nan
        Markers such as -200, read as missing beside NaN. A dict gives each column its own.
    time_column : column name, default=None
        The column that tells each row's time. By default the index does, or else row order.
    series_column : column name or list of them, default=None
        The columns that tell the series of a long frame apart.
    keep_keys : bool or "index", default=False
        By default the time and series columns leave the output, so that a forest can follow. True
        keeps them where they are, and ``"index"`` moves them to the index of a pandas frame.
    targets : column name or list of them, default=None
        The columns to fill; by default all. The others inform the fills and come back as they are,
        and may hold ids or free text.
    kinds : "auto", dict or None, default="auto"
        What each column can hold: ``"real"``, ``"positive"``, ``"cumulative"``, ``"static"``,
        ``"intermittent"``, ``"category"``, ``"circular"`` or ``("circular", 24)``. The readings
        decide for the columns that a dict does not name. None makes all numbers ``"real"``.
    outliers : {"distrust", "replace", "trust"}, default="distrust"
        Markers and lone spikes inform no fill and come back as they are; or are filled like gaps,
        as stuck runs then are; or count as readings.
    max_gap : int, str, timedelta or dict, default=None
        A longer gap stays missing, whole. An integer counts missing steps; ``"6h"`` is the time
        between the readings either side. A dict gives each column its own.
    limit_area : "inside" or None, default=None
        ``"inside"`` fills only between readings, as in pandas.
    min_value : number, list, dict, "auto" or None, default="auto"
        The lowest fill, for all features or for each. ``"auto"`` is 0 if no reading is negative,
        or an extreme at which readings pile up; it gives way to a series that passes it.
    max_value : number, list, dict, "auto" or None, default="auto"
        The highest fill, likewise. ``"auto"`` is an extreme at which readings pile up.
    add_indicator : bool, default=False
        Append one was-missing column for each feature.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.
    verbose : bool or "auto", default="auto"
        ``"auto"`` shows progress on a terminal or in a notebook once work passes two seconds.

    Attributes
    ----------
    kinds_ : dict
        Each column's kind, by name, as ``kinds`` spells it.
    expected_error_ : DataFrame of shape (n_features, 2) or None
        Each column's mean absolute error on held-out readings, in its own units (``mae``), beside
        linear interpolation's (``linear_mae``). None if the imputer is not calibrated.
    context_rows_ : int
        How many rows either side of a gap can bear on its fill, beyond the nearest readings.
    model_ : Model
        What the method learned, inside the steps that wrap it.
    schema_ : Schema
        The columns and the clock that ``fit`` found.
    seed_ : int
        The seed drawn from ``random_state``, which ``sample`` uses by default.
    n_features_in_ : int
        The number of columns seen in ``fit``, without the time and series columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if all are strings.

    See Also
    --------
    skts_impute.Method : The mathematics, apart from containers and scikit-learn.

    Examples
    --------
    >>> from skts_impute import InterpolationImputer
    >>> isinstance(InterpolationImputer(), BaseImputer)
    True
    """

    missing_values: Any = np.nan
    time_column: Hashable | None = None
    series_column: Any = None
    keep_keys: bool | str = False
    targets: Any = None
    kinds: Any = "auto"
    outliers: str = "distrust"
    max_gap: Any = None
    limit_area: str | None = None
    min_value: Any = "auto"
    max_value: Any = "auto"
    add_indicator: bool = False
    random_state: Any = None
    verbose: bool | str = "auto"

    #: The model's attributes that become fitted attributes, with an underscore after them.
    _reported: ClassVar[tuple[str, ...]] = ()
    #: Whether the method does well when row order carries nothing.
    _handles_shuffled_rows: ClassVar[bool] = False
    #: Whether the method is a rule that users expect to be followed to the letter.
    _is_literal: ClassVar[bool] = False
    _limits: ClassVar[Limits] = Limits()

    @abstractmethod
    def build_method(self) -> Method:
        """Check the parameters that are particular to this imputer, and make its method.

        Returns
        -------
        Method
            Without scaling, bounds or calibration, which ``fit`` puts around it.
        """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from X.

        Parameters
        ----------
        X : array, frame or list
            One record of shape (n_rows, n_features), a 3-D array (n_series, n_steps, n_features),
            a list of records, or a long frame. Of a Dask collection, a bounded sample is used.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted imputer.
        """
        self._learn(X)
        return self

    def transform(self, X: Any) -> Any:
        """Fill the gaps of X.

        Parameters
        ----------
        X : array, frame or list
            One record of shape (n_rows, n_features), a 3-D array (n_series, n_steps, n_features),
            a list of records, or a long frame.

        Returns
        -------
        array, frame or list
            In X's container, with its shape, index and row order, less the time and series columns
            and plus any indicators. A Dask collection gives a lazy one.
        """
        return self._transform_lazily(X) if is_dask(X) else self._transform(*self._read(X))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Learn from X, and fill its gaps.

        Parameters
        ----------
        X : array, frame or list
            One record of shape (n_rows, n_features), a 3-D array (n_series, n_steps, n_features),
            a list of records, or a long frame.
        y : None
            Ignored.

        Returns
        -------
        array, frame or list
            The same as ``fit(X).transform(X)``.
        """
        return self.fit(X).transform(X) if is_dask(X) else self._transform(*self._learn(X))

    def transform_interval(self, X: Any, coverage: float = 0.9) -> tuple[Any, Any]:
        """Find bounds that hold each missing value with a given probability.

        Parameters
        ----------
        X : array, frame or list
            As for `transform`, but in memory.
        coverage : float, default=0.9
            That probability.

        Returns
        -------
        lower : array, frame or list
            In the form of X, and equal to it on its readings.
        upper : array, frame or list
            Likewise. For a circular column, the interval runs upward from ``lower``, round the
            end of the circle if ``upper`` is the smaller.
        """
        check_number("coverage", coverage, high=1, strict=True)
        (parsed, trusted), tail = self._read_for_uncertainty(X, n_results=2), (1 - coverage) / 2
        with progress(self.verbose, type(self).__name__):
            ends = self.model_.quantiles(trusted, [tail, 1 - tail])
        lower, upper = (self._write(end, parsed, trusted, indicator=False) for end in ends)
        return lower, upper

    def sample(self, X: Any, n_draws: int = 5, random_state: Any = None) -> list[Any]:
        """Draw completed copies of X, each plausible as a whole, in time and across features.

        Parameters
        ----------
        X : array, frame or list
            As for `transform`, but in memory.
        n_draws : int, default=5
            How many.
        random_state : int, RandomState, Generator or None, default=None
            By default the seed from ``fit``, so that the same call gives the same draws.

        Returns
        -------
        list of length n_draws
            Each is like the result of `transform`.
        """
        check_count("n_draws", n_draws)
        parsed, trusted = self._read_for_uncertainty(X, n_results=n_draws)
        rng = np.random.default_rng(self.seed_ if random_state is None else draw_seed(random_state))
        with progress(self.verbose, type(self).__name__):
            draws = self.model_.draws(trusted, n_draws, rng)
        return [self._write(draw, parsed, trusted, self.add_indicator) for draw in draws]

    def score(self, X: Any, y: Any = None) -> float:
        """Measure the skill on cells hidden from X, in gaps shaped like its own.

        The hidden cells depend on X alone. Data that ``fit`` saw scores too well; `compare` avoids
        that.

        Parameters
        ----------
        X : array, frame or list
            As for `fit`.
        y : None
            Ignored.

        Returns
        -------
        float
            ``1 - MAE / MAE of linear interpolation``: 0 is interpolation, and 1 is perfect.
        """
        parsed, trusted = self._read(take_sample(X, self._keys), _BYTES_TO_SCORE)
        trial = Trial(trusted, self._profile_.kinds, parsed.columns.is_target)
        visible = trial.holdout.visible
        return trial.skill(self.model_.fill(visible), self._baseline_.fill(visible))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The input's names, which must be those seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_features_out,)
            The features, any keys that are kept, and any indicators.
        """
        check_is_fitted(self)
        return output_names(self, self.schema_, self._keys, input_features, self.add_indicator)

    @property
    def _keys(self) -> Keys:
        return Keys(self.time_column, self.series_column, self.keep_keys)

    def _check_shared_parameters(self) -> None:
        check_flag("keep_keys", self.keep_keys, also=("index",))
        check_choice("outliers", self.outliers, ("distrust", "replace", "trust"))
        check_choice("limit_area", self.limit_area, (None, "inside"))
        check_flag("add_indicator", self.add_indicator)
        check_flag("verbose", self.verbose, also=("auto",))
        check_flag("calibrate", getattr(self, "calibrate", False))
        if self.limit_area and self._is_causal:
            raise ValueError(
                "limit_area='inside' must know whether a later reading comes, so it cannot be "
                "causal. Use max_gap instead."
            )

    @property
    def _is_causal(self) -> bool:
        return bool(getattr(self, "causal", False))

    def _learn(self, X: Any) -> tuple[Parsed, Panel]:
        with fitting(self):
            self._check_shared_parameters()
            roles = Roles(self.missing_values, self.targets, self.kinds)
            parsed = read(take_sample(X, self._keys), self._keys, roles, estimator=self)
            self.schema_ = parsed.schema
            method = self.build_method()
            per_cell = 0 if method.scaling == "none" else _BYTES_TO_FIT
            self._limits.check(parsed.panel, type(self).__name__, SAMPLE_CELLS, per_cell)
            limits = self._gap_limits(parsed)
            warn_if_series_are_joined(parsed)
            if not self._handles_shuffled_rows and self.time_column is None:
                warn_if_shuffled(parsed.panel)

            self._profile_, trusted = Profile.fit(parsed, self.kinds, self.outliers, warn=True)
            check_readings(trusted, parsed.columns)
            self.kinds_ = self._profile_.labels(parsed.columns)
            self._fit_model(method, trusted)
            # Rows closer than a step apart each count toward max_gap.
            counted = max((each + 1 for each in limits if isinstance(each, int)), default=0)
            self.context_rows_ = max(self.model_.context.rows, min(counted, _MOST_CONTEXT))
        # Fitting may look both ways for spikes, but a causal fill may not.
        return parsed, self._profile_.trusted(parsed, causal=True) if self._is_causal else trusted

    def _fit_model(self, method: Method, panel: Panel) -> None:
        self.seed_ = draw_seed(self.random_state)
        rng, columns = np.random.default_rng(self.seed_), self.schema_.columns
        calibrate = isinstance(method, SelfValidating) or getattr(self, "calibrate", False)
        whole = by_kind(prepared(method, calibrate), self._profile_, self._is_literal)
        whole = bounded(whole, self.min_value, self.max_value, columns, self._profile_.kinds)
        line = by_kind(prepared(Interpolation()), self._profile_, literal=True)
        self._baseline_, self.expected_error_ = line.fit(panel, rng), None
        if calibrate:
            self.model_, validations = whole.fit_and_validate(panel, rng)
            errors = mean_errors(validations, self._profile_.kinds, self._baseline_)
            self.expected_error_ = pd.DataFrame(errors, index=list(columns.names))
            self.expected_error_.iloc[list(columns.unread)] = np.nan
        else:
            self.model_ = whole.fit(panel, rng)
        for name in self._reported:
            setattr(self, f"{name}_", getattr(innermost(self.model_), name, None))

    def _gap_limits(self, parsed: Parsed) -> list[Any]:
        limits = by_column("max_gap", self.max_gap, parsed.columns.names, default=None)
        return [parse_max_gap(each, timed=parsed.panel.step_seconds is not None) for each in limits]

    def _read(self, X: Any, bytes_per_cell: int = 0) -> tuple[Parsed, Panel]:
        """X, and its panel with gaps in place of the readings that are not trusted."""
        check_is_fitted(self)
        parsed = read(X, self._keys, estimator=self, schema=self.schema_)
        at_work = blocks_for(self.model_.context, parsed.panel).most_cells
        self._limits.check(parsed.panel, type(self).__name__, at_work, bytes_per_cell)
        return parsed, self._profile_.trusted(parsed, self._is_causal, warn=True)

    def _read_for_uncertainty(self, X: Any, n_results: int) -> tuple[Parsed, Panel]:
        check_is_fitted(self)
        if is_dask(X):
            raise ValueError("Draws and intervals need data in memory. Compute a part of X first.")
        if self.expected_error_ is None:
            raise ValueError(
                f"This {type(self).__name__} was not calibrated, so it does not know its errors. "
                "Set calibrate=True and fit it again."
            )
        return self._read(X, _BYTES_PER_RESULT * n_results)

    def _transform(self, parsed: Parsed, trusted: Panel) -> Any:
        with progress(self.verbose, type(self).__name__):
            return self._write(self.model_.fill(trusted), parsed, trusted, self.add_indicator)

    def _write(self, completed: np.ndarray, parsed: Parsed, trusted: Panel, indicator: bool) -> Any:
        if self.max_gap is not None:
            limits, seconds = self._gap_limits(parsed), parsed.timeline.seconds
            completed[too_long(trusted, limits, seconds, self._is_causal)] = np.nan
        if self.limit_area == "inside":
            completed[outside_readings(trusted)] = np.nan
        suspects = None if trusted is parsed.panel else trusted.missing & ~parsed.panel.missing
        rows = parsed.complete(completed, indicator, suspects, replace=self.outliers == "replace")
        return self._wrap_output(rows, parsed)

    def _transform_lazily(self, X: Any) -> Any:
        check_is_fitted(self)
        names, columns = self.get_feature_names_out(), self.schema_.columns
        leaves_gaps = self.max_gap is not None or self.limit_area is not None
        meta = empty_output(X, names, self.schema_, self._keys, leaves_gaps)
        markers = self._profile_.markers(columns)
        # A copy, since a later fit must not change a result that is still to be computed.
        frozen = copy.copy(self).set_output(transform="default")
        filled = fill_lazily(X, self, frozen.transform, meta, self._keys, markers)
        is_table_wanted = self._library and isinstance(meta, np.ndarray) and meta.ndim == 2
        return filled.to_dask_dataframe(columns=list(names)) if is_table_wanted else filled

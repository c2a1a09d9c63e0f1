"""The imputer around the vector autoregression."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ..base import BaseImputer
from ..methods.autoregression import Autoregression
from ..methods.base import Method
from ..utils.parameters import check_count, check_flag


@dataclass(kw_only=True, eq=False, repr=False)
class AutoregressiveImputer(BaseImputer):
    """The exact conditional mean of a seasonal vector autoregression.

    Each feature follows its seasonal profile, its own recent past and the cycle before, the
    recent past of all others, and their surprises at the same instant. A fill uses the readings
    both before and after it, so it meets both edges of a gap. It follows each series' own level,
    trend and scale, also where they are not those seen in ``fit``. The model is fitted by
    stochastic EM [1]_.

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
    period : int, str, timedelta, list of those, "auto" or None, default="auto"
        Steps in a cycle, or its duration such as ``"1D"``; or several, such as ``["1D", "7D"]``.
        ``"auto"`` finds them from the data, and None means no season.
    log : bool, default=False
        Model right-skewed features, such as counts and concentrations, on a shifted log scale.
        Fills are then medians rather than means.
    max_iter : int or "auto", default="auto"
        Rounds of drawing the gaps and refitting.
    causal : bool, default=False
        Read no row later than the one being filled: a filter instead of a smoother.
    calibrate : bool, default=False
        Also fit on data with readings hidden, which ``sample`` and ``transform_interval`` need.

    Attributes
    ----------
    period_ : int or None
        The main period in use, in steps.
    n_iter_ : int
        The rounds that were run.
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
    AutoImputer : Blends this with other estimates.
    InterpolationImputer : Uses each feature's own readings alone.

    References
    ----------
    .. [1] S. F. Nielsen, "The stochastic EM algorithm: estimation and asymptotic results",
       Bernoulli 6(3), 2000.

    Examples
    --------
    >>> import numpy as np
    >>> a = np.random.default_rng(0).standard_normal(200).cumsum()
    >>> X = np.column_stack([a, 2 * a])
    >>> X[80:110, 1] = np.nan
    >>> filled = AutoregressiveImputer(random_state=0).fit_transform(X)
    >>> bool(np.abs(filled[:, 1] - 2 * a).max() < 0.1)
    True
    """

    period: Any = "auto"
    log: bool = False
    max_iter: int | str = "auto"
    causal: bool = False
    calibrate: bool = False

    _reported: ClassVar[tuple[str, ...]] = ("period", "n_iter")
    _handles_shuffled_rows: ClassVar[bool] = True

    def build_method(self) -> Method:
        check_count("max_iter", self.max_iter, also=("auto",))
        check_flag("log", self.log)
        check_flag("causal", self.causal)
        n_rounds = None if isinstance(self.max_iter, str) else self.max_iter
        return Autoregression(
            period=self.period, log=self.log, n_rounds=n_rounds, causal=self.causal
        )

"""The imputer that fills each feature from its own readings."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..base import BaseImputer
from ..methods.base import Method
from ..methods.interpolation import Interpolation, SeasonalInterpolation
from ..panel.limits import Limits
from ..utils.parameters import check_choice, check_flag


@dataclass(kw_only=True, eq=False, repr=False)
class InterpolationImputer(BaseImputer):
    """Fill each feature from its own readings, by their real distances in time.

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
    method : {"linear", "pchip", "previous", "seasonal", "mean", "median"}, default="linear"
        The rule:

        - ``"linear"``: straight lines, level beyond the first and the last reading.
        - ``"pchip"``: smooth cubics that never overshoot the readings either side [1]_.
        - ``"previous"``: the last reading; before the first, the mean from ``fit``.
        - ``"seasonal"``: the profile learned in ``fit``, plus a line through what it leaves.
        - ``"mean"``, ``"median"``: of the readings in ``fit``.
    period : int, str, timedelta, list of those, "auto" or None, default="auto"
        Steps in a cycle, or its duration such as ``"1D"``; or several, such as ``["1D", "7D"]``.
        ``"auto"`` finds them from the data, and None means no season. Only for ``"seasonal"``.
    causal : bool, default=False
        Read no row later than the one being filled. ``"linear"`` and ``"pchip"`` cannot.
    calibrate : bool, default=False
        Also fit on data with readings hidden, which ``sample`` and ``transform_interval`` need.

    Attributes
    ----------
    period_ : int or None
        The main period in use, in steps; None unless ``method="seasonal"``.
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
    AutoregressiveImputer : Also uses the other features.
    AutoImputer : The most accurate choice.

    References
    ----------
    .. [1] F. N. Fritsch and J. Butland, "A method for constructing local monotone piecewise cubic
       interpolants", SIAM Journal on Scientific and Statistical Computing 5(2), 1984.

    Examples
    --------
    >>> InterpolationImputer().fit_transform([[1.0], [np.nan], [3.0]]).ravel()
    array([1., 2., 3.])
    """

    method: str = "linear"
    period: Any = "auto"
    causal: bool = False
    calibrate: bool = False

    _reported: ClassVar[tuple[str, ...]] = ("period",)
    _is_literal: ClassVar[bool] = True
    _limits: ClassVar[Limits] = Limits(features=np.inf)

    def build_method(self) -> Method:
        rules = ("linear", "pchip", "previous", "seasonal", "mean", "median")
        check_choice("method", self.method, rules)
        check_flag("causal", self.causal)
        if self.causal and self.method in ("linear", "pchip"):
            raise ValueError(
                f"method={self.method!r} needs the reading after a gap, so it cannot be causal. "
                "Use method='previous', or AutoregressiveImputer(causal=True)."
            )
        if self.method == "seasonal":
            return SeasonalInterpolation(period=self.period, causal=self.causal)
        return Interpolation(rule=self.method, causal=self.causal)

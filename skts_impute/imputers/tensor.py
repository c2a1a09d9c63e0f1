"""The imputer around tensor completion."""

from dataclasses import dataclass
from typing import ClassVar

from ..methods.base import Method
from ..methods.tensor import TensorCompletion
from ..utils.parameters import check_choice, check_number
from .low_rank import LowRankImputer


@dataclass(kw_only=True, eq=False, repr=False)
class TensorCompletionImputer(LowRankImputer):
    """Low-rank tensor completion that also applies to new series.

    A long record is folded by its period into (feature, cycle, phase); a panel of short series is
    the tensor (feature, series, step). ``fit`` completes the tensor and keeps its structure, and
    ``transform`` completes each series against that.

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
    rank : int or "auto", default="auto"
        The number of products in ``"cp"``; ``"auto"`` is 10.
    alpha : float or "auto", default="auto"
        The ridge in ``"cp"``; ``"auto"`` is 1.
    period : int, str, timedelta, list of those, "auto" or None, default="auto"
        Steps in a cycle, or its duration such as ``"1D"``; of several, the shortest counts.
        ``"auto"`` finds it from the data. With None, each series of a panel is one slice.
    standardize : bool, default=True
        Centre and scale each feature; ``"latc"`` centres phase by phase. The papers do neither,
        on counts that share a unit.
    max_iter : int, default=40
        The threshold falls over this many iterations; for ``"cp"``, the most sweeps.
    tol : float, default=1e-4
        Stop earlier once the relative change is below this.
    calibrate : bool, default=False
        Also fit on data with readings hidden, which ``sample`` and ``transform_interval`` need.
    method : {"latc", "tnn", "halrtc", "cp"}, default="latc"
        ``"halrtc"`` minimises the unfoldings' nuclear norms [1]_. ``"tnn"`` spares their largest
        singular values [2]_. ``"latc"`` adds an autoregression along time [3]_. ``"cp"`` fits a sum
        of outer products.
    truncation : float or int, default=0.1
        The share of each mode's singular values that ``"tnn"`` and ``"latc"`` spare, or, from 1
        up, their number.
    smoothness : float or "auto", default="auto"
        The weight of the autoregression in ``"latc"``; ``"auto"`` is 0.25 over the observed share.

    Attributes
    ----------
    period_ : int
        The length of a slice.
    n_iter_ : int
        The iterations that were run.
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
    MatrixFactorizationImputer : Low rank across features alone.
    TCBRNNImputer : Refines a tensor completion with a recurrent network.

    References
    ----------
    .. [1] J. Liu, P. Musialski, P. Wonka and J. Ye, "Tensor completion for estimating missing
       values in visual data", IEEE TPAMI 35(1), 2013.
    .. [2] X. Chen, J. Yang and L. Sun, "A nonconvex low-rank tensor completion model for
       spatiotemporal traffic data imputation", Transportation Research Part C 117, 2020.
    .. [3] X. Chen, M. Lei, N. Saunier and L. Sun, "Low-rank autoregressive tensor completion for
       spatiotemporal traffic data imputation", IEEE Transactions on ITS 23(8), 2022.

    Examples
    --------
    >>> import numpy as np
    >>> truth = np.outer(np.sin(np.arange(480) * np.pi / 12), [1, 2, 3])
    >>> X = truth.copy()
    >>> X[100:130] = np.nan
    >>> filled = TensorCompletionImputer(period=24).fit_transform(X)
    >>> bool(np.abs(filled - truth).max() < 0.1)
    True
    """

    method: str = "latc"
    truncation: float = 0.1
    smoothness: float | str = "auto"

    _reported: ClassVar[tuple[str, ...]] = ("period", "n_iter")

    def build_method(self) -> Method:
        check_choice("method", self.method, ("latc", "tnn", "halrtc", "cp"))
        check_number("truncation", self.truncation)
        check_number("smoothness", self.smoothness, also=("auto",))
        return TensorCompletion(
            method=self.method,
            truncation=self.truncation,
            smoothness=self.smoothness,
            **self._low_rank_settings(),
        )

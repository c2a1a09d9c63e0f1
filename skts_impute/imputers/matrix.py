"""The imputer around matrix factorization."""

from dataclasses import dataclass
from typing import ClassVar

from ..methods.base import Method
from ..methods.matrix import MatrixFactorization
from ..utils.parameters import check_choice
from .low_rank import LowRankImputer


@dataclass(kw_only=True, eq=False, repr=False)
class MatrixFactorizationImputer(LowRankImputer):
    """Explain all features by a few hidden series.

    ``fit`` learns each feature's loadings, and ``transform`` solves for the hidden series of the
    rows at hand.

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
        The number of hidden series; ``"auto"`` is the number of features, up to 30.
    alpha : float or "auto", default="auto"
        The weight of every penalty; ``"auto"`` follows the noise and the size of the data.
    period : int, str, timedelta, list of those, "auto" or None, default="auto"
        Steps in a cycle, or its duration such as ``"1D"``; of several, the shortest counts.
        ``"auto"`` finds it from the data, and None means no season.
    standardize : bool, default=True
        Centre and scale each feature. The paper does not, on counts that share a unit.
    max_iter : int, default=40
        The most sweeps.
    tol : float, default=1e-4
        Stop once a sweep lowers the objective by less than this share.
    calibrate : bool, default=False
        Also fit on data with readings hidden, which ``sample`` and ``transform_interval`` need.
    method : {"trmf", "mf"}, default="trmf"
        In ``"trmf"`` [1]_ each hidden series follows an autoregression on lags 1, 2 and the period,
        so that it can cross rows with no readings. ``"mf"`` ignores time.

    Attributes
    ----------
    period_ : int or None
        The main period in use, in steps.
    n_iter_ : int
        The sweeps that were run.
    objectives_ : list of float
        The objective after each sweep.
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
    TensorCompletionImputer : Also finds the structure from one cycle to the next.

    References
    ----------
    .. [1] H.-F. Yu, N. Rao and I. S. Dhillon, "Temporal regularized matrix factorization for
       high-dimensional time series prediction", NeurIPS, 2016.

    Examples
    --------
    >>> import numpy as np
    >>> truth = np.outer(np.sin(np.arange(200) / 5), [1, 2, 3, 4])
    >>> X = truth.copy()
    >>> X[50:70, 0] = np.nan
    >>> filled = MatrixFactorizationImputer(rank=1, random_state=0).fit_transform(X)
    >>> bool(np.abs(filled - truth).max() < 0.1)
    True
    """

    method: str = "trmf"

    _reported: ClassVar[tuple[str, ...]] = ("period", "n_iter", "objectives")

    def build_method(self) -> Method:
        check_choice("method", self.method, ("trmf", "mf"))
        return MatrixFactorization(method=self.method, **self._low_rank_settings())

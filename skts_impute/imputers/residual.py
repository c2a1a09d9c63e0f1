"""A small network that learns a correction to interpolation."""

from dataclasses import dataclass

from ..methods.base import Method
from ..neural.residual import ResidualNetMethod
from ..utils.parameters import check_number
from .network import NetworkImputer


@dataclass(kw_only=True, eq=False, repr=False)
class ResidualNetImputer(NetworkImputer):
    """A small network that learns a correction to interpolation.

    For each gap it weighs candidate estimates: nearby readings and their means, the same time in
    other cycles, and what related features did. A bidirectional LSTM over the rows guides it. It
    minimises the mean absolute error on readings that are hidden from it, in fresh gaps shaped
    like the data's own.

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
    window : int or "auto", default="auto"
        Rows that the network reads at once; ``"auto"`` is 48, or up to 96 where gaps are long.
    period : int, str, timedelta, list of those, "auto" or None, default="auto"
        Steps in a cycle, or its duration such as ``"1D"``; of several, the shortest counts.
        ``"auto"`` finds it from the data, and None means no season.
    hidden_size : int, default=64
        Units in each direction's LSTM.
    max_epochs : int, default=30
        The most epochs to train for.
    steps_per_epoch : int or "auto", default="auto"
        Batches of random windows in an epoch; ``"auto"`` is 50, or fewer on little data.
    patience : int, default=10
        Stop after this many epochs with no gain on held-out cells. The best epoch is kept.
    lr : float, default=5e-3
        The peak learning rate.
    batch_size : int or "auto", default="auto"
        Windows in a batch; ``"auto"`` is 32, or fewer with many features.
    device : str, default="auto"
        Any torch device; ``"auto"`` uses a CUDA GPU where there is one. The fitted network is
        stored on the CPU, and runs there on a machine that lacks the device.
    callbacks : list, default=None
        Any skorch callbacks, copied for each fit. An ``LRScheduler`` replaces the warm-up
        and cosine decay, and a ``GradientNormClipping`` the clipping at a norm of 1.
    dropout : float, default=0.1
        On the LSTM's states, in training.

    Attributes
    ----------
    net_ : skorch.NeuralNet
        With the torch module in ``module_`` and the losses in ``history``.
    period_ : int or None
        The steps in the cycle that was given or found.
    n_iter_ : int
        The number of epochs that were run.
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
    AutoImputer : Blends this network with other methods at ``effort="best"``.
    BRITSImputer : A published recurrent network.

    References
    ----------
    The network is this package's own. The methods page of the documentation describes it.

    Examples
    --------
    >>> import numpy as np
    >>> from skts_impute import ResidualNetImputer
    >>> X = np.sin(np.arange(96)[:, None] / 4 + [0.0, 1.0])
    >>> X[40:43, 0] = np.nan
    >>> imputer = ResidualNetImputer(max_epochs=2, random_state=0).fit(X)
    >>> int(np.isnan(imputer.transform(X)).sum())
    0
    """

    max_epochs: int = 30
    lr: float = 5e-3
    dropout: float = 0.1

    def build_method(self) -> Method:
        """Check the parameters, and make the method that trains the network.

        Returns
        -------
        Method
            Without scaling, bounds or calibration, which ``fit`` puts around it.
        """
        check_number("dropout", self.dropout, high=1)
        return ResidualNetMethod(**self._settings("dropout"))

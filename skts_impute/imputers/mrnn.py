"""The M-RNN imputer, which draws by dropout."""

from dataclasses import dataclass

from ..methods.base import Method
from ..neural.mrnn import MRNNMethod
from ..panel.limits import Limits
from ..utils.parameters import check_choice, check_number
from .network import NetworkImputer


@dataclass(kw_only=True, eq=False, repr=False)
class DropoutMultipleImputer(NetworkImputer):
    """M-RNN: interpolate within each stream, then impute across streams, under dropout.

    A stream is one feature [1]_. ``sample`` leaves dropout on [2]_, and ``transform`` gives the
    network's exact mean over dropout masks.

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
    hidden_size : int, default=10
        Units in each stream's RNN.
    max_epochs : int, default=20
        The most epochs to train for.
    steps_per_epoch : int or "auto", default="auto"
        Batches of random windows in an epoch; ``"auto"`` is 50, or fewer on little data.
    patience : int, default=10
        Stop after this many epochs with no gain on held-out cells. The best epoch is kept.
    lr : float, default=6e-3
        The peak learning rate.
    batch_size : int or "auto", default="auto"
        Windows in a batch; ``"auto"`` is 32, or fewer with many features.
    device : str, default="auto"
        Any torch device; ``"auto"`` uses a CUDA GPU where there is one. The fitted network is
        stored on the CPU, and runs there on a machine that lacks the device.
    callbacks : list, default=None
        Any skorch callbacks, copied for each fit. An ``LRScheduler`` replaces the warm-up
        and cosine decay, and a ``GradientNormClipping`` the clipping at a norm of 1.
    form : {"corrected", "published"}, default="corrected"
        ``"corrected"`` takes out the season, learns a correction to interpolation, and minimises
        absolute error on hidden cells. ``"published"`` minimises squared error on the readings.
    dropout : float, default=0.1
        On the cross-stream layer, in training and in ``sample``.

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
    GANImputer : Draws from noise that is fed to a generator.
    pool : Combines estimates from several draws.

    References
    ----------
    .. [1] Yoon et al., 2019: M-RNN.
    .. [2] Wang et al., 2022: multiple imputation with M-RNN and dropout.

    Examples
    --------
    >>> import numpy as np
    >>> from skts_impute import DropoutMultipleImputer
    >>> X = np.sin(np.arange(96)[:, None] / 4 + [0.0, 1.0])
    >>> X[40:43, 0] = np.nan
    >>> imputer = DropoutMultipleImputer(max_epochs=2, random_state=0).fit(X)
    >>> [draw.shape for draw in imputer.sample(X, n_draws=2)]
    [(96, 2), (96, 2)]
    """

    hidden_size: int = 10
    lr: float = 6e-3
    form: str = "corrected"
    dropout: float = 0.1

    # Its cross-stream layer has 24 weights for each pair of features.
    _limits = Limits(features=1_000, bytes_at_work=160)

    def build_method(self) -> Method:
        """Check the parameters, and make the method that trains the network.

        Returns
        -------
        Method
            Without scaling, bounds or calibration, which ``fit`` puts around it.
        """
        check_choice("form", self.form, ("corrected", "published"))
        check_number("dropout", self.dropout, high=1)
        return MRNNMethod(**self._settings("form", "dropout"))

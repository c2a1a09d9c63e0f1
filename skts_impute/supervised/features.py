"""One row for each series, for models such as random forests."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..io.containers import Keys
from ..io.foreign import to_library
from ..io.forms import is_dask
from ..io.output import input_names
from ..io.reading import Parsed, read
from ..io.transformer import PanelTransformer
from ..panel import Panel
from ..panel.blocks import Blocks
from ..panel.windows import Windows
from ..utils.fitting import fitting
from ..utils.memory import check_memory
from ..utils.parameters import check_choice
from .indicators import Indicators

STATISTICS = ("mean", "std", "min", "max", "first", "last", "slope", "count")


@dataclass(eq=False, repr=False)
class SeriesFeatures(PanelTransformer):
    """Turn each series of a panel into one row. Gaps are allowed, and passed on as NaN.

    X is a 3-D array, a list or a long frame; from a long frame the result is a frame indexed by
    series, in order of first appearance. Each row of a plain 2-D input is read as one series.

    Parameters
    ----------
    kind : {"summary", "flatten"}, default="summary"
        ``"summary"`` gives each feature's mean, standard deviation, minimum, maximum, first and
        last reading, slope and number of readings. ``"flatten"`` keeps every step, up to the
        longest series in ``fit``, and pads shorter ones with NaN.
    time_column : column name, default=None
        The column that tells each row's time. By default the index does, or else row order.
    series_column : column name or list of them, default=None
        The columns that tell the series of a long frame apart. Straight after an imputer that was
        given them, they need not be named again.

    Attributes
    ----------
    n_steps_ : int
        The rows of the longest series in ``fit``.
    schema_ : Schema
        The columns and the clock that ``fit`` found.
    n_features_in_ : int
        The number of columns seen in ``fit``, without the time and series columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if all are strings.

    See Also
    --------
    split_series : Turns a long frame into a list, which a grid search can pair with labels.
    sliding_windows : Cuts one record into series.

    Examples
    --------
    >>> X = np.array([[[1.0], [np.nan], [5.0]]])
    >>> SeriesFeatures().fit_transform(X)
    array([[3., 2., 1., 5., 1., 5., 2., 2.]])
    """

    kind: str = "summary"
    time_column: Hashable | None = None
    series_column: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the features, and for ``"flatten"`` the number of steps.

        Parameters
        ----------
        X : array, frame or list
            A 3-D array (n_series, n_steps, n_features), a list of records, or a long frame.
        y : array of shape (n_series,), default=None
            Only its length is checked.

        Returns
        -------
        self
            The fitted transformer.
        """
        with fitting(self):
            check_choice("kind", self.kind, ("summary", "flatten"))
            parsed = read(X, self._keys, estimator=self, rows_as_series=True)
            _check_series(parsed, y, is_dask(X))
            self.schema_ = parsed.schema
            self._indicators_ = Indicators.fit(parsed)
            self.n_steps_ = int(parsed.panel.lengths.max())
        return self

    def transform(self, X: Any) -> Any:
        """Describe each series of X.

        Parameters
        ----------
        X : array, frame or list
            As for `fit`.

        Returns
        -------
        array or frame of shape (n_series, n_features_out)
            A frame if X is a long frame.
        """
        check_is_fitted(self)
        parsed = read(X, self._keys, estimator=self, schema=self.schema_, rows_as_series=True)
        panel = self._indicators_.apply(parsed)
        is_summary = self.kind == "summary"
        if not is_summary:
            self._check_lengths(panel)
        width = panel.n_features * (len(STATISTICS) if is_summary else self.n_steps_)
        check_memory(
            2 * panel.n_series * width * panel.values.itemsize,
            f"A table of {panel.n_series:,} series by {width:,} columns",
            "Transform X in parts" + ("." if is_summary else ", or use kind='summary'."),
        )
        table, start = np.empty((panel.n_series, width), panel.values.dtype), 0
        describe = summarize if is_summary else self._flatten
        for block in Blocks.of_series(panel):
            table[start : start + block.n_series] = describe(block)
            start += block.n_series
        return self._label(table, parsed)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The input's names, which must be those seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_features_out,)
            Such as ``pulse_mean``, or ``pulse_t0`` when flattened.
        """
        check_is_fitted(self)
        names = input_names(self, self._keys, input_features)
        features = self._indicators_.feature_names(names)
        parts = STATISTICS if self.kind == "summary" else [f"t{t}" for t in range(self.n_steps_)]
        return np.array([f"{name}_{part}" for name in features for part in parts], dtype=object)

    @property
    def _keys(self) -> Keys:
        return Keys(self.time_column, self.series_column)

    def _check_lengths(self, panel: Panel) -> None:
        if panel.lengths.max() > self.n_steps_:
            raise ValueError(
                f"Series {panel.lengths.argmax()} has {panel.lengths.max()} rows, but the longest "
                f"in fit had {self.n_steps_}. Cut it to that length, or use kind='summary'."
            )

    def _flatten(self, panel: Panel) -> np.ndarray:
        windows = Windows.at(panel, panel.offsets[:-1], self.n_steps_).gather(panel.values)
        return windows.swapaxes(1, 2).reshape(panel.n_series, -1)

    def _label(self, table: np.ndarray, parsed: Parsed) -> Any:
        container, library = parsed.container, self._library
        if library is None and container.names is None:
            return table
        index = getattr(parsed.rows, "index", None) if container.series is None else container.names
        frame = pd.DataFrame(table, index=index, columns=self.get_feature_names_out())
        foreign = getattr(container, "foreign", None)
        return to_library(frame, library or (foreign.implementation.value if foreign else "pandas"))


def _check_series(parsed: Parsed, y: Any, is_lazy: bool) -> None:
    """A frame with no series may be a table of them, or a long frame that has lost its keys."""
    if parsed.container.series is not None:
        return
    cure = (
        "If its rows are steps of a few series, name the column that tells those apart in "
        "series_column, and give the steps before this one keep_keys=True or keep_keys='index'."
    )
    if y is not None and len(np.asarray(y)) != parsed.panel.n_series:
        raise ValueError(
            f"X has no series, so each of its {parsed.panel.n_series} rows is read as one, but y "
            f"has {len(np.asarray(y))} labels. {cure}"
        )
    is_frame = isinstance(parsed.rows, pd.DataFrame)
    if is_frame and (is_lazy or parsed.columns.levels):
        raise ValueError(f"X is a frame of records, but nothing in it tells its series. {cure}")
    if is_frame and y is None:
        warnings.warn(
            f"X is a frame with no series, so each row is read as one. {cure} If each row is a "
            "series, pass X.to_numpy().",
            stacklevel=3,
        )


def summarize(panel: Panel) -> np.ndarray:
    """The `STATISTICS` of each series and feature, over its readings."""
    table = np.full((panel.n_series, panel.n_features, len(STATISTICS)), np.nan)
    table[..., -1] = 0
    for feature, column in enumerate(panel.values.T):
        rows = np.flatnonzero(~np.isnan(column))
        edges = np.searchsorted(rows, panel.offsets)
        present = np.flatnonzero(np.diff(edges))
        if not len(present):
            continue
        starts, counts = edges[present], np.diff(edges)[present]
        readings, times = column[rows].astype(float), panel.times[rows]

        def mean(values: np.ndarray, starts: np.ndarray = starts, n: np.ndarray = counts) -> Any:
            return np.add.reduceat(values, starts) / n

        means = mean(readings)
        centred, times = readings - means.repeat(counts), times - mean(times).repeat(counts)
        table[present, feature] = np.column_stack(
            [
                means,
                np.sqrt(mean(centred**2)),
                np.minimum.reduceat(readings, starts),
                np.maximum.reduceat(readings, starts),
                readings[starts],
                readings[starts + counts - 1],
                mean(centred * times) / np.maximum(mean(times**2), 1e-12),
                counts,
            ]
        )
    return table.reshape(panel.n_series, -1)

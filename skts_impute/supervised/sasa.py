"""Classification and regression that carry over to an unlabelled domain."""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d
from torch import Tensor

from ..io.containers import Keys
from ..io.reading import Parsed, read
from ..neural.devices import Runner, plain_torch
from ..neural.training import Feed, Network, Training, or_auto
from ..panel import Panel
from ..panel.limits import Limits
from ..panel.scaling import Scaler
from ..utils.fitting import fitting
from ..utils.parameters import check_count, check_flag, check_number, draw_seed
from .associations import SASA, SegmentLSTMs
from .validation import split_blocks

_MOST_SEGMENTS, _LONGEST_SEGMENT, _INPUT_BOUND = 6, 96, 10
#: The most series to validate on and to average the structure over; and numbers held at once.
_MOST_HELD_OUT, _MOST_DESCRIBED, _NUMBERS_AT_ONCE = 1500, 2000, 5_000_000
#: Every variable attends to every other, in each series of a batch.
_LIMITS = Limits(features=300)


@dataclass(kw_only=True, eq=False, repr=False)
class _SASAEstimator(BaseEstimator):
    segments: Sequence[int] | str = "auto"
    alpha_weight: float = 1.0
    beta_weight: float = 1.0
    dropout: float = 0.3
    validation_fraction: float = 0.2
    hidden_size: int = 15
    max_epochs: int = 12
    steps_per_epoch: int | str = "auto"
    patience: int = 5
    lr: float = 3e-3
    batch_size: int | str = "auto"
    device: str = "auto"
    callbacks: list[Any] | None = None
    time_column: Hashable | None = None
    series_column: Any = None
    random_state: Any = None
    verbose: bool | str = "auto"

    __metadata_request__fit: ClassVar = {"X_target": True}

    def build_network(
        self, n_variables: int, n_outputs: int, criterion: Any, rng: np.random.Generator
    ) -> Network:
        """Make the untrained network. Override this to train another in the same way.

        Parameters
        ----------
        n_variables : int
            The last axis of its input, which has the shape (n_series, n_steps, n_variables).
        n_outputs : int
            The last axis of its output.
        criterion : callable
            The loss on labels, ``criterion(outputs, labels)``.
        rng : numpy.random.Generator
            The only source of randomness.

        Returns
        -------
        torch.nn.Module
            With the methods ``loss(x, labels)`` and ``structure(x)``.
        """
        segments = SegmentLSTMs(n_variables, self.hidden_size, self.segments_, rng)
        weights = self.alpha_weight, self.beta_weight
        return SASA(segments, n_outputs, criterion, weights, self.dropout, rng)

    def _fit(self, X: Any, labels: Tensor, X_target: Any, n_outputs: int, criterion: Any) -> Self:
        training = Training.of(self)
        self._check_parameters()
        reading = self._read(X, "X", fitted=False)
        self.schema_, panel = reading.schema, reading.panel
        if len(labels) != panel.n_series:
            raise ValueError(
                f"y has {len(labels)} labels, but X has {panel.n_series} series. Give one for each."
            )
        self.scaler_, self.segments_ = Scaler.fit(panel), self._segment_lengths(panel)
        source = self._windows(panel)
        target = source[:0]
        if X_target is not None:
            target = self._windows(self._read(X_target, "X_target").panel)
        rng = np.random.default_rng(draw_seed(self.random_state))
        network = self.build_network(panel.n_features, n_outputs, criterion, rng)
        self.net_ = training.run(network, self._feed(source, labels, target, rng))
        self.n_iter_, both = self.net_.n_iter_, torch.cat([source, target])
        attention = self._run(both[:: len(both) // _MOST_DESCRIBED + 1], "structure").mean(axis=0)
        names = reading.schema.feature_names(list(reading.columns.names))
        self.structure_ = pd.DataFrame(attention, index=names, columns=names)
        return self

    def _check_parameters(self) -> None:
        check_flag("verbose", self.verbose, also=("auto",))
        for name in ("alpha_weight", "beta_weight"):
            check_number(name, getattr(self, name))
        for name in ("dropout", "validation_fraction"):
            check_number(name, getattr(self, name), high=1)
        if np.ndim(self.segments) == 0:
            check_count("segments", self.segments, also=("auto",))
        else:
            for length in list(self.segments) or [None]:
                check_count("Each of segments", length)

    def _read(self, X: Any, name: str, fitted: bool = True) -> Parsed:
        keys, schema = Keys(self.time_column, self.series_column), self.schema_ if fitted else None
        reading = read(X, keys, estimator=self, schema=schema, rows_as_series=True)
        _LIMITS.check(reading.panel, type(self).__name__, cells_at_work=0)
        if reading.panel.missing.any():
            cure = "Put an imputer before this step."
            if name == "X_target":
                cure = (
                    "In a Pipeline, pass transform_input=['X_target'] so that the imputer fills it "
                    "too, and set sklearn.set_config(enable_metadata_routing=True)."
                )
            raise ValueError(f"{name} contains NaN. {cure}")
        return reading

    def _segment_lengths(self, panel: Panel) -> list[int]:
        if not isinstance(self.segments, str):
            return sorted({int(length) for length in np.atleast_1d(self.segments)})
        longest = int(min(np.median(panel.lengths), _LONGEST_SEGMENT))
        return sorted({int(n) for n in np.ceil(np.linspace(0, longest, _MOST_SEGMENTS + 1)[1:])})

    def _windows(self, panel: Panel) -> Tensor:
        """The last steps of each series; a short one repeats its first row."""
        rows = panel.offsets[1:, None] - np.arange(self.segments_[-1], 0, -1)
        values = self.scaler_.standardize(panel).values.clip(-_INPUT_BOUND, _INPUT_BOUND)
        return torch.from_numpy(values[np.maximum(rows, panel.offsets[:-1, None])])

    def _feed(self, source: Tensor, labels: Tensor, target: Tensor, rng: Any) -> Feed:
        odds = self._odds(labels)
        strata = labels.numpy() if np.ptp(odds) == 0 else odds
        kept, held = split_blocks(strata, self.validation_fraction, source.shape[1], rng)
        size = or_auto(self.batch_size, min(32, len(source)))
        n_target = size if len(target) and (self.alpha_weight or self.beta_weight) else 0

        def batch(rows: np.ndarray) -> tuple[Tensor, Tensor]:
            others = rng.integers(max(len(target), 1), size=n_target)
            return torch.cat([source[rows], target[others]]), labels[rows]

        if len(held):
            held = rng.choice(
                held, min(4 * len(held), _MOST_HELD_OUT), p=odds[held] / odds[held].sum()
            )
        shares = odds[kept] / odds[kept].sum()
        checks = torch.from_numpy(held).split(8 * self._chunk_size(source))
        return Feed(
            (batch(rng.choice(kept, size, p=shares)) for _ in itertools.count()),
            or_auto(self.steps_per_epoch, np.clip(len(source) // 4, 2, 50)),
            [(source[rows], labels[rows]) for rows in checks if len(rows)],
        )

    def _odds(self, labels: Tensor) -> np.ndarray:
        """How likely each series is to be drawn for a batch, relative to the others."""
        return np.ones(len(labels))

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_")
        return self._run(self._windows(self._read(X, "X").panel), "forward")

    def _run(self, windows: Tensor, method: str) -> np.ndarray:
        run = Runner(self.net_.module_, self.device, precise=True)
        parts = windows.split(self._chunk_size(windows))
        return torch.cat([run(part, method) for part in parts]).double().numpy()

    def _chunk_size(self, windows: Tensor) -> int:
        _, n_steps, n_variables = windows.shape
        of_variable = 5 * n_variables * len(self.segments_) + 4 * n_steps * self.hidden_size
        return _NUMBERS_AT_ONCE // (n_variables * of_variable) + 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class SASAClassifier(ClassifierMixin, _SASAEstimator):
    """Classification of series that carries over to another domain.

    It learns which variables drive which, and over what spans, and holds that sparse structure the
    same on labelled source series and on unlabelled target ones [1]_. With ``alpha`` the
    attention within variables and ``beta`` that between them, it minimises::

        cross-entropy + alpha_weight * MMD(alpha) + beta_weight * MMD(beta)

    where ``MMD`` is the squared distance between the two domains' mean attention.

    Parameters
    ----------
    segments : list of int or "auto", default="auto"
        The spans, counted back from a series' end. ``"auto"`` is up to six, evenly spaced.
    alpha_weight : float, default=1.0
        The weight that aligns attention within variables. 0 gives the paper's ablation.
    beta_weight : float, default=1.0
        The weight that aligns attention between variables. 0 gives the paper's ablation.
    dropout : float, default=0.3
        On the last hidden layer, in training.
    validation_fraction : float, default=0.2
        The share of the source that chooses the epoch to keep. If that is under 20 series, the
        last epoch is kept.
    hidden_size : int, default=15
        Units in each variable's LSTM.
    max_epochs : int, default=12
        The most epochs to train for.
    steps_per_epoch : int or "auto", default="auto"
        Batches in an epoch; ``"auto"`` is 50, or fewer on little data.
    patience : int, default=5
        Stop after this many epochs with no gain on the held-out series.
    lr : float, default=3e-3
        The peak learning rate.
    batch_size : int or "auto", default="auto"
        Series of each domain in a batch; ``"auto"`` is 32.
    device : str, default="auto"
        Any torch device; ``"auto"`` uses a CUDA GPU where there is one. The fitted network is
        stored on the CPU, and runs there on a machine that lacks the device.
    callbacks : list, default=None
        skorch callbacks, which are copied for each fit. An ``LRScheduler`` replaces the warm-up
        and cosine decay, and a ``GradientNormClipping`` the clipping at a norm of 1.
    time_column : column name, default=None
        The column that tells each row's time. By default the index does, or else row order.
    series_column : column name or list of them, default=None
        The columns that tell the series of a long frame apart.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.
    verbose : bool or "auto", default="auto"
        ``"auto"`` shows progress on a terminal or in a notebook once work passes two seconds.

    Attributes
    ----------
    structure_ : DataFrame of shape (n_features, n_features)
        How much each row's variable attends to each column's, on average. Rows sum to 1.
    segments_ : list of int
        The spans in use, the shortest first.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_count_ : ndarray of shape (n_classes,)
        The number of series with each label.
    net_ : skorch.NeuralNet
        With the torch module in ``module_`` and the losses in ``history``.
    n_iter_ : int
        The number of epochs that were run.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all were strings.
    schema_, scaler_ : object
        How X is read, and how it is standardised.

    See Also
    --------
    SASARegressor : The same for a number.
    sliding_windows : Cuts one record into labelled series.

    References
    ----------
    .. [1] Cai et al., 2021: sparse associative structure alignment.

    Examples
    --------
    >>> from skts_impute import SASAClassifier
    >>> from skts_impute.datasets import make_panel
    >>> X, y = make_panel(60, 12, 4, random_state=0)
    >>> model = SASAClassifier(max_epochs=2, steps_per_epoch=2, random_state=0)
    >>> model.fit(X[:40], y[:40], X_target=X[40:]).predict_proba(X[40:]).shape
    (20, 2)
    >>> model.structure_.shape
    (4, 4)
    """

    def fit(self, X: Any, y: Any, X_target: Any = None) -> Self:
        """Learn from labelled series, and from unlabelled ones of the target domain.

        Parameters
        ----------
        X : array-like of shape (n_series, n_steps, n_features), list or long frame
            Series without gaps. Each row of a 2-D input is one series.
            Overlapping windows of one record should come in time order, so that validation can
            keep them apart.
        y : array-like of shape (n_series,)
            The class of each series.
        X_target : like X, default=None
            Series of the target domain, in any number. None trains without alignment.
            scikit-learn's cross-validation splits it along with X if it is exactly as long.

        Returns
        -------
        self
            The fitted classifier.
        """
        with fitting(self), plain_torch():
            y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
            check_classification_targets(y)
            self.classes_, codes = np.unique(y, return_inverse=True)
            self.class_count_, criterion = np.bincount(codes), torch.nn.functional.cross_entropy
            return self._fit(X, torch.from_numpy(codes), X_target, len(self.classes_), criterion)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_series, n_steps, n_features), list or long frame
            Series without gaps. Each row of a 2-D input is one series.

        Returns
        -------
        ndarray of shape (n_series, n_classes)
            In the order of ``classes_``.
        """
        return torch.softmax(torch.from_numpy(self._outputs(X)), dim=1).numpy()

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like of shape (n_series, n_steps, n_features), list or long frame
            Series without gaps. Each row of a 2-D input is one series.

        Returns
        -------
        ndarray of shape (n_series,)
            One of ``classes_`` for each series.
        """
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def _odds(self, labels: Tensor) -> np.ndarray:
        return 1 / self.class_count_[labels.numpy()]

    def _outputs(self, X: Any) -> np.ndarray:
        # Training draws the classes evenly, so that rare ones are seen. This restores the prior.
        return super()._outputs(X) + np.log(self.class_count_)


@dataclass(kw_only=True, eq=False, repr=False)
class SASARegressor(RegressorMixin, _SASAEstimator):
    """Regression of series that carries over to another domain.

    It learns which variables drive which, and over what spans, and holds that sparse structure the
    same on labelled source series and on unlabelled target ones [1]_. With ``alpha`` the
    attention within variables and ``beta`` that between them, it minimises::

        RMSE + alpha_weight * MMD(alpha) + beta_weight * MMD(beta)

    where ``MMD`` is the squared distance between the two domains' mean attention.

    Parameters
    ----------
    segments : list of int or "auto", default="auto"
        The spans, counted back from a series' end. ``"auto"`` is up to six, evenly spaced.
    alpha_weight : float, default=1.0
        The weight that aligns attention within variables. 0 gives the paper's ablation.
    beta_weight : float, default=1.0
        The weight that aligns attention between variables. 0 gives the paper's ablation.
    dropout : float, default=0.3
        On the last hidden layer, in training.
    validation_fraction : float, default=0.2
        The share of the source that chooses the epoch to keep. If that is under 20 series, the
        last epoch is kept.
    hidden_size : int, default=15
        Units in each variable's LSTM.
    max_epochs : int, default=12
        The most epochs to train for.
    steps_per_epoch : int or "auto", default="auto"
        Batches in an epoch; ``"auto"`` is 50, or fewer on little data.
    patience : int, default=5
        Stop after this many epochs with no gain on the held-out series.
    lr : float, default=3e-3
        The peak learning rate.
    batch_size : int or "auto", default="auto"
        Series of each domain in a batch; ``"auto"`` is 32.
    device : str, default="auto"
        Any torch device; ``"auto"`` uses a CUDA GPU where there is one. The fitted network is
        stored on the CPU, and runs there on a machine that lacks the device.
    callbacks : list, default=None
        skorch callbacks, which are copied for each fit. An ``LRScheduler`` replaces the warm-up
        and cosine decay, and a ``GradientNormClipping`` the clipping at a norm of 1.
    time_column : column name, default=None
        The column that tells each row's time. By default the index does, or else row order.
    series_column : column name or list of them, default=None
        The columns that tell the series of a long frame apart.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.
    verbose : bool or "auto", default="auto"
        ``"auto"`` shows progress on a terminal or in a notebook once work passes two seconds.

    Attributes
    ----------
    structure_ : DataFrame of shape (n_features, n_features)
        How much each row's variable attends to each column's, on average. Rows sum to 1.
    segments_ : list of int
        The spans in use, the shortest first.
    y_mean_, y_scale_ : float
        The mean and standard deviation of y.
    net_ : skorch.NeuralNet
        With the torch module in ``module_`` and the losses in ``history``.
    n_iter_ : int
        The number of epochs that were run.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all were strings.
    schema_, scaler_ : object
        How X is read, and how it is standardised.

    See Also
    --------
    SASAClassifier : The same for a class.
    sliding_windows : Cuts one record into labelled series.

    References
    ----------
    .. [1] Cai et al., 2021: sparse associative structure alignment.

    Examples
    --------
    >>> from skts_impute import SASARegressor
    >>> from skts_impute.datasets import make_panel
    >>> X, _ = make_panel(60, 12, 4, random_state=0)
    >>> model = SASARegressor(max_epochs=2, steps_per_epoch=2, random_state=0)
    >>> model.fit(X[:40], X[:40, -1, 0], X_target=X[40:]).predict(X[40:]).shape
    (20,)
    >>> model.structure_.shape
    (4, 4)
    """

    def fit(self, X: Any, y: Any, X_target: Any = None) -> Self:
        """Learn from labelled series, and from unlabelled ones of the target domain.

        Parameters
        ----------
        X : array-like of shape (n_series, n_steps, n_features), list or long frame
            Series without gaps. Each row of a 2-D input is one series.
            Overlapping windows of one record should come in time order, so that validation can
            keep them apart.
        y : array-like of shape (n_series,)
            The value of each series.
        X_target : like X, default=None
            Series of the target domain, in any number. None trains without alignment.
            scikit-learn's cross-validation splits it along with X if it is exactly as long.

        Returns
        -------
        self
            The fitted regressor.
        """
        with fitting(self), plain_torch():
            y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype="f8", input_name="y")
            self.y_mean_, self.y_scale_ = y.mean(), y.std() or 1.0
            labels = torch.tensor((y - self.y_mean_) / self.y_scale_, dtype=torch.float32)
            return self._fit(X, labels, X_target, 1, _root_mean_square)

    def predict(self, X: Any) -> np.ndarray:
        """Predict one value for each series.

        Parameters
        ----------
        X : array-like of shape (n_series, n_steps, n_features), list or long frame
            Series without gaps. Each row of a 2-D input is one series.

        Returns
        -------
        ndarray of shape (n_series,)
            In the units of y.
        """
        return self._outputs(X)[:, 0] * self.y_scale_ + self.y_mean_


def _root_mean_square(outputs: Tensor, labels: Tensor) -> Tensor:
    return torch.sqrt(((outputs[:, 0] - labels) ** 2).mean() + 1e-8)

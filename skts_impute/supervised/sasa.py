"""Classification and regression that carry over to an unlabelled domain."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d
from torch import Tensor

from ..neural.devices import plain_torch
from ..utils.fitting import fitting
from .sasa_base import BaseSASA


@dataclass(kw_only=True, eq=False, repr=False)
class SASAClassifier(ClassifierMixin, BaseSASA):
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
        Any skorch callbacks, copied for each fit. An ``LRScheduler`` replaces the warm-up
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
    feature_names_in_ : ndarray of shape (n_features,)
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
class SASARegressor(RegressorMixin, BaseSASA):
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
        Any skorch callbacks, copied for each fit. An ``LRScheduler`` replaces the warm-up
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
    feature_names_in_ : ndarray of shape (n_features,)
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

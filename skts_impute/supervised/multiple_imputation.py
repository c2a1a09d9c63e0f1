"""One model for each draw, with their predictions pooled."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ..imputers.autoregressive import AutoregressiveImputer
from ..io.row_keys import RowKeys, recall, remember
from ..utils.fitting import fitting
from ..utils.parameters import check_count, check_flag, draw_seed, seed_unseeded


def _fit_one(
    model: Any, draw: Any, keys: RowKeys | None, y: Any, fit_params: dict[str, Any]
) -> Any:
    if keys is not None:
        remember(draw, keys)  # in another process the draw is a copy, which has lost them
    return model.fit(draw, y, **fit_params)


@dataclass(eq=False, repr=False)
class _MultipleImputation(BaseEstimator):
    imputer: Any = None
    estimator: Any = None
    n_draws: int = 5
    n_jobs: int | None = None
    random_state: Any = None

    def _default_estimator(self) -> Any:
        raise NotImplementedError

    @property
    def _estimator(self) -> Any:
        return self._default_estimator() if self.estimator is None else self.estimator

    def get_metadata_routing(self) -> MetadataRouter:
        """Tell scikit-learn that the metadata of ``fit`` goes to the estimator.

        Returns
        -------
        MetadataRouter
            What each method passes on.
        """
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self._estimator, method_mapping=mapping)

    def _routed(self, fit_params: dict[str, Any]) -> dict[str, Any]:
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **fit_params).estimator.fit)
        model, path = self._estimator, ""
        while isinstance(model, Pipeline):
            path, model = f"{path}{model.steps[-1][0]}__", model[-1]
        return {path * (name == "sample_weight") + name: each for name, each in fit_params.items()}

    def _fit(self, X: Any, y: Any, fit_params: dict[str, Any]) -> Self:
        fit_params = self._routed(fit_params)
        check_count("n_draws", self.n_draws)
        imputer = AutoregressiveImputer() if self.imputer is None else clone(self.imputer)
        if not hasattr(imputer, "sample"):
            raise ValueError(f"{imputer!r} cannot draw completions. Use one of skts_impute's.")
        if "calibrate" in imputer.get_params():
            imputer.set_params(calibrate=True)
        self.seed_ = draw_seed(self.random_state)
        rng = np.random.default_rng(self.seed_)
        self.imputer_ = seed_unseeded(imputer, rng).fit(X)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(imputer, name):
                setattr(self, name, getattr(imputer, name))
        self.estimators_ = Parallel(self.n_jobs)(
            delayed(_fit_one)(
                seed_unseeded(clone(self._estimator), rng), draw, recall(draw), y, fit_params
            )
            for draw in imputer.sample(X, self.n_draws, random_state=rng)
        )
        return self

    def _each(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self, "estimators_")
        draws = self.imputer_.sample(X, len(self.estimators_), random_state=self.seed_)
        pairs = zip(self.estimators_, draws, strict=True)
        return np.array([getattr(model, method)(draw) for model, draw in pairs])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags


class MultipleImputationClassifier(ClassifierMixin, _MultipleImputation):
    """Fit one classifier to each of several completions of X, and average them.

    At prediction each model gets a draw of its own, which carries the gaps' uncertainty.

    Parameters
    ----------
    imputer : imputer, default=None
        One of this package's, calibrated here if need be. None is ``AutoregressiveImputer()``.
    estimator : classifier, default=None
        None is a random forest. For a panel, give a Pipeline that starts with ``SeriesFeatures``.
    n_draws : int, default=5
        The number of completions, and so of models.
    n_jobs : int, default=None
        How many models to fit at once.
    random_state : int, RandomState, Generator or None, default=None
        Decides the draws, and seeds the imputer and the estimator where they have no seed.

    Attributes
    ----------
    imputer_ : imputer
        The fitted imputer.
    estimators_ : list of length n_draws
        The fitted models.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    seed_ : int
        The seed of the draws at prediction.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if all are strings.

    See Also
    --------
    MultipleImputationRegressor : The same for a regressor.
    pool : For estimates and their standard errors, in place of predictions.

    References
    ----------
    .. [1] D. B. Rubin, Multiple Imputation for Nonresponse in Surveys, Wiley, 1987.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LogisticRegression
    >>> x = np.sin(np.arange(200) / 9)
    >>> X = np.where(np.arange(200) % 5 == 2, np.nan, x)[:, None]
    >>> model = MultipleImputationClassifier(estimator=LogisticRegression(), random_state=0)
    >>> bool(model.fit(X, x > 0).score(X, x > 0) > 0.95)
    True
    """

    def _default_estimator(self) -> Any:
        return RandomForestClassifier()

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit the imputer, then a classifier on each draw.

        Parameters
        ----------
        X : array, frame or list
            In any form that the imputer takes.
        y : array of shape (n_samples,)
            One for each row, or for each series if the estimator summarises them.
        **fit_params : dict
            For the classifiers. ``sample_weight`` goes to the last step of a Pipeline.

        Returns
        -------
        self
            The fitted estimator.
        """
        with fitting(self):
            y = column_or_1d(y, warn=True)
            assert_all_finite(y, input_name="y")
            check_classification_targets(y)
            self.classes_ = self._fit(X, y, fit_params).estimators_[0].classes_
        return self

    @available_if(lambda self: hasattr(self._estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Estimate each class's probability.

        Parameters
        ----------
        X : array, frame or list
            As for `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The mean over the models.
        """
        return self._each("predict_proba", X).mean(axis=0)

    def predict(self, X: Any) -> np.ndarray:
        """Predict a class.

        Parameters
        ----------
        X : array, frame or list
            As for `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The most probable, or the commonest vote of models without probabilities.
        """
        if hasattr(self, "predict_proba"):
            support = self.predict_proba(X)
        else:
            support = (self._each("predict", X)[..., None] == self.classes_).sum(axis=0)
        return self.classes_[support.argmax(axis=1)]


class MultipleImputationRegressor(RegressorMixin, _MultipleImputation):
    """Fit one regressor to each of several completions of X, and average them.

    At prediction each model gets a draw of its own, which carries the gaps' uncertainty.

    Parameters
    ----------
    imputer : imputer, default=None
        One of this package's, calibrated here if need be. None is ``AutoregressiveImputer()``.
    estimator : regressor, default=None
        None is a random forest. For a panel, give a Pipeline that starts with ``SeriesFeatures``.
    n_draws : int, default=5
        The number of completions, and so of models.
    n_jobs : int, default=None
        How many models to fit at once.
    random_state : int, RandomState, Generator or None, default=None
        Decides the draws, and seeds the imputer and the estimator where they have no seed.

    Attributes
    ----------
    imputer_ : imputer
        The fitted imputer.
    estimators_ : list of length n_draws
        The fitted models.
    seed_ : int
        The seed of the draws at prediction.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if all are strings.

    See Also
    --------
    MultipleImputationClassifier : The same for a classifier.
    pool : For estimates and their standard errors, in place of predictions.

    References
    ----------
    .. [1] D. B. Rubin, Multiple Imputation for Nonresponse in Surveys, Wiley, 1987.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import Ridge
    >>> x = np.sin(np.arange(200) / 9)
    >>> X = np.where(np.arange(200) % 5 == 2, np.nan, x)[:, None]
    >>> model = MultipleImputationRegressor(estimator=Ridge(), random_state=0)
    >>> bool(model.fit(X, 3 * x).score(X, 3 * x) > 0.95)
    True
    """

    def _default_estimator(self) -> Any:
        return RandomForestRegressor()

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit the imputer, then a regressor on each draw.

        Parameters
        ----------
        X : array, frame or list
            In any form that the imputer takes.
        y : array of shape (n_samples,)
            One for each row, or for each series if the estimator summarises them.
        **fit_params : dict
            For the regressors. ``sample_weight`` goes to the last step of a Pipeline.

        Returns
        -------
        self
            The fitted estimator.
        """
        with fitting(self):
            return self._fit(X, y, fit_params)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict the target.

        Parameters
        ----------
        X : array, frame or list
            As for `fit`.
        return_std : bool, default=False
            Also return the spread.

        Returns
        -------
        mean : ndarray of shape (n_samples,)
            The mean over the models.
        std : ndarray of shape (n_samples,)
            Their spread around it, only if ``return_std``.
        """
        check_flag("return_std", return_std)
        predictions = self._each("predict", X)
        mean = predictions.mean(axis=0)
        return (mean, predictions.std(axis=0)) if return_std else mean

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._estimator.__sklearn_tags__().target_tags.multi_output
        return tags

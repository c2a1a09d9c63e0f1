"""One model for each draw, with their predictions pooled."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ..imputers.autoregressive import AutoregressiveImputer
from ..utils.parameters import check_count, draw_seed, seed_unseeded

_DOCUMENTATION = """Fit one {kind} to each of several completions of X, and average them.

    At prediction each model gets a draw of its own, so that doubt about gaps reaches the result.

    Parameters
    ----------
    imputer : imputer, default=None
        One of this package's, calibrated here if need be. None is ``AutoregressiveImputer()``.
    estimator : {kind}, default=None
        None is a random forest. For a panel, give a Pipeline that starts with ``SeriesFeatures``.
    n_draws : int, default=5
    n_jobs : int, default=None
        How many models to fit at once.
    random_state : int, RandomState, Generator or None, default=None
        Decides the draws, and seeds the imputer and the estimator where they have no seed.

    Attributes
    ----------
    imputer_ : imputer
    estimators_ : list
    """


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

    def _fit(self, X: Any, y: Any, fit_params: dict[str, Any]) -> Self:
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
            self.__dict__.pop(name, None)
            if hasattr(imputer, name):
                setattr(self, name, getattr(imputer, name))
        self.estimators_ = Parallel(self.n_jobs)(
            delayed(seed_unseeded(clone(self._estimator), rng).fit)(draw, y, **fit_params)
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
    __doc__ = _DOCUMENTATION.format(kind="classifier")

    def _default_estimator(self) -> Any:
        return RandomForestClassifier()

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit the imputer, then a classifier on each draw; ``fit_params`` go to the classifiers."""
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        self._fit(X, y, fit_params)
        self.classes_ = self.estimators_[0].classes_
        return self

    @available_if(lambda self: hasattr(self._estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean of the models' probabilities."""
        return self._each("predict_proba", X).mean(axis=0)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class, or the commonest vote of models without probabilities."""
        if hasattr(self, "predict_proba"):
            support = self.predict_proba(X)
        else:
            support = (self._each("predict", X)[..., None] == self.classes_).sum(axis=0)
        return self.classes_[support.argmax(axis=1)]


class MultipleImputationRegressor(RegressorMixin, _MultipleImputation):
    __doc__ = _DOCUMENTATION.format(kind="regressor")

    def _default_estimator(self) -> Any:
        return RandomForestRegressor()

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit the imputer, then a regressor on each draw; ``fit_params`` go to the regressors."""
        return self._fit(X, y, fit_params)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean prediction, and with ``return_std`` the models' spread around it."""
        predictions = self._each("predict", X)
        mean = predictions.mean(axis=0)
        return (mean, predictions.std(axis=0)) if return_std else mean

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._estimator.__sklearn_tags__().target_tags.multi_output
        return tags

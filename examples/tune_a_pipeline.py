"""Classify gappy series with a forest, and let a grid search choose the imputer."""

from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skts_impute import InterpolationImputer, SeriesFeatures, TensorCompletionImputer
from skts_impute.datasets import make_panel

X, y = make_panel(n_series=120, n_steps=24, noise=1.0, missing=0.7, random_state=0)
pipeline = Pipeline(
    [
        ("impute", "passthrough"),
        ("features", SeriesFeatures("flatten")),
        ("forest", RandomForestClassifier(50, random_state=0)),
    ]
)
imputers = ["passthrough", InterpolationImputer(), TensorCompletionImputer(random_state=0)]
search = GridSearchCV(pipeline, {"impute": imputers}, cv=3).fit(X, y)
for imputer, accuracy in zip(imputers, search.cv_results_["mean_test_score"], strict=True):
    print(f"{accuracy:.2f}  {imputer}")

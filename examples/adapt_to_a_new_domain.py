"""Train on labelled series, with unlabelled ones from elsewhere imputed by the same Pipeline."""

import sklearn
from sklearn.pipeline import make_pipeline

from skts_impute import InterpolationImputer, SASAClassifier
from skts_impute.datasets import make_panel

X, y = make_panel(n_series=400, n_steps=12, missing=0.2, random_state=0)
source, target = X[:300], X[300:] + 0.3

with sklearn.config_context(enable_metadata_routing=True):
    model = SASAClassifier(max_epochs=4, random_state=0)
    pipeline = make_pipeline(InterpolationImputer(), model, transform_input=["X_target"])
    pipeline.fit(source, y[:300], X_target=target)
print(f"accuracy on the target: {pipeline.score(target, y[300:]):.2f}")
print(model.structure_.round(2))

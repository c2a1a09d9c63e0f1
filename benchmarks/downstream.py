"""Mortality on icu by a random forest, with the imputer fitted inside each of five folds."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.options import parse_options
from benchmarks.tasks import make_estimator, timed
from skts_impute import SeriesFeatures, TensorCompletionImputer


def forest(n_trees=300):
    return RandomForestClassifier(n_trees, min_samples_leaf=3, random_state=0)


def fold_aucs(imputer, X, y, kinds=("flatten", "summary"), n_trees=300):
    aucs = {kind: [] for kind in kinds}
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        filled = imputer.fit_transform(X[train]), imputer.transform(X[test])
        for kind in kinds:
            model = make_pipeline(SeriesFeatures(kind), forest(n_trees)).fit(filled[0], y[train])
            aucs[kind].append(roc_auc_score(y[test], model.predict_proba(filled[1])[:, 1]))
    return {kind: round(float(np.mean(values)), 4) for kind, values in aucs.items()}


def main():
    defaults = ["none", "InterpolationImputer()", "TensorCompletionImputer()", "AutoImputer()"]
    options = parse_options(__doc__, imputers=defaults, grid_search=False)
    stored = np.load(options.data / "suite" / "icu.npz")
    X, y = stored["X"], stored["y"]
    for expression in options.imputers:
        imputer = FunctionTransformer() if expression == "none" else make_estimator(expression)
        print(expression, fold_aucs(imputer, X, y), flush=True)
    if options.grid_search:
        pipeline = make_pipeline(TensorCompletionImputer(), SeriesFeatures(), forest(100))
        grid = {"seriesfeatures__kind": ["flatten", "summary"]}
        search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=2, n_jobs=2, refit=False)
        seconds = timed(search.fit, X, y)[1]
        found = f"{search.best_params_}, AUC {search.best_score_:.3f}"
        print(f"GridSearchCV(n_jobs=2): {found}, {seconds:.0f} s")


if __name__ == "__main__":
    main()

"""Time and memory of every estimator's methods, on each of the generated shapes."""

import multiprocessing
import re
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.options import parse_options
from benchmarks.shapes import SHAPES
from benchmarks.tasks import make_estimator, timed

NETWORKS = ["ResidualNet", "TCBRNN", "BRITS", "DropoutMultiple", "GAN"]
ESTIMATORS = [
    "InterpolationImputer(calibrate=True)",
    "AutoregressiveImputer(calibrate=True)",
    "TensorCompletionImputer(calibrate=True)",
    "MatrixFactorizationImputer(calibrate=True)",
    "AutoImputer(effort='fast')",
    "AutoImputer()",
    # An epoch is a number of steps, so more epochs would add the same time to any number of rows.
    *(f"{name}Imputer(max_epochs=2)" for name in NETWORKS),
    "SeriesFeatures()",
    "MultipleImputationRegressor(estimator=Ridge())",
    "MultipleImputationClassifier(estimator=RidgeClassifier())",
    "CGANRegressor()",
    "SASARegressor()",
    "SASAClassifier()",
]
GROWTHS = [("100k rows", "1M rows"), ("10k series", "100k series")]


def calls(estimator, shape):
    """Each method's call, by its column in the table; none where the shape is not for it."""
    name = type(estimator).__name__
    X = SHAPES[shape](missing=0.0 if name.startswith(("CGAN", "SASA")) else 0.1)
    is_panel = isinstance(X, list) or X.ndim == 3
    if hasattr(estimator, "transform"):
        found = {"fit": lambda: estimator.fit(X), "transform": lambda: estimator.transform(X)}
        if hasattr(estimator, "sample"):
            found |= {"sample": lambda: estimator.sample(X), "score": lambda: estimator.score(X)}
        return found
    if name.startswith("SASA") and not is_panel:
        X = np.asarray(X)
        X = X.reshape(-1, 10, X.shape[1])
    elif is_panel and not name.startswith("SASA"):
        return {}
    y = np.nan_to_num([np.ravel(each)[-1] for each in X] if is_panel else np.asarray(X)[..., -1])
    y = y.reshape(len(X), -1)[:, -1]
    y = y > np.median(y) if name.endswith("Classifier") else y
    target = {"X_target": X} if name.startswith("SASA") else {}
    found = {
        "fit": lambda: estimator.fit(X, y, **target),
        "transform": lambda: estimator.predict(X),
        "score": lambda: estimator.score(X, y),
    }
    return found | ({"sample": lambda: estimator.sample_y(X, 5)} if name[:4] == "CGAN" else {})


def gigabytes(field):
    """From Linux's account of this process."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6


def measure(expression, shape, methods):
    """Seconds for each method, and the most memory that they took beyond X and the imports."""
    found = calls(make_estimator(expression), shape)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak of making X
    row, before = {}, gigabytes("VmRSS")
    for method in (each for each in found if each in methods):
        try:
            row[method] = timed(found[method])[1]
        except ValueError as error:
            return row | {"refused": str(error)[:70]}
        if repeats := int(min(4 / row[method], 5)):  # a first run pays for fresh memory
            row[method] = timed(found[method], repeats=repeats)[1]
        row["GB" if method in ("fit", "transform") else "GB, all"] = gigabytes("VmHWM") - before
    return row


def main():
    methods = ["fit", "transform", "sample", "score"]
    options = parse_options(__doc__, estimators=ESTIMATORS, shapes=list(SHAPES), methods=methods)
    for expression in options.estimators:
        # A process for each, so that the peak memory is its own.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            jobs = [(expression, shape, options.methods) for shape in options.shapes]
            table = pd.DataFrame(pool.starmap(measure, jobs, chunksize=1), options.shapes)
        table = table.dropna(how="all")
        figures = table.select_dtypes("number")
        for small, large in GROWTHS:
            if small in table.index and large in table.index:
                table.loc[f"{large} over {small}"] = figures.loc[large] / figures.loc[small]
        text = table.to_string(float_format="{:.3g}".format, na_rep="")
        print(f"\n{expression}\n{text}", flush=True)


if __name__ == "__main__":
    main()

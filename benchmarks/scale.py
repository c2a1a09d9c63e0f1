"""Time and memory of every interface, on shapes and forms that nothing was tuned for."""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.model_selection import GridSearchCV

import skts_impute as si
from benchmarks.options import parse_options
from benchmarks.tasks import make_imputer, timed

IMPUTERS = [
    "InterpolationImputer(calibrate=True)",
    "AutoregressiveImputer()",
    "TensorCompletionImputer()",
    "MatrixFactorizationImputer()",
    "AutoImputer(effort='fast')",
]


def record(n_rows, n_features, seed=0):
    """A daily cycle and shared drifts, with a tenth of the cells missing."""
    rng = np.random.default_rng(seed)
    sources = lfilter([0.3], [1, -0.95], rng.standard_normal((n_rows, 4)), axis=0)
    sources[:, 0] += np.sin(np.arange(n_rows) * np.pi / 12)
    X = sources @ rng.standard_normal((4, n_features))
    X += 0.1 * rng.standard_normal(X.shape, dtype="f4")
    X[rng.random(X.shape, dtype="f4") < 0.1] = np.nan
    return X


def far_stamp():
    stamps = pd.date_range("2024", periods=9_999, freq="min").append(pd.DatetimeIndex(["2044"]))
    return pd.DataFrame(record(10_000, 5), stamps)


SHAPES = {
    "100 rows": lambda: record(100, 5),
    "100k rows": lambda: record(100_000, 10),
    "1M rows": lambda: record(1_000_000, 10),
    "2000 features": lambda: record(500, 2000),
    "10k series": lambda: record(100_000, 4).reshape(-1, 10, 4),
    "100k series": lambda: record(1_000_000, 4).reshape(-1, 10, 4),
    "long among short": lambda: [record(50_000, 4), *record(50_000, 4).reshape(-1, 10, 4)],
    "far stamp": far_stamp,
}


def measure(expression, shape, draws):
    X, imputer = SHAPES[shape](), make_imputer(expression)
    try:
        row = {step: timed(getattr(imputer, step), X)[1] for step in ("fit", "transform")}
    except ValueError as error:
        return {"refused": str(error)[:60]}
    row["GB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    if draws:
        row["score"] = timed(imputer.score, X)[1]
        if imputer.calibration_ is not None:
            row["sample"] = timed(imputer.sample, X, 2)[1]
    return row


def shapes(options):
    for expression in options.imputers:
        # A process for each, so that the peak memory is its own.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            jobs = [(expression, shape, options.draws) for shape in options.shapes]
            table = pd.DataFrame(pool.starmap(measure, jobs, chunksize=1), options.shapes)
        print(f"\n{expression}\n{table.round(2).to_string()}", flush=True)


def forms(options):
    cube = record(200_000, 10).reshape(-1, 100, 10)
    long = pd.DataFrame(
        cube.reshape(-1, 10), pd.MultiIndex.from_product(map(range, cube.shape[:2]))
    )
    given = {
        "array": cube,
        "list": list(cube),
        "long frame": long,
        "list of frames": si.split_series(long),
    }
    table = {
        expression: {
            form: timed(
                make_imputer(expression).fit_transform,
                X,
                repeats=3 if "Interp" in expression else 1,
            )[1]
            for form, X in given.items()
        }
        for expression in options.imputers
    }
    print(pd.DataFrame(table).T.round(2).to_string(), flush=True)


def command_line(options):
    with tempfile.TemporaryDirectory() as folder:
        for n_rows in (100, 200_000):
            frame = pd.DataFrame(
                record(n_rows, 10).round(3), pd.date_range("2000", periods=n_rows, freq="h")
            )
            frame = frame.add_prefix("v").rename_axis("time")
            for suffix, write in ((".csv", frame.to_csv), (".parquet", frame.to_parquet)):
                write(source := Path(folder) / f"in{suffix}")
                command = ["fill", source, "-o", source.with_stem("out"), "--method", "linear"]
                run = [sys.executable, "-m", "skts_impute", *command]
                seconds = timed(
                    lambda run=run: subprocess.run(run, check=True, capture_output=True)
                )[1]
                print(
                    f"fill --method linear, {n_rows:,} x 10, {suffix}: {seconds:.1f} s", flush=True
                )


def search_jobs(options):
    X, imputer = record(6000, 10), si.ResidualNetImputer(max_epochs=3)
    for n_jobs in (1, 2):
        search = GridSearchCV(imputer, {"lr": [1e-3, 3e-3, 1e-2]}, cv=2, refit=False, n_jobs=n_jobs)
        print(f"GridSearchCV(n_jobs={n_jobs}): {timed(search.fit, X)[1]:.1f} s", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shapes, forms, command_line, search_jobs)}
    options = parse_options(
        __doc__, imputers=IMPUTERS, shapes=list(SHAPES), parts=list(parts), draws=False
    )
    for part in options.parts:
        parts[part](options)

"""The same work through each form of X, through the command line, and in parallel searches."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import dask.array
import dask.dataframe
import pandas as pd
import polars as pl
from sklearn.model_selection import GridSearchCV

import skts_impute as si
from benchmarks.options import parse_options
from benchmarks.shapes import SHAPES, record
from benchmarks.tasks import make_estimator, timed

ESTIMATORS = [
    "InterpolationImputer()",
    "SeriesFeatures()",
    "AutoregressiveImputer()",
    "TensorCompletionImputer()",
    "MatrixFactorizationImputer()",
    "AutoImputer(effort='fast')",
    "ResidualNetImputer(max_epochs=2)",
]


def as_long_frame(X):
    """Any form of X as a frame whose columns site and time come first."""
    if isinstance(X, pd.DataFrame):
        return X.add_prefix("v").reset_index(names="time").assign(site=0)
    series = [X] if getattr(X, "ndim", 3) == 2 else X
    frame = pd.DataFrame([row for each in series for row in each]).add_prefix("v")
    frame.insert(0, "site", pd.RangeIndex(len(series)).repeat([len(each) for each in series]))
    minutes = pd.to_timedelta(frame.groupby("site").cumcount(), "min")
    frame.insert(1, "time", pd.Timestamp("2024") + minutes)
    return frame


def panel_forms(n_series, length):
    cube = record(n_series * length, 10).reshape(n_series, length, 10)
    long, keys = as_long_frame(cube), {"series_column": "site", "time_column": "time"}
    indexed = long.set_index(["site", "time"])
    return {
        "array": (cube, {}),
        "list": (list(cube), {}),
        "MultiIndex": (indexed, {}),
        "key columns": (long, keys),
        "polars": (pl.from_pandas(long), keys),
        "list of frames": (si.split_series(indexed), {}),
    }


def record_forms(n_rows):
    X = record(n_rows, 10)
    frame = pd.DataFrame(X, pd.date_range("2024", periods=n_rows, freq="min")).add_prefix("v")
    return {
        "array": (X, {}),
        "frame": (frame, {}),
        "polars": (pl.from_pandas(frame.reset_index()), {"time_column": "index"}),
        "Dask array": (dask.array.from_array(X, chunks=(n_rows // 4, -1)), {}),
        "Dask frame": (dask.dataframe.from_pandas(frame, npartitions=4), {}),
    }


def fit_transform(expression, X, keys):
    return dask.compute(
        make_estimator(expression).set_params(**keys).fit_transform(X), traverse=False
    )


def forms(options):
    inputs = {
        "2,000 series of 100 x 10": panel_forms(2000, 100),
        "40 series of 4,800 x 10": panel_forms(40, 4800),
        "200,000 rows x 10": record_forms(200_000),
    }
    for title, given in inputs.items():
        table = {}
        for expression in options.estimators:
            if "list" not in given and expression.startswith("SeriesFeatures"):
                continue
            runs = {form: partial(fit_transform, expression, *each) for form, each in given.items()}
            repeats = int(min(max(3 / timed(runs["array"])[1], 1), 15))
            # In turns, so that the state of the machine favours no form.
            turns = [{form: timed(run)[1] for form, run in runs.items()} for _ in range(repeats)]
            seconds = pd.DataFrame(turns).min()
            table[expression] = {"array, s": seconds["array"], **seconds[1:] / seconds["array"]}
        text = pd.DataFrame(table).T.to_string(float_format="{:.3g}".format)
        print(f"\n{title}: fit_transform, over the array's time\n{text}", flush=True)


def command_line(options):
    with tempfile.TemporaryDirectory() as folder:
        for shape in options.shapes:
            frame, seconds = as_long_frame(SHAPES[shape]()), {}
            frame = frame.round(dict.fromkeys(frame.select_dtypes(float), 3))
            series = ["--series", "site"] * (frame["site"].nunique() > 1)
            frame = frame if series else frame.drop(columns="site")
            writers = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
            for suffix, write in writers.items():
                if suffix == ".xlsx" and frame.size > 1_100_000:
                    continue
                write(source := Path(folder) / f"in{suffix}", index=False)
                command = ["fill", source, "-o", source.with_stem("out"), "--method", "linear"]
                run = partial(subprocess.run, check=True, capture_output=True)
                seconds[suffix] = timed(
                    run, [sys.executable, "-m", "skts_impute", *command, *series]
                )[1]
            listed = ", ".join(f"{suffix} {each:.1f} s" for suffix, each in seconds.items())
            print(f"fill --method linear, {shape}: {listed}", flush=True)


def search_jobs(options):
    X = record(6000, 10)
    searches = {
        "ResidualNetImputer(max_epochs=5)": {"lr": [1e-3, 3e-3, 1e-2]},
        "AutoImputer(effort='fast')": {"period": [None, 12, 24]},
    }
    for expression, grid in searches.items():
        for n_jobs in (1, 2):
            search = GridSearchCV(
                make_estimator(expression), grid, cv=4, refit=False, n_jobs=n_jobs
            )
            print(f"{expression}, n_jobs={n_jobs}: {timed(search.fit, X)[1]:.1f} s", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (forms, command_line, search_jobs)}
    options = parse_options(__doc__, estimators=ESTIMATORS, shapes=list(SHAPES), parts=list(parts))
    for part in options.parts:
        parts[part](options)

"""CPU seconds for each million cells of ``skts-impute fill --method linear``.

python -m benchmarks.files [--baseline FOLDER] times this tree, and in turns another checkout.
Start-up, measured on a file of twenty rows, is taken off.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from .options import parse_options

N_FEATURES, MISSING_SHARE = 10, 0.1


def write_record(path, n_rows, absent_share):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((n_rows, N_FEATURES)).cumsum(axis=0).round(3)
    values[rng.random(values.shape) < MISSING_SHARE] = np.nan
    times = pd.date_range("2020-01-01", periods=n_rows, freq="min", name="time")
    frame = pd.DataFrame(values, times).add_prefix("x")[rng.random(n_rows) >= absent_share]
    writers = {".csv": "to_csv", ".parquet": "to_parquet", ".xlsx": "to_excel"}
    getattr(frame.reset_index(), writers[path.suffix])(path, index=False)
    return len(frame) * (N_FEATURES + 1)


def cpu_seconds(tree, path, extra):
    command = ["fill", path, "-o", path.with_stem("out"), "--method", "linear", *extra]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "skts_impute", *command],
        cwd=tree,
        env=os.environ | {"PYTHONPATH": str(tree)},
        check=True,
        capture_output=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(trees, suffix, n_rows, extra, repeats):
    with tempfile.TemporaryDirectory() as folder:
        small, large = (Path(folder) / f"{name}.{suffix}" for name in ("small", "large"))
        write_record(small, 20, absent_share=0)
        n_cells = write_record(large, n_rows, absent_share=0.1 if extra else 0)
        runs = [
            {
                (name, x): cpu_seconds(tree, x, extra)
                for name, tree in trees.items()
                for x in (small, large)
            }
            for _ in range(repeats)
        ]
    best = {key: min(run[key] for run in runs) for key in runs[0]}
    return {name: (best[name, large] - best[name, small]) / n_cells * 1e6 for name in trees}


if __name__ == "__main__":
    cases = {
        "csv": ("csv", 1_000_000, []),
        "parquet": ("parquet", 1_000_000, []),
        "xlsx": ("xlsx", 50_000, []),
        "xlsx-every": ("xlsx", 10_000, ["--every"]),
    }
    options = parse_options(__doc__, baseline=None, cases=list(cases), repeats=2)
    trees = {"this tree": Path(__file__).parents[1]}
    trees |= {"baseline": Path(options.baseline).resolve()} if options.baseline else {}
    for case in options.cases:
        seconds = measure(trees, *cases[case], options.repeats)
        listed = ", ".join(f"{name} {each:.2f} s" for name, each in seconds.items())
        print(f"{case}, {cases[case][1]:,} rows: {listed}", flush=True)

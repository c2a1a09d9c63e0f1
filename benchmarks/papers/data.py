"""The papers' data, or with ``--quick`` small generated stand-ins of the same form."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.options import parse_options
from skts_impute.datasets import make_panel

BRIEF = {"max_epochs": 1, "steps_per_epoch": 2, "hidden_size": 8}


def paper_options(description, **defaults):
    options = parse_options(description, quick=False, jobs=1, **defaults)
    options.brief = BRIEF if options.quick else {}
    return options


def load(options, name, shape):
    """``X`` as (series, time, feature) and ``y``, per series or, for one record, per step."""
    if not options.quick:
        stored = np.load(options.data / f"{name}.npz")
        return stored["X"], stored.get("y")
    X, y = make_panel(*shape, random_state=sum(name.encode()))
    return X, y if shape[0] > 1 else (X[..., 0] > np.median(X[..., 0])).astype(int)


def standardize(X):
    rows = X.reshape(-1, X.shape[-1])
    scale = np.nanstd(rows, axis=0)
    return (X - np.nanmean(rows, axis=0)) / np.where(scale > 0, scale, 1)


def run_all(jobs, options):
    """A row for each ``key: (function, *arguments)``, whose function returns a dict."""
    rows = Parallel(options.jobs, batch_size=1)(delayed(job[0])(*job[1:]) for job in jobs.values())
    return pd.DataFrame(rows, index=pd.MultiIndex.from_tuples(jobs)).sort_index(
        level=0, sort_remaining=False
    )


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)

"""The papers' data, or with ``--quick`` small generated stand-ins of the same form."""

import numpy as np

from benchmarks.options import parse_options
from skts_impute.datasets import make_panel

BRIEF = {"max_epochs": 1, "steps_per_epoch": 2, "hidden_size": 8}


def paper_options(description, **defaults):
    options = parse_options(description, quick=False, **defaults)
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


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)

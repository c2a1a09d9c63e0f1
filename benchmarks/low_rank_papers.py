"""The low-rank methods on raw counts, beside the RMSE that their papers report."""

import itertools

import numpy as np

from benchmarks.options import parse_options
from skts_impute import MatrixFactorizationImputer, TensorCompletionImputer
from skts_impute.metrics import rmse

METRO, PARKING = "hangzhou_metro", "birmingham_parking"
# method, data, mask, published RMSE, the paper's settings
PUBLISHED = [
    ("halrtc", METRO, "stored_rm40", 31.81, {}),
    ("halrtc", METRO, "stored_rm60", 36.19, {}),
    ("halrtc", METRO, "stored_nm40", 53.15, {}),
    ("halrtc", PARKING, "rm10", 17.18, {}),
    ("halrtc", PARKING, "rm30", 26.63, {}),
    ("halrtc", PARKING, "nm10", 34.52, {}),
    ("halrtc", PARKING, "nm30", 91.66, {}),
    ("tnn", METRO, "latc_rm30", 24.95, {"truncation": 0.1}),
    ("tnn", METRO, "latc_rm70", 29.55, {"truncation": 0.1}),
    ("tnn", METRO, "latc_rm90", 38.05, {"truncation": 0.1}),
    ("tnn", METRO, "nm30", 47.60, {"truncation": 0.1}),
    ("tnn", METRO, "nm70", 41.83, {"truncation": 0.1}),
    ("tnn", METRO, "latc_bm30", 29.28, {"truncation": 0.1}),
    ("tnn", PARKING, "rm10", 13.11, {"truncation": 0.15}),
    ("tnn", PARKING, "rm30", 17.47, {"truncation": 0.15}),
    ("tnn", PARKING, "nm10", 23.26, {"truncation": 0.05}),
    ("tnn", PARKING, "nm30", 52.32, {"truncation": 0.05}),
    ("latc", METRO, "latc_rm30", 24.97, {}),
    ("latc", METRO, "latc_rm70", 28.25, {}),
    ("latc", METRO, "latc_rm90", 34.44, {}),
    ("latc", METRO, "nm30", 47.38, {}),
    ("latc", METRO, "nm70", 47.30, {}),
    ("latc", METRO, "latc_bm30", 28.64, {}),
    ("trmf", METRO, "trmf_rm40", 36.63, {"rank": 30}),
    ("trmf", METRO, "trmf_rm60", 41.15, {"rank": 30}),
    ("trmf", PARKING, "rm10", 10.57, {"rank": 30}),
    ("trmf", PARKING, "rm30", 21.80, {"rank": 30}),
    ("trmf", PARKING, "nm10", 29.46, {"rank": 10}),
    ("trmf", PARKING, "nm30", 85.98, {"rank": 10}),
]
TRMF_PENALTY = {METRO: 500, PARKING: 100}
# LATC's paper reports its best of 20 settings on the scored cells; this is the best of 12.
LATC_GRID = [
    {"truncation": rank, "smoothness": weight}
    for rank, weight in itertools.product((4, 5, 7, 10), (0.002, 0.01, 0.05))
]


def load_counts(data, name, mask):
    """The gappy counts, the truth, the scored cells and the period."""
    stored = np.load(data / "papers" / f"{name}.npz")
    truth, hidden = stored["X"][0], stored[f"mask_{mask}"][0]
    return np.where(hidden, np.nan, truth), truth, hidden & ~np.isnan(truth), int(stored["period"])


def reproduce(data, method, name, mask, settings):
    X, truth, scored, period = load_counts(data, name, mask)
    kind = MatrixFactorizationImputer if method == "trmf" else TensorCompletionImputer
    shared = {"period": period, "standardize": False, "max_iter": 150, "random_state": 0}
    if method == "trmf":  # alpha applies to the counts over their root mean square
        shared["alpha"] = TRMF_PENALTY[name] / np.sqrt(np.nanmean(X**2))
    return min(
        rmse(truth, kind(method=method, **shared, **each).fit_transform(X), scored)
        for each in (LATC_GRID if method == "latc" else [settings])
    )


if __name__ == "__main__":
    options = parse_options(__doc__, methods=["halrtc", "tnn", "latc", "trmf"])
    for method, name, mask, published, settings in PUBLISHED:
        if method in options.methods:
            ours = reproduce(options.data, method, name, mask, settings)
            change = ours / published - 1
            print(
                f"{method:7}{name:20}{mask:12}{ours:7.2f}{published:7.2f}{change:+8.1%}", flush=True
            )

"""An imputer on data unlike the suite's, on rows that it was not fitted on, and on a long frame."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.datasets import load_digits

from benchmarks.options import parse_options
from benchmarks.tasks import load_task, make_estimator, timed
from skts_impute import InterpolationImputer, gaps
from skts_impute.datasets import load_pedestrians


def generated(rng):
    steps = np.arange(4000)[:, None]
    noise = rng.standard_normal((4000, 4))
    days = pd.date_range("2015", periods=2200, freq="D")
    yearly = 8 * np.sin(np.arange(2200)[:, None] * 2 * np.pi / 365.25 + [0, 0.3])
    months = np.arange(144)[:, None]
    return {
        "random walk": noise.cumsum(axis=0),
        "random walk, one feature": noise[:, :1].cumsum(axis=0),
        "random walk, 100 rows": noise[:100, :2].cumsum(axis=0),
        "very smooth": lfilter([1], np.poly([0.99] * 3), noise, axis=0),
        "spiky": lfilter(
            [1], [1, -0.6], rng.exponential(size=(4000, 3)) * (rng.random((4000, 1)) < 0.03), axis=0
        ),
        "steps": np.cumsum(noise * (rng.random((4000, 4)) < 0.01), axis=0),
        "chirp": np.sin(steps**2 / [2e4, 3e4]) + 0.05 * noise[:, :2],
        "yearly season": pd.DataFrame(
            yearly + lfilter([1], [1, -0.7], noise[:2200, :2], axis=0), days
        ),
        "monthly with trend": np.exp(
            months / 100 + 0.15 * np.sin(months * np.pi / 6) + 0.02 * noise[:144, :1]
        ),
    }


def real(data):
    def stored(name):
        return np.load(data / "papers" / f"{name}.npz")["X"]

    return {
        "pedestrians": load_pedestrians(),
        "digits, row by row": load_digits().images[:600],
        "parking": stored("birmingham_parking")[0],
        "boiler": stored("sasa_boiler2")[0, :5000],
        "weather": stored("sasa_air_shenzhen")[0],
        "watch, 50 Hz": stored("watch_exercises")[::12],
    }


def unseen_data(options):
    masks = {
        "points": lambda X: gaps.point_mask(X, 0.2, random_state=options.seed),
        "blocks": lambda X: gaps.block_mask(
            X, 0.2, (3, max(np.shape(X)[-2] // 100, 5)), random_state=options.seed
        ),
        "90% missing": lambda X: gaps.point_mask(X, 0.9, random_state=options.seed),
    }
    table = {}
    for name, truth in (
        generated(np.random.default_rng(options.seed)) | real(options.data)
    ).items():
        scale = np.nanstd(np.reshape(truth, (-1, np.shape(truth)[-1])), axis=0) + 1e-9
        for kind, simulate in masks.items():
            X = gaps.hide(truth, mask := simulate(truth))
            ours, linear = (
                np.abs(np.asarray((imputer.fit_transform(X) - truth) / scale))[
                    np.asarray(mask)
                ].mean()
                for imputer in (
                    make_estimator(options.imputer, options.seed),
                    InterpolationImputer(),
                )
            )
            table.setdefault(name, {})[kind] = ours / linear
    print("Error over linear interpolation's", pd.DataFrame(table).T.round(3), sep="\n", flush=True)


def new_rows(options):
    for task in (load_task(options.data, name) for name in ("icu", "ett_point")):
        split = len(task.X) * 4 // 5
        task.scored[:split] = False
        everything = make_estimator(options.imputer).fit_transform(task.X)
        apart = np.array(everything)
        apart[split:] = (
            make_estimator(options.imputer).fit(task.X[:split]).transform(task.X[split:])
        )
        print(
            f"{task.name}, last fifth: {task.mae(apart):.4f} unseen,",
            f"{task.mae(everything):.4f} seen",
            flush=True,
        )


def stations(options):
    task = load_task(options.data, "air12_block")
    wide = task.X.set_axis(task.X.columns.str.split("/", expand=True), axis=1)
    long = wide.stack(level=0).swaplevel().sort_index()
    filled, seconds = timed(make_estimator(options.imputer).fit_transform, long)
    error = task.mae(filled.unstack(level=0).swaplevel(axis=1)[wide.columns])
    print(f"air12_block as station x pollutant: {error:.4f} in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (unseen_data, new_rows, stations)}
    options = parse_options(__doc__, imputer="AutoImputer()", parts=list(parts), seed=0)
    for part in options.parts:
        parts[part](options)

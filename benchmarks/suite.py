"""Error, error ratio and time of any imputers on the suite, with SAITS timed in the same run."""

import resource
import time

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.options import parse_options
from benchmarks.tasks import NAMES, geometric_mean, load_task, make_estimator, timed
from skts_impute import gaps, metrics


def published_measures(task, filled):
    """The task's error as its papers state it."""
    errors = task.errors(filled, scaled=False)
    if task.name == "aqi36":
        return f"MAE {np.abs(errors).mean():.2f}"
    if task.name.startswith("metro"):
        return f"RMSE {np.sqrt(np.mean(errors**2)):.2f}"
    if task.name != "air35":
        return ""
    pollutants = task.truth.reshape(-1, 6)  # one mean and scale for each, over all stations
    mean, scale = (np.tile(f(pollutants, axis=0), 35) for f in (np.nanmean, np.nanstd))
    scaled = [(np.asarray(each) - mean) / scale for each in (task.truth, filled)]
    return (
        f"RMSE {metrics.rmse(*scaled, task.scored):.3f} MRE {metrics.mre(*scaled, task.scored):.1%}"
    )


def interval_measures(task, imputer, filled):
    """Coverage overall and by gap length, and the score against the best constant width."""
    truth, scored, scale = task.truth, task.scored, task.scale
    lower, upper = map(np.asarray, imputer.transform_interval(task.X, 0.9))
    inside = ((lower <= truth) & (truth <= upper))[scored]
    lengths = sum(np.asarray(gaps.time_since_reading(task.X, way))[scored] for way in (False, True))
    thirds = np.array_split(np.lexsort([np.random.default_rng(0).random(len(lengths)), lengths]), 3)
    # The rival's width is set from the scored errors themselves, which flatters it.
    reach, filled = np.quantile(np.abs(task.errors(filled)), 0.9), np.asarray(filled) / scale
    score = metrics.interval_score(truth / scale, lower / scale, upper / scale, scored)
    constant = metrics.interval_score(truth / scale, filled - reach, filled + reach, scored)
    return {
        "cover90": inside.mean(),
        "cover50": metrics.coverage(truth, *imputer.transform_interval(task.X, 0.5), scored),
        "short": inside[thirds[0]].mean(),
        "long": inside[thirds[2]].mean(),
        "score_gain": 1 - score / constant,
    }


def evaluate(expression, task, options):
    imputer = make_estimator(expression, options.seed)
    start = time.process_time()
    filled, seconds = timed(imputer.fit_transform, task.X)
    cpu_seconds = time.process_time() - start
    row = {
        "mae": task.mae(filled),
        "ratio": task.ratio(filled),
        "seconds": seconds,
        "cpu": cpu_seconds,
    }
    if options.intervals and imputer.expected_error_ is not None:
        row |= interval_measures(task, imputer, filled)
    if options.draws and imputer.expected_error_ is not None:
        draws = [np.asarray(draw) / task.scale for draw in imputer.sample(task.X, 10)]
        row["crps"] = metrics.crps(task.truth / task.scale, draws, task.scored)
    return row | {"published": published_measures(task, filled)}


def main():
    options = parse_options(
        __doc__,
        imputers=["AutoImputer()"],
        tasks=NAMES,
        seed=0,
        peers=None,
        intervals=False,
        draws=False,
    )
    tasks = [load_task(options.data, name) for name in options.tasks]
    if options.peers:
        saits = {task.name: peers.training_seconds(options.peers, "SAITS", task) for task in tasks}
        print("SAITS, seconds:", {name: round(value) for name, value in saits.items()}, flush=True)
    for expression in options.imputers:
        table = pd.DataFrame([evaluate(expression, task, options) for task in tasks], options.tasks)
        total = table["seconds"].sum()
        print(f"\n{expression}\n{table.round(4).to_string()}")
        ratios, peak = table["ratio"], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        summary = f"ratio {geometric_mean(ratios):.3f}, worst {ratios.max():.3f}, {total:.1f} s"
        summary += f" ({table['cpu'].sum():.1f} s of CPU)"
        if options.peers:
            summary += f", 1/{sum(saits.values()) / total:.1f} of SAITS's time"
        print(f"{summary}; peak memory so far {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    main()

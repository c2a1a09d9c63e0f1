"""Error ratio, CPU time and intervals of any imputers on the corpus's 120 tasks."""

import itertools
import time
import warnings

import numpy as np
import pandas as pd

from benchmarks.options import parse_options
from benchmarks.tasks import geometric_mean, make_estimator
from skts_impute import metrics

KEYS = ["data", "size", "mask"]


def load(folder, name, size, mask):
    """The frame before hiding, and the cells to hide and score."""
    truth = pd.read_parquet(folder / "test" / f"{name}.{size}.parquet")
    hidden = np.load(folder / "test" / f"{name}.{size}.npz")[mask]
    return truth, hidden & truth.notna().to_numpy()


def evaluate(expression, truth, hidden, options):
    imputer, X = make_estimator(expression, options.seed), truth.mask(hidden)
    scale = truth.std(ddof=0).replace(0, 1).to_numpy(float)
    scaled = truth.to_numpy(float) / scale
    start = time.process_time()
    filled = imputer.fit_transform(X)
    row = {"seconds": time.process_time() - start}
    row["mae"] = np.abs(filled.to_numpy(float) / scale - scaled)[hidden].mean()
    if options.intervals and imputer.expected_error_ is not None:
        lower, upper = (end.to_numpy(float) / scale for end in imputer.transform_interval(X, 0.9))
        row["cover90"] = metrics.coverage(scaled, lower, upper, hidden)
        row["interval_score"] = metrics.interval_score(scaled, lower, upper, hidden)
    return row


def summarize(table):
    ratios = table["ratio"]
    yield (
        f"ratio {geometric_mean(ratios):.3f}, worst {ratios.max():.3f}, "
        f"{(ratios > 1.05).sum()} of {len(table)} above 1.05, {table['seconds'].sum():.1f} s"
    )
    for size, part in table.groupby("size"):
        ratio, seconds = geometric_mean(part["ratio"]), part["seconds"].mean()
        yield f"  {size}: ratio {ratio:.3f}, {seconds:.2f} s each"
        if "cover90" in part:
            yield f"  {size}: lowest coverage {part['cover90'].min():.3f}"
    if "cover90" in table:
        score = geometric_mean(table["interval_score"])
        yield f"90% intervals cover {table['cover90'].mean():.3f}, with a score of {score:.4f}"


def main():
    options = parse_options(
        __doc__,
        imputers=["AutoImputer()"],
        tasks=["all"],
        sizes=["small", "full"],
        masks=["points", "blocks"],
        seed=0,
        intervals=False,
        output=None,
    )
    warnings.simplefilter("ignore")
    folder = options.data / "corpus"
    best = pd.read_csv(folder / "peers.csv").groupby(KEYS)["mae"].min()
    names = best.index.unique("data") if options.tasks == ["all"] else options.tasks
    keys = list(itertools.product(names, options.sizes, options.masks))
    tables = {}
    for expression in options.imputers:
        rows = [evaluate(expression, *load(folder, *key), options) for key in keys]
        table = pd.DataFrame(rows, pd.MultiIndex.from_tuples(keys, names=KEYS))
        table.insert(0, "ratio", table["mae"] / best)
        print(f"\n{expression}\n{table.round(4).to_string()}")
        print(*summarize(table), sep="\n", flush=True)
        tables[expression] = table
        if options.output:
            pd.concat(tables, names=["imputer"]).to_csv(options.output)


if __name__ == "__main__":
    main()

"""Fill more cells than the workers can hold, once undisturbed and once with a worker killed."""

import os
import signal
import tempfile
import threading
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

from benchmarks.options import parse_options
from benchmarks.shapes import record
from benchmarks.tasks import make_estimator, timed

PARTITION_ROWS, N_FEATURES = 200_000, 10


def write_input(folder, n_partitions):
    for number in range(n_partitions):
        start = pd.Timestamp("2000") + pd.Timedelta(minutes=number * PARTITION_ROWS)
        index = pd.date_range(start, periods=PARTITION_ROWS, freq="min", name="time")
        frame = pd.DataFrame(
            record(PARTITION_ROWS, N_FEATURES, number), index, dtype="f4"
        ).add_prefix("v")
        if number % 10 in (3, 4):  # a gap longer than a partition
            frame["v0"] = np.float32(np.nan)
        frame.to_parquet(folder / f"part.{number}.parquet")


def digest(folder):
    """A hash of every value, and the number of gaps left."""
    hashed = gaps = 0
    for path in folder.iterdir():
        part = pd.read_parquet(path)
        hashed, gaps = (
            hashed + int(pd.util.hash_pandas_object(part).sum()),
            gaps + part.isna().sum().sum(),
        )
    return hashed, int(gaps)


def kill_halfway(pid, folder, n_partitions):
    deadline = time.monotonic() + 3600
    while len(list(folder.glob("*"))) < n_partitions // 2 and time.monotonic() < deadline:
        time.sleep(0.05)
    os.kill(pid, signal.SIGKILL)
    print(
        f"killed a worker after {len(list(folder.glob('*')))} of {n_partitions} partitions",
        flush=True,
    )


def main():
    options = parse_options(__doc__, imputer="AutoImputer(effort='fast')", cells=200_000_000)
    n_partitions = options.cells // (PARTITION_ROWS * N_FEATURES)
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB", "host": "127.0.0.1"}
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(dashboard_address=None, **workers) as cluster,
        Client(cluster) as client,
    ):
        source, calm, disturbed = (Path(scratch) / name for name in ("in", "calm", "disturbed"))
        source.mkdir()
        write_input(source, n_partitions)
        X = dd.read_parquet(source)
        imputer, seconds = timed(make_estimator(options.imputer).fit, X)
        print(f"fit: {seconds:.0f} s", flush=True)
        print(f"fill: {timed(imputer.transform(X).to_parquet, calm)[1]:.0f} s", flush=True)
        victim = next(iter(client.run(os.getpid).values()))
        threading.Thread(
            target=kill_halfway, args=(victim, disturbed, n_partitions), daemon=True
        ).start()
        print(f"fill, disturbed: {timed(imputer.transform(X).to_parquet, disturbed)[1]:.0f} s")
        first, second = digest(calm), digest(disturbed)
    print(f"same output: {first == second}; gaps left: {first[1]}")
    raise SystemExit(first != second)


if __name__ == "__main__":
    main()

"""Speed beside pandas, tensorly, plain full-SVD solvers and PyPOTS, on the same input."""

import numpy as np
import pandas as pd

import skts_impute as si
from benchmarks import full_svd, peers
from benchmarks.low_rank_papers import METRO, load_counts
from benchmarks.options import parse_options
from benchmarks.tasks import load_task, timed
from skts_impute.metrics import rmse


def report(name, ours, theirs, note=""):
    print(f"{name:38}{ours:8.3f} s{theirs:8.3f} s{theirs / ours:7.1f}x  {note}", flush=True)


def interpolation(options):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((1_000_000, 20)).cumsum(axis=0)
    frame = pd.DataFrame(np.where(rng.random(values.shape) < 0.1, np.nan, values))
    ours, seconds = timed(si.InterpolationImputer().fit_transform, frame, repeats=3)
    theirs, rival = timed(lambda: frame.interpolate(limit_direction="both"), repeats=3)
    report(
        "linear, 1,000,000 x 20",
        seconds,
        rival,
        f"differ by {(ours - theirs).abs().max().max():.0e}",
    )

    cube = load_task(options.data, "icu").X
    long = pd.DataFrame(
        cube.reshape(-1, 35), pd.MultiIndex.from_product(map(range, cube.shape[:2]))
    )
    ours, seconds = timed(si.InterpolationImputer().fit_transform, long, repeats=3)
    stays = long.groupby(level=0, group_keys=False)
    theirs, rival = timed(stays.apply, lambda stay: stay.interpolate(limit_direction="both"))
    report(
        "linear, icu in long form",
        seconds,
        rival,
        f"differ by {(ours - theirs).abs().max().max():.0e}",
    )


def low_rank(options):
    X, truth, scored, period = load_counts(options.data, METRO, "latc_rm30")
    tensor = X.T.reshape(X.shape[1], -1, period).astype(float)

    def duel(name, settings, completed, rival):
        imputer = si.TensorCompletionImputer(
            method=name, period=period, standardize=False, random_state=0, **settings
        )
        filled, seconds = timed(imputer.fit_transform, X, repeats=3)
        errors = [
            rmse(truth, each, scored) for each in (filled, completed.reshape(len(tensor), -1).T)
        ]
        report(f"{name}, Hangzhou metro", seconds, rival, "RMSE {:.2f} and {:.2f}".format(*errors))

    duel("halrtc", {}, *timed(full_svd.truncated_nuclear_norm, tensor, 0.0))
    duel("tnn", {}, *timed(full_svd.truncated_nuclear_norm, tensor, 0.1))
    duel("latc", {"truncation": 10, "smoothness": 0.05}, *timed(full_svd.latc, tensor, 10))
    if options.peers:
        duel(
            "cp",
            {"rank": 10},
            *peers.run_peer(options.peers, "time_tensorly.py", tensor, 10, 100)[::-1],
        )


def epochs(options):
    """The published networks, at the peers' sizes, over as many windows as the peers' epoch."""
    rivals = {"BRITS": (si.BRITSImputer, 256), "M-RNN": (si.DropoutMultipleImputer, 64)}
    for task in (load_task(options.data, name) for name in ("ett_point", "aqi36")):
        steps = -(-len(task.peer_windows()) // 64)
        for name, (kind, size) in rivals.items():
            shape = {"hidden_size": size, "window": 48, "batch_size": 64, "steps_per_epoch": steps}
            history = (
                kind(form="published", max_epochs=2, device="cpu", **shape).fit(task.X).net_.history
            )
            report(
                f"{name} epoch, {task.name}",
                history[-1, "dur"],
                peers.epoch_seconds(options.peers, name, task),
            )


def latency(options):
    X = si.datasets.load_pedestrians().iloc[:, :20]
    X = si.gaps.hide(X, si.gaps.point_mask(X, random_state=0))
    imputer = si.AutoImputer(effort="fast", random_state=0).fit(X[:-200])
    seconds = timed(imputer.transform, X[-200:], repeats=20)[1]
    print(f"fast AutoImputer transforms 200 x 20 in {1000 * seconds:.1f} ms")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (interpolation, low_rank, latency, epochs)}
    options = parse_options(__doc__, peers=None, parts=list(parts))
    print(f"{'':38}{'ours':>10}{'theirs':>10}")
    for part in options.parts:
        if part != "epochs" or options.peers:
            parts[part](options)

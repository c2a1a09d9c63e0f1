"""Make episodes, train the blender network on them, and write the package's weights."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from joblib import Memory, Parallel, delayed

from skts_impute import ensemble
from skts_impute.ensemble.network import WEIGHTS_FILE
from skts_impute.panel import Panel

from .episodes import Episode, make_episode
from .real import load_sets
from .training import Examples, Network, evaluate, export, train

_EPISODES_IN_A_JOB = 250
#: Episodes to check on have seeds from here on, and so none in common with those to train on.
_FIRST_CHECK_SEED = 10**6
_N_REPORTS = 10


def make_episodes(seeds: range, sets: Sequence[Panel], only_real: bool = False) -> list[Episode]:
    found = (make_episode(seed, sets, only_real) for seed in seeds)
    return [episode for episode in found if episode is not None]


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m pretraining", description=__doc__)
    add = parser.add_argument
    add(
        "--sets",
        type=Path,
        help="a folder of real sets as Parquet; without it, generated data alone",
    )
    add("--hold-out", nargs="+", default=[], help="sets to check on, and not to train on")
    add("--episodes", type=int, default=18_000)
    add("--steps", type=int, default=8_000)
    add("--jobs", type=int, default=2, help="cores to use")
    add("--seed", type=int, default=0, help="of the first weights and the order of the examples")
    add("--cache", type=Path, help="keep the episodes here; empty it when the candidates change")
    add("--output", type=Path, default=Path(ensemble.__file__).with_name(WEIGHTS_FILE))
    options = parser.parse_args(arguments)
    known = {path.stem for path in options.sets.glob("*.parquet")} if options.sets else set()
    if options.sets and not known:
        parser.error(f"{options.sets} holds no Parquet file. Leave out --sets to do without.")
    if unknown := sorted(set(options.hold_out) - known):
        parser.error(f"--hold-out names sets that --sets does not hold: {', '.join(unknown)}.")
    return options


def main(arguments: Sequence[str] | None = None) -> None:
    options, started = parse_options(arguments), time.monotonic()
    sets = load_sets(options.sets) if options.sets else {}
    held_out = [sets.pop(name) for name in options.hold_out]
    make, seeds = Memory(options.cache, verbose=0).cache(make_episodes), range(options.episodes)
    parts = Parallel(options.jobs)(
        delayed(make)(seeds[start : start + _EPISODES_IN_A_JOB], list(sets.values()))
        for start in seeds[::_EPISODES_IN_A_JOB]
    )
    examples = Examples([episode for part in parts for episode in part])
    del parts
    seeds = range(_FIRST_CHECK_SEED, _FIRST_CHECK_SEED + options.episodes // 30 + 5)
    checks = Examples(make(seeds, held_out, only_real=bool(held_out)), examples.layout)
    print(f"{len(examples.target):,} cells after {time.monotonic() - started:.0f} s", flush=True)

    def report(step: int, network: Network) -> None:
        if step % max(options.steps // _N_REPORTS, 1) == 0:
            figures = ", ".join(f"{k} {v:.3f}" for k, v in evaluate(network, checks).items())
            print(f"Step {step} after {time.monotonic() - started:.0f} s: {figures}", flush=True)

    torch.set_num_threads(options.jobs)
    torch.set_flush_denormal(True)  # the tiny shares of useless candidates are slow otherwise
    network = train(examples, options.steps, options.seed, report)
    np.savez_compressed(options.output, **export(network))


if __name__ == "__main__":
    main()

"""Time the peers, which live in an environment of their own (`make peers`)."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np


def run_peer(python, script, array, *arguments):
    """The seconds that the script prints last, and the array as the script left it."""
    # The peers always get every core, even when ours are held to one thread.
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input.npy"
        np.save(path, array)
        command = [
            os.path.abspath(python),
            Path(__file__).with_name(script),
            path,
            *map(str, arguments),
        ]
        result = subprocess.run(
            command, capture_output=True, text=True, cwd=folder, env=environment
        )
        if result.returncode:
            raise RuntimeError(f"{script} failed:\n{result.stderr}")
        return float(result.stdout.split()[-1]), np.load(path)


def epoch_seconds(python, network, task):
    return run_peer(python, "time_pypots.py", task.peer_windows(), network)[0]


def training_seconds(python, network, task):
    """An epoch now, times the epochs that the peer needed for its best result."""
    return epoch_seconds(python, network, task) * task.peers.loc[network, "best_epoch"]

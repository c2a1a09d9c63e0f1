"""Refuse at once what would only run out of memory later."""

import sys
from dataclasses import dataclass
from pathlib import Path

from .panel import Panel

_BYTES_PER_ROW = 50
_BYTES_PER_CELL = 20
_ALWAYS_FITS = 2e8
_CONTAINER_QUOTAS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Limits:
    """What a method can take.

    ``bytes_at_work`` is the memory, as measured, for each cell that it holds at one time: in the
    sample that it learns from, or in a block that it fills.
    """

    features: float = 5_000
    bytes_at_work: int = 50

    def check(self, panel: Panel, name: str, cells_at_work: int, more_per_cell: int = 0) -> None:
        if panel.n_features > self.features:
            raise ValueError(
                f"X has {panel.n_features:,} features, but {name} takes at most {self.features:,}. "
                "If each column is a time step, transpose X; otherwise take groups of related "
                "columns apart."
            )
        n_cells = panel.values.size
        needed = panel.n_rows * _BYTES_PER_ROW + n_cells * (_BYTES_PER_CELL + more_per_cell)
        check_memory(
            needed + min(cells_at_work, n_cells) * self.bytes_at_work,
            f"{name} on {n_cells:,} cells",
            "Pass X in parts; fit and transform also take a Dask collection.",
        )


def check_memory(needed: float, work: str, cure: str) -> None:
    if needed > _ALWAYS_FITS and needed > (free := _free_memory()):
        raise ValueError(
            f"{work} needs about {needed / 1e9:.1f} GB, but {free / 1e9:.1f} GB is free. {cure}"
        )


def _free_memory() -> float:
    import psutil

    room = [psutil.virtual_memory().available + psutil.swap_memory().free]
    if sys.platform == "linux":
        process = psutil.Process()
        used, cap = process.memory_info(), process.rlimit(psutil.RLIMIT_AS)[0]
        quotas = (
            path.read_text().strip() for path in map(Path, _CONTAINER_QUOTAS) if path.exists()
        )
        room += [int(quota) - used.rss for quota in quotas if quota.isdigit()]
        room += [cap - used.vms] if cap > 0 else []
    return max(min(room), 0)

"""Refuse at once what would only run out of memory later."""

import sys
from pathlib import Path

IN_PARTS = "Pass X in parts; an imputer's fit and transform also take a Dask collection."
_ALWAYS_FITS = 2e8
_CONTAINER_QUOTAS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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

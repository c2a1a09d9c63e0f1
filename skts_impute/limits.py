"""Refuse at once what would only run out of memory later."""

import sys
from dataclasses import dataclass

from .panel import Panel

_ALWAYS_FITS = 2e8


@dataclass(frozen=True)
class Limits:
    """What a method can take. ``bytes_per_cell`` is its working memory, as measured."""

    features: float
    bytes_per_cell: int

    def check(self, panel: Panel, name: str) -> None:
        if panel.n_features > self.features:
            raise ValueError(
                f"X has {panel.n_features:,} features, but {name} takes at most {self.features:,}. "
                "If each column is a time step, transpose X; otherwise impute groups of related "
                "columns apart."
            )
        needed = panel.values.size * self.bytes_per_cell
        if needed > _ALWAYS_FITS and needed > (free := _free_memory()):
            raise ValueError(
                f"{name} needs about {needed / 1e9:.1f} GB for {panel.values.size:,} cells, but "
                f"{free / 1e9:.1f} GB is free. Pass X as a Dask collection, or in parts."
            )


def _free_memory() -> float:
    import psutil

    free = psutil.virtual_memory().available + psutil.swap_memory().free
    if sys.platform == "linux":
        process = psutil.Process()
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            free = min(free, cap - process.memory_info().vms)
    return free

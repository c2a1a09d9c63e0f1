"""Threads for NumPy's elementwise work, which has none of its own."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count

S = TypeVar("S")
T = TypeVar("T")
_CELLS_FOR_THREADS = 2_000_000
_MOST_THREADS = 4


def map_on_threads(function: Callable[[S], T], items: Sequence[S], n_cells: int) -> Iterator[T]:
    """Like ``map``, and on threads if the work covers enough cells."""
    # joblib sets this limit in its workers, so that parallel searches do not fight over cores.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if n_cells < _CELLS_FOR_THREADS or limit == "1":
        yield from map(function, items)
        return
    n_threads = int(limit) if limit.isdigit() and int(limit) else cpu_count()
    with ThreadPoolExecutor(min(n_threads, _MOST_THREADS)) as pool:
        yield from pool.map(function, items)

"""Progress bars that appear only where someone is watching."""

import sys
from collections.abc import Collection, Iterable
from typing import TypeVar

T = TypeVar("T")


def track(steps: Collection[T], label: str, verbose: bool | str) -> Iterable[T]:
    """``steps``, with a bar: if ``"auto"``, only on a terminal or notebook, after two seconds."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not verbose or (verbose == "auto" and not is_watched):
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=label, delay=2 if verbose == "auto" else 0, leave=False)

"""Progress bars that appear only where someone is watching."""

import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_SETTINGS: ContextVar[tuple[bool | str, str]] = ContextVar("progress", default=(False, ""))


@contextmanager
def progress(verbose: bool | str, label: str = "") -> Iterator[None]:
    """Decide whether `track` shows bars in this block, so that methods need not pass that on."""
    token = _SETTINGS.set((verbose, label))
    try:
        yield
    finally:
        _SETTINGS.reset(token)


def track(steps: Collection[T]) -> Iterable[T]:
    """``steps``, with a bar: if ``"auto"``, only on a terminal or notebook, after two seconds."""
    verbose, label = _SETTINGS.get()
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not verbose or (verbose == "auto" and not is_watched):
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=label, delay=2 if verbose == "auto" else 0, leave=False)

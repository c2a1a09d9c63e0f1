"""All or nothing: the state that a call of ``fit`` leaves behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .progress import progress


@contextmanager
def fitting(estimator: Any) -> Iterator[None]:
    """Around a ``fit``: forget the earlier one, and leave nothing of this one if it fails."""
    _forget(estimator)
    try:
        with progress(getattr(estimator, "verbose", False), type(estimator).__name__):
            yield
    except BaseException:
        _forget(estimator)
        raise


def _forget(estimator: Any) -> None:
    for name in [
        name for name in vars(estimator) if name.endswith("_") and not name.endswith("__")
    ]:
        delattr(estimator, name)

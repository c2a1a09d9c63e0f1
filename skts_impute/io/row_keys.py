"""Which series and time each row of a frame belongs to, even after the key columns have left it.

An imputer's output has its input's index and, by default, no key columns. The next step of a
Pipeline gets that very object, so its keys are kept here for as long as it lives. They cannot ride
on the frame: polars has no place for them, and pandas would copy them to rows that they do not fit.
"""

import weakref
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class RowKeys(NamedTuple):
    """As the attributes of a `Container`."""

    series: np.ndarray | None
    names: pd.Index | None
    stamps: pd.Index | None
    declared: bool


_KEYS_BY_FRAME: dict[int, tuple[Any, int, RowKeys]] = {}


def remember(frame: Any, keys: RowKeys) -> None:
    _KEYS_BY_FRAME[id(frame)] = getattr(frame, "index", None), len(frame), keys
    weakref.finalize(frame, _KEYS_BY_FRAME.pop, id(frame), None)


def recall(frame: Any) -> RowKeys | None:
    """None for a frame that is no imputer's output, or whose rows have been changed since."""
    index, length, keys = _KEYS_BY_FRAME.get(id(frame), (None, 0, None))
    return keys if getattr(frame, "index", None) is index and len(frame) == length else None

"""What ``fit`` tells the user about data that it can learn little from."""

import warnings

import numpy as np
import pandas as pd

from ..panel import Panel
from .columns import Columns
from .reading import Parsed
from .values import is_categorical


def check_readings(panel: Panel, columns: Columns) -> None:
    unseen = np.isnan(panel.extremes[0])
    names = [columns.names[number] for number in np.flatnonzero(unseen & columns.is_target)]
    if unseen.sum() + len(columns.unread) == len(unseen):
        raise ValueError(
            f"X has no reading at all in {names[:20]}, so there is nothing to learn from. "
            "Check missing_values, or fit on other rows."
        )
    if names:
        warnings.warn(
            f"The columns {names} have no reading. They will be filled from their own readings "
            "in transform, or with 0 where they have none.",
            stacklevel=4,
        )


def warn_of_markers(parsed: Parsed, is_marker: np.ndarray) -> None:
    """Name the markers in those cells, and the ``missing_values`` that would fill them."""
    found = {
        parsed.columns.names[number]: np.unique(parsed.panel.values[is_marker[:, number], number])
        for number in np.flatnonzero(is_marker.any(axis=0))
    }
    if found:
        spelled = dict.fromkeys(
            str(each).removesuffix(".0") for each in np.concatenate(list(found.values()))
        )
        warnings.warn(
            f"The columns {list(found)[:20]} hold {', '.join(spelled)}, far from their other "
            "readings and most likely a marker for no reading. Those cells inform no fill, and "
            f"come back as they are. To fill them, pass missing_values=[{', '.join(spelled)}].",
            stacklevel=5,
        )


def warn_if_series_are_joined(parsed: Parsed) -> None:
    """Text with no gap, whose levels follow one another, more likely names series than states."""
    for number, levels in parsed.columns.levels.items() if parsed.container.series is None else ():
        codes, name = parsed.panel.values[:, number], parsed.columns.names[number]
        is_text = (
            len(levels) > 1 and isinstance(levels[0], str) and parsed.panel.step_seconds is None
        )
        is_text &= not is_categorical(pd.DataFrame(parsed.rows).dtypes.iloc[number])
        if is_text and np.count_nonzero(np.diff(codes)) == len(levels) - 1:
            warnings.warn(
                f"Column {name!r} is read as a category of one long series. If it tells series "
                f"apart, pass series_column={name!r}.",
                stacklevel=4,
            )


def warn_if_shuffled(panel: Panel) -> None:
    if panel.step_seconds is None and _looks_shuffled(panel):
        warnings.warn(
            "The row order of X carries nothing: neighbouring rows are no more alike than any "
            "others. If they were shuffled, give them their dates; if they are no series, "
            "use AutoImputer or AutoregressiveImputer, which then rely on the other features.",
            stacklevel=4,
        )


def _looks_shuffled(panel: Panel) -> bool:
    """Whether no feature's readings are more like their neighbours than chance would have it."""
    scores = []
    for column in panel.values[:5000, :200].T:
        readings = column[~np.isnan(column)].astype(float)
        if len(readings) >= 50 and np.ptp(readings) > 0:
            readings = (readings - readings.mean()) / np.ptp(readings)
            correlation = readings[1:] @ readings[:-1] / (readings @ readings)
            scores.append(abs(correlation) * np.sqrt(len(readings)))
    return bool(scores) and bool(max(scores) < 3.5)

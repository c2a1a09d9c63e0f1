"""What ``fit`` tells the user about data that it can learn little from."""

import warnings

import numpy as np

from ..panel import Panel
from .reading import Parsed


def check_readings(parsed: Parsed) -> None:
    columns, unseen = parsed.columns, np.isnan(parsed.panel.moments.lowest)
    names = [columns.names[number] for number in np.unique(columns.owners[unseen])]
    if unseen.all():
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

"""Blend only some cells of long gaps, where most of a large panel is missing."""

import numpy as np

from ..candidates import Relations
from ..panel import Cells, Panel
from ..panel.interpolation import interpolate

#: A related feature's reading is news to a cell if their changes correlate at least this much.
#: Beside 0.1, this took 30% less time on a sparse clinical panel, for 0.2% more error.
_LEAST_CORRELATION = 0.3


def cells_to_blend(panel: Panel, relations: Relations, stride: int) -> np.ndarray:
    """The gaps beside a reading or at a related feature's, and every ``stride``-th of the rest.

    Nothing new is known in between, so that the blender's results change smoothly there.
    """
    observed = ~panel.missing
    is_kept = np.zeros_like(observed)
    is_kept[(panel.position % stride == 0) | (panel.remaining == 0)] = True
    is_kept[1:] |= observed[:-1]
    is_kept[:-1] |= observed[1:] & (panel.remaining[:-1] > 0)[:, None]
    for related, correlations in zip(relations.related, relations.correlations, strict=True):
        is_kept |= observed[:, related] & (np.abs(correlations) >= _LEAST_CORRELATION)
    return is_kept & panel.missing


def spread(panel: Panel, blended: Cells, results: np.ndarray, wanted: Cells) -> np.ndarray:
    """One result for each wanted cell, on straight lines between those of the blended cells."""
    values = np.full_like(panel.values, np.nan)
    values[blended] = results
    return interpolate(panel.with_values(values))[wanted]

"""Describe the gaps in data, and simulate new ones.

The masks are true at the observed cells to hide, and come in the form of X. All functions take
``missing_values``, ``time_column``, ``series_column`` and ``targets`` as the imputers do.
"""

from .describe import gap_lengths, summary, suspect, time_since_reading
from .masks import block_mask, copied_mask, hide, outage_mask, point_mask, value_dependent_mask

__all__ = [
    "block_mask",
    "copied_mask",
    "gap_lengths",
    "hide",
    "outage_mask",
    "point_mask",
    "summary",
    "suspect",
    "time_since_reading",
    "value_dependent_mask",
]

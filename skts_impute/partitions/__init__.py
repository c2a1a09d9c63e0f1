"""Dask collections: a bounded sample to fit on, and a lazy map that sees across partitions."""

from .by_time import map_by_time
from .lazy import empty_output, map_with_margins
from .sample import take_sample

__all__ = ["empty_output", "map_by_time", "map_with_margins", "take_sample"]

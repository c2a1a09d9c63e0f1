"""Dask collections: a bounded sample to fit on, and a lazy map that sees across partitions."""

from .filling import fill_lazily
from .lazy import empty_output
from .sample import take_sample

__all__ = ["empty_output", "fill_lazily", "take_sample"]

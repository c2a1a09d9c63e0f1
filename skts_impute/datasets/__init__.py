"""A real record to try things on, and generators of data with a known truth."""

from .pedestrians import load_pedestrians
from .synthetic import make_conditional, make_panel

__all__ = ["load_pedestrians", "make_conditional", "make_panel"]

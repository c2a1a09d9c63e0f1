"""Describe a missing cell by the estimates that its surroundings offer.

Learned imputers weigh these candidates, rather than invent values, which is why they need few
examples and carry over to other levels and scales.
"""

from .describe import Candidates, Describer, Layout
from .regressions import CrossRegressions
from .relations import Relations

__all__ = ["Candidates", "CrossRegressions", "Describer", "Layout", "Relations"]

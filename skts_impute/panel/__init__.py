"""Every container becomes one Panel, and comes back from it."""

from .core import MOST_SIDE_BY_SIDE, SAMPLE_CELLS, Cells, Panel

__all__ = ["MOST_SIDE_BY_SIDE", "SAMPLE_CELLS", "Cells", "Panel"]

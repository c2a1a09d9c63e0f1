"""Every container becomes one Panel, and comes back from it."""

from .core import SAMPLE_CELLS, Cells, Panel

__all__ = ["SAMPLE_CELLS", "Cells", "Panel"]

"""Every container becomes one Panel, and comes back from it."""

from .core import Cells, Panel

__all__ = ["Cells", "Panel"]

"""Methods that wrap a method: each does one thing before a fill, and undoes it after."""

from ..methods.base import Method
from .blocks import InBlocks
from .calibrate import Calibrated
from .grid import OnGrid
from .standardize import Standardized


def prepared(method: Method, calibrate: bool = False) -> Method:
    """The method inside the steps that it needs to take any panel, in any units."""
    inner = Calibrated(method) if calibrate else method
    if method.scaling == "none":
        return InBlocks(inner, threads=True)
    return InBlocks(Standardized(OnGrid(inner), centre=method.scaling == "standard"))

"""Networks on torch and skorch."""

from .grui import GRUICell

__all__ = ["GRUICell"]

"""How much of X a method can take."""

from dataclasses import dataclass

from ..utils.memory import IN_PARTS, check_memory
from .core import Panel

_BYTES_PER_ROW = 50
_BYTES_PER_CELL = 20


@dataclass(frozen=True)
class Limits:
    """What a method can take.

    ``bytes_at_work`` is the memory, as measured, for each cell that it holds at one time: in the
    sample that it learns from, or in a block that it fills.
    """

    features: float = 5_000
    bytes_at_work: int = 50

    def check(self, panel: Panel, name: str, cells_at_work: int, more_per_cell: int = 0) -> None:
        if panel.n_features > self.features:
            raise ValueError(
                f"X has {panel.n_features:,} features, but {name} takes at most {self.features:,}. "
                "If each column is a time step, transpose X; otherwise take groups of related "
                "columns apart."
            )
        n_cells = panel.values.size
        needed = panel.n_rows * _BYTES_PER_ROW + n_cells * (_BYTES_PER_CELL + more_per_cell)
        check_memory(
            needed + min(cells_at_work, n_cells) * self.bytes_at_work,
            f"{name} on {n_cells:,} cells",
            IN_PARTS,
        )

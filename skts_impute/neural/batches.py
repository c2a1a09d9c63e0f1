"""Windows of a panel as tensors."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..candidates import Describer
from ..panel import Cells, Panel
from ..panel.neighbours import nearest_rows
from ..panel.windows import Windows
from .layers import BothWays

FAR = 1e4


@dataclass(frozen=True, eq=False)
class Batch:
    """What a network may see. Tensors are shaped (step, window, feature) unless noted.

    Attributes
    ----------
    values, observed
        The readings, with 0 in the gaps; and 1 where there is one.
    real
        False on padding; (step, window).
    since, until
        The time since the last earlier reading and until the next, or to the series' end.
    before, after
        The steps of those readings within the window, or -1.
    line
        The interpolation between them, so never the cell's own reading.
    guide
        The readings, with a first guess in the gaps.
    course
        The seasonal profile that was taken out of the values.
    rng
        The source of noise, where noise is wanted.
    cells, table
        The wanted cells as flat indices, and a `Describer`'s description of them, if there is one.
    """

    values: Tensor
    observed: Tensor
    real: Tensor
    since: Tensor
    until: Tensor
    before: Tensor
    after: Tensor
    line: Tensor
    guide: Tensor
    course: Tensor
    rng: np.random.Generator | None = None
    cells: Tensor | None = None
    table: tuple[Tensor, ...] = field(default=())

    def __len__(self) -> int:
        return self.values.shape[1]

    def to(self, device: Any) -> Self:
        tensors = {each.name: getattr(self, each.name) for each in fields(self)}
        moved: dict[str, Any] = {
            name: x.to(device) for name, x in tensors.items() if isinstance(x, Tensor)
        }
        return replace(self, **moved, table=tuple(x.to(device) for x in self.table))

    @cached_property
    def ways(self) -> BothWays:
        return BothWays(self.real)

    @cached_property
    def gaps_both_ways(self) -> Tensor:
        """The backward pass has gaps of its own, which are not the forward ones reversed."""
        return self.ways.split(self.since, self.until)


@dataclass(frozen=True, eq=False)
class Round:
    """A panel as a network sees it, and the cells whose estimates are wanted."""

    panel: Panel
    wanted: np.ndarray
    course: np.ndarray | None = None
    guide: np.ndarray | None = None
    context: Describer | None = None

    @cached_property
    def _nearest(self) -> list[np.ndarray]:
        return [np.ascontiguousarray(nearest_rows(self.panel, way)) for way in (False, True)]

    @cached_property
    def _values(self) -> np.ndarray:
        values = self.panel.values if self.course is None else self.panel.values - self.course
        return np.ascontiguousarray(values)

    def batch(self, windows: Windows, rng: np.random.Generator | None = None) -> Batch:
        panel, (rows, real) = self.panel, _by_step(windows)
        values = self._values[rows]
        observed = ~np.isnan(values) & real[..., None]
        earlier, later = (self._side(rows, backward) for backward in (False, True))
        line = earlier.weight * earlier.reading + later.weight * later.reading
        line /= earlier.weight + later.weight + np.float32(1e-12)
        course = np.zeros_like(line) if self.course is None else self.course[rows]
        guess = line if self.guide is None else self.guide[rows] - course
        batch = Batch(
            values=_tensor(np.where(observed, values, 0)),
            observed=_tensor(observed.astype(np.float32)),
            real=_tensor(real),
            since=_tensor(earlier.gap),
            until=_tensor(later.gap),
            before=_tensor(earlier.step),
            after=_tensor(later.step),
            line=_tensor(line),
            guide=_tensor(np.where(observed, values, guess)),
            course=_tensor(course),
            rng=rng,
        )
        if self.context is None:
            return batch
        flat = np.flatnonzero(self.wanted[rows] & real[..., None])
        cells = Cells(rows.ravel()[flat // panel.n_features], flat % panel.n_features)
        table = self.context.describe(cells)
        return replace(batch, cells=_tensor(flat), table=tuple(map(_tensor, table)))

    def _side(self, rows: np.ndarray, backward: bool) -> "_Side":
        panel, near = self.panel, self._nearest[backward][rows]
        exists = near >= 0
        end = rows + panel.remaining[rows] if backward else rows - panel.position[rows]
        near = np.where(exists, near, end[..., None])
        gap = np.abs(panel.times[near] - panel.times[rows][..., None]).astype(np.float32)
        reading = self._values.ravel()[near * panel.n_features + np.arange(panel.n_features)]
        step = near - rows[0, :, None]
        step = np.where(exists & (step >= 0) & (step < len(rows)), step, -1)
        return _Side(np.where(exists, reading, 0), exists / np.maximum(gap, 1e-3), gap, step)

    def target(self, windows: Windows, truth: np.ndarray) -> Tensor:
        """The truth at the wanted cells, less the course, and NaN elsewhere."""
        rows, real = _by_step(windows)
        values = truth[rows] if self.course is None else truth[rows] - self.course[rows]
        return _tensor(np.where(self.wanted[rows] & real[..., None], values, np.nan))

    def windows(self, length: int, stride: int) -> Windows:
        """Windows that cover the wanted cells."""
        windows = Windows.covering(self.panel, length, stride)
        return windows.pick(self.wanted[windows.rows].any(axis=(1, 2)))

    def estimate(
        self,
        run: Callable[[Batch], Tensor],
        length: int,
        size: int,
        rng: np.random.Generator | None = None,
    ) -> np.ndarray:
        """Run a network over overlapping windows, and fade from each into the next."""
        windows = self.windows(length, max(2 * length // 3, 1))
        totals = torch.zeros(self.panel.values.shape)
        weights = torch.full((self.panel.n_rows,), 1e-12)
        for start in range(0, len(windows.rows), size):
            part = windows.pick(slice(start, start + size))
            estimates = run(self.batch(part, rng))
            rows = _tensor(part.rows.T[: len(estimates)]).ravel()
            fade = _tensor(part.centre_weights().T[: len(estimates)]).ravel()
            totals.index_add_(0, rows, estimates.flatten(0, 1) * fade[:, None])
            weights.index_add_(0, rows, fade)
        fills = totals.div_(weights[:, None]).numpy()
        return fills if self.course is None else fills + self.course


class _Side(NamedTuple):
    """Each cell's nearest reading on one side."""

    reading: np.ndarray
    weight: np.ndarray
    gap: np.ndarray
    step: np.ndarray


def _by_step(windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """The rows and which are real, as (step, window), without steps that are all padding."""
    length = windows.real.sum(axis=1).max()
    return windows.rows.T[:length], windows.real.T[:length]


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array))

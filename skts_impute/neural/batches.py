"""Windows of a panel as tensors."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ..candidates import Describer
from ..panel import Cells, Panel
from ..panel.neighbours import nearest_rows
from ..panel.windows import Windows
from .devices import Runner, plain_torch
from .layers import BothWays

#: The most cells to estimate at once, on a GPU and elsewhere.
_GPU_CELLS, _CPU_CELLS = 8_000_000, 400_000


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
    linear
        The linear interpolation between them, so never the cell's own reading.
    guess
        The readings, with a first guess in the gaps.
    seasonal
        The seasonal component that was taken out of the values.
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
    linear: Tensor
    guess: Tensor
    seasonal: Tensor
    rng: np.random.Generator | None = None
    cells: Tensor | None = None
    table: tuple[Tensor, ...] = ()

    def __len__(self) -> int:
        return self.values.shape[1]

    def to(self, device: Any) -> Self:
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        moved: Any = {name: x.to(device) for name, x in given.items() if isinstance(x, Tensor)}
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
    """A panel as a network sees it, and the cells whose estimates are wanted.

    Attributes
    ----------
    wanted : ndarray of bool, of shape (n_rows, n_features)
        The gaps to fill, or in training the hidden cells.
    seasonal, guess : ndarray of the same shape, or None
        The seasonal component to take out; and a first fill, by default linear interpolation.
    describer : Describer or None
        The source of each wanted cell's candidates, for a network that weighs them.
    """

    panel: Panel
    wanted: np.ndarray
    seasonal: np.ndarray | None = None
    guess: np.ndarray | None = None
    describer: Describer | None = None

    @cached_property
    def _nearest(self) -> list[np.ndarray]:
        return [np.ascontiguousarray(nearest_rows(self.panel, way)) for way in (False, True)]

    @cached_property
    def _values(self) -> np.ndarray:
        values = self.panel.values if self.seasonal is None else self.panel.values - self.seasonal
        return np.ascontiguousarray(values)

    def batch(self, windows: Windows, rng: np.random.Generator | None = None) -> Batch:
        panel, (rows, real) = self.panel, _by_step(windows)
        values = self._values[rows]
        observed = ~np.isnan(values) & real[..., None]
        earlier, earlier_weight, since, before = self._nearest_readings(rows, backward=False)
        later, later_weight, until, after = self._nearest_readings(rows, backward=True)
        linear = earlier_weight * earlier + later_weight * later
        linear /= earlier_weight + later_weight + np.float32(1e-12)
        seasonal = np.zeros_like(linear) if self.seasonal is None else self.seasonal[rows]
        guess = linear if self.guess is None else self.guess[rows] - seasonal
        batch = Batch(
            values=_tensor(np.where(observed, values, 0)),
            observed=_tensor(observed.astype(np.float32)),
            real=_tensor(real),
            since=_tensor(since),
            until=_tensor(until),
            before=_tensor(before),
            after=_tensor(after),
            linear=_tensor(linear),
            guess=_tensor(np.where(observed, values, guess)),
            seasonal=_tensor(seasonal),
            rng=rng,
        )
        if self.describer is None:
            return batch
        flat = np.flatnonzero(self.wanted[rows] & real[..., None])
        cells = Cells(rows.ravel()[flat // panel.n_features], flat % panel.n_features)
        table = self.describer.describe(cells)[0]
        return replace(batch, cells=_tensor(flat), table=tuple(map(_tensor, table)))

    def _nearest_readings(self, rows: np.ndarray, backward: bool) -> tuple[np.ndarray, ...]:
        """Each cell's nearest reading on one side: its value, weight, distance and window step."""
        panel, near = self.panel, self._nearest[backward][rows]
        exists = near >= 0
        end = rows + panel.remaining[rows] if backward else rows - panel.position[rows]
        near = np.where(exists, near, end[..., None])
        gap = np.abs(panel.times[near] - panel.times[rows][..., None]).astype(np.float32)
        reading = self._values.ravel()[near * panel.n_features + np.arange(panel.n_features)]
        step = near - rows[0, :, None]
        step = np.where(exists & (step >= 0) & (step < len(rows)), step, -1)
        return np.where(exists, reading, 0), exists / np.maximum(gap, 1e-3), gap, step

    def target(self, windows: Windows, truth: np.ndarray) -> Tensor:
        """The truth at the wanted cells, less the seasonal component, and NaN elsewhere."""
        rows, real = _by_step(windows)
        values = truth[rows] if self.seasonal is None else truth[rows] - self.seasonal[rows]
        return _tensor(np.where(self.wanted[rows] & real[..., None], values, np.nan))

    def windows(self, length: int, stride: int) -> Windows:
        """Windows that cover the wanted cells."""
        windows = Windows.covering(self.panel, length, stride)
        return windows.pick(self.wanted[windows.rows].any(axis=(1, 2)))

    def window_cells(self, length: int) -> int:
        """A window's cost in cells. A row's hidden states take the room of about 16 features."""
        return length * max(self.panel.n_features, 16)

    @plain_torch()
    def estimate(self, run: Runner, length: int, rng: np.random.Generator | None) -> np.ndarray:
        """Run a network over overlapping windows, and fade from each into the next."""
        windows = self.windows(length, max(2 * length // 3, 1))
        most_cells = _GPU_CELLS if run.device.type == "cuda" else _CPU_CELLS
        size = max(most_cells // self.window_cells(length), 1)
        totals = torch.zeros(self.panel.values.shape, dtype=torch.float32)
        weights = totals.new_full((self.panel.n_rows,), 1e-12)
        for start in range(0, len(windows.rows), size):
            part = windows.pick(slice(start, start + size))
            estimates = run(self.batch(part, rng))
            rows = _tensor(part.rows.T[: len(estimates)]).ravel()
            fade = _tensor(part.centre_weights().T[: len(estimates)]).ravel()
            totals.index_add_(0, rows, estimates.flatten(0, 1) * fade[:, None])
            weights.index_add_(0, rows, fade)
        fills = totals.div_(weights[:, None]).numpy()
        return fills if self.seasonal is None else fills + self.seasonal


def random_batches(
    rounds: Iterator[tuple[Round, np.ndarray]], length: int, size: int, rng: np.random.Generator
) -> Iterator[tuple[Batch, Tensor]]:
    """Batches of ``size`` random windows with their targets, about one pass over each round."""
    for round_, truth in rounds:
        panel = round_.panel
        for _ in range(max(panel.n_rows // (length * size), 1)):
            # Every row is as likely to be in a window, the first and last of a series too.
            rows = rng.integers(panel.n_rows, size=size)
            slack = np.maximum(panel.lengths[panel.series[rows]] - length, 0)
            shifts = np.clip(panel.position[rows] - rng.integers(length, size=size), 0, slack)
            windows = Windows.at(panel, rows - panel.position[rows] + shifts, length)
            yield round_.batch(windows, rng), round_.target(windows, truth)


def _by_step(windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """The rows and which are real, as (step, window), without steps that are all padding."""
    length = windows.real.sum(axis=1).max()
    return windows.rows.T[:length], windows.real.T[:length]


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, "f4" if array.dtype == float else None))

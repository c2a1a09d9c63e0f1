"""Choose observed cells of a panel to hide, so that their truth can teach or judge."""

import numpy as np

from .core import Cells, Panel
from .holdout import Holdout
from .neighbours import find_runs, paint_runs

#: A panel that lacks more of its cells has no gaps to speak of, only scattered readings.
_SPARSE = 0.6
_FEWEST_HELD = 4


def validation_rate(panel: Panel) -> float:
    """The share of readings to hold out: enough to calibrate on, and no more."""
    return float(np.clip(4000 / np.count_nonzero(~panel.missing), 0.05, 0.12))


def hide_points(panel: Panel, rate: float, rng: np.random.Generator) -> np.ndarray:
    return (rate > rng.random(panel.values.shape[::-1], dtype=np.float32).T) & ~panel.missing


def hide_blocks(
    panel: Panel,
    rate: float,
    lengths: tuple[int, int],
    rng: np.random.Generator,
    outage: bool = False,
) -> np.ndarray:
    """Blocks of ``lengths[0]`` to ``lengths[1]`` rows, in one feature or in all at once."""
    shape = (panel.n_rows, 1 if outage else panel.n_features)
    # Blocks overlap, so covering a share takes more of them than the share suggests.
    expected = -np.log1p(-rate) * shape[0] * shape[1] / np.mean(lengths)
    count = int(expected + rng.random())
    firsts = Cells(rng.integers(shape[0], size=count), rng.integers(shape[1], size=count))
    sizes = rng.integers(lengths[0], lengths[1] + 1, size=count)
    return paint_runs(shape, firsts, _within_series(panel, firsts, sizes)) & ~panel.missing


def hide_mixture(panel: Panel, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Points, short and long blocks, and outages: for data with no gaps of its own to copy."""
    longest = int(np.clip(panel.typical_length // 8, 2, 72))
    middle = max(longest // 6, 2)
    return (
        hide_points(panel, 0.35 * rate, rng)
        | hide_blocks(panel, 0.25 * rate, (2, middle), rng)
        | hide_blocks(panel, 0.3 * rate, (middle, longest), rng)
        | hide_blocks(panel, 0.1 * rate, (1, middle), rng, outage=True)
    )


class GapShapes:
    """The gaps of a panel, ready to be laid over its readings at other times.

    Gaps that open together in many features move together, which keeps outages. Short gaps that
    scattered losses would explain are laid as scattered cells: copied whole they would merge with
    the real ones and come out too long.
    """

    def __init__(self, panel: Panel, period: int | None = None) -> None:
        self.panel = panel
        self.period = period if period and 4 * period <= panel.n_rows else 1
        firsts, lengths = find_runs(panel, panel.wanted)
        is_sparse = panel.n_series > 1 and panel.missing.mean() > _SPARSE
        # A series that lacks a feature altogether has no gap to learn from.
        usable = lengths < panel.lengths[panel.series[firsts.rows]]
        self.is_empty = not usable.any() and not is_sparse
        self.scattered = 1.0
        if self.is_empty or is_sparse:
            self.lengths = lengths[:0]
            return
        firsts, lengths = firsts.pick(usable), lengths[usable]
        together = _opens_in_a_crowd(panel, firsts)
        self.weights = np.where(together, 1.0, 1 - _share_by_chance(lengths, lengths[~together]))
        self.firsts = firsts
        self.is_leading = panel.position[firsts.rows] == 0
        self.is_trailing = panel.remaining[firsts.rows] < lengths
        self.lengths = np.minimum(lengths, max(panel.typical_length // 4, 1, self.period))
        self.lengths = np.minimum(self.lengths, max(panel.n_rows // 25, 2, self.period))
        self.scattered = 1 - float(np.average(self.weights, weights=self.lengths))
        self.groups = np.where(together, firsts.rows, panel.n_rows + np.arange(len(lengths)))

    @property
    def long_gap(self) -> float:
        """The length of the gap that a typical missing cell lies in, scattered losses aside."""
        if self.scattered > 0.9:
            return 1.0
        return float(np.average(self.lengths, weights=self.weights * self.lengths))

    def hold_out(self, rng: np.random.Generator, rate: float | None = None) -> Holdout:
        """Readings to validate on: in gaps like the panel's own, and a tenth in other shapes."""
        rate = validation_rate(self.panel) if rate is None else rate
        mask, panel = self.hide(rate, rng, variety=0.1), self.panel
        # Every feature needs an error of its own to report, also where the gaps passed it by.
        counts = np.count_nonzero(~panel.missing, axis=0)
        is_short = (mask.sum(axis=0) < _FEWEST_HELD) & (counts >= 4 * _FEWEST_HELD)
        for feature in np.flatnonzero(is_short):
            readings = np.flatnonzero(~panel.missing[:, feature])
            mask[rng.choice(readings, _FEWEST_HELD, replace=False), feature] = True
        return Holdout.of(panel, _with_owners(panel, mask))

    def hide(
        self,
        rate: float,
        rng: np.random.Generator,
        variety: float = 0.0,
        used: np.ndarray | None = None,
    ) -> np.ndarray:
        """About ``rate`` of the readings, a share ``variety`` of them in gaps of other shapes.

        Cells that earlier masks ``used`` are avoided where the gaps' shapes allow.
        """
        panel = self.panel
        variety = 1.0 if self.is_empty else variety
        room = 1.0 if used is None else 1 - used.sum() / max(np.count_nonzero(~panel.missing), 1)
        own = rate * (1 - variety) / max(room, 0.2)
        mask = hide_points(panel, own * self.scattered, rng)
        if used is not None:
            mask &= ~used
        if variety:
            mask |= hide_mixture(panel, rate * variety, rng)
        if self.scattered < 0.999:
            mask |= self._copies(own * (1 - self.scattered), rng, used)
        return _with_owners(panel, _leave_something(panel, mask, rng))

    def _copies(self, rate: float, rng: np.random.Generator, used: np.ndarray | None) -> np.ndarray:
        panel = self.panel
        cover = -np.log1p(-rate) if used is None else rate
        needed = cover * panel.values.size / np.sum(self.weights * self.lengths)
        n_copies = int(np.ceil(needed))
        groups = np.unique(self.groups, return_inverse=True)[1]
        shape = (n_copies, groups.max() + 1)
        copy, run = np.nonzero(rng.random(shape)[:, groups] * n_copies < needed * self.weights)
        # Whole periods, so that gaps which keep hours still do.
        cycles = panel.n_rows // self.period
        shifts = rng.integers(cycles, size=shape)[copy, groups[run]] * self.period
        rows = (self.firsts.rows[run] + shifts) % (cycles * self.period)
        if panel.n_series > 1:
            # A late start or an early end is copied to the same end of another series.
            starts, stops = rows - panel.position[rows], rows + panel.remaining[rows] + 1
            rows = np.where(self.is_trailing[run], (stops - self.lengths[run]).clip(starts), rows)
            rows = np.where(self.is_leading[run], starts, rows)
        firsts = Cells(rows, self.firsts.features[run])
        lengths = _within_series(panel, firsts, self.lengths[run])
        if used is not None:
            is_fresh = ~used[rows + lengths // 2, firsts.features]
            firsts, lengths = firsts.pick(is_fresh), lengths[is_fresh]
        return paint_runs(panel.values.shape, firsts, lengths) & ~panel.missing


def _with_owners(panel: Panel, mask: np.ndarray) -> np.ndarray:
    """All the features that encode one reading follow the first of them."""
    if panel.owners is None:
        return mask
    return mask[:, np.searchsorted(panel.owners, panel.owners)] & ~panel.missing


def _within_series(panel: Panel, firsts: Cells, lengths: np.ndarray) -> np.ndarray:
    return np.minimum(lengths, panel.remaining[firsts.rows] + 1)


def _opens_in_a_crowd(panel: Panel, firsts: Cells) -> np.ndarray:
    """Whether more gaps open at a gap's first row than independent features would give."""
    counts = np.bincount(firsts.rows, minlength=panel.n_rows)
    usual = np.minimum(counts, np.median(counts) * 3 + 1).mean()
    crowd = min(usual + 4 * np.sqrt(usual) + 1, panel.n_features)
    return (counts[firsts.rows] >= crowd) & (panel.n_features > 1)


def _share_by_chance(lengths: np.ndarray, lone: np.ndarray) -> np.ndarray:
    """The share of gaps of each length that independent losses of single cells account for."""
    counts = np.bincount(lone, minlength=max(lengths.max(), 2) + 1)
    if not counts[1]:
        return np.zeros(len(lengths))
    # Under chance the counts fall geometrically, no slower than the mean length allows.
    decay = min(counts[2] / counts[1], 1 - 1 / lone.mean())
    by_chance = counts[1] * decay ** (lengths - 1.0)
    return np.minimum(by_chance / np.maximum(counts[lengths], 1), 1.0)


def _leave_something(panel: Panel, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Hide at least one reading if any can be spared, and never all of a feature's."""
    counts = (~panel.missing).sum(axis=0)
    mask[:, mask.sum(axis=0) >= counts] = False
    if not mask.any() and counts.max() > 1:
        spare = Cells.where(~panel.missing & (counts > 1))
        mask[spare.pick(rng.integers(len(spare.rows), size=1))] = True
    return mask

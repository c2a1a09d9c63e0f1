"""From an imputer's completions to the cells of a table that change."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import Cells
from .formats.table import Change, Edits
from .options import WriteOptions
from .reading.dataset import Dataset
from .reading.layout import Layout

_ENDS = ("lower", "upper")


def check_new_names(cells: Cells, layout: Layout, options: WriteOptions) -> None:
    endings = ["filled"] * options.flag + list(_ENDS) * bool(options.interval)
    for name in (f"{column}_{ending}" for column in layout.notations for ending in endings):
        if name in cells:
            raise ValueError(
                f"The file has a column {name!r} already. Rename it, or fill the original."
            )


def make_edits(
    data: Dataset, filled: np.ndarray, interval: Sequence[np.ndarray], options: WriteOptions
) -> tuple[Edits, pd.DataFrame]:
    """The edits, and how many of each feature's cells they fill and leave empty."""
    added, readings = np.flatnonzero(data.rows.is_added), data.X.to_numpy()
    changes = {name: Change(added, stamps) for name, stamps in data.rows.stamps.items()}
    counts = np.zeros((data.X.shape[1], 2), dtype=int)
    for name, target in data.targets.items():
        notation, feature = data.layout.notations[name], data.X.columns.get_loc(target.feature)
        rows = np.flatnonzero((target.slots >= 0) & ~target.is_locked)
        slots = target.slots[rows]
        new, old, is_gap = (
            filled[:, feature][slots],
            readings[:, feature][slots],
            np.isnan(target.values[rows]),
        )
        # A reading changes only where the imputer was asked to replace suspects.
        is_fill = ~np.isnan(new) & (is_gap | (new != old))
        counts[feature] += is_fill.sum(), (is_gap & ~is_fill).sum()
        fills = rows[is_fill]
        changes[name] = Change(fills, pa.array(notation.round(new[is_fill])), notation)
        if options.flag:
            flags = np.zeros(len(target.slots), dtype=np.int8)
            flags[fills] = 1
            steps = np.flatnonzero(target.slots >= 0)
            changes[f"{name}_filled"] = Change(steps, pa.array(flags[steps]))
        for ending, ends in zip(_ENDS if options.interval else (), interval, strict=False):
            values = target.values.copy()
            values[fills] = notation.round(ends[slots[is_fill], feature])
            known = np.flatnonzero(~np.isnan(values))
            changes[f"{name}_{ending}"] = Change(known, pa.array(values[known]), notation)
    return Edits(data.rows, changes), pd.DataFrame(counts, data.X.columns, ["filled", "left empty"])

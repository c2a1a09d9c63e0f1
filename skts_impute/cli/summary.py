"""What a command tells of the table that it read, and of what it filled."""

import shlex
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import gaps
from .console import say
from .options import Options
from .reading.dataset import Dataset

_MOST_NAMED = 12
_SUSPECTS = ["markers", "spikes", "stuck"]
ERRORS = "Errors are mean absolute errors on hidden readings, in each column's units"


def describe(data: Dataset, place: str, is_sample: bool = False) -> list[str]:
    """How the table was read. Of a folder's sample, only what holds for all of it."""
    layout, times = data.layout, data.X.index.get_level_values("time")
    span = f", from {times.min()} to {times.max()}" * (not is_sample)
    span += f", every {step}" if (step := data.step) else ""
    lines = [f"Table: {place}"]
    if layout.column_times:
        lines.append(f"Time: the columns{span}; each row is a series")
    elif layout.time:
        lines.append(f"Time: {' + '.join(layout.time.columns)}{span}")
    else:
        lines.append("Time: none, so the order of the rows")
    if layout.series:
        count = f"{data.X.index.codes[0].max() + 1:,}, " * (not is_sample)
        lines.append(f"Series: {count}by {' + '.join(layout.series)}")
    if layout.row_type:
        lines.append(f"Blanks stay in rows whose {layout.row_type} never reads that column.")
    roles: dict[str, list[str]] = {}
    for name, role in layout.others.items():
        roles.setdefault(role, []).append(name)
    if roles:
        groups = (f"{listed(names)} ({role})" for role, names in roles.items())
        lines.append(f"Left as they are: {'; '.join(groups)}")
    if data.idle_lines:
        lines.append(f"Rows without a time, left as they are: {listed(data.idle_lines)}")
    if n_added := np.count_nonzero(data.rows.is_added):
        lines.append(f"Added {n_added:,} rows for absent time steps.")
    return lines


def listed(items: list[Any]) -> str:
    more = f" and {len(items) - _MOST_NAMED:,} more" * (len(items) > _MOST_NAMED)
    return ", ".join(map(str, items[:_MOST_NAMED])) + more


@dataclass(frozen=True, eq=False)
class Survey:
    """Each feature's gaps, kind and suspect readings; and the markers, as --missing takes them."""

    table: pd.DataFrame
    markers: list[str]

    @classmethod
    def of(cls, X: pd.DataFrame, kinds: dict[str, Any]) -> Self:
        table = gaps.summary(X, kinds=kinds)
        marked, markers = table.index[table["markers"] > 0], []
        reasons = gaps.suspect(X[marked], kinds=None) if len(marked) else {}
        found = {name: X[name][reasons[name] == "marker"].unique() for name in marked}
        for value in np.unique(np.concatenate([[], *found.values()])):
            names = [name for name in found if value in found[name]]
            # What marks a gap in one column may be a reading in another.
            is_reading = (X.drop(columns=names) == value).any(axis=None)
            markers += [f"{x}={value:.15g}" for x in names] if is_reading else [f"{value:.15g}"]
        return cls(table, markers)

    def advice(self, outliers: str) -> list[str]:
        if not self.markers or outliers == "replace":
            return []
        names = self.table.index[self.table["markers"] > 0]
        return [
            f"Markers stand in {listed(list(names))}. To fill them, pass "
            f"--missing {shlex.join(self.markers)}"
        ]

    def of_fill(self, imputer: Any, counts: pd.DataFrame) -> pd.DataFrame:
        """With the cells filled and left empty, and the error to expect."""
        suspects = self.table[_SUSPECTS]
        table = self.table[["kind"]].join([counts, suspects.loc[:, suspects.any()]])
        if imputer.expected_error_ is None:
            return table
        names = ["expected error", "linear interpolation"]
        return table.join(imputer.expected_error_.set_axis(names, axis=1))


def as_text(table: pd.DataFrame) -> str:
    return table.to_string(float_format="{:.4g}".format, na_rep="-")


def conclude(facts: list[str], table: pd.DataFrame, options: Options) -> None:
    say("\n".join(facts))
    draws = f" and {options.write.draws} draws" * bool(options.write.draws)
    say(
        f"Filled {table['filled'].sum():,} cells by the method {options.model.method}, "
        f"and wrote {options.write.output}{draws}."
    )
    is_notable = table.filter(["filled", "left empty", *_SUSPECTS]).any(axis=1)
    if is_notable.any():
        say(f"{ERRORS}:\n{as_text(table[is_notable])}")

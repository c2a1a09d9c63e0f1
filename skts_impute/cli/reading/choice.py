"""Choose a table's time among the candidates, or say which option would settle it."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from .. import cells as arrow
from ..cells import Cells
from ..options import ReadOptions
from .candidates import Candidates
from .names import is_plainly_time, names_time
from .numbers import looks_like_number
from .order import Ordering
from .source import Source, named_columns
from .times import Formatted, Time, doubt_of

#: A column of dates in fewer of the rows tells when something happened, not when a row was read.
_FEWEST_DATED = 0.25


def find_order(
    source: Source, options: ReadOptions, wanted: list[str], is_wide: bool
) -> tuple[Time | None, list[str], np.ndarray]:
    """The time, the columns that tell series apart, and the rows that have a time."""
    cells, n_rows = source.cells, len(source.lines)
    given = named_columns(cells, "--series", options.series)
    chosen = named_columns(cells, "--time", options.time)
    timeless = None, given, np.arange(n_rows)
    if options.time and not chosen:
        return timeless
    free = {name: cells[name] for name in chosen or cells if name not in given + wanted or chosen}
    trials = []
    for time in _times_to_try(free, chosen, options):
        trial = Ordering.of(time, cells)
        is_meant = chosen or is_plainly_time(time.columns[0])
        if len(trial.rows) < (1 if is_meant else _FEWEST_DATED * n_rows):
            continue
        rest = [name for name in cells if name not in (*time.columns, *given, *wanted)]
        series = given if options.series or len(trial.rows) < 2 else trial.find_series(rest)
        if trial.is_proven(series) and not (is_wide and trial.stamps.nunique() < 3):
            return _trusted(time), series, trial.rows
        trials.append((trial, series, rest))
    if is_wide:
        return timeless
    for trial, series, _ in trials:
        if trial.is_shuffled(series) or (chosen and not trial.disorder(series).repeats):
            return _trusted(trial.time), series, trial.rows
    for trial, series, rest in trials:
        if chosen or trial.is_evident:
            raise ValueError(trial.explain_repeats(series, rest, source.lines))
    tried = {name for trial, *_ in trials for name in trial.time.columns}
    for name in chosen or [x for x in free if x not in tried and _seems_time(x, cells[x])]:
        if (examples := arrow.sample(cells[name])) or chosen:
            raise ValueError(
                f"No time can be read from {' + '.join(chosen or [name])}, which holds "
                f"{examples[:2]}. Give its spelling with --time-format, such as '%d%m%y %H%M', or "
                "go by the order of the rows with --time none."
            )
    if options.time_format:
        raise ValueError(f"No column has the --time-format {options.time_format!r}. Name --time.")
    return timeless


def _seems_time(name: str, column: pa.Array) -> bool:
    """Whether a column would tell the time, if only its spelling were known."""
    texts = set(arrow.sample(column, 20))
    pattern = r"\d" if names_time(name) else r"^.{,25}(\d:\d\d|\d\W+[^\W\d]{3,}\W+(19|20)\d\d)"
    dated = [text for text in texts if re.search(pattern, text) and not looks_like_number(text)]
    return is_plainly_time(name) or len(dated) > max(len(texts) / 2, 2)


def _times_to_try(cells: Cells, chosen: list[str], options: ReadOptions) -> Iterator[Time]:
    if options.time_format:
        groups = [chosen] if chosen else [[x] for x in cells if arrow.is_scalar(cells[x])]
        return (Formatted(names, options.time_format) for names in groups)
    found = Candidates(cells, options.dayfirst, are_chosen=bool(chosen))
    return (time for time in found if set(time.columns) >= set(chosen))


def _trusted(time: Time) -> Time:
    if doubt := doubt_of(time):
        raise ValueError(doubt)
    return time


def check_first_row(source: Source, time: Time | None, options: ReadOptions) -> None:
    """Without a header, only a date shows that the first row is one of the table's."""
    if source.has_header or options.header is not None:
        return
    if time is None or time.read(source.cells).dtype.kind != "M":
        raise ValueError(
            f"Row {source.lines[0]} has neither names nor a date. If it holds readings, pass "
            f"--header 0; if it names the columns, --header {source.lines[0]}."
        )

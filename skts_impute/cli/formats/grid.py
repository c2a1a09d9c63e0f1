"""Find the table among the lines of a text file or the rows of a sheet."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ..cells import BLANKS, spread
from ..options import ReadOptions
from ..reading.dates import times_in_names
from ..reading.names import names_time
from ..reading.numbers import looks_like_number
from ..reading.source import NoTableError
from ..reading.spellings import looks_like_time
from .table import unique_labels

#: What a cell holds.
_BLANK, _WORD, _NUMBER, _TIME = range(4)
_VALUES = (_NUMBER, _TIME)
_COLUMNS_TO_JUDGE, _LINES_TO_JUDGE, _MOST_SECTIONS = 40, 100, 1000
#: A header names at least this share of the columns that the rows use.
_NAMED_SHARE = 0.6
#: So many rows in a run begin a table; fewer may be a line of its preamble.
_SHORTEST_RUN = 3


@dataclass(frozen=True, eq=False)
class Extent:
    """The table's line of names, if it has one, and its rows.

    ``shift`` is the number of fields that the header lacks at its start, as R writes it.
    """

    header: int | None
    names: list[str]
    rows: np.ndarray
    shift: int = 0

    def describe(self, numbers: np.ndarray) -> str:
        header = "no header" if self.header is None else f"header in row {numbers[self.header]}"
        return f"rows {numbers[self.rows[0]]} to {numbers[self.rows[-1]]}, {header}"


class Grid:
    """Lines of cells.

    Parameters
    ----------
    line : callable
        Gives the text of each cell in a line.
    widths, counts : ndarray
        For each line, how many fields it has, and how many of them are not empty.
    """

    def __init__(
        self,
        line: Callable[[int], list[str]],
        widths: np.ndarray,
        counts: np.ndarray,
        options: ReadOptions,
    ) -> None:
        self._line, self._widths, self._counts = cache(line), widths, counts
        self._header = options.header
        self._used = np.flatnonzero(counts)
        markers = {x.lower() for x in (*options.missing, *options.keep) if not looks_like_number(x)}
        self._kinds = cache(
            lambda at: [
                _BLANK if cell.lower() in markers else _kind(cell)
                for cell in self._line(at)[:_COLUMNS_TO_JUDGE]
            ]
        )

    def find_table(self) -> Extent:
        """The table under the line that ``--header`` names, or else the longest one."""
        header = self._header - 1 if self._header else None
        if len(self._used) < 2:
            raise NoTableError("The file has no rows under a header. Give it both.")
        if header is not None:
            self._used = self._used[self._used > header]
            if not len(self._used):
                raise NoTableError(f"The file has no rows under --header {header + 1}.")
        lines = self._section(first=header is not None)
        self._used = lines
        if self._header is None:
            header = self._find_header(lines)
        lines = lines[self._find_start(lines) :] if header is None else lines[lines > header]
        first, last = (next(filter(self._is_row, x), None) for x in (lines, lines[::-1]))
        if first is None or last is None:
            raise NoTableError("The file has no rows under its header. Check --header.")
        names, shift = self._names(header, lines[(lines >= first) & (lines <= last)])
        # A bare line is spacing; one with every field, though empty, may be a step with no reading.
        is_row = (self._counts > 0) | (self._widths >= len(names))
        return Extent(header, names, first + np.flatnonzero(is_row[first : last + 1]), shift)

    def _section(self, first: bool) -> np.ndarray:
        """The lines of one table. Another begins where new names follow an empty line."""
        used, starts, seen = self._used, [0], set()
        places = np.flatnonzero(np.diff(used[:-1]) > 1) + 1
        for place in [0, *places] if len(places) < _MOST_SECTIONS else []:
            for at in range(place, min(place + 2, len(used) - 1)):  # a title may come first
                if self._heads(used[at], used[at + 1]):
                    starts += [place] * (tuple(self._line(used[at])) not in seen)
                    seen.add(tuple(self._line(used[at])))
                    break
        sections = [lines for lines in np.split(used, starts[1:]) if len(lines)]
        return sections[0] if first else max(sections, key=self._count_values)

    def _heads(self, at: int, below: int) -> bool:
        kinds = self._kinds(at)
        is_wide = self._counts[at] >= max(2, _NAMED_SHARE * self._counts[below])
        is_alike = abs(self._widths[at] - self._widths[below]) <= 1
        has_values = any(kind in _VALUES for kind in self._kinds(below))
        return is_wide and is_alike and has_values and max(kinds) == _WORD

    def _count_values(self, lines: np.ndarray) -> float:
        some = lines[spread(len(lines), 20)]
        return len(lines) * np.mean([sum(k in _VALUES for k in self._kinds(at)) for at in some])

    @cached_property
    def _body(self) -> list[int]:
        """Typical rows: those of the width that most of the values stand in."""
        lines = self._used[spread(len(self._used), _LINES_TO_JUDGE)].tolist()
        weights: Counter[int] = Counter()
        for at in lines:
            weights[self._widths[at]] += self._weight(at)
        width = max(weights, key=lambda width: (weights[width], width))
        body = [at for at in lines if self._widths[at] == width]
        return [at for at in body if self._weight(at)] or body

    @property
    def _width(self) -> int:
        return self._widths[self._body[0]]

    def _weight(self, at: int) -> int:
        is_comment = self._line(at)[0].startswith("#")
        return 0 if is_comment else sum(kind in _VALUES for kind in self._kinds(at)) ** 2

    @cached_property
    def _typical(self) -> dict[int, int]:
        """What each column holds in the rows, for the columns of numbers and times."""
        votes: dict[int, Counter[int]] = {}
        for at in self._body:
            for place, kind in enumerate(self._kinds(at)):
                votes.setdefault(place, Counter())[kind] += self._weight(at) * (kind != _BLANK)
        typical = {place: each.most_common(1)[0] for place, each in sorted(votes.items())}
        return {place: kind for place, (kind, n) in typical.items() if n and kind in _VALUES}

    @cached_property
    def _anchor(self) -> int | None:
        """The column that every row has a value in: the time, or else the first of numbers."""
        shares = {
            place: np.mean([self._kinds(at)[place] == kind for at in self._body])
            for place, kind in self._typical.items()
        }
        return min(shares, key=lambda x: (shares[x] < 0.5, self._typical[x] != _TIME), default=None)

    def _at(self, at: int, place: int) -> int:
        return self._kinds(at)[place] if place < len(self._kinds(at)) else _BLANK

    def _is_row(self, at: int) -> bool:
        """Whether a line is no title, comment, line of units or footer."""
        if self._anchor is None:
            return True
        kinds = [self._at(at, place) for place in self._typical]
        is_wordy = _WORD in kinds and not any(kind in _VALUES for kind in kinds)
        is_note = self._line(at)[0].startswith("#") or (
            self._widths[at] == 1 < self._width and self._kinds(at) == [_WORD]
        )
        has_no_time = self._typical[self._anchor] == _TIME and self._at(at, self._anchor) == _WORD
        return not (is_wordy or is_note or has_no_time)

    def _is_typical(self, at: int) -> bool:
        """Whether a line is a row, with a time if the rows have one."""
        if self._anchor is None or not self._is_row(at):
            return self._is_row(at)
        if self._typical[self._anchor] == _TIME:
            return self._at(at, self._anchor) == _TIME
        kinds = [self._at(at, place) for place in self._typical]
        return _NUMBER in kinds and self._at(at, self._anchor) != _WORD

    def _find_start(self, lines: np.ndarray) -> int:
        """The place among the lines at which typical rows begin to follow one another."""
        start = run = 0
        for place, at in enumerate(lines):
            is_full = self._widths[at] >= _NAMED_SHARE * self._width
            run = run + 1 if is_full and self._is_typical(at) else 0
            start = place - run + 1 if run else start
            if run == _SHORTEST_RUN:
                break
        return start

    def _find_header(self, lines: np.ndarray) -> int | None:
        """The most telling of the lines that stand together above the rows."""
        start = self._find_start(lines)
        found: list[int] = []
        for at in lines[:start][::-1].tolist():
            if found and not self._counts[at + 1]:
                break
            # Only right above the rows is a line that lacks some names still their header.
            is_wide = self._widths[at] >= self._width - 2 or at == lines[start - 1]
            found += [at] * bool(is_wide and self._may_name(at))
        if not found:
            return lines[start] if self._is_named_by_numbers(lines[start]) else None
        # A logger that starts again writes its names again.
        names = self._line(max(reversed(found), key=self._score))
        return next(at for at in lines if self._line(at) == names)

    def _may_name(self, at: int) -> bool:
        counts = self._counts[self._body]
        fewest = min(_NAMED_SHARE * np.median(counts), counts.max() - 1)
        if not fewest <= self._counts[at] <= 1.1 * self._width + 1:
            return False
        is_worded = not self._is_row(at) or self._at(at, self._anchor or 0) == _WORD
        return is_worded or self._is_named_by_numbers(at)

    def _score(self, at: int) -> float:
        """Names differ from one another, are as many as the columns, and often mention time."""
        cells = self._line(at)
        is_exact = self._widths[at] - (cells[0] == "#") == self._width
        distinct = {cell for cell in cells[:_COLUMNS_TO_JUDGE] if cell.lower() not in BLANKS}
        has_time = any(names_time(x) or "YY" in x for x in distinct) or bool(times_in_names(cells))
        return (
            sum(1 if _kind(cell) == _WORD else 0.5 for cell in distinct) + 2 * has_time + is_exact
        )

    def _is_named_by_numbers(self, at: int) -> bool:
        """Years, station codes and wavelengths are names; a date or a fraction is a reading."""
        cells = [cell for cell in self._line(at) if cell]
        has_fraction = any(_kind(x) == _NUMBER and not x.isdigit() for x in cells)
        is_dated = _TIME in self._kinds(at)
        are_names = not has_fraction and not is_dated and len(set(cells)) == len(cells)
        return are_names or bool(times_in_names(cells))

    def _names(self, header: int | None, rows: np.ndarray) -> tuple[list[str], int]:
        some = rows[spread(len(rows), _LINES_TO_JUDGE)]
        lengths = [len(_trimmed(self._line(at))) for at in some if self._is_row(at)]
        if header is None or not self._counts[header]:
            return unique_labels([""] * max(lengths)), 0
        names = list(self._line(header))
        if names[0] == "#" and len(names) > self._widths[some].max():
            del names[0]  # the mark of a comment, set apart like a field
        names[0] = names[0].lstrip("# ") or names[0]
        shift = int(min(lengths) > len(names) or np.median(lengths) == len(names) + 1)
        shift &= not (names_time(names[0]) and self._anchor == 0 and self._typical.get(1) != _TIME)
        width = max(len(_trimmed(names)) + shift, min(max(lengths), len(names) + shift))
        width = max(width, min(lengths)) if min(lengths) == len(names) + 1 else width
        return unique_labels([*[""] * shift, *names, ""][:width]), shift


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell), default=0)]


def _kind(cell: str) -> int:
    if cell.lower() in BLANKS:
        return _BLANK
    return _NUMBER if looks_like_number(cell) else _TIME if looks_like_time(cell) else _WORD

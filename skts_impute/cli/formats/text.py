"""CSV and its kin."""

import codecs
import re
from pathlib import Path

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..cells import TEXT, flags, spread
from ..console import shield, unshield
from ..options import ReadOptions
from ..reading.source import Source
from .fields import Fields
from .grid import Grid
from .style import Style, joined
from .table import Edits

_DELIMITERS = [",", ";", "\t", "|"]
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 30, 8000
_BYTE_ORDER_MARK = "\ufeff"


class TextTable:
    """Delimited text. Every byte outside the fields that change is copied."""

    def __init__(self, options: ReadOptions) -> None:
        path = options.input
        text, self._encoding = _read_text(path, options.encoding)
        self._mark = _BYTE_ORDER_MARK * text.startswith(_BYTE_ORDER_MARK)
        text = text.removeprefix(_BYTE_ORDER_MARK)
        self._newline = next(iter(re.findall(r"\r\n?|\n", text[-10_000:])[-1:]), "\n")
        self._ending = "" if text.endswith(("\r", "\n")) else self._newline
        self._delimiter = _find_delimiter(text)
        self._fields = fields = Fields.split((text + self._ending).encode(), self._delimiter)

        counts = fields.counts()
        numbers = np.arange(1, len(counts) + 1)
        grid = Grid(fields.record, fields.widths, counts, options)
        self._extent = extent = grid.find_table()
        cells = {name: fields.column(at, extent.rows) for at, name in enumerate(extent.names)}
        self.source = Source(
            cells, numbers[extent.rows], self._delimiter, has_header=extent.header is not None
        )
        self.place = extent.describe(numbers)
        self._check_widths(path)

    def _check_widths(self, path: Path) -> None:
        """A row with too many fields, or too few between spaces, has some in the wrong column."""
        rows, width = self._extent.rows, len(self._extent.names)
        widths = self._fields.widths[rows]
        is_odd = (widths < width) & (self._delimiter == " ")
        for place in range(width, widths.max()):
            is_odd |= flags(pc.not_equal(self._fields.column(place, rows), ""))
        for at in rows[is_odd]:
            cells = self._fields.record(at)
            is_dated = any(cell[:1].isdigit() for cell in cells[:2])
            if is_dated and any(cells[width:]):
                raise ValueError(
                    f"Row {at + 1} of {path} has more fields than the {width} of the header. "
                    f"Quote any {self._delimiter!r} inside a value, or check --header."
                )
            if is_dated and len(cells) < width and not self._is_aligned(at):
                raise ValueError(
                    f"Row {at + 1} of {path} has fewer fields than the {width} of the header, and "
                    "spaces do not show which it lacks. Write NA there, or check --header."
                )

    def _is_aligned(self, at: int) -> bool:
        """Whether a short row's fields end where those of a full row do."""
        rows, firsts = self._extent.rows, self._fields.firsts
        full = rows[self._fields.widths[rows].argmax()]
        own, model = (self._fields.raw(np.arange(firsts[x], firsts[x + 1])) for x in (at, full))
        return all(
            len(a.rstrip() or a) == len(b) for a, b in zip(own, model, strict=False) if a.strip()
        )

    def write(self, path: Path, edits: Edits) -> None:
        names = list(dict.fromkeys([*self._extent.names, *edits.changes]))
        styles = {name: self._style(name) for name in names}
        texts = {name: styles[name].apply(each.texts()) for name, each in edits.changes.items()}
        splices = self._changes_to_old_rows(edits, texts, styles)
        if edits.rows.is_added.any():
            splices.append(self._added_rows(edits, texts, styles))
        starts, stops, new = zip(*splices, strict=True)
        data = self._fields.spliced(np.hstack(starts), np.hstack(stops), pa.concat_arrays(new))
        text = self._mark + unshield(data.decode().removesuffix(self._ending))
        with pa.output_stream(path) as file:
            file.write(text.encode(self._encoding, "surrogateescape"))

    def _changes_to_old_rows(
        self, edits: Edits, texts: dict[str, pa.Array], styles: dict[str, Style]
    ) -> list[tuple[np.ndarray, np.ndarray, pa.Array]]:
        fields, extent, rows = self._fields, self._extent, edits.rows
        records, width = extent.rows[rows.sources], len(extent.names)
        widths = np.minimum(fields.widths[records], width)
        # A short row gets the fields that it lacks, as far as the last that is written in it.
        needed = np.zeros(len(records), dtype=int)
        for place, name in enumerate(styles):
            if name in texts:
                needed[edits.changes[name].rows] = place + 1
        if len(styles) > width:
            needed[fields.widths[records] >= min(width, 2)] = len(styles)
        short = np.flatnonzero((needed > widths) & ~rows.is_added)
        ends = fields.spans(fields.firsts[records[short]] + widths[short] - 1)[1]

        splices = [(ends[:0], ends[:0], pa.array([], TEXT))]
        for place, name in enumerate(styles):
            changed = edits.changes[name].rows if name in texts else short[:0]
            new = texts.get(name, pa.array([], TEXT))
            exists = (place < widths[changed]) & ~rows.is_added[changed]
            spans = fields.spans(fields.firsts[records[changed[exists]]] + place)
            splices.append((*spans, new.filter(exists)))
            lacks = (widths[short] <= place) & (place < needed[short])
            new = _looked_up(short[lacks], changed, new, styles[name].empty)
            splices.append((ends[lacks], ends[lacks], joined("", new, between=self._delimiter)))
        if len(styles) > width and extent.header is not None:
            first, n_fields = fields.firsts[extent.header], fields.widths[extent.header]
            raw = fields.raw(first + np.arange(n_fields))
            last = min(
                width - extent.shift + (raw[0].strip() == "#" and n_fields > width), n_fields
            )
            style = Style.of(raw[last - 1 : last], self._delimiter)
            new = style.apply(pa.array(list(styles)[width:], TEXT))
            end = fields.spans(np.full(len(new), first + last - 1))[1]
            splices.append((end, end, joined("", new, between=self._delimiter)))
        return splices

    def _added_rows(
        self, edits: Edits, texts: dict[str, pa.Array], styles: dict[str, Style]
    ) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        fields, rows = self._fields, edits.rows
        added, records = np.flatnonzero(rows.is_added), self._extent.rows[rows.sources]
        columns = []
        for place, name in enumerate(styles):
            if name in rows.copied and (fields.widths[records[added]] > place).all():
                columns.append(pa.array(fields.raw(fields.firsts[records[added]] + place), TEXT))
            elif name in texts:
                changed = edits.changes[name].rows
                columns.append(_looked_up(added, changed, texts[name], styles[name].empty))
            else:
                columns.append(pa.array([styles[name].empty] * len(added), TEXT))
        n_trailing = max(fields.widths[records[added[0]]] - len(self._extent.names), 0)
        lines = joined(*columns, *[""] * n_trailing, between=self._delimiter)
        above = np.maximum.accumulate(np.where(rows.is_added, 0, records))[added]
        starts = fields.bounds[fields.firsts[above + 1]]
        return starts, starts, joined(lines, self._newline, between="")

    def _style(self, name: str) -> Style:
        fields, names = self._fields, self._extent.names
        if name not in names:
            return Style(delimiter=self._delimiter)
        place, rows = names.index(name), self._extent.rows
        rows = rows[spread(len(rows), 30)]
        rows = rows[fields.firsts[rows] + place < fields.firsts[rows + 1]]
        return Style.of(fields.raw(fields.firsts[rows] + place), self._delimiter)


def _looked_up(wanted: np.ndarray, rows: np.ndarray, texts: pa.Array, otherwise: str) -> pa.Array:
    if not len(wanted):
        return texts[:0]
    return pc.fill_null(texts.take(pc.index_in(pa.array(wanted), pa.array(rows))), otherwise)


def _read_text(path: Path, encoding: str) -> tuple[str, str]:
    """The text, and the encoding that writes it back as it was."""
    with pa.input_stream(path) as file:
        data = file.read()
    try:
        if codecs.lookup(encoding).name == "utf-16":  # which would write this machine's byte order
            encoding = "utf-16-be" if data.startswith(codecs.BOM_UTF16_BE) else "utf-16-le"
        # Bytes of another 8-bit encoding pass through untouched.
        text = data.decode(encoding, "surrogateescape")
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"{path} cannot be read with --encoding {encoding}: {error}.") from error
    if "\0" in text:
        raise ValueError(f"{path} is not {encoding} text. If it is text, try --encoding utf-16.")
    return shield(text), encoding


def _find_delimiter(text: str) -> str:
    """That of the lines with numbers in the later half, since a preamble may be prose."""
    middle = max(min(len(text) // 2, len(text) - _SNIFFED_CHARACTERS), 0)
    lines = re.split(r"\r\n?|\n", text[middle : middle + _SNIFFED_CHARACTERS])
    lines = lines[1:-1] or lines if middle else lines
    rows = [line for line in lines if re.search(r"\d", line) and not line.startswith("#")]
    rows = (rows or lines)[-_SNIFFED_LINES:]
    rows = rows[len(rows) // 2 :] if len(rows) > 6 else rows
    if (
        all(re.fullmatch(r"-?\d+(,\d+)?", row) for row in rows)
        and "," not in text.partition("\n")[0]
    ):
        return ";"  # one column, with decimal commas
    usual = [mark for mark in _DELIMITERS if 2 * sum(mark in row for row in rows) > len(rows)]
    if not usual:
        return " " if 2 * sum(" " in row.strip() for row in rows) > len(rows) else ","
    found = len(usual) > 1 and clevercsv.Sniffer().sniff("\n".join(rows), delimiters=usual)
    return (found and found.delimiter) or usual[-1]

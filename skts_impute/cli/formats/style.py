"""How a column of delimited text quotes and pads its fields."""

from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from ..cells import BLANKS, TEXT


@dataclass(frozen=True, kw_only=True)
class Style:
    """The quotes and the padding of a column's fields."""

    delimiter: str
    is_quoted: bool = False
    width: int = 0
    indent: int = 0

    @classmethod
    def of(cls, raw: list[str], delimiter: str) -> Self:
        used = [text for text in raw if text.strip(' "').lower() not in BLANKS]
        indents = [len(text) - len(text.lstrip(" ")) for text in used or raw]
        widths = {len(text) for text in used or raw}
        is_aligned = any(indents) and len(widths) == 1
        return cls(
            delimiter=delimiter,
            is_quoted=2 * sum(text.lstrip().startswith('"') for text in used) > len(used),
            width=widths.pop() if is_aligned else 0,
            indent=0 if is_aligned else min(indents, default=0),
        )

    @property
    def empty(self) -> str:
        # Between spaces an empty field would vanish.
        return ("NA" if self.delimiter == " " else "").rjust(self.width)

    def apply(self, texts: pa.Array) -> pa.Array:
        needs_quotes = pc.match_substring_regex(texts, f'["\r\n{self.delimiter}]')
        if self.is_quoted or needs_quotes.true_count:
            quoted = joined('"', pc.replace_substring(texts, '"', '""'), '"', between="")
            texts = quoted if self.is_quoted else pc.if_else(needs_quotes, quoted, texts)
        if self.indent:
            return joined(" " * self.indent, texts, between="")
        return pc.utf8_lpad(texts, self.width) if self.width else texts


def joined(*parts: pa.Array | str, between: str) -> pa.Array:
    parts = tuple(pa.scalar(x, TEXT) if isinstance(x, str) else x for x in (*parts, between))
    return pc.binary_join_element_wise(*parts)

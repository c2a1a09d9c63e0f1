"""Messages to the user, and the bytes of a file that its encoding does not explain."""

import re
import sys

#: Arrow takes no lone surrogate, so each such byte stands in the last plane of private use.
UNDECODED = re.compile("[\U0010dc80-\U0010dcff]")
_SURROGATE = re.compile("[\udc80-\udcff]")
_SHIFT = 0x100000


def shield(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub(lambda x: chr(ord(x[0]) + _SHIFT), text)


def unshield(text: str) -> str:
    return text if text.isascii() else UNDECODED.sub(lambda x: chr(ord(x[0]) - _SHIFT), text)


def legible(text: str) -> str:
    return UNDECODED.sub("\N{REPLACEMENT CHARACTER}", text)


def say(text: str) -> None:
    print(legible(text), file=sys.stderr)

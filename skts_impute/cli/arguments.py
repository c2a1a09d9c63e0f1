"""From the command line to typed options."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from .options import DEFAULT_COVERAGE, METHODS, ModelOptions, Options, ReadOptions, WriteOptions

_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See --help.\n")


def parse(arguments: Sequence[str] | None) -> tuple[str, Options]:
    """The command, and its options."""
    given = vars(_build_parser().parse_args(arguments))
    given |= {name: dict(given[name]) for name in ("kinds", "minima", "maxima") if name in given}

    def picked(group: Any) -> Any:
        return group(**{x.name: given[x.name] for x in fields(group) if x.name in given})

    options = Options(picked(ReadOptions), picked(ModelOptions), picked(WriteOptions))
    return given["command"], options


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="skts-impute", description="Fill the gaps in time series.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    fill = _add_command(commands, "fill", "write a copy of a file with its gaps filled")
    add = fill.add_argument
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="never the same as IN")
    add("--method", choices=METHODS, metavar="NAME", help=", ".join(METHODS))
    add("--max-gap", metavar="LENGTH", help="leave longer gaps empty: steps, or a time such as 6h")
    add("--inside", action="store_true", help="fill only between readings")
    add("--causal", action="store_true", help="let no fill see a later row")
    add("--train-until", metavar="TIME", help="learn only from the rows up to this time")
    add("--flag", action="store_true", help="add a COLUMN_filled column of 0 and 1 for each column")
    add(
        "--interval",
        type=float,
        nargs="?",
        const=DEFAULT_COVERAGE,
        metavar="SHARE",
        help="add COLUMN_lower and COLUMN_upper, which hold the truth this often (0.9)",
    )
    add("--draws", type=int, metavar="N", help="also write N plausible completions, as OUT-1 ...")
    add("--report", type=Path, metavar="HTML", help="write a page of pictures and errors")
    add("--scheduler", metavar="ADDRESS", help="for a folder: a Dask address, threads or processes")

    check = _add_command(commands, "check", "say how a file is read, and fill nothing")
    check.add_argument("--report", type=Path, metavar="HTML", help="say it in pictures too")

    compare = _add_command(commands, "compare", "rank the methods on readings hidden from a file")
    compare.add_argument(
        "--methods",
        nargs="+",
        choices=METHODS,
        metavar="NAME",
        help=f"of {', '.join(METHODS)}; by default all the quick ones",
    )
    demo = commands.add_parser(
        "demo", help="fill real pedestrian counts, and put a forest after them"
    )
    demo.set_defaults(input=Path())
    return parser


def _add_command(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    command = commands.add_parser(
        name,
        help=summary,
        description=f"{summary.capitalize()}.",
        argument_default=argparse.SUPPRESS,
    )
    kinds = "a CSV, TSV, Parquet or xlsx file" + ", or a folder of Parquet" * (name == "fill")
    command.add_argument("input", type=Path, metavar="IN", help=kinds)

    add = command.add_argument_group("what the file holds").add_argument
    add("--time", metavar="COLUMN", help="the columns that tell the time, or 'none'", **_SEVERAL)
    add("--series", metavar="COLUMN", help="those that tell series apart, or 'none'", **_SEVERAL)
    add("--columns", metavar="COLUMN", help="read and fill these, and only these", **_SEVERAL)
    add("--missing", metavar="MARKER", help="such as -200, ERR or COLUMN=99", **_SEVERAL)
    add("--keep", metavar="WORD", help="leave cells with these words as they are", **_SEVERAL)
    add("--every", nargs="?", const="auto", metavar="STEP", help="add absent steps: 15min, 1M")

    add = command.add_argument_group("where the file is ambiguous").add_argument
    add("--header", type=int, metavar="N", help="the row of the names; 0 if there is none")
    add("--time-format", metavar="FORMAT", help="as for strptime, such as '%%d%%m%%y %%H%%M'")
    add("--dayfirst", action="store_const", const=True, help="01/02 is 1 February")
    add("--monthfirst", action="store_const", const=False, dest="dayfirst", help="or 2 January")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", help="of a text file, such as utf-16 or gbk (utf-8)")
    add("--sheet", metavar="NAME", help="of a workbook (the first visible one)")

    add = command.add_argument_group("what the readings can be").add_argument
    kind = {"type": _assignment(str), "metavar": "COLUMN=KIND", **_SEVERAL}
    bound = {"type": _assignment(float), "metavar": "[COLUMN=]NUMBER", **_SEVERAL}
    add(
        "--kind",
        dest="kinds",
        help="real, positive, cumulative, static, intermittent, category, circular[:PERIOD]",
        **kind,
    )
    add("--min", dest="minima", help="fill nothing lower", **bound)
    add("--max", dest="maxima", help="fill nothing higher", **bound)
    add("--outliers", choices=["distrust", "replace", "trust"], help="suspect readings (distrust)")
    add("--effort", choices=["fast", "balanced", "best"], help="of the method auto (balanced)")
    add("--seed", type=int, help="decides all that is random (0)")
    return command


def _assignment(convert: Callable[[str], Any]) -> Callable[[str], tuple[str, Any]]:
    """Reads COLUMN=VALUE. A value alone is for all columns, which the empty name stands for."""

    def assignment(text: str) -> tuple[str, Any]:
        column, _, value = text.rpartition("=")
        return column, convert(value)

    return assignment

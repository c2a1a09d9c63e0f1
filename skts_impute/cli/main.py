"""Options, and errors as one line. Nothing heavy is imported until there is work to do."""

import argparse
import gc
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__

#: The class behind each ``--method``, and its parameters.
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("AutoImputer", {}),
    **{
        name: ("InterpolationImputer", {"method": name})
        for name in ("linear", "pchip", "previous", "seasonal", "mean", "median")
    },
    "autoregressive": ("AutoregressiveImputer", {}),
    "tensor": ("TensorCompletionImputer", {}),
    "matrix": ("MatrixFactorizationImputer", {}),
    "tcbrnn": ("TCBRNNImputer", {}),
    "brits": ("BRITSImputer", {}),
    "dropout": ("DropoutMultipleImputer", {}),
    "gan": ("GANImputer", {}),
    "residual": ("ResidualNetImputer", {}),
}
QUICK_METHODS = [
    "auto",
    "autoregressive",
    "tensor",
    "matrix",
    "seasonal",
    "linear",
    "previous",
    "mean",
]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See --help.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="skts-impute", description="Fill the gaps in time series.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    fill = _add_command(commands, "fill", "write a copy of a file with its gaps filled")
    add = fill.add_argument
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="never the same as IN")
    add("--method", choices=METHODS, default="auto", metavar="NAME", help=", ".join(METHODS))
    add("--max-gap", metavar="LENGTH", help="leave longer gaps empty: steps, or a time such as 6h")
    add("--causal", action="store_true", help="fill each row from that row and earlier ones only")
    add("--train-until", metavar="TIME", help="learn only from the rows up to this time")
    add("--flag", action="store_true", help="add a COLUMN_filled column of 0 and 1 for each column")
    add(
        "--interval",
        type=float,
        nargs="?",
        const=0.9,
        metavar="SHARE",
        help="add COLUMN_lower and COLUMN_upper, which hold the truth this often (0.9)",
    )
    add("--report", type=Path, metavar="HTML", help="write a page of pictures and errors")
    add("--scheduler", metavar="ADDRESS", help="for a folder: a Dask address, threads or processes")

    compare = _add_command(commands, "compare", "rank the methods on readings hidden from a file")
    compare.add_argument(
        "--methods",
        nargs="+",
        choices=METHODS,
        default=QUICK_METHODS,
        metavar="NAME",
        help=f"of {', '.join(METHODS)}; by default all the quick ones",
    )
    commands.add_parser("demo", help="fill real pedestrian counts, and put a forest after them")
    return parser


def _add_command(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
    add = command.add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add(
        "input",
        type=Path,
        metavar="IN",
        help="a CSV, TSV, Parquet or xlsx file" + ", or a folder of Parquet" * (name == "fill"),
    )
    add("--effort", choices=["fast", "balanced", "best"], help="of the method auto (balanced)")
    add("--time", metavar="COLUMN", help="the columns that tell the time, or 'none'", **several)
    add("--series", metavar="COLUMN", help="the columns that tell series apart", **several)
    add("--columns", metavar="COLUMN", help="use these only, not all numeric ones", **several)
    add("--missing", metavar="MARKER", default=[], help="such as -200 or ERR", **several)
    add("--every", nargs="?", const="auto", metavar="STEP", help="add absent time steps, as 15min")
    add("--seed", type=int, default=0, help="decides all that is random (0)")
    add = command.add_argument_group("where the file is ambiguous").add_argument
    add("--dayfirst", action="store_const", const=True, help="01/02 is 1 February")
    add("--monthfirst", action="store_const", const=False, dest="dayfirst", help="or 2 January")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", default="utf-8", help="of a text file, such as utf-16 or gbk (utf-8)")
    add("--sheet", metavar="NAME", help="of a workbook (the first)")
    return command


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    is_folder = options.command == "fill" and options.input.is_dir()
    # A file's millions of cells hold no garbage, so the collector should seldom search them.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"Note: {_one_line(message)}")
            command = import_module(f".{'folder' if is_folder else options.command}", __package__)
            command.run(options)
    except (ValueError, OSError, ImportError, FloatingPointError, MemoryError) as error:
        say(f"skts-impute: error: {_one_line(error) or type(error).__name__}")
        return 1
    except KeyboardInterrupt:
        say("skts-impute: interrupted; nothing was written.")
        return 130
    finally:
        gc.set_threshold(*thresholds)
    return 0


def say(text: str) -> None:
    print(text, file=sys.stderr)


def _one_line(message: object) -> str:
    if isinstance(message, OSError) and message.filename:
        message = f"{message.filename}: {message.strerror}."
    return " ".join(str(message).split())

"""Errors as one line. Nothing heavy is imported until there is work to do."""

import gc
import warnings
from collections.abc import Sequence
from importlib import import_module

from .arguments import parse
from .console import say


def main(arguments: Sequence[str] | None = None) -> int:
    command, options = parse(arguments)
    command = "folder" if command == "fill" and options.read.input.is_dir() else command
    # A file's millions of cells hold no garbage, so the collector should seldom search them.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"Note: {_one_line(message)}")
            # The summary names the markers, with the option for them.
            warnings.filterwarnings("ignore", ".* pass missing_values=")
            import_module(f".{command}", __package__).run(options)
    except (ValueError, OSError, ImportError, FloatingPointError, MemoryError) as error:
        say(f"skts-impute: error: {_one_line(error) or type(error).__name__}")
        return 1
    except KeyboardInterrupt:
        say("skts-impute: interrupted; nothing was written.")
        return 130
    finally:
        gc.set_threshold(*thresholds)
    return 0


def _one_line(message: object) -> str:
    if isinstance(message, OSError) and message.filename:
        message = f"{message.filename}: {message.strerror}."
    return " ".join(str(message).split())

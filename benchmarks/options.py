"""The command-line options that all benchmarks share."""

import argparse
from pathlib import Path


def parse_options(description, **defaults):
    """``--data``, and one option for each keyword, typed after its default."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="the folder that holds suite/ and papers/")
    for name, default in defaults.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(default, bool):
            parser.add_argument(flag, action="store_true")
        elif isinstance(default, list):
            parser.add_argument(flag, nargs="+", default=default, help=f"default: {default}")
        else:
            parser.add_argument(
                flag, type=str if default is None else type(default), default=default
            )
    return parser.parse_args()

"""Outputs that are written whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A temporary name that becomes ``path`` only if all goes well."""
    # It ends as the given name does, which tells the kind even where that is a link.
    target = path.resolve()
    temporary = target.with_name(f".{os.getpid()}.{path.name}")
    try:
        if target.exists():
            temporary.touch(mode=0o600)  # so that nobody reads it who may not read the old file
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        shutil.rmtree(temporary) if temporary.is_dir() else temporary.unlink(missing_ok=True)


def check_targets(source: Path, *targets: Path | None) -> None:
    taken = [source]
    for target in filter(None, targets):
        for other in taken:
            is_same = target.exists() and other.exists() and target.samefile(other)
            if is_same or other.resolve() in (target.resolve(), *target.resolve().parents):
                raise ValueError(f"Writing {target} would change {other}. Choose another name.")
        if not target.resolve().parent.is_dir():
            raise ValueError(f"There is no folder {target.parent} to write in. Create it first.")
        if target.exists() and not target.is_file():
            raise ValueError(f"{target} exists and is no plain file. Choose a new name.")
        taken.append(target)

"""What the tests of the command share."""

import contextlib
import io
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from skts_impute.cli.main import main

CLEAN = (
    "time,a,b,note\n2024-01-12,1.5,10,x\n2024-01-13,,20,y\n2024-01-15,4.5,,z\n2024-01-16,5.5,50,x\n"
)
FILLED = CLEAN.replace(",,20", ",2.5,20").replace(",,z", ",40,z")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, status=0):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        found = main([str(each) for each in arguments])
    assert found == status, err.getvalue()
    return SimpleNamespace(out=out.getvalue(), err=err.getvalue())


def fill(text, *options, status=0):
    """The text after linear interpolation, or else the error."""
    Path("in.csv").write_bytes(text.encode(errors="surrogateescape"))
    said = run("fill", "in.csv", "-o", "out.csv", "--method", "linear", *options, status=status)
    return said.err if status else Path("out.csv").read_bytes().decode(errors="surrogateescape")


def both(text):
    """A text before and after, from one in which each change is written as [before|after]."""
    return [re.sub(r"\[([^][|]*)\|([^][|]*)\]", side, text) for side in (r"\1", r"\2")]

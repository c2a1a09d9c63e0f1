"""The examples, the code in the docs, and the benchmarks all still run."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from benchmarks import awkward

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in page.read_text()
]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(script, capsys):
    runpy.run_path(str(script))
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_code_in_the_docs(page):
    exec(
        "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)),
        {"__name__": "docs"},
    )


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore:.*found in sys.modules")
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("papers.tcbrnn --quick", "forecast RMSE"),
        ("papers.dropout --quick", "random forest"),
        ("papers.gan --quick", "two-stage"),
        ("papers.cgan --quick", "butterfly"),
        ("papers.sasa --quick", "no beta alignment"),
        ("pooling --runs 2 --rows 200", "10 draws pooled"),
    ],
)
def test_benchmark(command, expected, monkeypatch, capsys):
    name, *arguments = command.split()
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_module(f"benchmarks.{name}", run_name="__main__")
    assert expected in capsys.readouterr().out


def test_the_suite_runner_finds_linear_interpolations_stored_error(
    shared_data, monkeypatch, capsys
):
    arguments = ["--data", str(shared_data), "--tasks", "air35", "--intervals", "--draws"]
    monkeypatch.setattr(
        sys, "argv", ["suite", *arguments, "--imputers", "InterpolationImputer(calibrate=True)"]
    )
    runpy.run_module("benchmarks.suite", run_name="__main__")
    assert "ratio 1.000" in capsys.readouterr().out


@pytest.mark.parametrize("first", range(0, 96, 24))
def test_awkward_inputs(first):
    assert [awkward.check_case(seed) for seed in range(first, first + 24)].count("sound") > 12

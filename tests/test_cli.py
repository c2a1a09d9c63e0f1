"""The commands: their errors, their outputs and what they say."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import dated, punch, record
from test_cli_helpers import CLEAN, FILLED, both, fill, in_scratch_folder, run  # noqa: F401

from skts_impute.cli import demo
from skts_impute.cli.formats import TextTable
from skts_impute.datasets import load_pedestrians


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace("4.5", "ERR"), [], "'ERR' in 'a' (row 4)"),
        ("t,a\n01/02/2024,1\n02/02/2024,\n", [], "--dayfirst or --monthfirst"),
        ("a;b\n1,234;5\n;6\n", [], "--decimal"),
        (CLEAN.replace("2024-01-15", "2024-02-31"), [], "Row 4 has '2024-02-31'"),
        (CLEAN.replace("-15", "-13"), [], "--series note"),
        (CLEAN + "2024-01-17,1,2,x,extra\n", [], "Row 6"),
        ("date,a\n3 mars,1\n4 mars,\n5 mars,3\n", [], "--time-format"),
        ("t a b\n1 10 5\n2 6\n3 30 7\n", [], "Row 3 of in.csv has fewer fields"),
        (CLEAN, ["--every", "1h"], "longer step"),
        (CLEAN, ["--every", "soon"], "15min, 1D or 1M"),
        (CLEAN, ["--header", "9"], "--header"),
        (CLEAN, ["--min", "c=0"], "--min 'c' is not among"),
        (CLEAN, ["--causal", "--inside"], "Leave one out"),
        ("", [], "no rows"),
        ("le,a\n3 mai 2024,1\n4 mai 2024,\n9 mai 2024,3\n", [], "--time-format"),
        ("1.5,2\n,3\n2.5,4\n", [], "--header 0"),
        ("a,b\nx,y\n", [], "holds numbers"),
        (CLEAN, ["--columns", "c"], "--columns 'c' is not among"),
        (CLEAN, ["--method", "linear", "--causal"], "cannot be --causal"),
        (CLEAN, ["--train-until", "2020-01-01"], "before the first row"),
        (CLEAN, ["--interval", "90"], "no share"),
        (CLEAN, ["-o", "in.csv"], "would change in.csv"),
        (CLEAN, ["--report", "in.csv"], "would change in.csv"),
        (CLEAN, ["-o", "nowhere/out.csv"], "no folder"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(tmp_path, text, options, message):
    (tmp_path / "in.csv").write_text(text)
    error = run("fill", "in.csv", "-o", "out.csv", *options, status=1).err
    assert message in error
    assert error.count("\n") == 1
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("in.csv", text)]


def test_a_failed_write_leaves_the_old_output(tmp_path, monkeypatch):
    def fail_halfway(self, path, edits):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(TextTable, "write", fail_halfway)
    (tmp_path / "in.csv").write_text(CLEAN)
    (tmp_path / "out.csv").write_text("old")
    assert "No space" in run("fill", "in.csv", "-o", "out.csv", "--method", "linear", status=1).err
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["old", CLEAN]


def test_the_summary_the_intervals_and_the_report(tmp_path):
    frame = dated(punch(record(300)).round(2)).rename(columns={"a": "<script>$x^$"})
    frame.to_csv("in.csv")
    options = ["--effort", "fast", "--interval", "--report", "report.html"]
    summary = run("fill", "in.csv", "-o", "out.csv", *options).err
    assert "Time: time" in summary
    assert f"Filled {frame.isna().sum().sum()} cells" in summary
    assert "linear interpolation" in summary
    result = pd.read_csv("out.csv")
    assert (result["b_lower"] < result["b_upper"]).tolist() == frame["b"].isna().tolist()
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert page.count("<img") == page.count('src="data:') == 6


def test_compare_ranks():
    dated(punch(record(300))).to_csv("in.csv")
    lines = run("compare", "in.csv", "--methods", "mean", "autoregressive").out.splitlines()
    assert [line.split()[0] for line in lines[1:]] == ["autoregressive", "mean"]


def test_the_demo_shows_the_blend_ahead_of_interpolation(monkeypatch):
    counts = load_pedestrians()[:400]
    some = counts[[*counts.columns.drop("261 Queen Street")[:2], "261 Queen Street"]]
    monkeypatch.setattr(demo, "load_pedestrians", lambda: some)
    errors = {line[:22].strip(): float(line[22:]) for line in run("demo").out.splitlines()[-4:]}
    assert errors["AutoImputer, fast"] < errors["linear interpolation"]


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "skts_impute", "fill", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--train-until" in result.stdout
    assert "numpy" not in result.stderr


def test_replacing_the_output_keeps_its_permissions_and_its_link(tmp_path):
    (tmp_path / "blob").touch(mode=0o640)
    (tmp_path / "out.parquet").symlink_to("blob")
    (tmp_path / "in.csv").write_text(CLEAN)
    run("fill", "in.csv", "-o", "out.parquet", "--method", "linear")
    assert (tmp_path / "out.parquet").is_symlink()
    assert (tmp_path / "blob").stat().st_mode & 0o777 == 0o640
    assert pd.read_parquet("blob")["a"].tolist() == [1.5, 2.5, 4.5, 5.5]


@pytest.mark.parametrize("options", [[], ["--train-until", "2024-01-08"]])
def test_no_causal_fill_has_seen_a_later_row(options):
    frame = dated(punch(record(300)).round(3))
    frame.iloc[:2, 0] = np.nan
    frame.to_csv("in.csv")
    command = ["fill", "in.csv", "-o", "out.csv", "--method", "seasonal", "--causal"]
    run(*command, "--interval", *options)
    whole = pd.read_csv("out.csv")
    assert whole["a"].isna().tolist() == frame["a"].ffill().isna().tolist()
    assert whole["a_lower"][100:].notna().all()
    for n_rows in (40, 200):
        changed = frame.copy()
        changed.iloc[n_rows:] *= -7
        changed.to_csv("in.csv")
        run(*command, "--interval", *options)
        pd.testing.assert_frame_equal(pd.read_csv("out.csv")[:n_rows], whole[:n_rows])


def test_draws_differ_in_the_gaps_alone():
    frame = dated(punch(record(200)).round(3))
    frame.to_csv("in.csv")
    run("fill", "in.csv", "-o", "out.csv.gz", "--method", "linear", "--draws", 2)
    one, other = (pd.read_csv(f"out-{n}.csv.gz", index_col=0).to_numpy() for n in (1, 2))
    is_gap = frame.isna().to_numpy()
    assert (one[~is_gap] == frame.to_numpy()[~is_gap]).all()
    assert (one != other)[is_gap].mean() > 0.9
    assert np.abs(one - record(200))[is_gap].mean() < 0.5


def test_bounds_are_for_one_column_or_for_all():
    result = fill(CLEAN, "--max", "b=35", "--min", "3")
    assert result == FILLED.replace("2.5", "3.0").replace("40", "35")


def test_check_says_how_the_file_is_read_and_fills_nothing(tmp_path):
    rows = [f"{site},2024-01-0{day},{day}.5" for site in "pq" for day in range(1, 7)]
    (tmp_path / "in.csv").write_text("\n".join(["site,date,<b>", *rows]).replace("3.5", "ERR"))
    said = run("check", "in.csv", "--report", "report.html").out
    assert "Time: date, from 2024-01-01 00:00:00 to 2024-01-06 00:00:00, every 1D" in said
    assert "Series: 2, by site" in said
    assert "--keep ERR" in said
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page
    assert page.count("<img") == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "report.html"]


LINEAR = ["--method", "linear"]
MARKED = "t,v\n" + "".join(f"{t},{-7999 if t == 5 else 15 + t / 10}\n" for t in range(14))


def test_a_marker_informs_no_fill_and_is_named_with_its_option():
    assert fill(MARKED.replace("15.6", "")) == MARKED
    for said in (run("check", "in.csv").out, run("fill", "in.csv", "-o", "x.csv", *LINEAR).err):
        assert "Markers stand in v." in said
        assert "--missing -7999" in said
        assert "missing_values" not in said
        assert re.search(r"kind .*markers.*\nv .*real", said)


def test_a_marker_that_is_a_reading_elsewhere_is_named_with_its_column(tmp_path):
    rows = [f"{t},{999 if t == 5 else 15 + t / 10},{995 + t}\n" for t in range(14)]
    (tmp_path / "in.csv").write_text("t,v,pressure\n" + "".join(rows))
    assert "--missing v=999\n" in run("check", "in.csv").out


def test_suspects_may_be_replaced_or_trusted():
    assert "5,15.5,1\n" in fill(MARKED, "--outliers", "replace", "--flag")
    assert "6,-3991.6\n" in fill(MARKED.replace("15.6", ""), "--outliers", "trust")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("t,v\n1,\n2,2\n3,[|3]\n4,4\n5,\n", ["--inside"]),
        ("t,a,b\n1,350,350\n2,[|10],[|190]\n3,30,30\n", ["--kind", "a=circular", "b=real"]),
        ("t,a\n1,22\n2,[|1]\n3,4\n", ["--kind", "a=circular:24"]),
    ],
)
def test_what_a_column_can_hold_may_be_given(text, options):
    before, after = both(text)
    assert fill(before, *options) == after

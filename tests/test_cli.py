import datetime
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import dated, punch, record

from skts_impute.cli.formats import TextTable
from skts_impute.cli.main import main

CLEAN = (
    "time,a,b,note\n2024-01-12,1.5,10,x\n2024-01-13,,20,y\n2024-01-15,4.5,,z\n2024-01-16,5.5,50,x\n"
)
FILLED = CLEAN.replace(",,20", ",2.5,20").replace(",,z", ",40,z")


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert main([str(each) for each in arguments]) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


@pytest.fixture
def fill(run, tmp_path):
    def fill(text, *options):
        (tmp_path / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        run("fill", "in.csv", "-o", "out.csv", "--method", "linear", *options)
        return (tmp_path / "out.csv").read_bytes()

    return fill


def redate(pattern):
    def change(text):
        for day in (12, 13, 15, 16):
            text = text.replace(f"2024-01-{day}", f"{datetime.date(2024, 1, day):{pattern}}")
        return text

    return change


DIALECTS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last newline": str.rstrip,
    "title and empty rows": lambda text: "Logger 7,,,\n\n" + text.replace("y\n", "y\n\n,,,\n"),
    "units": lambda text: text.replace("note\n", "note\n,degC,mm,\n"),
    "quotes": lambda text: text.replace(",y", ',"say ""y"",\nplease"').replace("1.5", '"1.5"'),
    "legacy bytes": lambda text: text.replace(",a,", ",°C,").encode("cp1252"),
    "descending": lambda text: "".join(np.array(text.splitlines(True))[[0, 4, 3, 2, 1]]),
    **{
        each: redate(each)
        for each in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%Y-%m-%dT%H:%M+01:00")
    },
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_only_the_gaps_change(fill, dialect):
    expected = DIALECTS[dialect](FILLED)
    assert fill(DIALECTS[dialect](CLEAN)) == (
        expected if isinstance(expected, bytes) else expected.encode()
    )


@pytest.mark.parametrize("blank", ["NA", "n/a", "NaN", "NULL", "-", "#N/A", " "])
def test_blanks_have_many_spellings(fill, blank):
    assert fill(CLEAN.replace(",,", f",{blank},")).decode() == FILLED


def test_markers_precision_and_empty_columns(fill):
    text = 'a,b,c,d\n1.00,1e-12,,"1,000.5"\n-200,ERR,,\n2.00,3e-12,,"3,000.5"\n'
    assert fill(text, "--missing", "-200", "ERR").splitlines()[2] == b"1.50,2e-12,,2000.5"


def test_absent_steps_flags_and_max_gap(fill):
    text = "Date;Time;id;v\n13/01/2024;22.00.00;p;1\n"
    text += "14/01/2024;00.00.00;p;3\n14/01/2024;04.00.00;p;7\n"
    result = (
        fill(text, "--every", "1h", "--series", "id", "--max-gap", "2h", "--flag")
        .decode()
        .splitlines()
    )
    assert result[:3] == [
        "Date;Time;id;v;v_filled",
        "13/01/2024;22.00.00;p;1;0",
        "13/01/2024;23.00.00;p;2;1",
    ]
    assert result[4] == "14/01/2024;01.00.00;p;;0"
    assert len(result) == 8


def test_the_time_may_be_in_parts(fill):
    assert (
        fill("year,month,day,v\n2024,1,30,0\n2024,1,31,\n2024,2,9,10\n").splitlines()[2]
        == b"2024,1,31,1"
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace("4.5", "ERR"), [], "Row 4 has 'ERR' in the numeric column 'a'"),
        ("t,a\n01/02/2024,1\n02/02/2024,\n", [], "--dayfirst or --monthfirst"),
        ("a;b\n1,234;5\n;6\n", [], "--decimal"),
        (CLEAN.replace("2024-01-15", "soon"), [], "Row 4 has 'soon'"),
        (CLEAN.replace("-15", "-13"), [], "--series note"),
        (CLEAN + "2024-01-17,1,2,x,extra\n", [], "Line 6"),
        (CLEAN.partition("\n")[2], [], "Add a header"),
        ("", [], "no rows"),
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
def test_an_error_is_one_line_and_writes_nothing(run, tmp_path, text, options, message):
    (tmp_path / "in.csv").write_text(text)
    error = run("fill", "in.csv", "-o", "out.csv", *options, status=1).err
    assert message in error
    assert error.count("\n") == 1
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("in.csv", text)]


def test_a_failed_write_leaves_the_old_output(run, tmp_path, monkeypatch):
    def fail_halfway(self, path, edits):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(TextTable, "write", fail_halfway)
    (tmp_path / "in.csv").write_text(CLEAN)
    (tmp_path / "out.csv").write_text("old")
    assert "No space" in run("fill", "in.csv", "-o", "out.csv", status=1).err
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["old", CLEAN]


def test_parquet_keeps_its_types_and_index(run):
    frame = dated(np.array([[1.25], [np.nan], [3.75], [5]], dtype="float32"))
    frame = frame.assign(
        n=pd.array([1, None, 5, 7], dtype="Int16"), kind=pd.Categorical(list("xxyy"))
    )
    frame.drop(frame.index[2]).to_parquet("in.parquet")
    run("fill", "in.parquet", "-o", "out.parquet", "--method", "linear", "--every", "1h")
    result = pd.read_parquet("out.parquet")
    assert result.index.equals(frame.index)
    assert result.dtypes.equals(frame.dtypes)
    assert result[["a", "n"]].to_numpy().tolist() == [[1.25, 1], [2.5, 3], [3.75, 5], [5, 7]]


def test_a_workbook_keeps_its_other_content_and_text_stays_text(run):
    book = openpyxl.Workbook()
    days = [datetime.datetime(2024, 1, day) for day in (1, 2, 4)]
    for row in (
        ["Title"],
        ["day", "=level", "note"],
        [days[0], 1.5, "a"],
        [days[1], None, "b"],
        [days[2], 4.5, "c"],
    ):
        book.active.append(row)
    book.active["B2"].data_type = "s"
    book.create_sheet("other")["A1"] = "=1+1"
    book.save("in.xlsx")
    run("fill", "in.xlsx", "-o", "out.xlsx", "--method", "linear", "--flag", "--every", "1D")
    result = openpyxl.load_workbook("out.xlsx")
    assert list(result.active.values)[3:5] == [
        (days[1], 2.5, "b", 1),
        (datetime.datetime(2024, 1, 3), 3.5, None, 1),
    ]
    assert (result.active["D2"].value, result.active["D2"].data_type) == ("=level_filled", "s")
    assert (result.active["A1"].value, result["other"]["A1"].value) == ("Title", "=1+1")


@pytest.mark.parametrize(
    ("name", "read"), [("out.xlsx", pd.read_excel), ("out.parquet", pd.read_parquet)]
)
def test_the_output_may_be_of_another_kind(run, tmp_path, name, read):
    (tmp_path / "in.csv").write_text(CLEAN.replace(",y", ",=1+1"))
    run("fill", "in.csv", "-o", name, "--method", "linear")
    assert read(name).iloc[1].tolist() == [pd.Timestamp("2024-01-13"), 2.5, 20, "=1+1"]


def test_a_backtest_has_not_seen_the_future(run):
    frame, results = dated(punch(record(300)).round(3)), []
    for later in (1, -7):
        frame.iloc[250:] *= later
        frame.to_csv("in.csv")
        run("fill", "in.csv", "-o", "out.csv", "--causal", "--train-until", "2024-01-08")
        results.append(pd.read_csv("out.csv")[:250])
    pd.testing.assert_frame_equal(*results)
    assert results[0].notna().all(axis=None)


def test_the_summary_the_intervals_and_the_report(run, tmp_path):
    frame = dated(punch(record(300)).round(2)).rename(columns={"a": "<script>$x^$"})
    frame.to_csv("in.csv")
    summary = run("fill", "in.csv", "-o", "out.csv", "--interval", "--report", "report.html").err
    assert "Time: time" in summary
    assert f"Filled {frame.isna().sum().sum()} cells" in summary
    assert "linear interpolation" in summary
    result = pd.read_csv("out.csv")
    assert (result["b_lower"] < result["b_upper"]).tolist() == frame["b"].isna().tolist()
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert page.count("<img") == page.count('src="data:') == 6


def test_compare_ranks(run):
    dated(punch(record(300))).to_csv("in.csv")
    lines = run("compare", "in.csv", "--methods", "mean", "autoregressive").out.splitlines()
    assert [line.split()[0] for line in lines[1:]] == ["autoregressive", "mean"]


def test_the_demo_shows_the_blend_ahead_of_interpolation(run):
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


@pytest.mark.parametrize(
    ("name", "options", "n_filled"),
    [
        ("ETTh1.csv", [], "0"),
        ("pm25_ground.csv", [], "9,652"),
        ("AirQualityUCI.csv", ["--missing", "-200"], "16,701"),
        ("PRSA_Aotizhongxin.csv", [], "320"),
        ("beijing_all_20171101.csv", ["--series", "type"], "134"),
        ("physionet_132539.txt", ["--series", "Parameter"], "0"),
    ],
)
def test_published_files(run, shared_data, name, options, n_filled):
    summary = run(
        "fill", shared_data / "files" / name, "-o", "out.csv", "--method", "linear", *options
    ).err
    assert f"Filled {n_filled} cells" in summary
    assert "Time: none" not in summary


def test_without_a_time_a_row_of_empty_fields_is_a_step(fill):
    assert fill("a,b\n1,10\n,\n\n3,30\n,\n") == b"a,b\n1,10\n2,20\n\n3,30\n,\n"
    assert fill(CLEAN.replace("z\n", "z\n,,,\n")) == FILLED.replace("z\n", "z\n,,,\n").encode()

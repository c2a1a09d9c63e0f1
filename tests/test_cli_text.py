"""Delimited text: where the table is, and that only its gaps change."""

import datetime
import gzip

import numpy as np
import pandas as pd
import pytest
from test_cli_helpers import CLEAN, FILLED, both, fill, in_scratch_folder, run  # noqa: F401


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
    "legacy bytes": lambda text: text.replace(",a,", ",\udcb0C,").replace("y", "\udcfc"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "a stray quote": lambda text: text.replace(",y", ',5" pipe'),
    "a footer": lambda text: text + "Mean,3.8,,\n\nSource: a, b and c\n",
    "a comment among the rows": lambda text: text.replace("y\n", "y\n# moved, 3 m\n"),
    "the header again": lambda text: text.replace("y\n", "y\n\ntime,a,b,note\n"),
    "an undated row": lambda text: text.replace("y\n", "y\nsoon,,7,w\n,9.5,,w\n"),
    "a header in a comment": lambda text: "# From a gauge\n# " + text.replace("e\n", "e\n\n"),
    "no header under a place": lambda text: "Hill\n37.7,105.9\n" + text.partition("\n")[2],
    "no header": lambda text: text.partition("\n")[2],
    "R's header": lambda text: text.replace("time,", ""),
    "a preamble of dates": lambda text: "2024-01-01,start\nLatitude,52.1\n" + text,
    "a preamble of prose": lambda text: (
        "Use it freely; name, if you can, its source.\n" * 40 + text
    ),
    "a logger's lines": lambda text: (
        "TOA5,Hill,CR3,7\n" + text.replace("e\n", "e\nTS,C,mm,s\n,,Avg,\n")
    ),
    "a line of formats": lambda text: text.replace("note\n", "note\n20d,14n,14n,10s\n"),
    "a table above": lambda text: "site,x,y,since\nW1,10,20,2020-01-01\n\n" + text,
    "a table below": lambda text: text + "\nday,checks\n2024-01-14,\n2024-01-18,3\n",
    "descending": lambda text: "".join(np.array(text.splitlines(True))[[0, 4, 3, 2, 1]]),
    **{
        each: redate(each)
        for each in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%Y-%m-%dT%H:%M+01:00")
    },
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_only_the_gaps_change(dialect):
    assert fill(DIALECTS[dialect](CLEAN)) == DIALECTS[dialect](FILLED)


@pytest.mark.parametrize("blank", ["NA", "n/a", "NaN", "NULL", "-", "#N/A", " "])
def test_blanks_have_many_spellings(blank):
    assert fill(CLEAN.replace(",,", f",{blank},")) == FILLED


def test_markers_precision_and_empty_columns():
    text = 'a,b,c,d\n1.00,1e-12,,"1,000.5"\n-200,ERR,,\n2.00,3e-12,,"3,000.5"\n'
    assert fill(text, "--missing", "-200", "ERR").splitlines()[2] == '1.50,2e-12,,"2000.5"'


def test_absent_steps_flags_and_max_gap():
    text = "Date;Time;id;v\n13/01/2024;22.00.00;p;1\n"
    text += "14/01/2024;00.00.00;p;3\n14/01/2024;04.00.00;p;7\n"
    result = fill(text, "--every", "1h", "--series", "id", "--max-gap", "2h", "--flag").splitlines()
    assert result[:3] == [
        "Date;Time;id;v;v_filled",
        "13/01/2024;22.00.00;p;1;0",
        "13/01/2024;23.00.00;p;2;1",
    ]
    assert result[4] == "14/01/2024;01.00.00;p;;0"
    assert len(result) == 8


def test_the_time_may_be_in_parts():
    assert (
        fill("year,month,day,v\n2024,1,30,0\n2024,1,31,\n2024,2,9,10\n").splitlines()[2]
        == "2024,1,31,1"
    )


def test_without_a_time_a_row_of_empty_fields_is_a_step():
    assert fill("a,b\n1,10\n,\n\n3,30\n,\n") == "a,b\n1,10\n2,20\n\n3,30\n,\n"
    assert fill(CLEAN.replace("z\n", "z\n,,,\n")) == FILLED.replace("z\n", "z\n,,,\n")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("t  wind    p\n1   4.0 1010\n2 [ 99.0|  4.1] 1011\n3   4.2 1012\n", ["--missing", "99"]),
        (
            "t  wind    p\n1   4.0 1010\n2 [     |  4.1] 1011\n"
            "3   4.2 1012\n4   4.3[| 1013]\n5   4.4 1014\n",
            [],
        ),
        ("# t v\n1 10\n2 [NA|20]\n4 40\n", []),
        ("STN,  TG,\n1,  10,\n1,[    |  20],\n1,  30,\n", []),
        ('"t","v"\n"1","10"\n"2",["N/A"|"20"]\n"3","30"\n', []),
        ('"t","v"\n1,5.0\n2,["NAN"|6.0]\n3,7.0\n', []),
        ("t,a,b\n1,10,1\n2[|,20,2]\n3,30,3\n", []),
        ("v\n1\n3\n5\n[ERR|5]\n", ["--missing", "ERR"]),
        ("t,v\n1,1\n2,[#DIV/0!|2]\n3,3\n", []),
        ("t,dir\n1,010\n2,[|020]\n3,030\n", []),
        ("t,v\n1,7.0\n2,[|8.0]\n3,9.0\n4,9.25\n", []),
        ("v\n1,5\n[|2,5]\n3,5\n", []),
        ("1,10\n2,[|20]\n3,30\n", ["--header", "0"]),
        ("a,b\nx,y\n1,10\n2,[|20]\n3,30\n", ["--header", "2", "--columns", "y"]),
        ("t,a,b\n1,10,5\n2,[99|20],99\n3,30,7\n", ["--missing", "a=99"]),
        ("t,d,v\n1,90,1\n2,99,[99|2]\n3,[999|104],3\n4,109,4\n", ["--missing", "99", "999"]),
        ("t,v\n1,10\n2,43s\n3,[|30]\n4,T\n5,<0.5\n6,60\n", ["--keep", "s", "T", "<"]),
    ],
)
def test_a_fill_is_written_as_its_column_is(text, options):
    before, after = both(text)
    assert fill(before, *options) == after


def test_all_stray_words_are_named_at_once():
    error = fill("t,a,b\n1,1,1\n2,2s,T\n3,3s,3\n4,4,VRB\n5,5,5\n", status=1)
    assert "--keep s T VRB," in error


def test_compressed_text(tmp_path):
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    run("fill", "in.csv.gz", "-o", "out.csv.gz", "--method", "linear")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode() == FILLED


@pytest.mark.parametrize("order", ["utf-16-be", "utf-16-le"])
def test_wide_text_keeps_its_byte_order(tmp_path, order):
    (tmp_path / "in.csv").write_bytes(f"\ufeff{CLEAN}".encode(order))
    run("fill", "in.csv", "-o", "out.csv", "--method", "linear", "--encoding", "utf-16")
    assert (tmp_path / "out.csv").read_bytes() == f"\ufeff{FILLED}".encode(order)


def test_undecoded_bytes_reach_new_names_but_no_other_format(tmp_path):
    assert fill("t,\udcb0C\n1,1\n2,\n3,3\n", "--flag").startswith("t,\udcb0C,\udcb0C_filled\n")
    command = ["fill", "in.csv", "-o", "out.parquet", "--method", "linear"]
    assert "--encoding cp1252" in run(*command, status=1).err
    run(*command, "--encoding", "cp1252")
    assert pd.read_parquet("out.parquet")["°C"].tolist() == [1, 2, 3]

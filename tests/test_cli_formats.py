"""Every format in and out: a cell that was not filled keeps its value and its type."""

import datetime
import decimal
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_cli_helpers import in_scratch_folder, run  # noqa: F401

# Older releases of pyarrow cannot write string views to Parquet.
STRING_VIEW = pa.string_view() if int(pa.__version__.split(".")[0]) >= 21 else pa.string()

FORMATS = ["csv", "tsv", "csv.gz", "parquet", "xlsx"]
NOTES = ["=1+1", 'say "a", b', "Zürich 東京", "two\nlines", "<a>&amp;", "tab\there"]


def random_table(rng):
    """A table without gaps, whose readings lie on lines, and the same with gaps."""
    n_rows = rng.integers(12, 40)
    steps = np.arange(n_rows)
    columns = {
        "time": pd.date_range("2024-01-30", periods=n_rows, freq=rng.choice(["h", "D"]), unit="us"),
        "level": rng.integers(-9, 9) + 0.25 * steps,
        "count": pd.array(5 + 3 * steps, dtype="Int64"),
        "exact": rng.random(n_rows).round(12),
        "zip": rng.choice(["02134", "10001", "00501"], n_rows),
        "serial": 2**60 + rng.permutation(n_rows),
        "note": rng.choice(NOTES, n_rows),
    }
    whole = pd.DataFrame(columns)[rng.permutation(list(columns))]
    holed = whole.copy()
    for name in ("level", "count"):
        holed.loc[rng.choice(steps[1:-1], 3), name] = None
    return whole, holed


def write(frame, name):
    if name.endswith("xlsx"):
        with pd.ExcelWriter(name) as writer:
            frame.astype({"serial": str}).to_excel(writer, index=False)
            for cell in itertools.chain(*writer.book.active.rows):
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    elif name.endswith("parquet"):
        frame.to_parquet(name)
    else:
        frame.to_csv(name, index=False, sep="\t" if name.endswith("tsv") else ",")


def read(name):
    if name.endswith("parquet"):
        return pd.read_parquet(name)
    if name.endswith("xlsx"):
        return pd.read_excel(name, dtype=object).infer_objects()
    options = {"dtype": {"zip": str}, "parse_dates": ["time"]}
    return pd.read_csv(name, sep="\t" if name.endswith("tsv") else ",", **options)


@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize("source", FORMATS)
def test_all_but_the_gaps_is_equal_before_and_after(source, target):
    rng = np.random.default_rng([FORMATS.index(source), FORMATS.index(target)])
    whole, holed = random_table(rng)
    write(holed, f"in.{source}")
    run("fill", f"in.{source}", "-o", f"out.{target}", "--method", "linear")
    # A sheet holds an integer beyond 2**53 only as text.
    result = read(f"out.{target}").astype({"serial": "int64"})
    assert list(result) == list(whole)
    for name in whole:
        assert result[name].tolist() == whole[name].tolist(), name
        assert result[name].dtype.kind == whole[name].dtype.kind, name


def typed_table(steps, gap=None):
    def readings(kind, convert=int):
        return pa.array([None if step == gap else convert(2 * step) for step in steps], kind)

    levels = pa.DictionaryArray.from_arrays(
        pa.array([1] * len(steps), pa.int8()), ["z", "x", "y"], ordered=True
    )
    hours = pd.Timestamp("2024-01-01", tz="Europe/Paris") + pd.to_timedelta(list(steps), unit="h")
    return pa.table(
        {
            "time": pa.array(hours).cast(pa.timestamp("ms", "Europe/Paris")),
            "site": levels,
            "single": readings(pa.float32(), lambda x: x / 10),
            "small": readings(pa.uint8()),
            "money": readings(pa.decimal128(6, 3), lambda x: decimal.Decimal(x) / 10),
            "written": readings(pa.string(), str),
            "tags": pa.array([["a", "b"]] * len(steps)),
            "record": pa.array([{"x": 1}] * len(steps)),
            "view": pa.array(["v"] * len(steps), STRING_VIEW),
            "day": pa.array([datetime.date(2020, 1, 1)] * len(steps)),
            "is_on": pa.array([True] * len(steps)),
        },
        metadata={"made by": "a logger"},
    )


def test_parquet_keeps_its_schema_codec_and_row_groups():
    holed = typed_table([0, 1, 2, 3, 5, 6, 7, 8], gap=2)
    pq.write_table(holed, "in.parquet", compression="zstd", row_group_size=4)
    run("fill", "in.parquet", "-o", "out.parquet", "--method", "linear", "--every")
    result, metadata = pq.read_table("out.parquet"), pq.read_metadata("out.parquet")
    assert result.schema.equals(pq.read_schema("in.parquet"), check_metadata=True)
    assert result.to_pylist() == typed_table(range(9)).to_pylist()
    assert result["site"].chunk(0).dictionary.to_pylist() == ["z", "x", "y"]
    assert [metadata.row_group(number).num_rows for number in range(2)] == [5, 4]
    assert {metadata.row_group(0).column(x).compression for x in range(11)} == {"ZSTD"}


@pytest.mark.parametrize(
    ("name", "reader"), [("out.csv", pd.read_csv), ("out.xlsx", pd.read_excel)]
)
def test_types_that_a_format_lacks_become_text(name, reader):
    pq.write_table(typed_table(range(5), gap=2), "in.parquet")
    run("fill", "in.parquet", "-o", name, "--method", "linear")
    time, *rest, day, is_on = reader(name).iloc[2]
    assert rest == ["x", 0.4, 4, 0.4, 4, '["a", "b"]', '{"x": 1}', "v"]
    assert (pd.Timestamp(time), pd.Timestamp(day), is_on) == (
        pd.Timestamp("2024-01-01 02:00+01:00"),
        pd.Timestamp("2020-01-01"),
        True,
    )


def test_a_stored_index_is_no_reading():
    frame = pd.DataFrame({"v": [1, None, 3.0, 4.0]}, index=[7, 2, 90, 4])
    frame.to_parquet("in.parquet")
    run("fill", "in.parquet", "-o", "out.parquet", "--method", "linear", "--flag")
    expected = frame.fillna(2).assign(v_filled=np.array([0, 1, 0, 0], "int8"))
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)


def test_words_and_markers_that_stay_reach_the_other_format():
    Path("in.csv").write_text("t,v,note\n1,1,a\x0bb\n2,T,\n3,,\n4,4,\n5,-99,\n6,-99,\n7,-99,\n")
    options = ["--method", "linear", "--keep", "T", "--missing", "-99", "--max-gap", "2"]
    run("fill", "in.csv", "-o", "out.xlsx", *options)
    assert pd.read_excel("out.xlsx")["v"].tolist() == [1, "T", 3, 4, -99, -99, -99]
    run("fill", "out.xlsx", "-o", "out.parquet", *options)
    result = pd.read_parquet("out.parquet")
    assert result["v"].tolist() == ["1", "T", "3", "4", "-99", "-99", "-99"]
    assert result["note"][0] == "a\x0bb"

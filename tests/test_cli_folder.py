"""The command on a folder of Parquet files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from helpers import _, ar1, dated, gap_error, long_frame, punch, record
from test_cli_formats import random_table, typed_table
from test_cli_helpers import in_scratch_folder, run  # noqa: F401

from skts_impute import gaps
from skts_impute.cli.formats import folder

pytest.importorskip("dask.dataframe", reason="needs the extra skts-impute[dask]")


def write_parts(frame, names):
    Path("in").mkdir()
    for name, rows in zip(names, np.array_split(np.arange(len(frame)), len(names)), strict=True):
        frame.iloc[rows].to_parquet(f"in/{name}.parquet")


def assert_filled_as_one_file(frame, *options, names="abc", atol=0):
    frame.to_parquet("all.parquet")
    write_parts(frame, names)
    in_parts = run("fill", "in", "-o", "out", *options).err
    whole = run("fill", "all.parquet", "-o", "out.parquet", *options).err
    pieced = pd.concat(pd.read_parquet(f"out/{name}.parquet") for name in names)
    pd.testing.assert_frame_equal(
        pieced, pd.read_parquet("out.parquet"), rtol=0, atol=atol, check_freq=False
    )
    assert in_parts.partition("Filled")[2].split()[0] == whole.partition("Filled")[2].split()[0]


@pytest.mark.parametrize(
    "arrange",
    [
        lambda frame: frame.rename_axis(None),
        lambda frame: frame.reset_index(drop=True),
        lambda frame: frame.assign(site="x").reset_index().set_index(["site", "time"]),
        # Only the last file shows that the day comes first.
        lambda frame: frame.set_axis(frame.index.strftime("%d/%m/%Y %H:%M")).reset_index(),
    ],
    ids=["unnamed index", "no time", "two levels", "dates as text"],
)
def test_a_folder_is_filled_as_one_file_would_be(arrange):
    X = punch(record(300)).round(2)
    X[70:230, 0] = _
    assert_filled_as_one_file(arrange(dated(X)), "--method", "linear", "--flag")


@pytest.mark.parametrize("seed", range(2))
def test_files_may_have_any_names_and_keep_all_but_their_gaps(seed):
    whole, holed = random_table(np.random.default_rng(seed))
    write_parts(holed, "cab")
    run("fill", "in", "-o", "out", "--method", "linear")
    pd.testing.assert_frame_equal(
        pd.concat(pd.read_parquet(f"out/{x}.parquet") for x in "cab"), whole
    )


def test_a_causal_folder_with_intervals():
    options = ["--method", "previous", "--causal", "--interval"]
    assert_filled_as_one_file(dated(punch(record(150)).round(2)), *options, atol=0.011)


def test_stations_in_separate_files_inform_each_other():
    truth = long_frame(ar1(300) + 0.05 * ar1(900, seed=1).reshape(3, 300, 1))
    frame = gaps.hide(truth, gaps.block_mask(truth, 0.1, 15, random_state=0))
    write_parts(frame.reset_index(), "abc")
    run("fill", "in", "-o", "out", "--effort", "fast")
    result = pd.concat(pd.read_parquet(f"out/{name}.parquet") for name in "abc")[["a"]]
    assert gap_error(result, truth, frame) < 0.5 * gap_error(
        frame.interpolate().bfill(), truth, frame
    )


def test_folders_that_stand_for_columns_stay_and_tell_series_apart():
    whole = pd.concat(
        dated(site + np.arange(6.0)[:, None]).reset_index().assign(site=site, gas=gas)
        for site in (2, 10)
        for gas in "xy"
    )
    whole.assign(a=whole["a"].where(whole.index != 2)).to_parquet(
        "in", partition_cols=["site", "gas"], index=False
    )
    Path("in/_SUCCESS").touch()
    assert "Series: by site + gas" in run("fill", "in", "-o", "out", "--method", "linear").err
    before, after = ({x.relative_to(name) for x in Path(name).rglob("*")} for name in ("in", "out"))
    assert before == after
    result = pd.read_parquet("out").sort_values(["site", "gas", "time"], key=lambda x: x.to_numpy())
    assert result["a"].tolist() == whole["a"].tolist()


def test_a_large_file_is_split_between_its_row_groups_and_keeps_its_types(monkeypatch):
    monkeypatch.setattr(folder, "_MOST_CELLS", 40)
    Path("in").mkdir()
    pq.write_table(typed_table(range(8), gap=4), "in/a.pq", row_group_size=4)
    pq.write_table(typed_table(range(8))[:0], "in/empty.pq")
    run("fill", "in", "-o", "out", "--method", "linear")
    assert sorted(x.name for x in Path("out").iterdir()) == ["a.0000.pq", "a.0001.pq", "empty.pq"]
    assert pq.read_table("out").schema.equals(pq.read_schema("in/a.pq"))
    assert pq.read_table("out").to_pylist() == typed_table(range(8)).to_pylist()


def test_a_cluster_does_the_work():
    distributed = pytest.importorskip("distributed", reason="needs the extra skts-impute[dask]")
    whole, holed = random_table(np.random.default_rng(0))
    write_parts(holed, "ab")
    options = {
        "processes": False,
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        address = cluster.scheduler_address
        run("fill", "in", "-o", "out", "--method", "linear", "--scheduler", address)
    assert pd.read_parquet("out")["level"].tolist() == whole["level"].tolist()

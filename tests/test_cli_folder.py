"""The command on a folder of Parquet files."""

import numpy as np
import pandas as pd
import pytest
from helpers import _, ar1, dated, long_frame, make, punch, record
from numpy.testing import assert_allclose

from skts_impute import gaps
from skts_impute.cli.main import main

dd = pytest.importorskip("dask.dataframe", reason="needs the extra skts-impute[dask]")

X = punch(record(3000))
X[700:1900, 0] = X[995:1005] = X[:600, 2] = _


def test_the_command_fills_a_folder(tmp_path, capsys):
    frame = dated(X.round(2)).assign(note="=kept")
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path / "in")
    arguments = ["--method", "linear", "--flag", "--scheduler", "threads"]
    assert main(["fill", str(tmp_path / "in"), "-o", str(tmp_path / "out"), *arguments]) == 0
    result = pd.read_parquet(tmp_path / "out")
    assert_allclose(result[["a", "b", "c"]], make("linear").fit_transform(X.round(2)), atol=0.0051)
    assert result.index.equals(frame.index)
    assert (result["note"] == "=kept").all()
    assert result["a_filled"].sum() == frame["a"].isna().sum()
    assert f"Filled {np.isnan(X).sum():,} cells" in capsys.readouterr().err


def stations():
    truth = long_frame(ar1(600, 2) + 0.1 * ar1(2400, 2, seed=1).reshape(4, 600, 2))
    return gaps.hide(truth, gaps.block_mask(truth, 0.15, 15, random_state=0)).reset_index()


def test_the_command_lets_stations_in_separate_files_inform_each_other(tmp_path):
    frame = stations()
    frame.to_parquet(tmp_path / "all.parquet")
    dd.from_pandas(frame, npartitions=4).to_parquet(tmp_path / "in", write_index=False)
    for source, target in (("in", "out"), ("all.parquet", "out.parquet")):
        paths = [str(tmp_path / source), "-o", str(tmp_path / target)]
        assert main(["fill", *paths, "--series", "site", "--effort", "fast"]) == 0
    pieced, whole = (pd.read_parquet(tmp_path / name) for name in ("out", "out.parquet"))
    pd.testing.assert_frame_equal(pieced, whole, check_dtype=False, atol=1e-3)

"""Dask collections, on a real cluster of two processes."""

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import _, ar1, dated, each, gap_error, long_frame, make, punch, record
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skts_impute import SeriesFeatures, gaps
from skts_impute.io.containers import Keys
from skts_impute.io.partitions import sample

distributed = pytest.importorskip("distributed", reason="needs the extra skts-impute[dask]")
da, dd = (pytest.importorskip(f"dask.{name}") for name in ("array", "dataframe"))
pytestmark = pytest.mark.xdist_group("cluster")

TRUTH = record(3000)
X = punch(TRUTH)
X[700:1900, 0] = X[995:1005] = X[:600, 2] = _


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as connected:
        yield connected


def by_pieces(frame, n_pieces):
    """Partitions that each number their rows from 0, as files do."""
    pieces = np.array_split(np.arange(len(frame)), n_pieces)
    return dd.from_map(
        lambda rows: frame.iloc[rows].reset_index(drop=True), pieces, meta=frame.iloc[:0]
    )


@each(["linear", "pchip", "previous"])
@pytest.mark.parametrize("max_gap", [None, 700])
def test_gaps_longer_than_a_partition_get_the_same_values(name, max_gap):
    imputer = make(name, max_gap=max_gap).fit(X)
    lazy = imputer.transform(da.from_array(X, chunks=(250, 2)))
    assert isinstance(lazy, da.Array)
    assert_allclose(lazy.compute(), imputer.transform(X))
    frame = dated(X)
    imputer = make(name, max_gap=max_gap and "700h", add_indicator=True).fit(frame)
    result = imputer.transform(dd.from_pandas(frame, npartitions=12)).compute()
    pd.testing.assert_frame_equal(result, imputer.transform(frame), check_freq=False)


def test_rows_are_counted_where_the_index_restarts():
    frame = pd.DataFrame(np.nan_to_num(X, nan=-1), columns=list("abc"))
    imputer = make("linear", missing_values=-1).fit(by_pieces(frame, 12))
    assert_allclose(imputer.transform(by_pieces(frame, 12)).compute(), imputer.transform(frame))


@pytest.mark.parametrize("order", [["site", "time"], ["time", "site"]])
@pytest.mark.parametrize(
    "keys", [{"time_column": "time", "keep_keys": True}, {"time_column": "time"}, {}]
)
def test_series_may_span_partitions(order, keys):
    frame = long_frame(X.reshape(3, 1000, 3)).reset_index().sort_values(order, ignore_index=True)
    frame = frame if keys else frame.drop(columns="time")
    imputer = make("linear", series_column="site", **keys).fit(frame)
    result = imputer.transform(dd.from_pandas(frame, npartitions=7)).compute()
    pd.testing.assert_frame_equal(
        result, imputer.transform(frame), check_dtype=False, check_index_type=False
    )


def test_a_panel_gets_the_same_values():
    cube = X.reshape(30, 100, 3)
    lazy = da.from_array(cube, chunks=(7, 50, 3))
    assert_allclose(
        make("autoregressive").fit_transform(lazy).compute(),
        make("autoregressive").fit_transform(cube),
        atol=1e-3,
    )


@each(["autoregressive", "auto"])
def test_learned_fills_are_as_good_as_in_memory(name):
    imputer = make(name).fit(dd.from_pandas(dated(X), npartitions=8))
    result = imputer.transform(dd.from_pandas(dated(X), npartitions=8)).compute()
    assert gap_error(result, TRUTH, X) < 1.01 * gap_error(
        make(name).fit_transform(dated(X)), TRUTH, X
    )


def test_transform_is_lazy_and_unsorted_rows_are_refused():
    frame = dated(X).reset_index()
    lazy = (
        make("linear", time_column="time")
        .fit(frame)
        .transform(by_pieces(frame.sample(frac=1, random_state=0), 4))
    )
    with pytest.raises(ValueError, match="sort_values"):
        lazy.compute()


def test_grid_search_on_the_cluster():
    with joblib.parallel_config("dask"):
        search = GridSearchCV(make("linear"), {"method": ["mean", "seasonal"]}, cv=2, n_jobs=2).fit(
            punch(TRUTH)
        )
    assert search.best_params_ == {"method": "seasonal"}


@pytest.mark.parametrize("order", [["site", "time"], ["time", "site"]])
@pytest.mark.parametrize("are_few", [False, True])
def test_the_sample_for_fit_is_bounded_and_holds_every_series(order, are_few, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_CELLS", 5 * 1600)
    monkeypatch.setattr(sample, "MOST_SIDE_BY_SIDE", 1000 * are_few)
    frame = long_frame(X.reshape(3, 1000, 3)).reset_index().sort_values(order, ignore_index=True)
    taken = sample.take_sample(dd.from_pandas(frame, npartitions=2), Keys("time", "site"))
    assert len(taken) <= 1650
    assert taken["site"].value_counts().reindex(["s0", "s1", "s2"]).min() >= 256
    assert not are_few or (taken["time"].value_counts() == 3).all()


def test_a_pipeline_takes_a_lazy_long_frame():
    frame, keys = long_frame(X.reshape(30, 100, 3)).reset_index(), ("time", "site")
    pipeline = make_pipeline(
        make("linear", time_column="time", series_column="site", keep_keys=True),
        SeriesFeatures("summary", *keys),
    )
    lazy = pipeline.fit_transform(dd.from_pandas(frame, npartitions=4))
    assert_allclose(lazy, pipeline.fit_transform(frame))


def test_max_gap_judges_whole_gaps_at_the_edges_and_between_close_rows():
    frame = dated(X)
    frame.iloc[2200:, 1] = _
    hours = np.cumsum(np.where(frame["a"].isna(), 0.01, 1))
    for given, max_gap in ((frame, "500h"), (frame.set_axis(hours), 1000)):
        imputer = make("linear", max_gap=max_gap).fit(given)
        result = imputer.transform(dd.from_pandas(given, npartitions=30)).compute()
        assert_allclose(result, imputer.transform(given))


def stations():
    truth = long_frame(ar1(600, 2) + 0.1 * ar1(2400, 2, seed=1).reshape(4, 600, 2))
    return gaps.hide(truth, gaps.block_mask(truth, 0.15, 15, random_state=0)).reset_index()


@pytest.mark.parametrize(
    ("arrange", "keys"),
    [
        (lambda frame: frame, {"time_column": "time"}),
        (lambda frame: frame.set_index("site"), {"time_column": "time", "keep_keys": True}),
        (lambda frame: frame.set_index("time").sort_index(), {"add_indicator": True}),
        (lambda frame: frame.drop(columns="time"), {"max_gap": 20}),
    ],
)
def test_stations_inform_each_other_across_partitions(arrange, keys):
    frame = arrange(stations())
    lazy = dd.from_pandas(frame, npartitions=5)
    imputer = make("auto", series_column="site", **keys).fit(lazy)
    assert imputer.model_.context.other_series
    pd.testing.assert_frame_equal(
        imputer.transform(lazy).compute(),
        imputer.transform(frame),
        check_dtype=False,
        check_index_type=False,
        atol=1e-3,
    )


@pytest.fixture
def folder(tmp_path):
    frame = dated(punch(record(120, 8))).reset_index()
    for number in range(6):
        frame[20 * number :][:20].to_parquet(tmp_path / f"{number}.parquet", index=False)
    return tmp_path, frame


@pytest.mark.parametrize(
    "select",
    [
        lambda path: dd.read_parquet(path, columns=["time", "a"]),
        lambda path: dd.read_parquet(path)[["time", "a"]],
        lambda path: dd.read_parquet(path).drop(columns=list("bcdefgh")),
    ],
)
def test_partitions_that_the_optimiser_joins_are_filled(folder, select):
    imputer = make("linear", time_column="time")
    filled = imputer.fit_transform(select(folder[0])).compute()
    assert_allclose(filled, imputer.fit_transform(folder[1][["time", "a"]]))


@pytest.mark.parametrize(("keep_keys", "stored"), [(False, True), ("index", False)])
def test_a_filter_after_a_lazy_fill_keeps_the_order(folder, keep_keys, stored):
    lazy = dd.read_parquet(folder[0]) if stored else dd.from_pandas(folder[1], 3)
    filled = make("linear", time_column="time", keep_keys=keep_keys).fit_transform(lazy)
    whole = filled.compute()
    pd.testing.assert_frame_equal(filled[filled["a"] > 0].compute(), whole[whole["a"] > 0])


def test_set_output_stays_lazy_and_keeps_the_index():
    frame = dated(punch(record()))
    imputer = make("linear").set_output(transform="pandas")
    filled = imputer.fit_transform(dd.from_pandas(frame, 3))
    assert isinstance(filled, dd.DataFrame)
    pd.testing.assert_frame_equal(filled.compute(), imputer.transform(frame))


@pytest.mark.parametrize("as_index", [False, True])
def test_series_told_by_two_columns_span_partitions(tmp_path, as_index):
    frame = long_frame(punch(record(240).reshape(4, 60, 3), 0.4)).reset_index()
    frame = frame.assign(depth=frame["site"].isin(["s0", "s2"]), site=frame["site"] < "s2")
    frame = frame.sort_values("time", kind="stable", ignore_index=True)
    keys = {"time_column": "time", "series_column": ["site", "depth"]}
    if as_index:
        frame, keys = frame.set_index(["time", "site", "depth"]), {}
    for number in range(4):
        frame[60 * number :][:60].to_parquet(tmp_path / f"{number}.parquet")
    imputer = make("linear", **keys)
    filled = imputer.fit_transform(dd.read_parquet(tmp_path)).compute()
    assert_allclose(filled, imputer.transform(frame))

"""Blocks, limits, and the paths that only wide or long data takes."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import _, ar1, each, gap_error, long_frame, make, punch, record
from numpy.testing import assert_allclose, assert_array_equal

import skts_impute as si
from skts_impute import gaps
from skts_impute.ensemble import plan
from skts_impute.io.reading import read
from skts_impute.panel import Panel, blocks
from skts_impute.steps.blocks import blocks_for
from skts_impute.utils import memory, threads

TRUTH = record(45_000, 2)
X = punch(TRUTH)


@pytest.fixture
def in_blocks(monkeypatch):
    """Call a function as if the data were large."""

    def call(function, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(blocks, "BLOCK_CELLS", 1000)
            patch.setattr(threads, "_CELLS_FOR_THREADS", 1000)
            patch.setenv("OMP_NUM_THREADS", "2")
            return function(*arguments)

    return call


def test_a_block_reaches_a_dead_sensors_readings_and_skips_the_rows_between(in_blocks):
    values = np.ones((5000, 2))
    values[200:4700, 0] = _
    cut = in_blocks(lambda: blocks.Blocks.of(Panel.from_array(values), margin=10, causal=False))
    assert cut.edges == list(range(0, 5001, 500))
    assert_array_equal(list(cut)[4].times, np.r_[100:200, 1900:2600, 4700:4800])


def edges(imputer, panel):
    return blocks_for(imputer.model_.context, panel).edges


@each(["linear", "pchip", "previous", "median"])
def test_interpolation_in_blocks_gives_the_same_values(name, in_blocks):
    holed = X.copy()
    holed[1900:6100, 0] = holed[7990:8010] = holed[:3000, 1] = _
    holed[9000:10_500] = TRUTH[9000:10_500]
    parts = [holed[:20], holed[20:9000], *holed[9000:12_000].reshape(100, 30, 2)]
    imputer = make(name).fit(parts)
    assert_allclose(
        np.vstack(in_blocks(imputer.transform, parts)), np.vstack(imputer.transform(parts))
    )


@each(["seasonal", "autoregressive", "autoregressive_causal", "latc", "trmf", "auto", "residual"])
def test_learned_fills_in_blocks_are_as_good(name, in_blocks):
    imputer = make(name).fit(X[:3000])
    assert len(in_blocks(edges, imputer, Panel.from_array(X))) > 3
    whole, pieced = imputer.transform(X), in_blocks(imputer.transform, X)
    assert gap_error(pieced, TRUTH, X) == pytest.approx(gap_error(whole, TRUTH, X), rel=0.005)
    cube = X[:3000].reshape(60, 50, 2)
    assert_allclose(in_blocks(imputer.transform, cube), imputer.transform(cube), atol=1e-3)


def test_causal_blocks_read_no_later_row(in_blocks):
    imputer, changed = make("autoregressive_causal").fit(X[:3000]), X.copy()
    cut = in_blocks(edges, imputer, Panel.from_array(X))[1]
    changed[cut + 5 :] = _
    before, after = (in_blocks(imputer.transform, each)[: cut + 5] for each in (X, changed))
    assert_allclose(before, after, atol=1e-6)


def test_intervals_and_draws_in_blocks(in_blocks):
    imputer = make("autoregressive", calibrate=True).fit(X[:3000])
    ends = in_blocks(imputer.transform_interval, X)
    for pieced, whole in zip(ends, imputer.transform_interval(X), strict=True):
        assert gap_error(pieced, whole, X) < 1e-3
    pieced, whole = in_blocks(imputer.sample, X, 1)[0], imputer.sample(X, 1)[0]
    assert gap_error(pieced, TRUTH, X) == pytest.approx(gap_error(whole, TRUTH, X), rel=0.05)


@pytest.mark.parametrize("kind", ["summary", "flatten"])
def test_features_in_blocks_are_the_same(kind, in_blocks):
    parts = np.split(X[:3000], [10, 700, 705, 1500, 2990])
    features = si.SeriesFeatures(kind).fit(parts)
    assert_array_equal(in_blocks(features.transform, parts), features.transform(parts))


def test_stations_are_learned_from_a_sample_and_filled_together(monkeypatch, in_blocks):
    small = plan.Effort(**vars(plan.EFFORTS["fast"]) | {"training_readings": 8000})
    monkeypatch.setitem(plan.EFFORTS, "fast", small)
    truth = long_frame(ar1(3000, 2) + 0.1 * ar1(12_000, 2, seed=1).reshape(4, 3000, 2))
    holed = gaps.hide(truth, gaps.block_mask(truth, 0.15, 15, random_state=0))
    imputer = make("auto").fit(holed)
    filled = in_blocks(imputer.transform, holed)
    linear = make("linear").fit_transform(holed)
    assert gap_error(filled, truth, holed) < 0.3 * gap_error(linear, truth, holed)
    lower, upper = imputer.transform_interval(holed)
    assert 0.8 < ((lower <= truth) & (truth <= upper)).to_numpy()[holed.isna()].mean() < 0.97


def test_a_list_of_frames_keeps_each_ones_index():
    indexes = [pd.date_range("2024", periods=3, freq=step) for step in ("h", "2h")]
    frames = [pd.DataFrame({"a": [1, _, 3]}, index) for index in indexes]
    for filled, frame in zip(make("linear").fit_transform(frames), frames, strict=True):
        pd.testing.assert_frame_equal(filled, frame.fillna(2))


def test_too_many_features_are_refused_before_any_work():
    with pytest.raises(ValueError, match=r"at most 5,000.*transpose"):
        si.AutoregressiveImputer().fit(np.ones((3, 6000)))
    with pytest.raises(ValueError, match="at most 300"):
        si.SASARegressor().fit(np.ones((2, 3, 400)), [0, 1])


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_data_that_will_not_fit_in_memory_is_refused():
    code = (
        "import resource, numpy as np, psutil, skts_impute as si\n"
        "X, imputer = np.ones((2_000_000, 10), 'f4'), si.AutoImputer()\n"
        "cap = psutil.Process().memory_info().vms + 10**9\n"
        "resource.setrlimit(resource.RLIMIT_AS, (cap, cap))\n"
        "imputer.fit(X)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ValueError: AutoImputer on 20,000,000 cells needs about" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="containers are Linux")
def test_results_that_exceed_a_containers_quota_are_refused(tmp_path, monkeypatch):
    (tmp_path / "quota").write_text("1000000000\n")
    monkeypatch.setattr(memory, "_CONTAINER_QUOTAS", [tmp_path / "quota"])
    with pytest.raises(ValueError, match="Pass X in parts"):
        make("linear", calibrate=True).fit(X[:300]).sample(X, n_draws=2000)
    with pytest.raises(ValueError, match="kind='summary'"):
        si.SeriesFeatures("flatten").fit_transform([X, *X.reshape(-1, 10, 2)])


@each(["latc", "auto"])
def test_short_series_beside_a_long_cycle_are_not_all_padded_at_once(name):
    parts = [X[:5000], *X[5000:17_000].reshape(-1, 2, 2)]
    tracemalloc.start()
    imputer = make(name, period=1200).fit(parts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e7  # the padded tensor and one working copy would take 115 MB
    assert edges(imputer, read(parts).panel)[-2] > 16_000

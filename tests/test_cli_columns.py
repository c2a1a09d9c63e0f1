"""Which columns are filled, on made-up files and on published ones."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from helpers import ar1, dated
from test_cli_helpers import both, fill, in_scratch_folder, run  # noqa: F401

STEPS = np.arange(200)
LEVEL = (20 + ar1(200, memory=0.98)[:, 0]).round(2)


def filled(name, values, *options):
    frame = dated(LEVEL[:, None]).assign(**{name: values})
    return pd.read_csv(io.StringIO(fill(frame.to_csv(), *options)))[name]


def but_one(values):
    return np.where(STEPS == 50, np.nan, values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Batch ID", but_one(7 + STEPS // 100)),
        ("RECORD", but_one(STEPS)),
        ("a_qc", but_one(STEPS % 3)),
        ("thunder", np.where(STEPS % 3 == 0, 1, np.nan)),
        ("total", np.where(STEPS % 50 == 0, STEPS % 7, np.nan)),
        ("minimum", np.where(STEPS % 6 == 0, LEVEL, np.nan)),
        ("gust", np.where(STEPS % 40 < 4, LEVEL, np.nan)),
    ],
)
def test_what_is_no_reading_is_named_and_left_unless_asked_for(name, values):
    assert filled(name, values).isna().tolist() == np.isnan(values).tolist()
    assert re.search(rf"Left as they are: {name} \(", run("check", "in.csv").out)
    assert filled(name, values, "--columns", name).notna().all()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sleep quality", but_one(STEPS % 5)),
        ("NO", but_one(STEPS)),
        ("code", but_one(STEPS // 30)),
        ("creatinine", np.where(STEPS % 23 % 8 == 0, LEVEL, np.nan)),
        ("installed late", np.where(STEPS > 170, LEVEL, np.nan)),
    ],
)
def test_readings_are_filled_however_few_or_regular(name, values):
    assert filled(name, values).notna().all()


def test_a_type_of_record_has_no_gaps_in_the_columns_of_another():
    before, after = both(
        "t,Record Type,glucose,scan\n0,a,100,\n10,a,[|110],\n12,b,,7\n20,a,120,\n21,b,,[|8]\n"
        "30,b,,9\n"
    )
    assert fill(before) == after


@pytest.mark.parametrize(
    ("name", "options", "time", "n_filled"),
    [
        ("ETTh1.csv", "", "date", 0),
        ("pm25_ground.csv", "", "datetime", 9652),
        ("AirQualityUCI.csv", "--missing -200", "Date + Time", 16701),
        ("PRSA_Aotizhongxin.csv", "", "year + month + day + hour", 320),
        ("beijing_all_20171101.csv", "", "date + hour", 134),
        ("physionet_132539.txt", "", "Time", 0),
        ("ameriflux.csv", "--missing -9999 --every", "TIMESTAMP_START", 804),
        ("reddyproc.txt", "--missing -9999 --every", "Year + DoY + Hour", 2564),
        ("midc_raw.txt", "--missing -7999 --every", "Year + DOY + MST", 1035),
        ("knmi.txt", "--every", "YYYYMMDD", 0),
        ("toa5_promice.dat", "--every", "TIMESTAMP", 0),
        ("usgs.rdb", "--every", "datetime", 0),
        ("ndbc.txt", "--missing 99 999", "YY + MM + DD + hh + mm", 2493),
        ("ghcn.csv", "", "DATE", 34),
        ("lcd.csv", "--keep T s V VRB", "DATE", 389),
        ("entsoe_load.csv", "--every", "Time (CET/CEST)", 0),
        ("worldbank.csv", "", "the columns", 325),
    ],
)
def test_published_files_change_in_their_gaps_alone(
    shared_data, tmp_path, name, options, time, n_filled
):
    source = shared_data / "files" / name
    said = run("fill", source, "-o", "out.txt", "--method", "linear", *options.split()).err
    assert f"Time: {time}, from" in said
    assert f"Filled {n_filled:,} cells" in said
    marks = {"AirQualityUCI.csv": rb"([;\r\n])", "ndbc.txt": rb"((?<! ) |\n)"}.get(
        name, rb"([,\t\r\n])"
    )
    before, after = (re.split(marks, path.read_bytes()) for path in (source, tmp_path / "out.txt"))
    changed = [old.strip(b' "') for old, new in zip(before, after, strict=True) if old != new]
    assert len(changed) == n_filled
    assert all(re.fullmatch(rb"|NA|-200|-7999.0|-9999|9+(\.0+)?", old) for old in changed)

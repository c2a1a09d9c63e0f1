"""Finding the time and the series of a file, and adding its absent steps."""

import pandas as pd
import pytest
from test_cli_helpers import both, fill, in_scratch_folder, run  # noqa: F401

#: Each has the steps 0, 1, 2, 3 and 4, of which the third is the first of a new day, month or year.
TIMES = {
    "stamp": [
        "202311 202312 202401 202402 202403",
        "20230130 20230131 20230201 20230202 20230203",
        "2023123122 2023123123 2024010100 2024010101 2024010102",
        "202312312300 202312312330 202401010000 202401010030 202401010100",
        "20231231235958 20231231235959 20240101000000 20240101000001 20240101000002",
        "24-01-30 24-01-31 24-02-01 24-02-02 24-02-03",
        "30/01/24 31/01/24 01/02/24 02/02/24 03/02/24",
        "1/30/2024 1/31/2024 2/1/2024 2/2/2024 2/3/2024",
        "01/11/2023 01/12/2023 01/01/2024 01/02/2024 01/03/2024",
        "1/2/24_10:00_PM 1/2/24_11:00_PM 1/3/24_12:00_AM 1/3/24_1:00_AM 1/3/24_2:00_AM",
        "30-JAN-24 31-JAN-24 01-FEB-24 02-FEB-24 03-FEB-24",
        "Tue_30_Jan_2024 Wed_31_Jan_2024 Thu_01_Feb_2024 Fri_02_Feb_2024 Sat_03_Feb_2024",
        "2023-11-30 2023-12-31 2024-01-31 2024-02-29 2024-03-31",
        "2009-10 2010-11 2011-12 2012-13 2013-14",
        "1/15/67 1/15/68 1/15/69 1/15/70 1/15/71",
        " ".join(f"Mon_Jan_15_1{hour}:00:00_2024" for hour in range(5)),
        "2023Q3 2023Q4 2024Q1 2024Q2 2024Q3",
        "2023M11 2023M12 2024M01 2024M02 2024M03",
        "2020-W52 2020-W53 2021-W01 2021-W02 2021-W03",
        "22:00 23:00 00:00 01:00 02:00",
        "22:00:00 23:00:00 24:00:00 25:00:00 26:00:00",
        "22:00-23:00 23:00-00:00 00:00-01:00 01:00-02:00 02:00-03:00",
        "2023-10-29T00:00+02:00 2023-10-29T01:00+02:00 2023-10-29T02:00+02:00 "
        "2023-10-29T02:00+01:00 2023-10-29T03:00+01:00",
        " ".join(f"2023-02-01T0{hour}:00:00.000+01:00" for hour in range(5)),
        " ".join(f"2023-02-01T00:00:00.{tenth}Z" for tenth in range(5)),
        " ".join(f"13.01.2023_0{hour}:00_-_13.01.2023_0{hour + 1}:00" for hour in range(5)),
    ],
    "time": ["1700000000 1700000060 1700000120 1700000180 1700000240", "0.0 0.1 0.2 0.3 0.4"],
    "Year,DoY,Hour": ["2022,1,23 2022,1,23.5 2022,2,0 2022,2,0.5 2022,2,1"],
    "Year,DOY,MST": ["2022,1,2358 2022,1,2359 2022,2,0 2022,2,1 2022,2,2"],
    "YY,MM,DD,hh": ["99,12,31,22 99,12,31,23 00,01,01,00 00,01,01,01 00,01,01,02"],
    "Jahr,Monat": ["2023,Nov 2023,Dec 2024,Jan 2024,Feb 2024,Mar"],
    "YYYYMMDD,HH": ["20230130,24 20230131,12 20230131,24 20230201,12 20230201,24"],
    "7,8": ["1,2358 1,2359 2,0 2,1 2,2"],
    "day,hour": ["1,22 1,23 2,0 2,1 2,2"],
    "start,end": [" ".join(f"20230301{hour:02}00,20230301{hour + 1:02}00" for hour in range(5))],
    "installed,timestamp": [" ".join(f"2020-01-02,2024-01-0{day}" for day in range(1, 6))],
    "date,year": [
        "2023-12-30,2023 2023-12-31,2023 2024-01-01,2024 2024-01-02,2024 2024-01-03,2024"
    ],
}


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


@pytest.mark.parametrize(
    ("names", "stamps"), [(names, each) for names in TIMES for each in TIMES[names]]
)
def test_the_time_is_read_and_an_absent_step_is_spelled_like_it(names, stamps):
    stamps = [stamp.replace("_", " ") for stamp in stamps.split()]
    rows = [f"{stamp},{10 * step + 10}" for step, stamp in enumerate(stamps)]
    whole = lines(f"{names},v", *rows)
    assert fill(whole.replace(f"{rows[2]}\n", "").replace(",20\n", ",\n"), "--every") == whole


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("patient,v\na,1\na,2\na,[|2]\nb,50\nb,60\n", []),
        ("t,sensor\n1,5\n2,[|6]\n3,7\n4,5\n5,7\n6,5\n7,7\n", []),
        ("T,v\n7.9,10\n8.3,[|20]\n9.4,30\n12.0,40\n", []),
        ("time,v\n3.2,10\n1.1,[|20]\n7.4,30\n0.3,40\n", []),
        ("year,v\n2020,10\n2020,[|20]\n2020,30\n2021,40\n", []),
        ("date,v\n2024-01-09,90\n2024-01-01,10\n2024-01-05,50\n2024-01-02,[|20]\n", []),
        ("date,v\n2024-01-01,10\n2024-01-02,[|20]\n2024-01-09,30\n", ["--time", "none"]),
        ("d,v\n300124,10\n310124,[|20]\n020224,40\n", ["--time-format", "%d%m%y"]),
        (
            "d,h,v\n300124,23h,1\n[|310124,00h,2\n]310124,01h,3\n",
            ["--time", "d", "h", "--time-format", "%d%m%y %Hh", "--every", "1h"],
        ),
        ("a,b,v\n2024-01-01,1,10\n2024-01-01,2,[|20]\n2024-01-01,4,40\n", ["--time", "a", "b"]),
        ("month,v\n2022-01-01,1\n[|2022-02-01,2\n2022-03-01,3\n]2022-04-01,4\n", ["--every", "1M"]),
        ("t,v\n9,9\n8,8\n[|7,7\n6,6\n]5,5\n", ["--every"]),
        # A drifting clock is followed, and an extra reading does not shift the steps.
        ("t,v\n9:00,1\n9:15,2\n9:29,3\n9:44,4\n[|9:59,5\n]10:14,6\n10:29,7\n", ["--every"]),
        (
            "t,v\n1:00,0\n2:00,60\n3:00,120\n3:10,130\n[|4:00,180\n]5:00,240\n6:00,300\n",
            ["--every"],
        ),
        # The hour that summer time skips is no gap, whether it has a row or not.
        ("time,v\n2023-03-26 01:00,1\n2023-03-26 02:00,\n2023-03-26 03:00,2\n", []),
        ("time,v\n2023-03-12 00:00,1\n2023-03-12 01:00,2\n2023-03-12 03:00,3\n", ["--every"]),
        ("time,v\n2023-03-25 01:00,1\n2023-03-25 02:00,[|2]\n2023-03-25 03:00,3\n", []),
        (
            "date,record,code,v\n2024-01-01,0,007,1\n[|2024-01-02,,007,2\n]2024-01-03,1,007,3\n",
            ["--every", "1D"],
        ),
        ("Land,2010,2011,2013,\nA,,,,\nB,200,190,170,\nC,9.5,[|8.5],6.5,\n", []),
        ("x,1/30/20,1/31/20,2/2/20\nA,1,[|2],4\nB,70,80,90\n", []),
    ],
)
def test_rows_are_placed_in_time(text, options):
    before, after = both(text)
    assert fill(before, *options) == after


@pytest.mark.parametrize(
    ("step", "opens", "closes"), [("1h", "9:00", "16:00"), ("1D", "0:00", "0:00")]
)
def test_added_rows_keep_to_opening_hours(step, opens, closes):
    frame = pd.DataFrame(index=pd.date_range("2024-01-04", "2024-01-17", freq=step, name="time"))
    frame = frame[frame.index.day_of_week < 5].between_time(opens, closes).assign(v=7)
    assert fill(frame.drop(frame.index[4]).to_csv(), "--every") == frame.to_csv()


def panel(keys, order):
    rows = [
        (day, number, f"{key},2024-01-0{day},{100 * number + day}")
        for number, key in enumerate(keys)
        for day in range(1, 6)
    ]
    return [row[-1] for row in sorted(rows, key=order)]


@pytest.mark.parametrize("order", [lambda row: row[0], lambda row: row[1]])
@pytest.mark.parametrize(
    ("names", "keys"),
    [("town", "pq"), ("n", "57"), ("town,gas", ["p,x", "p,y", "q,x", "q,y"])],
)
def test_series_are_found_where_times_repeat(order, names, keys):
    whole = lines(f"{names},date,v", *panel(keys, order))
    assert fill(whole.replace(",103\n", ",\n")) == whole
    assert sorted(fill(whole.replace(f"{keys[0]},2024-01-03,3\n", ""), "--every")) == sorted(whole)


def test_series_that_share_no_time_are_found_too():
    before, after = both(
        "town,date,v\np,2024-01-01,1\np,2024-01-02,2\np,2024-01-03,3\n"
        "q,2023-12-29,70\nq,2023-12-30,80\nq,2023-12-31,[|80]\n"
    )
    assert fill(before) == after


def test_a_few_repeated_rows_are_readings_of_one_instant():
    rows = [f"2024-01-{day:02},{day * 10}" for day in range(1, 21)]
    before, after = both(lines("date,v", *rows, "2024-01-20,[|200]").replace(",50", ",[|50]"))
    assert fill(before) == after

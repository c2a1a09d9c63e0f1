"""``skts-impute fill``."""

from argparse import Namespace
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .dataset import Dataset, make_imputer, read_file
from .formats import kind_of, write_frame
from .formats.table import Edits
from .main import say
from .numbers import Numbers
from .targets import check_targets, written_whole


@dataclass(frozen=True, eq=False)
class Result:
    """Frames like the data's X; ``interval`` may be missing."""

    filled: pd.DataFrame
    is_fill: pd.DataFrame
    interval: tuple[pd.DataFrame, pd.DataFrame] | None


def run(options: Namespace) -> None:
    check_targets(options.input, options.output, options.report)
    if options.scheduler:
        raise ValueError("--scheduler applies to a folder of Parquet files. Leave it out.")
    is_same_kind = kind_of(options.input) == kind_of(options.output)
    suffixes = {options.input.suffix.lower(), options.output.suffix.lower()}
    is_same_kind &= suffixes != {".csv", ".tsv"}
    imputer = configure(options)
    table, data = read_file(options)
    check_new_names(data, options)
    imputer.fit(training_rows(data, options))
    result = impute(imputer, data.X, data.owners, options)
    edits = _edits(data, result, options)
    summary = summarize(imputer, result.is_fill.sum(), (data.X.isna() & ~result.is_fill).sum())
    with ExitStack() as stack:
        target = stack.enter_context(written_whole(options.output))
        table.write(target, edits) if is_same_kind else write_frame(_as_frame(data, edits), target)
        if options.report:
            from .report import make_report

            page = make_report(options, data, result, summary, imputer)
            stack.enter_context(written_whole(options.report)).write_text(page, encoding="utf-8")
    conclude(data, summary, options)


def configure(options: Namespace) -> Any:
    imputer = make_imputer(options.method, options)
    known = imputer.get_params()
    if options.effort and options.method != "auto":
        raise ValueError("--effort applies to --method auto only. Leave one of them out.")
    if options.causal and ("causal" not in known or options.method in ("linear", "pchip")):
        raise ValueError(
            f"--method {options.method} needs later readings, so it cannot be --causal. Use auto, "
            "autoregressive or previous."
        )
    if options.interval is not None and not 0 < options.interval < 1:
        raise ValueError(f"--interval {options.interval:g} is no share. Give one such as 0.9.")
    max_gap = int(options.max_gap) if str(options.max_gap).isdigit() else options.max_gap
    wanted = {"max_gap": max_gap, "causal": options.causal, "calibrate": True}
    return imputer.set_params(**{name: value for name, value in wanted.items() if name in known})


def check_new_names(data: Dataset, options: Namespace) -> None:
    endings = ["filled"] * options.flag + ["lower", "upper"] * bool(options.interval)
    for name in (f"{column}_{ending}" for column in data.numbers for ending in endings):
        if name in data.cells:
            raise ValueError(
                f"The file has a column {name!r} already. Rename it, or fill the original."
            )


def training_rows(data: Dataset, options: Namespace) -> pd.DataFrame:
    if options.train_until is None:
        return data.X
    stamps, text = data.stamps, options.train_until
    try:
        if stamps.dtype.kind == "M":
            limit = pd.to_datetime(text, format="ISO8601")
            limit = limit if limit.tz else limit.tz_localize(stamps.dt.tz)
        else:
            limit = pd.Timedelta(text) if stamps.dtype.kind == "m" else float(text)
        is_past = (stamps <= limit).to_numpy()
    except (TypeError, ValueError) as error:
        raise ValueError(f"--train-until {text!r} is not a time like {stamps.iloc[0]}.") from error
    if not is_past.any():
        raise ValueError(
            f"--train-until {text} is before the first row, {stamps.min()}. Give a later time."
        )
    return data.X[is_past]


def impute(imputer: Any, X: pd.DataFrame, owners: np.ndarray | None, options: Namespace) -> Result:
    """A column that a series never reads stays empty in it, if the series' ``owners`` are given."""
    filled = imputer.transform(X)
    if owners is not None:
        filled = filled.where(X.notna().groupby(owners).transform("any").to_numpy())
    interval = None
    if options.interval or options.report:
        lower, upper = imputer.transform_interval(X, options.interval or 0.9)
        interval = lower.where(filled.notna().to_numpy()), upper.where(filled.notna().to_numpy())
    return Result(filled, X.isna() & filled.notna().to_numpy(), interval)


def new_cells(
    result: Result, name: str, column: Numbers, options: Namespace
) -> dict[str, pd.Series]:
    """A column's fills and the columns that go with it, indexed by row position."""
    is_fill = result.is_fill[name].to_numpy()
    cells = {name: column.round(result.filled[name].reset_index(drop=True)[is_fill])}
    if options.flag:
        cells[f"{name}_filled"] = pd.Series(is_fill.astype("int8"))
    if options.interval and result.interval:
        for ending, ends in zip(("lower", "upper"), result.interval, strict=True):
            cells[f"{name}_{ending}"] = column.round(ends[name].reset_index(drop=True).dropna())
    return cells


def _edits(data: Dataset, result: Result, options: Namespace) -> Edits:
    edits = Edits(data.rows)
    for name, column in data.numbers.items():
        cells = new_cells(result, name, column, options)
        edits.cells |= cells
        edits.spell |= {each: column.spell for each in cells if each != f"{name}_filled"}
    if data.times and len(added := np.flatnonzero(data.rows < 0)):
        edits.cells |= {
            name: spell(data.stamps[added]) for name, spell in data.times.spellings.items()
        }
        kin = pd.Series(data.rows).groupby(data.owners).transform("max")[added]
        edits.cells |= {
            name: data.cells[name].iloc[kin].set_axis(added) for name in data.series_columns
        }
    return edits


def _as_frame(data: Dataset, edits: Edits) -> pd.DataFrame:
    frame = data.cells.assign(**{name: column.values for name, column in data.numbers.items()})
    if data.times and len(data.times.spellings) == 1:
        edits.cells[next(iter(data.times.spellings))] = data.stamps
    frame = frame.reset_index(drop=True).reindex(edits.rows).reset_index(drop=True)
    for name, values in edits.cells.items():
        is_whole = name not in frame or len(values) == len(frame)
        frame[name] = (
            values if is_whole else frame[name].mask(frame.index.isin(values.index), values)
        )
    return frame


def summarize(imputer: Any, n_filled: pd.Series, n_empty: pd.Series) -> pd.DataFrame:
    errors = imputer.expected_error_.set_axis(["expected error", "linear interpolation"], axis=1)
    return pd.DataFrame({"filled": n_filled, "left empty": n_empty}).join(errors)


def conclude(
    data: Dataset, summary: pd.DataFrame, options: Namespace, is_sample: bool = False
) -> None:
    say(data.describe(is_sample))
    if n_added := np.count_nonzero(data.rows < 0):
        say(f"Added {n_added:,} rows for absent time steps.")
    say(
        f"Filled {summary['filled'].sum():,} cells by the method {options.method}, "
        f"and wrote {options.output}."
    )
    if options.causal and options.train_until is None:
        say("The model was learned from all rows. For a backtest, add --train-until.")
    with_gaps = summary[summary["filled"] + summary["left empty"] > 0]
    if len(with_gaps):
        say("Errors are mean absolute errors on hidden readings, in each column's units:")
        say(with_gaps.to_string(float_format="{:.4g}".format, na_rep="-"))

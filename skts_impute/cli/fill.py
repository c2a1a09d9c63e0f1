"""``skts-impute fill``."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from . import summary
from .changes import check_new_names, make_edits
from .filling import Filler, check_model
from .formats import is_same_kind, suffix_of
from .formats.convert import convert
from .opening import read_file
from .options import DEFAULT_COVERAGE, Options
from .targets import check_targets, written_whole


def run(options: Options) -> None:
    write, output = options.write, options.write.output
    assert output is not None
    draws = [_numbered(output, number + 1) for number in range(write.draws)]
    check_targets(options.read.input, output, write.report, *draws)
    check_options(options)
    if write.scheduler:
        raise ValueError("--scheduler applies to a folder of Parquet files. Leave it out.")
    keeps_form = is_same_kind(options.read.input, output)

    table, data = read_file(options.read)
    data.check_strays()
    check_new_names(table.source.cells, data.layout, write)
    filler = Filler.fit(data.X, options.model, data.layout)
    coverage = write.interval or (DEFAULT_COVERAGE if write.report else None)
    result = filler.fill(data.X, coverage, write.draws)
    edits, counts = make_edits(data, result.filled, result.interval, write)
    survey = summary.Survey.of(data.X, filler.imputer.kinds_)
    facts = summary.describe(data, table.place) + survey.advice(options.model.outliers)
    totals = survey.of_fill(filler.imputer, counts)

    with ExitStack() as stack:
        for path, draw in zip([output, *draws], [None, *result.draws], strict=True):
            if draw is not None:
                edits = make_edits(data, draw, (), replace(write, interval=None))[0]
            target = stack.enter_context(written_whole(path))
            if keeps_form:
                table.write(target, edits)
            else:
                convert(target, table.source.cells, data, edits, options.read)
        if write.report:
            from .report import fill_report

            page = fill_report(options, facts, data.X, result, totals, filler.imputer)
            stack.enter_context(written_whole(write.report)).write_text(page, encoding="utf-8")
    summary.conclude(facts, totals, options)


def check_options(options: Options) -> None:
    check_model(options.model)
    interval = options.write.interval
    if interval is not None and not 0 < interval < 1:
        raise ValueError(f"--interval {interval:g} is no share. Give one such as 0.9.")
    if options.write.draws < 0:
        raise ValueError(f"--draws {options.write.draws} is no count. Give one such as 5.")


def _numbered(path: Path, number: int) -> Path:
    place = path.name.lower().rindex(suffix_of(path))
    return path.with_name(f"{path.name[:place]}-{number}{path.name[place:]}")

"""``skts-impute check``."""

from .. import gaps
from . import summary
from .console import legible
from .filling import kinds_by_feature
from .opening import read_file
from .options import Options
from .targets import check_targets, written_whole


def run(options: Options) -> None:
    report = options.write.report
    check_targets(options.read.input, report)
    table, data = read_file(options.read)
    kinds = kinds_by_feature(options.model, data.layout)
    survey = summary.Survey.of(data.X, kinds)
    facts = summary.describe(data, table.place) + survey.advice(options.model.outliers)
    facts += [data.describe_strays()] if data.strays else []
    if report:
        from .report import check_report

        page = check_report(options, facts, data.X, gaps.suspect(data.X, kinds=kinds), survey.table)
        with written_whole(report) as target:
            target.write_text(page, encoding="utf-8")
    print(legible("\n".join([*facts, summary.as_text(survey.table)])))

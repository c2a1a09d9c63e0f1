"""``skts-impute check``."""

from .. import gaps
from . import summary
from .console import legible
from .opening import read_file
from .options import Options
from .targets import check_targets, written_whole


def run(options: Options) -> None:
    report = options.write.report
    check_targets(options.read.input, report)
    table, data = read_file(options.read)
    facts = summary.describe(data, table.place)
    facts += [data.describe_strays()] if data.strays else []
    columns = gaps.summary(data.X)
    if report:
        from .report import check_report

        with written_whole(report) as target:
            target.write_text(check_report(options, facts, data.X, columns), encoding="utf-8")
    print(legible("\n".join([*facts, summary.as_text(columns)])))

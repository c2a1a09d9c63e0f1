"""One self-contained page about a fill."""

import base64
import html
import io
import warnings
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from .. import plot
from .dataset import Dataset
from .fill import Result

_MOST_COLUMNS = 12
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 60rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #ddd }
tbody th { text-align: left; font-weight: normal }
"""


def make_report(
    options: Namespace, data: Dataset, result: Result, summary: pd.DataFrame, imputer: Any
) -> str:
    title = html.escape(f"Gaps filled in {options.input.name}")
    facts = [*data.describe().splitlines(), f"Method: {options.method}"]
    parts = [
        f"<h1>{title}</h1><p>{'<br>'.join(map(html.escape, facts))}</p>",
        f"<h2>{summary['filled'].sum():,} cells filled</h2>",
        "<p>Errors are mean absolute errors on readings hidden from the method, in each column's "
        "units. They cannot show values that are missing because of what they are.</p>",
        summary.to_html(float_format="{:.4g}".format, na_rep="-", border=0),
        "<h2>Where the gaps are</h2>",
        _picture(
            "Where the gaps are", partial(plot.gaps, data.X), 1.5 + 0.16 * min(len(summary), 40)
        ),
        _picture("Gap lengths", partial(plot.gap_lengths, data.X)),
    ]
    shown = summary["filled"][summary["filled"] > 0].nlargest(_MOST_COLUMNS).index
    if len(shown):
        parts.append(f"<h2>Fills, with their {options.interval or 0.9:.0%} intervals</h2>")
        parts.append("<p>The longest filled gap in each of the columns with the most fills.</p>")
    for name in shown:
        draw = partial(plot.fills, data.X, result.filled, name, interval=result.interval)
        parts.append(_picture(f"Fills of {name}", draw))
    if hasattr(imputer, "report_"):
        parts += [
            "<h2>The methods in the blend</h2>",
            _picture("Methods", partial(plot.comparison, imputer.report_)),
        ]
    if hasattr(imputer, "net_"):
        parts += ["<h2>Training</h2>", _picture("Training", partial(plot.training, imputer))]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>{title}</title><style>{_STYLE}</style>"
    return "\n".join(
        ['<!doctype html><html lang="en">', f"<head>{head}</head><body>", *parts, "</body></html>"]
    )


def _picture(description: str, draw: Callable[..., Any], height: float = 2.8) -> str:
    figure, buffer = Figure(figsize=(10, height), layout="constrained"), io.BytesIO()
    # Text stays text, so the browser's fonts draw the scripts that matplotlib's lack.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        draw(ax=figure.subplots())
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
    return f'<img alt="{html.escape(description)}" src="{source}">'

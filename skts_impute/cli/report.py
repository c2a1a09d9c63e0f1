"""One self-contained page about a check or a fill."""

import base64
import html
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plot
from .console import legible
from .filling import Completions
from .options import DEFAULT_COVERAGE, Options
from .summary import ERRORS

_MOST_COLUMNS = 12
_REASON_COLORS = {"marker": "#c0392b", "spike": "#e67e22", "stuck": "#2471a3"}
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 60rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #ddd }
tbody th { text-align: left; font-weight: normal }
"""


def check_report(
    options: Options, facts: list[str], X: pd.DataFrame, reasons: pd.DataFrame, table: pd.DataFrame
) -> str:
    X, reasons = _to_draw(X), _to_draw(reasons)
    parts = [_table(table), *_gaps(X), "<h2>Readings</h2>"]
    parts.append("<p>The columns with the most suspect readings, and then the most gaps.</p>")
    counts = pd.DataFrame({"suspect": reasons.count(), "missing": X.isna().sum()})
    for name in counts.nlargest(_MOST_COLUMNS, ["suspect", "missing"]).index:
        parts.append(_picture(f"Readings of {name}", partial(_readings, X[name], reasons[name])))
    return _page(f"How {options.read.input.name} is read", facts, parts)


def _readings(values: pd.Series, reasons: pd.Series, ax: Axes) -> None:
    """Suspects are ticked along the top, since a marker would flatten the line."""
    is_dated = isinstance(values.index, pd.DatetimeIndex)
    x = values.index.tz_localize(None) if is_dated else np.arange(len(values))
    trusted = values.mask(reasons.isin(["marker", "spike"]))
    ax.plot(x, trusted, ".-", color="#333", linewidth=0.6, markersize=1.5, rasterized=True)
    for reason, color in _REASON_COLORS.items():
        if len(at := x[(reasons == reason).to_numpy()]):
            style: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "rasterized": True}
            ax.plot(at, np.full(len(at), 0.97), "|", color=color, label=reason, **style)
            ax.legend(ncols=3, frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    ax.set_xlabel("" if is_dated else "step, through the series in turn")
    ax.set_title(str(values.name), loc="left", parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)


def fill_report(
    options: Options,
    facts: list[str],
    X: pd.DataFrame,
    result: Completions,
    table: pd.DataFrame,
    imputer: Any,
) -> str:
    X = _to_draw(X)
    parts = [
        f"<h2>{table['filled'].sum():,} cells filled</h2>",
        f"<p>{ERRORS}. They cannot show values that are missing because of what they are.</p>",
        _table(table),
        *_gaps(X),
    ]
    shown = table["filled"][table["filled"] > 0].nlargest(_MOST_COLUMNS).index.map(legible)
    if len(shown):
        coverage = options.write.interval or DEFAULT_COVERAGE
        parts.append(f"<h2>Fills, with their {coverage:.0%} intervals</h2>")
        parts.append("<p>The longest filled gap in each of the columns with the most fills.</p>")
    filled, lower, upper = (
        pd.DataFrame(values, X.index, X.columns) for values in (result.filled, *result.interval)
    )
    for name in shown:
        draw = partial(plot.fills, X, filled, name, interval=(lower, upper))
        parts.append(_picture(f"Fills of {name}", draw))
    if hasattr(imputer, "report_"):
        parts += [
            "<h2>The methods in the blend</h2>",
            _picture("Methods", partial(plot.comparison, imputer.report_)),
        ]
    if hasattr(imputer, "net_"):
        parts += ["<h2>Training</h2>", _picture("Training", partial(plot.training, imputer))]
    facts = [*facts, f"Method: {options.model.method}"]
    return _page(f"Gaps filled in {options.read.input.name}", facts, parts)


def _to_draw(X: pd.DataFrame) -> pd.DataFrame:
    return (X if X.index.codes[0].any() else X.droplevel("series")).rename(columns=legible)


def _table(table: pd.DataFrame) -> str:
    return table.to_html(float_format="{:.4g}".format, na_rep="-", border=0)


def _gaps(X: pd.DataFrame) -> list[str]:
    height = 1.5 + 0.16 * min(X.shape[1], 40)
    return [
        "<h2>Where the gaps are</h2>",
        _picture("Where the gaps are", partial(plot.gaps, X), height),
        _picture("Gap lengths", partial(plot.gap_lengths, X)),
    ]


def _page(title: str, facts: list[str], parts: list[str]) -> str:
    title = html.escape(title)
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>{title}</title><style>{_STYLE}</style>"
    opening = f"<h1>{title}</h1><p>{'<br>'.join(map(html.escape, facts))}</p>"
    start = f'<!doctype html><html lang="en"><head>{head}</head><body>'
    return legible("\n".join([start, opening, *parts, "</body></html>"]))


def _picture(description: str, draw: Callable[..., Any], height: float = 2.8) -> str:
    figure, buffer = Figure(figsize=(10, height), layout="constrained"), io.BytesIO()
    # Text stays text, so the browser's fonts draw the scripts that matplotlib's lack.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        draw(ax=figure.subplots())
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
    return f'<img alt="{html.escape(description)}" src="{source}">'

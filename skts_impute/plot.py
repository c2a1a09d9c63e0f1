"""Pictures of gaps, fills and models."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .gaps import describe
from .io.containers import Keys
from .io.forms import open_container
from .io.reading import Parsed, read_with
from .kinds.profile import Profile
from .kinds.screen import MARKER, SPIKE
from .panel.neighbours import find_runs

_INK, _FILL, _TRUTH, _SUSPECT = "#30343b", "#d95f02", "#1b78b4", "#b5179e"
_MOST_POINTS = 1000
_MOST_LABELS = 40


def gaps(X: Any, *, ax: Axes | None = None, **options: Any) -> Axes:
    """Show where the gaps are: a band for each feature, darker where more is missing.

    Crosses mark suspect readings.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    ax : matplotlib Axes, default=None
        Where to draw; by default on a new figure.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    matplotlib Axes
        The picture.

    See Also
    --------
    skts_impute.gaps.summary : The same in numbers.

    Examples
    --------
    >>> X = np.array([[1.0], [np.nan], [3.0], [4.0]])
    >>> ax = gaps(X)
    """
    parsed, ax = read_with(X, **options), _axes(ax)
    panel = parsed.panel
    starts = np.unique(np.linspace(0, panel.n_rows, _MOST_POINTS, endpoint=False).astype(int))
    counts = np.add.reduceat(panel.missing.T, starts, axis=1, dtype=np.int32)
    shares = counts / np.diff(starts, append=panel.n_rows)
    extent = (-0.5, panel.n_rows - 0.5, len(shares) - 0.5, -0.5)
    # The root keeps a lone gap visible in a bin of many rows.
    norm = PowerNorm(0.5, 0, 1)
    image = ax.imshow(
        shares, aspect="auto", cmap="Oranges", norm=norm, extent=extent, interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax, label="share missing", ticks=[0, 0.1, 0.5, 1], pad=0.01)
    _label_ticks(ax.yaxis, parsed.columns.names)
    is_suspect = Profile.fit(parsed)[0].reasons(parsed.panel).T > 0
    features, bins = np.nonzero(np.logical_or.reduceat(is_suspect, starts, axis=1))
    if len(bins):
        ax.scatter(
            starts[bins],
            features,
            s=12,
            marker="x",
            color=_SUSPECT,
            linewidths=0.8,
            label="suspect",
        )
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    stamps = parsed.timeline.stamps
    if panel.n_series == 1 and isinstance(stamps, pd.DatetimeIndex):
        pattern = "%Y-%m-%d" + "\n%H:%M:%S" * ((stamps[-1] - stamps[0]).days < 10)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ax.xaxis.set_major_formatter(
            FuncFormatter(
                lambda row, _: f"{stamps[int(np.clip(row, 0, len(stamps) - 1))]:{pattern}}"
            )
        )
    else:
        ax.set_xlabel(
            "row" if panel.n_series == 1 else f"row, through {panel.n_series:,} series in turn"
        )
    return ax


def gap_lengths(X: Any, *, ax: Axes | None = None, **options: Any) -> Axes:
    """Show how many cells are missing in gaps of each length.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    ax : matplotlib Axes, default=None
        Where to draw; by default on a new figure.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    matplotlib Axes
        The picture.

    See Also
    --------
    skts_impute.gaps.gap_lengths : The lengths themselves.

    Examples
    --------
    >>> X = np.array([[1.0], [np.nan], [3.0], [4.0]])
    >>> ax = gap_lengths(X)
    """
    lengths, ax = describe.gap_lengths(X, **options).to_numpy(), _axes(ax)
    octaves = np.ceil(np.log2(lengths)).astype(int)
    cells, counts = np.bincount(octaves, lengths, minlength=1), np.bincount(octaves, minlength=1)
    names = [f"{2 ** (n - 1) + 1}-{2**n}" if n > 1 else str(2**n) for n in range(len(cells))]
    bars = ax.bar(range(len(cells)), cells, color=_FILL)
    ax.bar_label(
        bars, [f"{n:,} gap{'s' * (n != 1)}" if n else "" for n in counts.tolist()], fontsize="small"
    )
    ax.set_xticks(range(len(cells)), names, rotation=45 if len(cells) > 10 else 0)
    ax.margins(y=0.12)
    ax.set(xlabel="gap length, in rows", ylabel="missing cells")
    return ax


def fills(
    X: Any,
    filled: Any,
    feature: Hashable | None = None,
    *,
    interval: tuple[Any, Any] | None = None,
    truth: Any = None,
    rows: slice | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Show one feature's readings and fills, with crosses on suspect readings.

    Parameters
    ----------
    X : array, frame or list
        In any form that the imputers take.
    filled : in the form of X
        The result of ``transform``.
    feature : column name or number, default=None
        By default the one with the longest filled gap.
    interval : (lower, upper), default=None
        The result of ``transform_interval``.
    truth : in the form of X, default=None
        The values that were hidden.
    rows : slice, default=None
        Which rows to show, counted in time order through the series in turn. By default the
        surroundings of the longest filled gap.
    ax : matplotlib Axes, default=None
        Where to draw; by default on a new figure.
    **options : dict
        ``missing_values``, ``time_column``, ``series_column`` and ``targets``, as for the imputers.

    Returns
    -------
    matplotlib Axes
        The picture.

    See Also
    --------
    gaps : Where to look.

    Examples
    --------
    >>> X = np.array([[1.0], [np.nan], [3.0], [4.0]])
    >>> ax = fills(X, np.array([[1.0], [2.0], [3.0], [4.0]]))
    """
    parsed, ax = read_with(X, **options), _axes(ax)
    names, completed = list(parsed.columns.names), _aligned(filled, parsed, options)
    if feature is not None and feature not in names and feature not in range(len(names)):
        raise ValueError(f"feature={feature!r} is not among the columns {names[:20]}.")
    column: Any = names.index(feature) if feature in names else feature
    column, around = _longest_fill(parsed, completed, column)
    rows = rows or around
    stamps = parsed.timeline.stamps
    if isinstance(stamps, pd.DatetimeIndex):
        x, label = stamps[rows].tz_localize(None).to_numpy(), ""
    elif isinstance(stamps, pd.TimedeltaIndex):
        x, label = (stamps[rows] / pd.Timedelta("1h")).to_numpy(), "hours"
    else:
        x, label = (parsed.panel.position if stamps is None else stamps.to_numpy())[rows], "step"
    reasons = Profile.fit(parsed)[0].reasons(parsed.panel)[rows, column]
    # A marker or a spike would flatten all else, so it is shown at the edge of the picture.
    is_wild = np.isin(reasons, (MARKER, SPIKE))
    is_gap = parsed.panel.missing[rows, column]
    joined = np.convolve(is_gap, np.ones(3), mode="full")[1:-1] > 0

    def in_gaps(values: np.ndarray) -> np.ndarray:
        return np.where(joined & ~is_wild, values[rows, column], np.nan)

    if interval is not None:
        lower, upper = (in_gaps(_aligned(ends, parsed, options)) for ends in interval)
        (at, low), (_, high) = _thin(x, lower, np.fmin), _thin(x, upper, np.fmax)
        ax.fill_between(at, low, high, color=_FILL, alpha=0.2, linewidth=0, label="interval")
    if truth is not None:
        _line(ax, x, in_gaps(_aligned(truth, parsed, options)), color=_TRUTH, label="truth")
    _line(ax, x, in_gaps(completed), color=_FILL, label="fill")
    dots = "." if len(x) <= 300 else ""
    readings = parsed.panel.values[rows, column]
    readings = np.where(is_wild, np.nan, readings)
    _line(ax, x, readings, color=_INK, label="reading", marker=dots, markersize=3)
    if reasons.any():
        ax.set_ylim(ax.get_ylim())
        heights = parsed.panel.values[rows, column][reasons > 0].clip(*ax.get_ylim())
        ax.plot(
            x[reasons > 0],
            heights,
            "x",
            color=_SUSPECT,
            markersize=5,
            clip_on=False,
            label="suspect",
        )
    if not label:
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.set_xlabel(label)
    ax.set_title(_text(names[column]), loc="left")
    above: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    ax.legend(ncols=5, frameon=False, reverse=True, **above)
    return ax


def comparison(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Show several imputers' errors side by side.

    Parameters
    ----------
    table : DataFrame
        The result of `compare`, or an ``AutoImputer``'s ``report_``.
    ax : matplotlib Axes, default=None
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib Axes
        The picture.

    See Also
    --------
    skts_impute.compare : Makes the table.

    Examples
    --------
    >>> ax = comparison(pd.DataFrame({"mae": [0.4, 0.2]}, index=["linear", "auto"]))
    """
    errors, ax = table["mae"].sort_values(ascending=False), _axes(ax)
    bars = ax.barh(range(len(errors)), errors, color=["#9aa0a8"] * (len(errors) - 1) + [_FILL])
    ax.bar_label(bars, fmt="%.3g", padding=3)
    ax.set_yticks(range(len(errors)), [_text(name) for name in errors.index])
    ax.set_xlabel("mean absolute error on hidden readings, in standard deviations")
    ax.margins(x=0.1)
    return ax


def training(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Show a network's losses, epoch by epoch.

    Parameters
    ----------
    estimator : estimator
        Any fitted one with a ``net_``.
    ax : matplotlib Axes, default=None
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib Axes
        The picture.

    See Also
    --------
    skts_impute.ResidualNetImputer : One such estimator.

    Examples
    --------
    >>> from skts_impute import ResidualNetImputer
    >>> X = np.sin(np.arange(100) / 5)[:, None]
    >>> ax = training(ResidualNetImputer(max_epochs=2).fit(X))
    """
    if not hasattr(estimator, "net_"):
        raise ValueError(f"{type(estimator).__name__} has no trained network. Give a fitted one.")
    history, ax = estimator.net_.history, _axes(ax)
    for key, label, color in (
        ("train_loss", "training loss", _INK),
        ("valid_loss", "held-out error", _FILL),
    ):
        if key in history[-1]:
            ax.plot(history[:, "epoch"], history[:, key], ".-", color=color, label=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("epoch")
    ax.legend(frameon=False)
    return ax


def structure(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Show the associations between variables that SASA has learned.

    Parameters
    ----------
    estimator : SASAClassifier or SASARegressor
        A fitted one.
    ax : matplotlib Axes, default=None
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib Axes
        The picture.

    See Also
    --------
    skts_impute.SASAClassifier : Learns them.

    Examples
    --------
    >>> from skts_impute import SASAClassifier, datasets
    >>> ax = structure(SASAClassifier(max_epochs=1).fit(*datasets.make_panel(20, 8, 3)))
    """
    if not hasattr(estimator, "structure_"):
        raise ValueError(
            f"{type(estimator).__name__} has no structure_. Give a fitted SASA estimator."
        )
    table, ax = estimator.structure_, _axes(ax, size=(8, 7))
    ax.figure.colorbar(
        ax.imshow(table, cmap="Oranges", vmin=0), ax=ax, label="attention", shrink=0.7
    )
    _label_ticks(ax.yaxis, table.index)
    _label_ticks(ax.xaxis, table.columns, rotation=90)
    ax.set(xlabel="attends to", ylabel="variable")
    return ax


def _axes(ax: Axes | None, size: tuple[float, float] = (10, 4)) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").subplots()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _text(name: Any) -> str:
    """Short enough to leave room for the picture, and never read as mathematics."""
    text = str(name)
    return (text if len(text) <= 45 else text[:44] + "\N{HORIZONTAL ELLIPSIS}").replace("$", r"\$")


def _label_ticks(axis: Any, names: Sequence[Any], **style: Any) -> None:
    room = axis.axes.bbox.height / axis.axes.figure.dpi / 0.14
    shown = range(0, len(names), int(np.ceil(len(names) / min(room, _MOST_LABELS))))
    axis.set_ticks(shown, [_text(names[number]) for number in shown], fontsize="small", **style)


def _aligned(other: Any, parsed: Parsed, options: dict[str, Any]) -> np.ndarray:
    """Another array in X's form, as values of X's panel."""
    rows = open_container(other).rows
    if isinstance(rows, pd.DataFrame):
        keys = Keys(options.get("time_column"), options.get("series_column"))
        rows = rows.drop(columns=keys.columns, errors="ignore").iloc[:, : parsed.rows.shape[1]]
    else:
        rows = np.asarray(rows, dtype=float)[:, : parsed.rows.shape[1]]
    if rows.shape != parsed.rows.shape:
        raise ValueError(f"X has {parsed.rows.shape} cells, but another argument {rows.shape}.")
    return parsed.align(rows)


def _longest_fill(parsed: Parsed, completed: np.ndarray, column: int | None) -> tuple[int, slice]:
    panel = parsed.panel
    columns = np.arange(len(parsed.columns.names)) if column is None else np.array([column])
    firsts, lengths = find_runs(panel.select(columns))
    if not len(lengths):
        return int(columns[0]), slice(0, panel.offsets[1])
    # A gap with readings around it shows more than a series that has none.
    is_filled = ~np.isnan(completed[firsts.rows, columns[firsts.features]])
    best = np.argmax(lengths * is_filled * (lengths < panel.lengths[panel.series[firsts.rows]]))
    start, margin = firsts.rows[best], max(lengths[best], 60)
    stop = start + min(lengths[best] + margin, panel.remaining[start] + 1)
    start -= min(margin, panel.position[start])
    return int(columns[firsts.features[best]]), slice(start, stop)


def _thin(x: np.ndarray, y: np.ndarray, extreme: np.ufunc) -> tuple[np.ndarray, np.ndarray]:
    starts = np.arange(0, len(x), len(x) // (2 * _MOST_POINTS) + 1)
    return x[starts], extreme.reduceat(y, starts)


def _line(ax: Axes, x: np.ndarray, y: np.ndarray, **style: Any) -> None:
    """Of more points than pixels, each stretch's lowest and highest, so that no spike is lost."""
    (at, low), (_, high) = _thin(x, y, np.fmin), _thin(x, y, np.fmax)
    if len(at) < len(x):
        x, y = at.repeat(2), np.column_stack([low, high]).ravel()
    ax.plot(x, y, linewidth=1.2, **style)

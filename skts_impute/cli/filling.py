"""Fit the imputer that the options ask for, and fill a frame with it."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

import skts_impute

from .options import METHODS, ModelOptions
from .reading.layout import Layout

#: With --causal, the fewest rows to learn a model from. Before that, readings are carried forward.
_FEWEST_ROWS = 64


def make_imputer(method: str, options: ModelOptions, layout: Layout) -> Any:
    name, parameters = METHODS[method]
    imputer = getattr(skts_impute, name)(**parameters, random_state=options.seed)
    max_gap = options.max_gap
    wanted = {
        "effort": options.effort,
        "max_gap": int(max_gap) if max_gap and max_gap.isdigit() else max_gap,
        "causal": options.causal,
        "limit_area": "inside" if options.inside else None,
        "outliers": options.outliers,
        "kinds": kinds_by_feature(options, layout),
        "min_value": _by_feature("--min", options.minima, layout),
        "max_value": _by_feature("--max", options.maxima, layout),
    }
    known = imputer.get_params()
    return imputer.set_params(**{x: value for x, value in wanted.items() if value and x in known})


def kinds_by_feature(options: ModelOptions, layout: Layout) -> dict[str, Any]:
    """As the imputers spell them, in which circular:24 is a pair."""
    kinds = _by_feature("--kind", options.kinds, layout)
    for name, kind in kinds.items():
        if found := re.fullmatch(r"(\w+):(\d+\.?\d*)", kind):
            kinds[name] = (found[1], float(found[2]))
    return kinds


def _by_feature(option: str, given: Mapping[str, Any], layout: Layout) -> dict[str, Any]:
    for name in given.keys() - {"", *layout.features}:
        raise ValueError(
            f"{option} {name!r} is not among the columns to fill, {layout.features[:30]}."
        )
    values = {name: given.get(name, given.get("")) for name in layout.features}
    return {name: value for name, value in values.items() if value is not None}


def check_model(options: ModelOptions) -> None:
    """Refuse options that contradict one another, before any work."""
    if options.effort and options.method != "auto":
        raise ValueError("--effort applies to --method auto only. Leave one of them out.")
    if options.causal:
        known = getattr(skts_impute, METHODS[options.method][0])().get_params()
        if "causal" not in known or options.method in ("linear", "pchip"):
            raise ValueError(
                f"--method {options.method} needs later readings, so it cannot be --causal. Use "
                "auto, autoregressive or previous."
            )
        if options.inside:
            raise ValueError(
                "--inside waits for a later reading, which --causal cannot. Leave one out."
            )


@dataclass(frozen=True, eq=False)
class Completions:
    """Arrays like the values of X. Those that were not asked for are missing."""

    filled: np.ndarray
    interval: list[np.ndarray]
    draws: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Filler:
    """Fitted imputers, each with the time after which it takes over; None for the first."""

    stages: list[tuple[Any, Any]]
    is_causal: bool

    @classmethod
    def fit(cls, X: pd.DataFrame, options: ModelOptions, layout: Layout) -> Self:
        imputer = make_imputer(options.method, options, layout)
        if "calibrate" in imputer.get_params():
            imputer.set_params(calibrate=True)
        times = X.index.get_level_values("time")
        limit = _parse_limit(options.train_until, times)
        if not options.causal:
            return cls([(None, imputer.fit(X if limit is None else X[times <= limit]))], False)

        # The model is learned anew each time the past has doubled, and fills what follows.
        read = times[X.notna().any(axis=1)].sort_values()
        sizes = _FEWEST_ROWS * 2 ** np.arange(len(read).bit_length())
        cuts = [x for x in read[sizes[sizes <= len(read)] - 1].unique() if x < times.max()]
        cuts = cuts if limit is None else [*(x for x in cuts if x < limit), limit]
        first = make_imputer("previous", options, layout).set_params(calibrate=False, kinds=None)
        with warnings.catch_warnings(action="ignore"):  # of a past too short to judge by
            stages = [(None, first.fit(X[times <= read[0]]))]
            stages += [(cut, clone(imputer).fit(X[times <= cut])) for cut in cuts[:-1]]
        return cls(stages + [(cut, imputer.fit(X[times <= cut])) for cut in cuts[-1:]], True)

    @property
    def imputer(self) -> Any:
        """The one that has learned the most."""
        return self.stages[-1][1]

    def fill(self, X: pd.DataFrame, coverage: float | None = None, n_draws: int = 0) -> Completions:
        """A column stays empty in a series that never reads it, or, if causal, has not yet."""
        if not self.is_causal:
            results = _complete(self.imputer, X, coverage, n_draws)
        else:
            times = X.index.get_level_values("time")
            results = [X.to_numpy(copy=True) for _ in range(1 + 2 * bool(coverage) + n_draws)]
            ends = [*(start for start, _ in self.stages[1:]), times.max()]
            for (start, imputer), end in zip(self.stages, ends, strict=True):
                is_past = times <= end
                is_due = is_past if start is None else is_past & (times > start)
                if is_due.any():
                    found = _complete(imputer, X[is_past], coverage, n_draws)
                    for result, values in zip(results, found, strict=True):
                        result[is_due] = values[is_due[is_past]]
        is_known = self._is_known(X) & ~np.isnan(results[0])
        filled, *others = (np.where(is_known, values, np.nan) for values in results)
        n_ends = 2 * bool(coverage)
        return Completions(filled, others[:n_ends], others[n_ends:])

    def _is_known(self, X: pd.DataFrame) -> np.ndarray:
        owners, times = X.index.codes[0], X.index.get_level_values("time")
        is_read = pd.DataFrame(X.notna().to_numpy())
        if not self.is_causal:
            return is_read.groupby(owners).transform("any").to_numpy()
        order = times.argsort(kind="stable")
        return is_read.iloc[order].groupby(owners[order]).cummax().sort_index().to_numpy(bool)


def _complete(imputer: Any, X: pd.DataFrame, coverage: float | None, n_draws: int) -> list[Any]:
    """The fills, then the ends of their intervals, then the draws."""
    filled = imputer.transform(X)
    if imputer.expected_error_ is None:
        # Too little came before these fills to know their errors.
        frames = [filled, *[X] * 2 * bool(coverage), *[filled] * n_draws]
    else:
        frames = [filled, *(imputer.transform_interval(X, coverage) if coverage else ())]
        frames += imputer.sample(X, n_draws) if n_draws else []
    return [frame.to_numpy(dtype=float) for frame in frames]


def _parse_limit(text: str | None, times: pd.Index) -> Any:
    if text is None:
        return None
    try:
        if times.dtype.kind == "M":
            limit = pd.to_datetime(text, format="ISO8601")
            limit = limit if limit.tz else limit.tz_localize(times.tz)
        else:
            limit = pd.Timedelta(text) if times.dtype.kind == "m" else float(text)
        is_too_early = limit < times.min()
    except (TypeError, ValueError) as error:
        raise ValueError(f"--train-until {text!r} is not a time like {times[0]}.") from error
    if is_too_early:
        raise ValueError(
            f"--train-until {text} is before the first row, {times.min()}. Give a later time."
        )
    return limit

"""The form and the column names that scikit-learn expects of a transformer's output."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config

from .containers import Keys
from .reading import INDICATOR_PREFIX, Parsed, Schema


def wrap_output(imputer: Any, rows: Any, reading: Parsed) -> Any:
    """Give rows the form of X, or the form that ``set_output`` asks for."""
    chosen = getattr(imputer, "_sklearn_output_config", {}).get("transform")
    as_table = (chosen or get_config()["transform_output"]) != "default"
    has_names = hasattr(rows, "columns") and isinstance(rows.columns[0], str)
    # Fitted without names, scikit-learn expects its own, and has warned of any others.
    if not hasattr(imputer, "feature_names_in_") and (as_table or has_names):
        has_indicator = rows.shape[1] > imputer.n_features_in_
        names = output_names(imputer, imputer.schema_, Keys(), None, has_indicator)
        rows = pd.DataFrame(rows, copy=False).set_axis(names, axis=1)
    container = reading.container
    return container.rebuild_as_table(rows) if as_table else container.rebuild(rows)


def input_names(estimator: Any, keys: Keys, input_features: Any) -> list[Any]:
    """The features' names, checked against those a Pipeline passes, which may include the keys."""
    known = getattr(estimator, "feature_names_in_", None)
    if input_features is None:
        return [f"x{n}" for n in range(estimator.n_features_in_)] if known is None else list(known)
    names = [name for name in input_features if name not in keys.columns]
    if known is not None and names != list(known):
        raise ValueError("input_features is not equal to feature_names_in_")
    if len(names) != estimator.n_features_in_:
        raise ValueError(
            "input_features should have length equal to number of features "
            f"({estimator.n_features_in_}), got {len(names)}"
        )
    return names


def output_names(
    estimator: Any, schema: Schema, keys: Keys, input_features: Any, indicator: bool
) -> np.ndarray:
    names = input_names(estimator, keys, input_features)
    flags = [f"{INDICATOR_PREFIX}{name}" for name in names] if indicator else []
    if keys.keep:
        for position, key in schema.key_positions:
            names.insert(position, key)
    return np.array(names + flags, dtype=object)

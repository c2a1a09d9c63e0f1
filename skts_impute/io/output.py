"""The column names that scikit-learn expects of a transformer's output."""

from typing import Any

import numpy as np

from .containers import Keys
from .reading import INDICATOR_PREFIX, Schema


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
    if keys.stay:
        for position, key in schema.key_positions:
            names.insert(position, key)
    return np.array(names + flags, dtype=object)

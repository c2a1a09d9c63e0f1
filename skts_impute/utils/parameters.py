"""Checks on parameters, with errors that say what would be valid."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not any(value == choice for choice in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name}={value!r} is not valid. Choose one of {listed}.")


def check_flag(name: str, value: Any, also: Collection[Any] = ()) -> None:
    if not isinstance(value, bool | np.bool_) and not (isinstance(value, str) and value in also):
        _refuse(name, value, "True or False", also)


def check_count(name: str, value: Any, least: int = 1, also: Collection[Any] = ()) -> None:
    if value not in also and not (isinstance(value, numbers.Integral) and int(value) >= least):
        _refuse(name, value, f"a whole number of at least {least}", also)


def check_number(
    name: str,
    value: Any,
    low: float = 0.0,
    high: float = np.inf,
    *,
    strict: bool = False,
    also: Collection[Any] = (),
) -> None:
    """A number below ``high`` and from ``low`` on, or above it if ``strict``."""
    if value in also:
        return
    if not (isinstance(value, numbers.Real) and low <= float(value) < high) or (
        strict and value == low
    ):
        span = f"above {low:g}" if strict else f"of at least {low:g}"
        _refuse(name, value, f"a number {span}" + (f" and below {high:g}" * (high < np.inf)), also)


def _refuse(name: str, value: Any, wanted: str, also: Collection[Any]) -> None:
    others = "".join(f", or {other!r}" for other in also)
    raise ValueError(f"{name}={value!r} is not valid. Give {wanted}{others}.")


def draw_seed(random_state: Any) -> int:
    """One seed from None, an integer, a RandomState or a Generator."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return int(check_random_state(random_state).randint(2**31 - 1))


def seed_unseeded(estimator: Any, rng: np.random.Generator) -> Any:
    """Give a seed to every part of the estimator that takes one and has none."""
    parameters = estimator.get_params()
    names = [k for k, value in parameters.items() if k.endswith("random_state") and value is None]
    return estimator.set_params(**{name: draw_seed(rng) for name in names})

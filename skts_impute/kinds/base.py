"""What a kind of column is, and the plainest one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..panel import Panel
from .column import Column


class Quantile(NamedTuple):
    """A column's encoded features at one ``level`` of their distributions, and at ``1 - level``."""

    level: float
    features: np.ndarray
    opposite: np.ndarray


class HeldOutFills(NamedTuple):
    """A column with some readings hidden, a method's completion of its features, and the truth."""

    column: Column
    features: np.ndarray
    rows: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True, eq=False)
class Kind:
    """Any real number. Every other kind overrides the parts in which it differs.

    Methods see a column as ``width`` features, in arrays of shape (n_rows, width). What a kind
    returns for a row that has a reading is never used.
    """

    name: ClassVar[str] = "real"
    #: Whether plain interpolation would give this kind an impossible value.
    changes_interpolation: ClassVar[bool] = False
    #: Whether quantiles and draws can be decoded without knowing the fill.
    is_monotone: ClassVar[bool] = True
    #: Whether a sample of rows can only suggest the kind, so that all rows must confirm it.
    needs_all_rows: ClassVar[bool] = False
    #: Whether a lone jump is a sign of a fault.
    may_spike: ClassVar[bool] = True
    #: Whether equal readings are a sign of a stuck sensor, or of a cap.
    moves_freely: ClassVar[bool] = True

    @classmethod
    def recognise(cls, column: Column, lowest: float, highest: float) -> Self | None:
        """The kind, if the readings show it. The extremes are of all rows, not only these."""
        return cls()

    @classmethod
    def doubted(cls, sample: Panel, numbers: list[int]) -> list[int]:
        """Of the features recognised as this kind, those that the others show to be better real."""
        return []

    @classmethod
    def declare(cls, column: Column) -> Self:
        """The kind on the user's word."""
        return cls()

    @property
    def label(self) -> Any:
        """The kind as the ``kinds`` parameter spells it."""
        return self.name

    @property
    def width(self) -> int:
        return 1

    def learn(self, column: Column, held_out: Sequence[HeldOutFills]) -> Self:
        """The kind with anything more that it needs for decoding, once the method is fitted."""
        return self

    def violations(self, column: Column) -> np.ndarray:
        """The rows whose readings this kind would not allow."""
        return np.zeros(len(column.values), dtype=bool)

    def encode(self, column: Column) -> np.ndarray:
        return column.panel.values

    def restore(self, features: np.ndarray) -> np.ndarray:
        """The values that features stand for, with no help from the readings around them."""
        return features[:, 0]

    def hidden_readings(self, hidden: np.ndarray) -> np.ndarray:
        """The readings that are unknown when the features are hidden in those rows."""
        return hidden

    def fill(self, features: np.ndarray, column: Column) -> np.ndarray:
        return self.restore(features)

    def quantile(self, quantile: Quantile, centre: np.ndarray, column: Column) -> np.ndarray:
        """``centre`` holds the features of the fill, unless the kind `is_monotone`."""
        return self.fill(quantile.features, column)

    def draws(
        self,
        draws: Sequence[np.ndarray],
        centre: np.ndarray,
        column: Column,
        rng: np.random.Generator,
    ) -> list[np.ndarray]:
        return [self.fill(features, column) for features in draws]

    def errors(self, fills: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return np.abs(fills - truth)

    def expected_error(self, measured: float, truth: np.ndarray) -> float:
        """The mean error to state, given that measured on held-out cells with that truth."""
        return measured

    def error_unit(self, standard_deviation: float) -> float:
        """What errors are divided by, so that those of different columns can be averaged."""
        return standard_deviation

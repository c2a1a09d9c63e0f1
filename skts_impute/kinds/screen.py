"""Find the readings that cannot be true: markers, lone spikes and stuck runs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..panel import Panel
from ..utils.threads import map_on_threads
from .base import Kind
from .column import Column, sampled_columns
from .markers import MarkerTest
from .spikes import SpikeTest
from .stuck import StuckTest

REASONS = ("marker", "spike", "stuck")
MARKER, SPIKE, STUCK = 1, 2, 3


@dataclass(frozen=True)
class Tests:
    """One feature's tests, or None for those that do not suit it."""

    markers: MarkerTest | None = None
    spikes: SpikeTest | None = None
    stuck: StuckTest | None = None

    @classmethod
    def fit(cls, sample: Column, column: Column, extremes: np.ndarray) -> Self:
        markers = MarkerTest.fit(sample, column, extremes)
        sample = sample.without(markers.find(sample, *extremes))
        if not len(sample.rows):
            return cls(markers)
        return cls(markers, SpikeTest.fit(sample), StuckTest.fit(sample))

    def find(self, column: Column, extremes: np.ndarray, stuck: bool) -> dict[int, np.ndarray]:
        """The suspect rows, by the number of their reason."""
        found = {}
        if self.markers:
            found[MARKER] = self.markers.find(column, *extremes)
            column = column.without(found[MARKER])
        if self.spikes:
            found[SPIKE] = self.spikes.find(column, *extremes)
        if self.stuck and stuck:
            found[STUCK] = self.stuck.find(column)
        return {reason: rows for reason, rows in found.items() if len(rows)}


@dataclass(frozen=True, eq=False)
class Screen:
    """The tests of each feature, set by what ``fit`` found to be ordinary in it."""

    tests: list[Tests]

    @classmethod
    def fit(cls, panel: Panel, exempt: Collection[int] = ()) -> Self:
        tests = [Tests()] * panel.n_features
        for number, sample in enumerate(sampled_columns(panel)):
            if number not in exempt and len(sample.rows):
                column = Column(panel.feature(number))
                tests[number] = Tests.fit(sample, column, panel.extremes[:, number])
        return cls(tests)

    @property
    def markers(self) -> list[list[float]]:
        """Those that ``fit`` found in each feature."""
        return [each.markers.known.tolist() if each.markers else [] for each in self.tests]

    def for_kinds(self, kinds: Sequence[Kind]) -> Self:
        """Without the tests that do not suit a feature's kind, such as spikes for a code."""
        tests = [
            Tests(
                each.markers,
                each.spikes if kind.may_spike else None,
                each.stuck if kind.moves_freely else None,
            )
            for each, kind in zip(self.tests, kinds, strict=True)
        ]
        return replace(self, tests=tests)

    def suspects(
        self, panel: Panel, causal: bool = False, stuck: bool = False
    ) -> np.ndarray | None:
        """For each cell, 0 or the number of its reason; None if all would be 0."""
        extremes, reasons = panel.extremes, None

        def find(number: int) -> dict[int, np.ndarray]:
            column = Column(panel.feature(number), causal)
            return self.tests[number].find(column, extremes[:, number], stuck)

        features = range(panel.n_features)
        for number, found in enumerate(map_on_threads(find, features, panel.values.size)):
            for reason, rows in found.items():
                reasons = np.zeros(panel.values.shape, np.int8, "F") if reasons is None else reasons
                reasons[rows, number] = reason
        return reasons

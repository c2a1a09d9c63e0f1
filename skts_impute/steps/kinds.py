"""Show a method each column as its kind encodes it, and return only what that kind allows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ..kinds.base import HeldOutFills, Kind, Quantile
from ..kinds.column import Column
from ..kinds.profile import Profile
from ..methods.base import Method
from ..panel import Cells, Panel
from ..panel.holdout import Holdout, Validation
from ..panel.interpolation import carry_forward, interpolate
from ..panel.neighbours import Neighbours
from .base import Fit, Fitted, Step, StepModel

#: A series breaks an inferred kind if more than this share of its readings do.
_MOST_VIOLATIONS = 0.05
#: Some kinds rank a cell's draws, and fewer would rank too coarsely.
_FEWEST_DRAWS = 10

#: From a kind, its column and the place of its features, to that column in each completion.
Decode = Callable[[Kind, Column, slice], Sequence[np.ndarray]]


@dataclass(frozen=True, eq=False)
class Codec:
    """The columns' encoded features, side by side."""

    kinds: Sequence[Kind]

    @cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.kinds)), [kind.width for kind in self.kinds])

    @cached_property
    def firsts(self) -> np.ndarray:
        return np.searchsorted(self.owners, np.arange(len(self.kinds)))

    def special(self) -> Iterator[tuple[int, Kind, slice]]:
        """Each column that is not plainly real, its kind, and the place of its features."""
        for number, (kind, first) in enumerate(zip(self.kinds, self.firsts, strict=True)):
            if type(kind) is not Kind:
                yield number, kind, slice(first, first + kind.width)

    def encode_panel(self, panel: Panel, causal: bool) -> Panel:
        values = panel.values.T[self.owners].T.astype(float, copy=False)
        for number, kind, place in self.special():
            values[:, place] = kind.encode(Column(panel.feature(number), causal))
        owners = self.owners if len(self.owners) > len(self.kinds) else None
        return replace(panel, values=values, owners=owners, encodings=(*panel.encodings, self))

    def encode(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.encode_panel(Panel.from_array(values), causal=True).values)

    def decode(self, values: np.ndarray) -> np.ndarray:
        decoded = values.T[self.firsts].T.astype(float, copy=False)
        for number, kind, place in self.special():
            decoded[:, number] = kind.restore(values[:, place])
        return decoded


@dataclass(frozen=True, eq=False)
class ByKind(Step):
    """The kinds that were ``inferred`` give way to a series that plainly breaks them."""

    kinds: Sequence[Kind]
    inferred: np.ndarray

    def wrap(self, panel: Panel, fit_inner: Fit) -> Fitted:
        codec = Codec(self.kinds)
        inner, validations = fit_inner(codec.encode_panel(panel, causal=False))
        rounds = [_Round(codec, each, inner.context.causal) for each in validations]
        kinds = list(self.kinds)
        for number, kind, place in codec.special():
            held_out = [each.of_column(number, place) for each in rounds]
            kinds[number] = kind.learn(Column(panel.feature(number)), held_out)
        codec = Codec(kinds)
        return ByKindModel(inner, codec, self.inferred), [each.decoded(codec) for each in rounds]


def by_kind(method: Method, profile: Profile, literal: bool) -> Method:
    """A ``literal`` method is changed only by the kinds that it would give impossible values."""
    kinds = [
        kind if kind.changes_interpolation or not literal else Kind() for kind in profile.kinds
    ]
    return (
        method
        if all(type(kind) is Kind for kind in kinds)
        else ByKind(method, kinds, profile.inferred)
    )


class _Round:
    """One validation of the inner method, seen as readings again."""

    def __init__(self, codec: Codec, validation: Validation, causal: bool) -> None:
        self.validation, self.causal = validation, causal
        held = validation.holdout
        truth, self.features = (held.visible.values.astype(float) for _ in range(2))
        truth[held.cells], self.features[held.cells] = held.truth, validation.fills
        # The gaps that the data had of its own were not filled for the validation.
        self.features = interpolate(held.visible.with_values(self.features))
        mask = held.mask[:, codec.firsts]
        for number, kind, _ in codec.special():
            mask[:, number] = kind.hidden_readings(mask[:, number])
        self.holdout = Holdout.of(held.visible.with_values(codec.decode(truth)), mask)

    def of_column(self, number: int, place: slice) -> HeldOutFills:
        held = self.holdout
        own, column = (
            held.cells.features == number,
            Column(held.visible.feature(number), self.causal),
        )
        return HeldOutFills(column, self.features[:, place], held.cells.rows[own], held.truth[own])

    def decoded(self, codec: Codec) -> Validation:
        rows, columns = cells = self.holdout.cells
        fills = self.features[rows, codec.firsts[columns]]
        for number, kind, place in codec.special():
            column, features, own_rows, _ = self.of_column(number, place)
            fills[cells.features == number] = kind.fill(features, column)[own_rows]
        weights = np.ones_like(self.features)
        if self.validation.weights is not None:
            weights[self.validation.holdout.cells] = self.validation.weights
        return Validation(self.holdout, fills, weights=weights[rows, codec.firsts[columns]])


@dataclass(eq=False)
class ByKindModel(StepModel):
    codec: Codec
    inferred: np.ndarray

    def fill(self, panel: Panel) -> np.ndarray:
        fills = self.inner.fill(self._encode(panel))
        return self._decode(
            panel,
            [fills],
            lambda kind, column, place: [kind.fill(fills[:, place], column)],
            lambda _: [0.5],
        )[0]

    def quantiles(self, panel: Panel, levels: Sequence[float]) -> Sequence[np.ndarray]:
        encoded = self._encode(panel)
        # Rounded, so that the opposite of one end of an interval is the other end.
        pairs = [(round(level, 12), round(1 - level, 12)) for level in levels]
        needed = sorted({level for pair in pairs for level in pair})
        found = dict(zip(needed, self.inner.quantiles(encoded, needed), strict=True))
        centre = self._centre(encoded)

        def decode(kind: Kind, column: Column, place: slice) -> list[np.ndarray]:
            ends = (Quantile(a, found[a][:, place], found[b][:, place]) for a, b in pairs)
            return [kind.quantile(each, centre[:, place], column) for each in ends]

        return self._decode(panel, [found[level] for level, _ in pairs], decode, lambda _: levels)

    def draws(self, panel: Panel, n_draws: int, rng: np.random.Generator) -> Sequence[np.ndarray]:
        encoded = self._encode(panel)
        draws = self.inner.draws(encoded, max(n_draws, _FEWEST_DRAWS), rng)
        centre = self._centre(encoded)
        return self._decode(
            panel,
            draws[:n_draws],
            lambda kind, column, place: kind.draws(
                [d[:, place] for d in draws], centre[:, place], column, rng
            ),
            lambda column: [column.random_by_gap(rng) for _ in range(n_draws)],
        )

    def _encode(self, panel: Panel) -> Panel:
        return self.codec.encode_panel(panel, self.context.causal)

    def _centre(self, encoded: Panel) -> np.ndarray:
        is_needed = not all(kind.is_monotone for kind in self.codec.kinds)
        return self.inner.fill(encoded) if is_needed else encoded.values

    def _decode(
        self,
        panel: Panel,
        completions: Sequence[np.ndarray],
        decode: Decode,
        levels: Callable[[Column], Sequence[np.ndarray | float]],
    ) -> list[np.ndarray]:
        """``levels`` tell where each completion lies, for the series that are filled as real."""
        results = [each.T[self.codec.firsts].T.astype(float, copy=False) for each in completions]
        for number, kind, place in self.codec.special():
            column = Column(panel.feature(number), self.context.causal)
            for result, values in zip(results, decode(kind, column, place), strict=False):
                result[:, number] = np.where(column.missing, values, column.values)
            if self.inferred[number] and (violations := kind.violations(column)).any():
                is_broken = column.count(violations) > _MOST_VIOLATIONS * column.count(
                    ~column.missing
                )
                rows = np.flatnonzero(is_broken & column.missing)
                line, spread = _as_random_walk(column, rows)
                for result, level in zip(results, levels(column), strict=True):
                    result[rows, number] = line + spread * ndtri(
                        np.broadcast_to(level, len(result))[rows]
                    )
        return results


def _as_random_walk(column: Column, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation at those rows, by the column's own readings alone."""
    line = (carry_forward if column.causal else interpolate)(column.panel)[rows, 0]
    near = Neighbours(column.panel).around(Cells(rows, np.zeros_like(rows)))
    jump = near.volatility([-30] if column.causal else [-30, 30], prior=0.0)
    closeness = 1 / column.distance(column.before)[rows] + 1 / column.distance(column.after)[rows]
    return line, jump * np.sqrt(np.pi / 2 / closeness.clip(1e-9))

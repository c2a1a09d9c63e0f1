"""Experts, the blender over their fills, and final weights from held-out cells."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from ..candidates import Candidates, Describer
from ..candidates.cycles import reach
from ..methods.base import Context, Method, Model, SelfValidating
from ..panel import SAMPLE_CELLS, Cells, Panel
from ..panel.hiding import GapShapes
from ..panel.holdout import Holdout, Validation, sample_of_gaps, weights_toward
from ..uncertainty.predicted import errors_at
from ..utils.progress import progress
from .experts import Advisers, Fills, Team, fill_all
from .network import BlenderNetwork
from .plan import Effort, baseline, suits_a_network
from .thinning import cells_to_blend, spread
from .tuning import FEWEST_FOR_SLOPES, gather_examples, tune
from .weights import choose_weights

_BLENDER = "blender"
#: How many of the real gaps' cells tell how hard those are beside the held-out ones.
_REAL_CELLS = 1000
#: An expert whose error is this many times the best one's is not worth its time.
_USELESS = 1.5
#: With this many readings of a feature, the blender and the baseline count alike at first.
_EVEN_READINGS = 12


@dataclass(frozen=True, eq=False)
class Stack(SelfValidating):
    """``sum(weight[k] * fill[k])``, over the experts and the blender, for least absolute error.

    Without ``experts`` of the user's, the effort chooses some, and may add a network.
    """

    effort: Effort
    experts: Mapping[str, Method]
    make_network: Callable[[tuple[int, ...], int], Method]
    periods: tuple[int, ...]
    causal: bool

    def fit_and_validate(
        self, panel: Panel, rng: np.random.Generator
    ) -> tuple["StackModel", list[Validation]]:
        period = next(iter(self.periods), None)
        stride = 1 if self.causal else self.effort.stride(panel)
        limit = self.effort.training_readings / max(1 - panel.missing.mean(), 0.01)
        panel = panel.subsample(int(min(limit, SAMPLE_CELLS)), rng, period or 1)
        shapes = GapShapes(panel, period)
        held = shapes.hold_out(rng)
        visible = held.visible

        everyone = self._team(visible)
        models = everyone.fit_experts(visible, rng)
        fills = fill_all(models, visible)
        team = self._useful(everyone, fills, held)
        anchor = fills[next(iter(team.experts))]
        advisers = team.advisers(visible, models, anchor)
        network, blended = self._blend(team, advisers.describer(visible, fills), shapes, held, rng)

        networks = self._networks(visible, rng)
        trial = {k: fill[held.cells] for k, fill in (fills | fill_all(networks, visible)).items()}
        weights, report = _weigh(trial := trial | {_BLENDER: blended.fills}, held)

        # Keep what has a say, and show the experts the held-out cells too.
        needed = {k: v for k, v in everyone.experts.items() if k in weights or k in team.experts}
        members = replace(everyone, experts=needed).fit_experts(panel, rng, models)
        members |= {name: model for name, model in networks.items() if name in weights}
        advisers = replace(advisers, models={name: members[name] for name in team.experts})
        if self.effort.is_thorough:
            advisers = team.advisers(panel, members, np.where(panel.missing, anchor, panel.values))
        model = StackModel(members, advisers, network, weights, report, stride, period, self.causal)
        return model, [blended._replace(fills=_mix(trial, weights))]

    def _blend(
        self,
        team: Team,
        describer: Describer,
        shapes: GapShapes,
        held: Holdout,
        rng: np.random.Generator,
    ) -> tuple[BlenderNetwork, Validation]:
        """The blender, tuned if the effort allows, and what it makes of the held-out cells."""
        real, n_held = sample_of_gaps(shapes.panel, _REAL_CELLS), len(held.truth)
        described = describer.in_chunks(Cells(*np.hstack([held.cells, real])))
        tables, layouts = zip(*described, strict=True)
        network = BlenderNetwork.pretrained(layouts[0], held.visible.n_features)
        effort = self.effort.for_new_experts() if self.experts else self.effort
        if n_rounds := effort.n_rounds(held.visible):
            share = effort.hidden_share
            examples = gather_examples(team, held.visible, shapes, n_rounds, share, rng)
            if len(examples.target) >= FEWEST_FOR_SLOPES:
                network = network.with_slopes()
            tuned = tune(network, examples, effort.passes, effort.most_steps, rng)
            network = _as_far_as_it_helps(network, tuned, tables, held.truth)
        fills, offsets = network.predict_all(tables)
        widths = np.ptp(offsets, axis=1)
        weights = weights_toward(held.cells, widths[:n_held], real, widths[n_held:])
        return network, Validation(held, fills[:n_held], weights=weights, offsets=offsets[:n_held])

    def _team(self, panel: Panel) -> Team:
        experts = self.experts or self.effort.experts(panel, self.periods, self.causal)
        return Team(
            experts={**baseline(self.causal), **experts},
            periods=self.periods,
            causal=self.causal,
            local_regressions=self.effort.is_thorough,
            is_built_in=not self.experts,
        )

    def _useful(self, everyone: Team, fills: Fills, held: Holdout) -> Team:
        """The experts whose errors are near the best. Of the user's, the best is the anchor."""
        errors = {name: np.abs(held.errors(fill)).sum() for name, fill in fills.items()}
        names = list(errors)[1:]
        # The baseline is among the candidates anyway, so it advises only as the anchor.
        anchor = min(errors, key=errors.__getitem__) if self.experts else names[0]
        useful = [name for name in names if errors[name] <= _USELESS * errors[anchor]]
        return replace(everyone, experts={k: everyone.experts[k] for k in (anchor, *useful)})

    def _networks(self, panel: Panel, rng: np.random.Generator) -> dict[str, Model]:
        """They train on fresh gaps of their own, so they join the blend after the blender."""
        epochs = self.effort.network_epochs
        if not epochs or self.experts or self.causal or not suits_a_network(panel):
            return {}
        with progress(verbose=False):
            return {"residual network": self.make_network(self.periods, epochs).fit(panel, rng)}


@dataclass(eq=False)
class StackModel(Model):
    """A fitted blend. ``members`` are the experts and networks that have a say in it.

    With a ``stride`` above 1, the blender skips most cells deep in gaps.
    """

    members: dict[str, Model]
    advisers: Advisers
    network: BlenderNetwork
    weights: dict[str, float]
    report: pd.DataFrame
    stride: int
    period: int | None
    causal: bool

    @property
    def context(self) -> Context:
        usual = super().context
        return replace(
            usual, rows=max(usual.rows, reach(self.advisers.relations) + usual.rows // 2)
        )

    @property
    def has_quantiles(self) -> bool:
        return True

    def fill(self, panel: Panel) -> np.ndarray:
        return self._predict(panel, Cells.where(panel.wanted), with_quantiles=False)[0]

    def quantiles(self, panel: Panel, levels: Sequence[float]) -> Sequence[np.ndarray]:
        cells, results = Cells.where(panel.wanted), []
        fills, offsets = self._predict(panel, cells, with_quantiles=True)
        for score in special.ndtri(levels):
            results.append(shifted := fills.astype(float))
            shifted[cells] += errors_at(offsets, score)
        return results

    @property
    def has_deviations(self) -> bool:
        return any(member.has_deviations for member in self.members.values())

    def deviations(self, panel: Panel, rng: np.random.Generator) -> Iterator[np.ndarray]:
        return next(m for m in self.members.values() if m.has_deviations).deviations(panel, rng)

    def _predict(
        self, panel: Panel, cells: Cells, with_quantiles: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        fills, some = fill_all(self.members, panel), cells
        if self.stride > 1:
            some = Cells.where(cells_to_blend(panel, self.advisers.relations, self.stride))
        described = self.advisers.describer(panel, fills).in_chunks(some)
        blended, offsets = self.network.predict_all(table for table, _ in described)
        fills[_BLENDER] = whole = fills[next(iter(self.advisers.models))].copy(order="F")
        if self.stride > 1:
            blended = whole[cells] + spread(panel, some, blended - whole[some], cells)
            if with_quantiles:
                offsets = np.column_stack([spread(panel, some, each, cells) for each in offsets.T])
        whole[cells] = blended
        return _mix(fills, self.weights), offsets


def _as_far_as_it_helps(
    pretrained: BlenderNetwork,
    tuned: BlenderNetwork,
    tables: Sequence[Candidates],
    truth: np.ndarray,
) -> BlenderNetwork:
    """A network on the way from one to the other. The tables begin with the held-out cells."""

    def error(network: BlenderNetwork) -> float:
        return np.abs(network.predict_all(tables)[0][: len(truth)] - truth).sum()

    return min((pretrained.toward(tuned, share) for share in (1.0, 0.5)), key=error)


def _mix(fills: Fills, weights: Mapping[str, float]) -> np.ndarray:
    first, *rest = (fills[name] * np.float32(weight) for name, weight in weights.items())
    return sum(rest, start=first)


def _weigh(trial: Fills, held: Holdout) -> tuple[dict[str, float], pd.DataFrame]:
    """The final weights, and the table of errors that users see as ``report_``."""
    errors = {name: fills - held.truth for name, fills in trial.items()}
    # A handful of readings can show no model, and held-out cells cannot show that either.
    n_readings = np.count_nonzero(~held.visible.missing, axis=0).mean()
    doubt = round(1 / (1 + (n_readings / _EVEN_READINGS) ** 2), 1)
    usual = {next(iter(trial)): doubt, _BLENDER: 1 - doubt}
    weights = choose_weights(pd.DataFrame(errors), held.gaps, usual)
    errors["blend"] = _mix(errors, weights)
    table, count = np.array(list(errors.values()), dtype=float), len(held.truth) or np.nan
    mae = np.abs(table).sum(axis=1) / count
    report = {
        "mae": mae,
        "rmse": np.sqrt((table**2).sum(axis=1) / count),
        "skill": 1 - (mae + 1e-9) / (mae[0] + 1e-9),
        "weight": [(weights | {"blend": 1.0}).get(name, 0.0) for name in errors],
    }
    return weights, pd.DataFrame(report, index=list(errors))

"""An episode: a record with some readings hidden, described as AutoImputer would describe it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from skts_impute.candidates import Layout
from skts_impute.ensemble.experts import Team, fill_all
from skts_impute.ensemble.plan import ANCHOR, LOG_EXPERT, LOW_RANK_EXPERT, built_in_experts
from skts_impute.methods.interpolation import Interpolation, SeasonalInterpolation
from skts_impute.methods.period import find_periods
from skts_impute.panel import Cells, Panel
from skts_impute.panel.hiding import hide_blocks, hide_mixture, hide_points
from skts_impute.panel.scaling import Scaler

from .generated import generate, log_uniform
from .real import cut

_REAL_SHARE = 0.45
_MOST_CELLS, _MOST_SCORED = 12_000, 320


class Episode(NamedTuple):
    """Arrays have a row for each hidden cell. ``target`` is truth less anchor, in scales."""

    layout: Layout
    estimates: np.ndarray
    covariates: np.ndarray
    target: np.ndarray
    scale: np.ndarray


def make_episode(seed: int, sets: Sequence[Panel], only_real: bool = False) -> Episode | None:
    """None where the draw leaves too little to learn from."""
    rng = np.random.default_rng(seed)
    n_features = 1 if rng.random() < 0.17 else int(log_uniform(rng, 2, 24))
    n_rows = int(log_uniform(rng, 150, 4000) if rng.random() < 0.88 else log_uniform(rng, 10, 150))
    n_rows = min(n_rows, _MOST_CELLS // n_features)
    if sets and (rng.random() < _REAL_SHARE or only_real):
        truth = cut(rng, sets[int(rng.integers(len(sets)))], n_rows, n_features)
    else:
        truth = generate(rng, n_rows, n_features)
    mask = _hide(rng, truth)
    visible = _spoil(rng, truth.hide(mask))
    known = _part_known_in_fit(rng, visible)
    if known is not visible and rng.random() < 0.5:
        truth, visible = _move(rng, truth, visible)
    scaler = Scaler.fit(known)
    cells = Cells.where(mask & scaler.varies)
    if len(cells.rows) < 3:
        return None
    cells = cells.pick(np.sort(rng.permutation(len(cells.rows))[:_MOST_SCORED]))
    is_same, known, visible = known is visible, *map(scaler.standardize, (known, visible))

    team = _choose_team(rng, known)
    models = team.fit_experts(known, rng)
    fills = fill_all(models, known)
    advisers = team.advisers(known, models, fills[ANCHOR])
    fills = fills if is_same else fill_all(models, visible)
    table, layout = advisers.describer(visible, fills).describe(cells)
    target = (scaler.encode(truth.values)[cells] - table.anchor) / table.scale
    # The phase means something else in every record, so only tuning can learn to use it.
    kept = [not name.startswith("phase") for name in layout.covariates]
    return Episode(
        Layout(layout.estimates, tuple(np.array(layout.covariates)[kept].tolist())),
        table.estimates.T.astype(np.float16),
        table.covariates[kept].T.astype(np.float16),
        target,
        table.scale,
    )


def _choose_team(rng: Generator, panel: Panel) -> Team:
    """Any of the teams that an effort, ``causal=True`` or ``experts=`` may give the blender."""
    causal = bool(rng.random() < 0.1)
    periods = find_periods(panel) if rng.random() < 0.97 else ()
    experts = built_in_experts(panel, periods, causal, n_rounds=int(rng.integers(4, 13)))
    odds = {ANCHOR: 1.0, LOG_EXPERT: 0.35, LOW_RANK_EXPERT: 0.1}
    experts = {name: each for name, each in experts.items() if rng.random() < odds[name]}
    if rng.random() < 0.07:
        seasonal = SeasonalInterpolation(period=periods, causal=causal)
        experts = {ANCHOR: seasonal if rng.random() < 0.4 else Interpolation(causal=causal)}
    return Team(
        experts=experts, periods=periods, causal=causal, local_regressions=rng.random() < 0.5
    )


def _hide(rng: Generator, panel: Panel) -> np.ndarray:
    """Points, blocks, outages, long edges, or features read at a lower rate."""
    rate = rng.uniform(0.05, 0.35) if rng.random() < 0.85 else rng.uniform(0.35, 0.92)
    length, kind = panel.typical_length, rng.random()
    longest = int(log_uniform(rng, 3, np.clip(length / 5, 4, 200)))
    if kind < 0.3:
        return hide_points(panel, rate, rng)
    if kind < 0.72:
        lengths = (max(longest // int(rng.integers(2, 7)), 1), longest)
        mask = hide_blocks(panel, rate, lengths, rng, outage=kind > 0.65)
    elif kind < 0.81:
        mask = hide_mixture(panel, rate, rng)
    else:
        mask = np.zeros_like(panel.missing)
        for feature in rng.permutation(panel.n_features)[: rng.integers(1, 4)]:
            if kind < 0.94:
                ends = panel.position if rng.random() < 0.4 else panel.remaining
                shares = rng.uniform(0, 0.35, panel.n_series)
                mask[:, feature] = ends < (shares * panel.lengths)[panel.series]
            else:
                every = min(rng.choice([2, 3, 4, 6, 12, 24]), max(length // 4, 2))
                mask[:, feature] = (panel.position + rng.integers(every)) % every > 0
    if rng.random() < 0.4:
        mask = mask | hide_points(panel, rng.uniform(0, 0.12), rng)
    return mask & ~panel.missing


def _spoil(rng: Generator, panel: Panel) -> Panel:
    """Now and then, a few wild readings."""
    if rng.random() > 0.06:
        return panel
    is_wild = rng.random(panel.values.shape) < log_uniform(rng, 0.001, 0.02)
    sizes = log_uniform(rng, 4, 100) * panel.moments.scale * rng.choice([-1, 1], panel.n_features)
    return panel.with_values(panel.values + is_wild * sizes)


def _part_known_in_fit(rng: Generator, panel: Panel) -> Panel:
    if panel.n_rows < 60 or rng.random() > 0.1:
        return panel
    offsets = np.append(panel.offsets[panel.offsets < panel.n_rows // 2], panel.n_rows // 2)
    return replace(panel.stretches(offsets[:-1], offsets[1:]), is_excerpt=False)


def _move(rng: Generator, truth: Panel, visible: Panel) -> tuple[Panel, Panel]:
    """To another level and size than in ``fit``."""
    mean, scale = visible.moments[:2]
    gain = np.exp(rng.normal(0, 1.2)) if rng.random() < 0.5 else 1.0
    shift = scale * log_uniform(rng, 0.5, 40) * rng.standard_normal(truth.n_features)
    shift *= rng.random() < 0.7
    truth, visible = (
        each.with_values(mean + shift + gain * (each.values - mean)) for each in (truth, visible)
    )
    return truth, visible

"""Candidates from the same phase of other cycles."""

import numpy as np

from .gap_fits import fit_around_gaps
from .own import SIDE_NAMES, row_quantiles
from .relations import Relations
from .view import TRAIT, Part, View

#: How many periods, and how many long periods, away the cycles lie that a gap is compared with.
_PERIODS, _LONG_PERIODS = (1, 2, 3, 4, 5, 6, 8, 9), (1, 2, 3)
#: A cycle's weight where its own cell is a fill.
_UNOBSERVED = 0.1
#: The columns of the context by which cycles are compared: every other, and both edges.
_COMPARED = np.array([0, 2, 4, 6, 8, 10, 11, 12, 13, 15, 17, 19, 21, 23])


def reach(relations: Relations) -> int:
    """The farthest that a candidate looks, in rows."""
    return max(_PERIODS[-1] * relations.season.period, _LONG_PERIODS[-1] * relations.long_period)


def adjacent_cycles(view: View) -> Part:
    """This feature one period, and one long period, away."""
    scene, rows, part = view.scene, view.cells.rows, Part()
    period, long_period = scene.relations.season.period, scene.relations.long_period
    if period == 1:
        return part
    for kind, length in (("cycle", period), ("long cycle", long_period)):
        for side in view.sides:
            name, there = f"{kind} {SIDE_NAMES[side]}", view.within(rows + side * length)
            exists = there == rows + side * length
            value = np.where(exists, scene.completed[view.base + there], np.nan)
            edges = (view.within(edge + side * length) for edge in view.edges)
            line = view.between([scene.completed[view.base + edge] for edge in edges])
            part.estimates |= {name: value, f"{name} across": view.line + value - line}
            part.covariates[f"{name} observed"] = exists & scene.observed[view.base + there]
    angle = (2 * np.pi / period * scene.phases[rows]).astype(np.float32)
    for harmonic in (1, 2):
        part.covariates[f"phase sine {harmonic}"] = np.sin(harmonic * angle)
        part.covariates[f"phase cosine {harmonic}"] = np.cos(harmonic * angle)
    part.covariates |= {
        "seasonal level": scene.guides["season"].values[view.places].clip(-4, 4),
        f"{TRAIT}period": np.full(len(rows), np.log(period) / 3),
    }
    return part


def similar_cycles(view: View) -> Part:
    """Means over many cycles: the nearest, those of the same kind, and those most alike nearby.

    Each cycle is taken as it is, and moved or scaled to meet the readings around the gap.
    """
    scene, context = view.scene, view.context
    period, long_period = scene.relations.season.period, scene.relations.long_period
    if period == 1:
        return Part()
    steps = np.append(np.multiply(_PERIODS, period), np.multiply(_LONG_PERIODS, long_period))
    lags = np.concatenate([side * steps for side in view.sides])
    first, last = ((view.base + end)[:, None] for end in (view.first, view.last))
    wanted = view.places[:, None] + lags
    places = wanted.clip(first, last)
    values = scene.completed[places]
    usable = (places == wanted) * np.where(scene.observed[places], 1, np.float32(_UNOBSERVED))

    offsets, gains, misses, at_edges = _compare(view, lags)
    gaps, floor = context.gaps, scene.relations.landmarks["floor"][view.cells.features, None]
    moved = values + offsets[gaps]
    bridges = (w[:, None] * each[gaps] for w, each in zip(view.weights, at_edges, strict=True))
    forms = {
        "": values,
        " across": values + sum(bridges),
        " moved": moved,
        " scaled": floor + (values - floor) * gains[gaps],
    }
    # Noisy readings say more of a phase together with their neighbours.
    width = min(period // 24 + 1, period // 2, 6)
    low, high = np.maximum(places - width, first), np.minimum(places + width, last) + 1
    smooth = (scene.completed_sums[high] - scene.completed_sums[low]) / (high - low)
    forms[" smoothed"] = smooth.astype(np.float32) + offsets[gaps]

    likeness = (misses.min(axis=1, keepdims=True) / misses) ** 2
    rank = np.arange(len(lags)) % len(steps)
    schemes = {
        "near cycles": np.where(rank < len(_PERIODS), 1 / (1 + rank), 0).astype(np.float32),
        "long cycles": (rank >= len(_PERIODS)).astype(np.float32),
        "alike cycles": likeness[gaps],
        "most alike cycles": (likeness**4)[gaps],
    }
    part = Part(sizes={"closest cycle miss": misses.min(axis=1).clip(max=1e3)[gaps]})
    for form in ("", " moved"):
        part.estimates[f"median of cycles{form}"] = row_quantiles(forms[form], usable == 1, [0.5])[
            0
        ]
    for name, scheme in schemes.items():
        weights = usable * scheme
        total = weights.sum(axis=1)
        weights /= np.where(total > 1e-12, total, np.nan)[:, None]
        for form, each in forms.items():
            part.estimates[name + form] = np.einsum("nm,nm->n", weights, each)
        apart = np.abs(moved - part.estimates[f"{name} moved"][:, None])
        part.sizes[f"{name} disagreement"] = np.einsum("nm,nm->n", weights, apart)
        part.covariates[f"{name} count"] = np.log1p(total)
    return part


def _compare(view: View, lags: np.ndarray) -> tuple[np.ndarray, ...]:
    """How each cycle differs from the readings around each gap, shaped (n_gaps, n_lags).

    They are its mean residual, its ratio above the floor, its mean miss, and for each side its
    residual at the edge.
    """
    scene, context = view.scene, view.context
    columns = _COMPARED[context.rows.shape[1] > _COMPARED]
    base, first, last = (each[context.cells] for each in (view.base, view.first, view.last))
    # Readings lie along the first axis, where sums over them are quickest.
    wanted = (context.rows.T[columns] + base)[:, :, None] + lags
    places = wanted.clip((base + first)[:, None], (base + last)[:, None])
    weights = context.weights.T[columns][:, :, None] ** 2 * (places == wanted)
    total = weights.sum(axis=0)
    weights /= total + np.float32(1e-9)
    theirs = scene.completed[places]
    residuals = context.values.T[columns][:, :, None] - theirs
    offsets = np.einsum("kgm,kgm->gm", weights, residuals)
    misses = np.einsum("kgm,kgm->gm", weights, np.abs(residuals - np.float32(0.7) * offsets))
    misses = np.where(total > 0.9, misses + 1e-6, np.float32(1e6))
    floor = scene.relations.landmarks["floor"][view.cells.features[context.cells], None]
    height = (np.einsum("kgm,kgm->gm", weights, theirs) - floor).clip(0) + np.float32(0.05)
    gains = (1 + offsets / height).clip(0.1, 10)
    return offsets, gains, misses, residuals[np.searchsorted(columns, context.edges)]


def local_season(view: View) -> Part:
    """The seasonal component at the size that it has around each gap."""
    context, season = view.context, view.scene.guides.get("season")
    if season is None:
        return Part()
    around = season.values[view.base[context.cells, None] + context.rows]
    return fit_around_gaps(view, "local season", around[:, None], season.values[view.places, None])

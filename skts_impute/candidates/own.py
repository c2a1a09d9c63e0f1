"""Candidates from a feature's own readings around the gap."""

import numpy as np

from .view import TRAIT, Part, View

SIDE_NAMES = {-1: "before", 1: "after"}
_FARTHEST = 500


def nearest_readings(view: View) -> Part:
    """The readings and their means on each side, and how far away they are."""
    scene, near, (rows, features) = view.scene, view.near, view.cells
    part = Part({"line": view.line, "mean": np.zeros_like(view.anchor)})
    for side, beside, (edge, distance) in zip(view.sides, view.beside, view.nearest, strict=True):
        name, (second, farther) = SIDE_NAMES[side], near.reading(2 * side)
        part.estimates |= {
            f"reading {name}": edge,
            f"second reading {name}": second,
            f"fill {name}": scene.completed[view.base + beside],
            **{f"mean of {n} {name}": near.mean(side * n) for n in (4, 12, 100)},
        }
        distance, farther = distance.astype(np.float32), farther.astype(np.float32)
        part.covariates |= {
            f"distance {name}": np.log(distance.clip(0.02, _FARTHEST)) / 2,
            f"closeness {name}": 1 / distance.clip(1),
            f"second closeness {name}": 2 / farther.clip(2),
            f"nothing {name}": np.isinf(distance),
        }
    part.sizes = {
        f"volatility of {n}": view.local_mean(scene.readings.jump_sums, n, 1) for n in (3, 12, 100)
    }
    part.sizes["usual jump"] = scene.relations.jumps[features]
    part.covariates |= {
        "level": view.anchor.clip(-4, 4),
        "emptiness": scene.emptiness[rows],
        "position": np.log1p((rows - view.first).clip(max=50).astype(np.float32)) / 2,
    }
    return part


def shapes(view: View) -> Part:
    """Trends carried on from each edge, a curve between them, a median, and values to snap to."""
    scene, near, features = view.scene, view.near, view.cells.features
    readings, times = scene.readings, scene.panel.times
    part = Part({name: marks[features] for name, marks in scene.relations.landmarks.items()})
    nearest, departures, now = [], [], times[view.cells.rows]
    for side, (edge, distance) in zip(view.sides, view.nearest, strict=True):
        name = SIDE_NAMES[side]
        for n in (2, 4, 12, 100):
            place = near.place_up_to(side * n)
            elapsed = np.abs(times[readings.rows[place]] - now)
            with np.errstate(invalid="ignore"):
                steps = (distance / (elapsed - distance).clip(0.5)).astype(np.float32)
                trend = edge + (edge - readings.values[place]) * steps
            part.estimates[f"trend of {n} {name}"] = trend
            if n == 12:
                spacing = (elapsed - distance) / (np.abs(place - near.place(side)).clip(1))
                part.covariates[f"spacing {name}"] = np.log(spacing.clip(1, 50))
        departures.append(part.estimates[f"trend of 2 {name}"] - view.line)
        nearest += [edge, *(readings.values[near.place_up_to(side * n)] for n in (2, 3))]
        part.estimates[f"third reading {name}"] = nearest[-1]
        part.estimates[f"mean of 36 {name}"] = near.mean(side * 36)
        part.covariates[f"floor {name}"] = edge <= part.estimates["floor"]
        part.covariates[f"repeat {name}"] = edge == nearest[-2]
    if len(view.sides) == 2:
        # Hermite's cubic, with the slope of the last two readings at each edge.
        bends = (w**2 * each for w, each in zip(view.weights, departures, strict=True))
        part.estimates["curve"] = view.line + sum(bends)
        part.sizes["step across"] = np.abs(nearest[0] - nearest[3])
    ordered = np.sort(np.column_stack(nearest), axis=1)
    # A side without readings sorts last, and leaves three values.
    middle = (ordered[:, len(nearest) // 2] + ordered[:, (len(nearest) - 1) // 2]) / 2
    part.estimates["median nearby"] = np.where(np.isnan(ordered[:, -1]), ordered[:, 1], middle)
    part.sizes |= {f"bend of {n}": view.local_mean(scene.bend_sums, n, 2) for n in (4, 24)}
    part.sizes["above floor"] = np.abs(view.anchor - part.estimates["floor"])
    part.covariates["repeats nearby"] = 2 * view.local_mean(scene.repeat_sums, 12, 1)
    part.covariates |= {
        TRAIT + name: each[features] for name, each in scene.relations.traits.items()
    }
    return part


def quantiles_nearby(view: View) -> Part:
    """The quartiles of the readings around the gap, which spikes do not move."""
    context = view.context
    lower, median, upper = row_quantiles(context.values, context.weights > 0, [0.25, 0.5, 0.75])
    estimates = {"lower quartile": lower, "local median": median, "upper quartile": upper}
    return Part(
        {name: each[context.gaps] for name, each in estimates.items()},
        {"quartile range": (upper - lower)[context.gaps]},
    )


def row_quantiles(table: np.ndarray, valid: np.ndarray, levels: list[float]) -> np.ndarray:
    """Of each row's valid entries, shaped (n_levels, n_rows); NaN for a row with none."""
    ordered = np.sort(np.where(valid, table, np.float32(np.nan)), axis=1)
    places = np.outer(levels, (valid.sum(axis=1) - 1).clip(0))
    rows = np.arange(len(table))
    return (ordered[rows, places.astype(int)] + ordered[rows, np.ceil(places).astype(int)]) / 2

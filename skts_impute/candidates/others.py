"""Candidates from the other features, and from regressions on them."""

import numpy as np

from .gap_fits import fit_around_gaps
from .view import LEFT_OUT, TRAIT, Part, View

_N_RELATED = 4


def related_features(view: View) -> Part:
    """What each related feature did between this gap's edges, and at this very step."""
    scene, (rows, features), part = view.scene, view.cells, Part()
    relations, completed = scene.relations, scene.completed
    for rank, related in enumerate(relations.related[:_N_RELATED]):
        base, slope = related[features] * scene.panel.n_rows, relations.slopes[rank, features]
        value, name = completed[base + rows], f"related {rank + 1}"
        smooth = sum(completed[base + beside] for beside in view.beside) / len(view.beside)
        part.estimates |= {
            f"{name} across": view.line + slope * (value - view.across(completed, base)),
            f"{name} surprise": view.anchor + slope * (value - smooth),
            f"{name} itself": np.sign(slope) * value,
        }
        at_edges = view.between([scene.observed[base + edge] for edge in view.edges])
        part.covariates |= {
            f"{name} observed": scene.observed[base + rows],
            f"{name} observed at edges": at_edges,
            f"{TRAIT}{name} strength": -np.log(1.01 - np.abs(relations.correlations[rank]))[
                features
            ]
            / 2,
        }
    return part


def guides(view: View) -> Part:
    """Each guide as it is, and moved by its residuals at the edges and farther off."""
    part = Part()
    for name, guide in view.scene.guides.items():
        value = guide.values[view.places]
        at_edges = view.line - view.across(guide.values, view.base)
        part.estimates |= {name: value, f"{name} across": value + at_edges}
        if name == LEFT_OUT:
            # In a gap this guide is the anchor itself, which followed any freak reading at an edge.
            part.estimates[name] = value - at_edges
            part.sizes[f"{name} miss of 100"] = view.local_mean(guide.misses, 100)
            part.covariates["has left out"] = np.ones_like(value)
        for n in (3, 12, 100):
            means = [view.near.mean(side * n, guide.residuals, 0.0) for side in view.sides]
            part.estimates[f"{name} moved by {n}"] = value + view.between(means)
        part.sizes |= {
            f"{name} miss": view.local_mean(guide.misses, 12),
            f"{name} jump of 6": view.local_mean(guide.jumps, 6, 1),
            f"{name} jump of 100": view.local_mean(guide.jumps, 100, 1),
        }
    return part


def local_regression(view: View) -> Part:
    """On the related features and the guides, fitted to the readings around each gap."""
    scene, context, (rows, features) = view.scene, view.context, view.cells
    if not len(scene.relations.related):
        return Part()
    bases = scene.relations.related[:, features] * scene.panel.n_rows
    sources = [(scene.completed, base) for base in bases]
    sources += [
        (guide.values, view.base) for name, guide in scene.guides.items() if name != LEFT_OUT
    ]
    around = [values[base[context.cells, None] + context.rows] for values, base in sources]
    here = [values[base + rows] for values, base in sources]
    return fit_around_gaps(view, "local regression", np.stack(around, 1), np.stack(here, 1))

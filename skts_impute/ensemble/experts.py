"""Fit several methods, and complete a panel with each."""

from collections.abc import Mapping

import numpy as np

from ..methods.base import Method, Model
from ..panel import Panel
from ..panel.blocks import Blocks
from ..utils.progress import progress

Fills = Mapping[str, np.ndarray]


def fit_all(
    methods: Mapping[str, Method], panel: Panel, rng: np.random.Generator
) -> dict[str, Model]:
    with progress(verbose=False):
        return {name: method.fit(panel, rng) for name, method in methods.items()}


def fill_all(models: Mapping[str, Model], panel: Panel) -> dict[str, np.ndarray]:
    """Each model's copy of the panel's values, with the readings exact and every gap filled."""
    return {name: _complete(model, panel) for name, model in models.items()}


def _complete(model: Model, panel: Panel) -> np.ndarray:
    blocks = Blocks.of_series(panel, padding=model.context.cycle - 1)
    with progress(verbose=False):
        fills = blocks.map(lambda block: [model.fill(block)])[0]
    return np.asarray(np.where(panel.missing, fills, panel.values), dtype=np.float32, order="F")

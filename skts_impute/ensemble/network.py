"""The blender network: for each cell, a share for each of its candidates, and its quantiles."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import NamedTuple, Self

import numpy as np

from ..candidates import Candidates, Layout
from ..candidates.describe import squash

WEIGHTS_FILE = "blender.npz"
#: The range of the log of the distance between two quantiles, in units of the cell's scale.
LOG_WIDTHS = (-9, 6)
#: The outputs after the candidates': the anchor's logit, and four such logs.
N_FIXED_OUTPUTS = 5
#: The multiple of a squashed candidate that an output of 1 adds; small, so that tuning is gentle.
SLOPE_UNIT = 0.03
#: The logit of a candidate that pretraining never met. From 3, brief tuning could not lift even an
#: exact expert above the rest.
_NEW_LOGIT = 6.0
_CHUNK = 1024


class Forward(NamedTuple):
    """What a pass through the network leaves, with a row for each cell.

    ``added`` is what any slopes add to the ``correction``.
    ``states`` are the input of each layer after the first, and ``widths`` the distances from the
    fill down to the 25% and on to the 5% quantile, and then up to the 75% and on to the 95%.
    """

    states: list[np.ndarray]
    shares: np.ndarray
    correction: np.ndarray
    added: np.ndarray
    widths: np.ndarray


@dataclass(frozen=True, eq=False)
class BlenderNetwork:
    """``correction = sum(softmax(logits)[k] * estimate[k])``, over the anchor's 0 and the rest.

    A fill thus stays within the range of its candidates, unless it is tuned `with_slopes`. The
    logits come from layers of rectified units with skip connections. It is written in NumPy so
    that using and tuning it need no torch.

    Attributes
    ----------
    matrices, biases : list of ndarray
        Of each layer. The first and the last bias have a row for each feature, for tuning to set.
    """

    matrices: list[np.ndarray]
    biases: list[np.ndarray]

    @classmethod
    def pretrained(cls, layout: Layout, n_features: int) -> Self:
        """The shipped weights for the inputs that the layout names.

        An input that is new to them has no effect yet, and a new candidate a modest share.
        """
        known, layers = _load()
        first, *hidden, last = layers
        estimates = _places(layout.estimates, known.estimates)
        covariates = _places(layout.covariates, known.covariates)
        inputs = np.append(
            estimates, np.where(covariates < 0, -1, len(known.estimates) + covariates)
        )
        outputs = np.append(estimates, len(known.estimates) + np.arange(N_FIXED_OUTPUTS))
        last = np.where(outputs < 0, 0, last[:, outputs])
        last[-1, outputs < 0] = _NEW_LOGIT
        matrices = [np.where(inputs[:, None] < 0, 0, first[inputs])]
        by_feature = [np.tile(layer[-1], (n_features, 1)) for layer in (first, last)]
        return cls(
            matrices + [np.ascontiguousarray(layer[:-1]) for layer in (*hidden, last)],
            [by_feature[0], *(layer[-1] for layer in hidden), by_feature[1]],
        )

    @property
    def parameters(self) -> list[np.ndarray]:
        return [*self.matrices, *self.biases]

    def with_parameters(self, parameters: list[np.ndarray]) -> Self:
        n_layers = len(self.matrices)
        return replace(self, matrices=parameters[:n_layers], biases=parameters[n_layers:])

    def with_slopes(self) -> Self:
        """With one more output for each candidate, at 0: a free multiple of it to add to the fill.

        In pretraining such outputs only overfit, but much data can teach sums and differences.
        """
        n_estimates = self.matrices[-1].shape[1] - N_FIXED_OUTPUTS
        matrix, bias = (
            np.pad(e[-1], ((0, 0), (0, n_estimates))) for e in (self.matrices, self.biases)
        )
        return replace(
            self, matrices=[*self.matrices[:-1], matrix], biases=[*self.biases[:-1], bias]
        )

    def toward(self, other: Self, share: float) -> Self:
        """The network that lies that share of the way to another, weight by weight."""
        pairs = zip(self.parameters, other.parameters, strict=True)
        return self.with_parameters([own + share * (theirs - own) for own, theirs in pairs])

    def forward(self, inputs: np.ndarray, estimates: np.ndarray, features: np.ndarray) -> Forward:
        state = inputs @ self.matrices[0]
        state += self.biases[0][features]
        states = [np.maximum(state, 0, out=state)]
        for matrix, bias in zip(self.matrices[1:-1], self.biases[1:-1], strict=True):
            state = states[-1] @ matrix
            state += bias
            np.maximum(state, 0, out=state)
            state += states[-1]
            states.append(state)
        outputs = states[-1] @ self.matrices[-1]
        outputs += self.biases[-1][features]
        n = estimates.shape[1]
        logits, log_widths, slopes = np.split(outputs, [n + 1, n + N_FIXED_OUTPUTS], axis=1)
        shares = logits - logits.max(axis=1, keepdims=True)
        # Far smaller shares would be denormal numbers, which processors are very slow with.
        np.exp(np.maximum(shares, -30, out=shares), out=shares)
        shares /= np.einsum("nk->n", shares)[:, None]
        correction = np.einsum("nk,nk->n", shares[:, :-1], estimates)
        added = SLOPE_UNIT * np.einsum("nk,nk->n", slopes, inputs[:, : slopes.shape[1]])
        return Forward(states, shares, correction, added, np.exp(log_widths.clip(*LOG_WIDTHS)))

    def predict_all(self, tables: Iterable[Candidates]) -> tuple[np.ndarray, np.ndarray]:
        """`predict` for each table, joined."""
        fills, offsets = zip(*map(self.predict, tables), strict=True)
        return np.concatenate(fills), np.concatenate(offsets)

    def predict(self, table: Candidates) -> tuple[np.ndarray, np.ndarray]:
        """The fills, and their quantiles less those: shaped (n_cells,) and (n_cells, 4)."""
        fills, offsets = np.empty_like(table.anchor), np.empty((len(table.anchor), 4), np.float32)
        for start in range(0, len(fills), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            estimates = table.estimates[:, chunk]
            inputs = np.vstack([squash(estimates), table.covariates[:, chunk]])
            found = self.forward(inputs.T, estimates.T, table.features[chunk])
            fills[chunk] = found.correction + found.added
            offsets[chunk] = found.widths @ WIDTHS_TO_OFFSETS
        return table.anchor + table.scale * fills, table.scale[:, None] * offsets


#: Adds `Forward.widths` up to the quantiles less the fill, in rising order.
WIDTHS_TO_OFFSETS = np.array(
    [[-1, -1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]], dtype=np.float32
)


@cache
def _load() -> tuple[Layout, list[np.ndarray]]:
    """The names of the shipped network's inputs, and each layer with its bias as a last row."""
    with (resources.files(__package__) / WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        layout = Layout(*(tuple(stored[name].tolist()) for name in Layout._fields))
        n_layers = len(stored.files) - len(layout)
        return layout, [stored[f"layer {n}"].astype(np.float32) for n in range(n_layers)]


def _places(names: tuple[str, ...], known: tuple[str, ...]) -> np.ndarray:
    places = {name: place for place, name in enumerate(known)}
    return np.array([places.get(name, -1) for name in names])

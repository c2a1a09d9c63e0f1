"""SASA's network: sparse associative structure alignment (Cai et al. 2021)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ..neural.layers import Dense, dropout, lstm_step, uniform
from ..neural.training import Network

#: The longest segment in the paper.
_PAPER_STEPS = 6
_HEAD_WIDTH = 100


def sparsemax(scores: Tensor) -> Tensor:
    """The nearest point of the simplex along the last axis, so that weak scores get exactly 0.

    >>> sparsemax(torch.tensor([1.0, 0.5, -1.0]))
    tensor([0.7500, 0.2500, 0.0000])
    """
    with torch.no_grad():
        # Dropping the scores under the threshold until none is left to drop is quicker than a sort.
        support = scores > scores.amax(dim=-1, keepdim=True) - 1
        while not (smaller := support & (scores > _threshold(scores, support))).equal(support):
            support = smaller
    return (scores - _threshold(scores, support)) * support + 0.0


def _threshold(scores: Tensor, support: Tensor) -> Tensor:
    return ((scores * support).sum(dim=-1, keepdim=True) - 1) / support.sum(dim=-1, keepdim=True)


def discrepancy(weights: Tensor, n_source: int) -> Tensor:
    """The linear-kernel MMD between the batch's source and target rows, summed over variables."""
    return ((weights[:n_source].mean(dim=0) - weights[n_source:].mean(dim=0)) ** 2).sum()


class SegmentLSTMs(nn.Module):
    """Each variable's own LSTM, over each of its segments, as one batched computation.

    Segments share their end, so a longer one joins the batch earlier.
    """

    def __init__(
        self, n_variables: int, size: int, lengths: Sequence[int], rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.lengths = list(lengths)
        self.of_input = uniform(rng, 1.0, n_variables, 1, 4 * size)
        self.of_state = Dense(size, 4 * size, rng, copies=n_variables)
        self.of_age = None
        if max(lengths) > _PAPER_STEPS:
            # Long segments start with the forget gate open, and are told each step's age.
            self.of_state.bias.data[..., size : 2 * size] = np.log(max(lengths) - _PAPER_STEPS + 1)
            self.of_age = uniform(rng, 1.0, max(lengths), 1, 1, 4 * size)

    def forward(self, x: Tensor) -> Tensor:
        """From (batch, step, variable) to (batch, variable, segment, size), the longest first."""
        n_windows, _, n_variables = x.shape
        size = self.of_state.weight.shape[1]
        fresh = x.new_zeros(n_variables, 1, n_windows, size)
        state = cell = fresh[:, :0]
        drive = x[:, -max(self.lengths) :].permute(1, 2, 0)[..., None] * self.of_input
        drives = (drive if self.of_age is None else drive + self.of_age)[:, :, None].unbind(0)
        for left in range(max(self.lengths), 0, -1):
            if left in self.lengths:
                state, cell = torch.cat([state, fresh], dim=1), torch.cat([cell, fresh], dim=1)
            state, cell = lstm_step(self.of_state(state) + drives[-left], cell)
        return state.permute(2, 0, 1, 3).contiguous()


class SASA(Network):
    """Attention over each variable's segments (alpha), then over the others' segments (beta).

    A training batch is the source windows, as many as there are labels, then the target windows.
    The loss is ``criterion + weights[0] * MMD(alpha) + weights[1] * MMD(beta)``.
    """

    def __init__(
        self,
        segments: SegmentLSTMs,
        n_outputs: int,
        criterion: Callable[[Tensor, Tensor], Tensor],
        weights: tuple[float, float],
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        n_variables, size = segments.of_state.weight.shape[:2]
        self.segments, self.criterion, self.weights = segments, criterion, weights
        self.rate, self.rng = rate, rng
        self.query, self.key, self.value = (Dense(size, size, rng, gain=1.7) for _ in range(3))
        self.hidden = Dense(2 * n_variables * size, _HEAD_WIDTH, rng, gain=2.0)
        self.output = Dense(_HEAD_WIDTH, n_outputs, rng)

    def attend(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The summary of each window, alpha (batch, i, segment) and beta (batch, i, j, segment)."""
        states = self.segments(x)
        n_windows, n_variables, n_segments, size = states.shape
        keys = self.key(states.mean(dim=2, keepdim=True))
        alpha = sparsemax((self.query(states) * keys).sum(dim=-1) / size**0.5)
        own = self.value((alpha[..., None] * states).sum(dim=2))
        everyone = states.flatten(1, 2)
        cosines = normalize(own, dim=-1) @ normalize(everyone, dim=-1).mT
        itself = x.new_ones(n_variables).diag().repeat_interleave(n_segments, dim=1)
        # The penalty keeps a variable's attention off itself; a lone one attends to nothing.
        beta = sparsemax(cosines - 4 * itself) * (n_variables > 1)
        summary = torch.cat([own, beta @ everyone], dim=-1).flatten(1)
        return summary, alpha, beta.view(n_windows, n_variables, n_variables, n_segments)

    def forward(self, x: Tensor) -> Tensor:
        return self._decide(self.attend(x)[0])

    def structure(self, x: Tensor) -> Tensor:
        return self.attend(x)[2].sum(dim=-1)

    def loss(self, x: Tensor, labels: Tensor) -> Tensor:
        summary, *attention = self.attend(x)
        loss = self.criterion(self._decide(summary[: len(labels)]), labels)
        if len(x) > len(labels):
            for weight, each in zip(self.weights, attention, strict=True):
                loss = loss + weight * discrepancy(each, len(labels))
        return loss

    def _decide(self, summary: Tensor) -> Tensor:
        hidden = torch.relu(self.hidden(summary))
        return self.output(dropout(hidden, self.rate, self.rng if self.training else None))

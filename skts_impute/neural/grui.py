"""The gated recurrent unit for imputation (Luo et al. 2018)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .layers import Dense, Stepwise, decay, uniform


class GRUICell(nn.Module):
    """A GRU whose state fades with the time since each feature's last reading.

    ::

        h' = exp(-max(0, W delta + b)) * h
        u, r = sigmoid(W_u [h'; x] + b_u), sigmoid(W_r [h'; x] + b_r)
        h = (1 - u) * h' + u * tanh(W_n [r * h'; x] + b_n)

    Parameters
    ----------
    input_size, hidden_size : int
    n_gaps : int, default=input_size
        The width of ``delta``.
    copies : int, default=0
        If not 0, that many cells with their own weights, along a new first axis of all tensors.
    rng : NumPy Generator or seed
        For the first weights.

    Examples
    --------
    >>> cell = GRUICell(3, 8, rng=0)
    >>> cell.scan(torch.zeros(20, 5, 3), torch.ones(20, 5, 3)).shape
    torch.Size([20, 5, 8])
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        n_gaps: int | None = None,
        copies: int = 0,
        rng: Any = None,
    ) -> None:
        super().__init__()
        rng, lead = np.random.default_rng(rng), (copies,) if copies else ()
        self.fading = Dense(n_gaps or input_size, hidden_size, rng, copies, gain=0.3)
        self.gate_inputs = Dense(input_size, 2 * hidden_size, rng, copies)
        self.fresh_inputs = Dense(input_size, hidden_size, rng, copies)
        self.gate_weight = uniform(rng, hidden_size**-0.5, *lead, hidden_size, 2 * hidden_size)
        self.fresh_weight = uniform(rng, hidden_size**-0.5, *lead, hidden_size, hidden_size)

    def forward(self, x: Tensor, delta: Tensor, state: Tensor | None = None) -> Tensor:
        """One step: x is (batch, input_size), and the new state (batch, hidden_size)."""
        fade = decay(self.fading(delta))
        return _update(
            torch.zeros_like(fade) if state is None else state * fade,
            lambda h: self.gate_inputs(x) + h @ self.gate_weight,
            lambda h: self.fresh_inputs(x) + h @ self.fresh_weight,
        )

    def scan(self, x: Tensor, delta: Tensor, state: Tensor | None = None) -> Tensor:
        """All steps: x is (step, batch, input_size), and the states (step, batch, hidden_size)."""
        gates = Stepwise(self.gate_weight, self.gate_inputs(x))
        fresh = Stepwise(self.fresh_weight, self.fresh_inputs(x))
        states = []
        for fade in decay(self.fading(delta)).unbind(-3):
            state = _update(torch.zeros_like(fade) if state is None else state * fade, gates, fresh)
            states.append(state)
        return torch.stack(states, dim=-3)


def _update(
    faded: Tensor, gates: Callable[[Tensor], Tensor], fresh: Callable[[Tensor], Tensor]
) -> Tensor:
    update, reset = torch.sigmoid(gates(faded)).chunk(2, dim=-1)
    return torch.lerp(faded, torch.tanh(fresh(reset * faded)), update)


def last_state(states: Tensor, real: Tensor) -> Tensor:
    """Each window's state at its last real step, so that padding changes nothing."""
    return states[real.sum(dim=0) - 1, torch.arange(real.shape[1], device=real.device)]

"""The gated recurrent unit for imputation (Luo et al. 2018)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .layers import Dense, Stepwise, decay, uniform


class GRUICell(nn.Module):
    """A GRU whose state fades with the time since each feature's last reading.

    With ``delta`` those times, one step is [1]_::

        h' = exp(-max(0, W delta + b)) * h
        u, r = sigmoid(W_u [h'; x] + b_u), sigmoid(W_r [h'; x] + b_r)
        h = (1 - u) * h' + u * tanh(W_n [r * h'; x] + b_n)

    Parameters
    ----------
    input_size : int
        The width of ``x``.
    hidden_size : int
        The width of the state.
    n_gaps : int, default=None
        The width of ``delta``. None is ``input_size``.
    copies : int, default=0
        If not 0, that many cells with their own weights, along a new first axis of all tensors.
    rng : int, numpy.random.Generator or None, default=None
        The source of the first weights. torch's global generator is never used.

    See Also
    --------
    skts_impute.GANImputer : The imputers that are built from this cell.
    skts_impute.gaps.time_since_reading : Computes ``delta`` from data with gaps.

    References
    ----------
    .. [1] Luo et al., 2018: GRUI and the two-stage GAN.

    Examples
    --------
    >>> import torch
    >>> from skts_impute.neural import GRUICell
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
        """Advance by one step.

        Parameters
        ----------
        x : Tensor of shape (batch, input_size)
            The step's inputs, with any number in the gaps.
        delta : Tensor of shape (batch, n_gaps)
            The time since each feature's last reading.
        state : Tensor of shape (batch, hidden_size), default=None
            The state so far. None is zeros.

        Returns
        -------
        Tensor of shape (batch, hidden_size)
            The new state.
        """
        fade = decay(self.fading(delta))
        return _update(
            torch.zeros_like(fade) if state is None else state * fade,
            lambda h: self.gate_inputs(x) + h @ self.gate_weight,
            lambda h: self.fresh_inputs(x) + h @ self.fresh_weight,
        )

    def scan(self, x: Tensor, delta: Tensor, state: Tensor | None = None) -> Tensor:
        """Run over all steps, which trains faster than calling the cell for each.

        Parameters
        ----------
        x : Tensor of shape (n_steps, batch, input_size)
            The inputs, with any number in the gaps.
        delta : Tensor of shape (n_steps, batch, n_gaps)
            The time since each feature's last reading.
        state : Tensor of shape (batch, hidden_size), default=None
            The state before the first step. None is zeros.

        Returns
        -------
        Tensor of shape (n_steps, batch, hidden_size)
            The state after each step.
        """
        gates = Stepwise(self.gate_weight, self.gate_inputs(x))
        fresh = Stepwise(self.fresh_weight, self.fresh_inputs(x))
        states = []
        for fade in decay(self.fading(delta)).unbind(-3):
            state = _update(torch.zeros_like(fade) if state is None else state * fade, gates, fresh)
            states.append(state)
        return torch.stack(states, dim=-3)


def _update(faded: Tensor, gates: Callable[..., Tensor], fresh: Callable[..., Tensor]) -> Tensor:
    update, reset = torch.sigmoid(gates(faded)).chunk(2, dim=-1)
    return torch.lerp(faded, torch.tanh(fresh(reset * faded)), update)


def last_state(states: Tensor, real: Tensor) -> Tensor:
    """Each window's state at its last real step, so that padding changes nothing."""
    return states[real.sum(dim=0) - 1, torch.arange(real.shape[1], device=real.device)]

"""Building blocks. All randomness comes from a NumPy generator, never from torch's global one."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


def as_tensor(array: np.ndarray) -> Tensor:
    """A copy in torch's default dtype, which a module's tensors have until it is trained."""
    return torch.tensor(array, dtype=torch.get_default_dtype())


def uniform(rng: np.random.Generator, bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(as_tensor(rng.uniform(-bound, bound, shape)))


def normal(rng: np.random.Generator, like: Tensor, *shape: int) -> Tensor:
    return torch.from_numpy(rng.standard_normal(shape, dtype=np.float32)).to(like.device)


def dropout(values: Tensor, rate: float, rng: np.random.Generator | None, *shape: int) -> Tensor:
    """With a mask of the given shape, by default that of the values; off without ``rng``."""
    if rng is None or not rate:
        return values
    is_kept = rng.random(shape or tuple(values.shape), dtype=np.float32) >= rate
    return values * torch.from_numpy(is_kept / np.float32(1 - rate)).to(values.device)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / (mask.expand_as(values).sum(dtype=values.dtype) + 1e-5)


def decay(activation: Tensor) -> Tensor:
    """``exp(-max(0, activation))``: the share of a state that survives a gap."""
    return torch.exp(-torch.relu(activation))


class Dense(nn.Module):
    """A linear layer, or ``copies`` with their own weights, for inputs (copies, ..., n_in)."""

    def __init__(
        self, n_in: int, n_out: int, rng: np.random.Generator, copies: int = 0, gain: float = 1.0
    ) -> None:
        super().__init__()
        lead = (copies,) if copies else ()
        self.weight = uniform(rng, gain / n_in**0.5, *lead, n_in, n_out)
        self.bias = nn.Parameter(torch.zeros(*lead, 1, n_out))

    def forward(self, x: Tensor) -> Tensor:
        flat = x.reshape(*self.weight.shape[:-2], -1, x.shape[-1])
        return _affine(self.bias, flat, self.weight).view(*x.shape[:-1], self.bias.shape[-1])


def _affine(offset: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    return (torch.baddbmm if weight.ndim == 3 else torch.addmm)(offset, x, weight)


class Stepwise:
    """``offsets[t] + x_t @ weight`` for the steps of a loop, in turn.

    Autograd would form the weight's gradient step by step; here it is one product at the end.
    ``offsets`` has the shape (..., n_steps, batch, n_out) and holds all that needs no state.
    """

    def __init__(self, weight: Tensor, offsets: Tensor) -> None:
        self.inputs: list[Tensor] = []
        self.weight = weight.detach()
        self.offsets = _DeferredGradient.apply(offsets, weight, self.inputs).unbind(-3)

    def __call__(self, x: Tensor) -> Tensor:
        self.inputs.append(x.detach())
        return _affine(self.offsets[len(self.inputs) - 1], x, self.weight)


class _DeferredGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, offsets: Tensor, weight: Tensor, inputs: list[Tensor]) -> Tensor:
        ctx.inputs = inputs
        return offsets.view_as(offsets)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        return gradient, torch.cat(ctx.inputs, dim=-2).mT @ gradient.flatten(-3, -2), None


def lstm_step(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The new state and cell from the four gates' activations."""
    input_gate, forget_gate, output_gate, candidate = torch.sigmoid(gates).chunk(4, dim=-1)
    # tanh(x) is 2 sigmoid(2 x) - 1; the weights absorb the inner 2, and one call serves all gates.
    cell = torch.addcmul(forget_gate * cell - input_gate, input_gate, candidate, value=2)
    return output_gate * torch.tanh(cell), cell


class BothWays:
    """Runs both directions as one batch: windows reversed within their own length, padding last."""

    def __init__(self, real: Tensor) -> None:
        steps, lengths = torch.arange(len(real), device=real.device)[:, None], real.sum(dim=0)
        self.order = None if real.all() else torch.where(real, lengths - 1 - steps, steps)

    def reverse(self, x: Tensor) -> Tensor:
        if self.order is None:
            return x.flip(0)
        return x.gather(0, self.order[..., None].expand_as(x))

    def split(self, x: Tensor, backward: Tensor | None = None) -> Tensor:
        """From (step, batch, ...) to (2, step, batch, ...)."""
        return torch.stack([x, self.reverse(x if backward is None else backward)])

    def align(self, both: Tensor) -> tuple[Tensor, Tensor]:
        forward, backward = both.unbind(0)
        return forward, self.reverse(backward)


def fused_lstm(n_in: int, hidden_size: int, rng: np.random.Generator) -> nn.LSTM:
    # On the meta device the constructor draws nothing from the global generator.
    lstm = nn.LSTM(n_in, hidden_size, device="meta").to_empty(device="cpu")
    with torch.no_grad():
        for weight in lstm.parameters():
            weight.copy_(uniform(rng, hidden_size**-0.5, *weight.shape))
    return lstm


class BidirectionalLSTM(nn.Module):
    """torch's fused LSTM, once in each direction."""

    def __init__(self, n_in: int, hidden_size: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.ahead, self.back = (fused_lstm(n_in, hidden_size, rng) for _ in range(2))

    def forward(self, x: Tensor, ways: BothWays) -> tuple[Tensor, Tensor]:
        return self.ahead(x)[0], ways.reverse(self.back(ways.reverse(x))[0])

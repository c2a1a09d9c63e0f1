"""Where a network runs, and its independence of the caller's torch settings."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn


def resolve_device(name: str, fall_back: bool = False) -> torch.device:
    """The named device. If this machine lacks it, the CPU with ``fall_back``, or else an error."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"device={name!r} is not valid. Use 'auto', 'cpu' or 'cuda'.") from error
    backend = getattr(torch, device.type, None)
    is_usable = hasattr(backend, "device_count") and getattr(backend, "is_available", lambda: 1)()
    if backend and is_usable and (device.index or 0) < backend.device_count():
        return device
    if not fall_back:
        raise ValueError(f"device={name!r} is not available on this machine. Use 'auto' or 'cpu'.")
    return torch.device("cpu")


@contextmanager
def plain_torch() -> Iterator[None]:
    """Suspend the caller's ``no_grad``, ``inference_mode`` and ``autocast``, on this thread."""
    with torch.inference_mode(False), torch.enable_grad(), ExitStack() as stack:
        for kind in filter(torch.amp.is_autocast_available, ("cpu", "cuda", "mps", "xpu")):
            if torch.is_autocast_enabled(kind):
                stack.enter_context(torch.autocast(kind, enabled=False))
        yield


class Runner:
    """Calls a trained network's methods, on the named device if this machine has it.

    With ``precise`` the CPU computes in float64, so that rounding does not make a row's result
    depend on its batch. Other devices always get float32, since some have nothing wider.
    """

    @plain_torch()
    def __init__(self, network: nn.Module, device: str, precise: bool = False) -> None:
        self.device = resolve_device(device, fall_back=True)
        self.dtype = torch.float64 if precise and self.device.type == "cpu" else torch.float32
        # Weights that were loaded in inference mode cannot enter a gradient, but a copy can.
        if precise or self.device.type != "cpu" or next(network.parameters()).is_inference():
            network = copy.deepcopy(network).to(self.device, self.dtype)
        self.network = network

    def __call__(self, batch: Any, method: str = "forward") -> Tensor:
        with plain_torch(), torch.no_grad():
            batch = batch.to(self.dtype) if isinstance(batch, Tensor) else batch
            return getattr(self.network, method)(batch.to(self.device)).cpu()

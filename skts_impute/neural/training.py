"""The one skorch training loop, for imputers and predictors alike."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping
from torch import Tensor, nn

from ..utils.parameters import check_count, check_number
from ..utils.progress import progress, track

Move = tuple[Tensor, Iterable[nn.Parameter]]


class Network(nn.Module):
    """A module that knows its own loss."""

    #: Learning rates relative to ``lr``, for the parameters whose names match each pattern.
    relative_rates: Sequence[tuple[str, float]] = ()
    betas = (0.9, 0.99)
    weight_decay = 0.05

    def loss(self, batch: Any, target: Tensor) -> Tensor:
        raise NotImplementedError

    def validation_loss(self, batch: Any, target: Tensor) -> Tensor:
        return self.loss(batch, target)

    def moves(self, batch: Any, target: Tensor, step: int) -> Iterator[Move]:
        """Each loss to lower on this batch, and whose parameters to change. A GAN has two."""
        yield self.loss(batch, target), self.parameters()


@dataclass(frozen=True)
class Feed:
    """An endless stream of ``(batch, target)`` to train on, and fixed ones to validate on."""

    stream: Iterator[tuple[Any, Tensor]]
    steps_per_epoch: int
    validation: list[tuple[Any, Tensor]]

    def __iter__(self) -> Iterator[tuple[Any, Tensor]]:
        return (next(self.stream) for _ in range(self.steps_per_epoch))


class Net(NeuralNet):
    """Trains a `Network` on a `Feed`, with a learning rate that warms up and then fades."""

    def get_split_datasets(self, X: Feed, y: Any = None, **params: Any) -> tuple[Feed, Any]:
        return X, X.validation or None

    def get_iterator(self, dataset: Any, training: bool = False) -> Any:
        return dataset

    def partial_fit(self, X: Feed, y: Any = None, classes: Any = None, **params: Any) -> Self:
        self.step_, self.n_steps_ = 0, X.steps_per_epoch * self.max_epochs
        self.notify("on_train_begin", X=X, y=y)
        try:
            self.fit_loop(X)
        except KeyboardInterrupt:
            # skorch signals early stopping with Ctrl-C, and so swallows the real one too.
            stoppers = [each for _, each in self.callbacks_ if isinstance(each, EarlyStopping)]
            if not any(each.misses_ == each.patience for each in stoppers):
                raise
        finally:
            self.notify("on_train_end", X=X, y=y)
        return self

    def train_step(self, batch: Any, **params: Any) -> dict[str, Any]:
        self.module_.train()
        done = (self.step_ + 0.5) / self.n_steps_
        pace = min(done / 0.05, (1 + math.cos(math.pi * done)) / 2)
        for group in self.optimizer_.param_groups:
            group["lr"] = pace * group.setdefault("peak_lr", group["lr"])
        for loss, parameters in self.module_.moves(*self._on_device(batch), self.step_):
            if not torch.isfinite(loss):
                raise FloatingPointError(
                    f"The training loss became {loss.item()} in epoch {len(self.history)}. Lower "
                    f"lr (now {self.lr:g}), or check X for readings that are wildly off."
                )
            # Parameters without a gradient are left alone, so one optimizer serves both players.
            players = list(parameters)
            self.optimizer_.zero_grad()
            loss.backward(inputs=players)
            nn.utils.clip_grad_norm_(players, 1.0, foreach=True)
            self.optimizer_.step()
        self.step_ += 1
        return {"loss": loss.detach(), "y_pred": None}

    def validation_step(self, batch: Any, **params: Any) -> dict[str, Any]:
        self.module_.eval()
        with torch.no_grad():
            return {"loss": self.module_.validation_loss(*self._on_device(batch)), "y_pred": None}

    def _on_device(self, batch: tuple[Any, Tensor]) -> tuple[Any, Tensor]:
        inputs, target = batch
        return inputs.to(self.device), target.to(self.device)


class _Progress(Callback):
    def __init__(self, label: str, verbose: bool | str) -> None:
        self.label = label
        self.verbose = verbose

    def on_train_begin(self, net: Net, **context: Any) -> None:
        with progress(self.verbose, self.label):
            self.epochs_: Any = iter(track(range(net.max_epochs)))

    def on_epoch_begin(self, net: Net, **context: Any) -> None:
        next(self.epochs_)

    def on_train_end(self, net: Net, **context: Any) -> None:
        self.epochs_ = None


@dataclass(kw_only=True, eq=False, repr=False)
class Trained:
    """The parameters that all networks share, and the training that they steer."""

    hidden_size: int = 64
    max_epochs: int = 20
    steps_per_epoch: int | str = "auto"
    patience: int = 10
    lr: float = 3e-3
    batch_size: int | str = "auto"
    device: str = "auto"
    callbacks: list[Any] | None = None

    def _check_training(self) -> None:
        for name in ("hidden_size", "max_epochs", "patience"):
            check_count(name, getattr(self, name))
        for name in ("steps_per_epoch", "batch_size"):
            check_count(name, getattr(self, name), also=("auto",))
        check_number("lr", self.lr, strict=True)
        if (device := resolve_device(self.device)).type == "cuda" and not torch.cuda.is_available():
            raise ValueError(f"device={str(device)!r} needs a GPU, but there is none. Use 'auto'.")

    def _train(self, network: Network, feed: Feed, verbose: bool | str) -> None:
        """Set ``net_``, with the weights that did best on validation, on the CPU."""
        callbacks: list[Any] = [_Progress(type(self).__name__, verbose)]
        if feed.validation:
            callbacks.append(EarlyStopping(patience=self.patience, threshold=0, load_best=True))
        groups = [(names, {"lr": self.lr * rate}) for names, rate in network.relative_rates]
        net = Net(
            network,
            criterion=nn.Identity,
            optimizer=torch.optim.AdamW,
            optimizer__betas=network.betas,
            optimizer__weight_decay=network.weight_decay,
            optimizer__fused=True,
            optimizer__param_groups=groups,
            lr=self.lr,
            max_epochs=self.max_epochs,
            callbacks=callbacks + copy.deepcopy(list(self.callbacks or [])),
            device=resolve_device(self.device),
            verbose=0,
        )
        net.initialize().partial_fit(feed)
        net.device = "cpu"
        network.cpu().eval().zero_grad()
        net.optimizer_.state.clear()
        self.net_ = net
        self.n_iter_ = len(net.history)

    @property
    def _device_now(self) -> torch.device:
        """The device asked for, or the CPU on a machine that lacks it."""
        device = resolve_device(self.device)
        is_absent = device.type == "cuda" and not torch.cuda.is_available()
        return torch.device("cpu") if is_absent else device

    def _runner(self) -> Callable[..., Tensor]:
        """Calls one of the trained network's methods on a batch, wherever it can run now."""
        device, network = self._device_now, self.net_.module_
        if device.type != "cpu":
            network = copy.deepcopy(network).to(device)

        def run(batch: Any, method: str = "forward") -> Tensor:
            with torch.no_grad():
                return getattr(network, method)(batch.to(device)).cpu()

        return run


def resolve_device(device: str) -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"device={device!r} is not valid. Use 'auto', 'cpu' or 'cuda'.") from error

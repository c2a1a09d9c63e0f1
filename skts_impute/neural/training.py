"""The one skorch training loop, for imputers and predictors alike."""

import copy
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Self

import torch
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping, GradientNormClipping, LRScheduler
from skorch.utils import TeeGenerator
from torch import Tensor, nn

from ..utils.parameters import check_count, check_number
from ..utils.progress import track
from .devices import resolve_device

Example = tuple[Any, Tensor]
#: A loss, and the parameters that one optimizer step changes to lower it.
Update = tuple[Tensor, Iterable[nn.Parameter]]

_WARM_UP_SHARE, _MAX_GRADIENT_NORM = 0.05, 1.0


class Network(nn.Module):
    """A module that knows its own loss, and the optimizer's settings that suit it.

    ``relative_rates`` multiply ``lr`` for the parameters whose names match each pattern.
    """

    relative_rates: Sequence[tuple[str, float]] = ()
    betas = (0.9, 0.99)
    weight_decay = 0.05

    def loss(self, batch: Any, target: Tensor) -> Tensor:
        raise NotImplementedError

    def validation_loss(self, batch: Any, target: Tensor) -> Tensor:
        return self.loss(batch, target)

    def updates(self, batch: Any, target: Tensor, step: int) -> Iterator[Update]:
        """The updates to make on this batch, in turn. A GAN has one for each of its players."""
        yield self.loss(batch, target), self.parameters()


@dataclass(frozen=True)
class Feed:
    """An epoch's batches, taken from an endless stream; and fixed ones to validate on."""

    stream: Iterator[Example]
    n_batches: int
    validation: Sequence[Example] = ()

    def __len__(self) -> int:
        return self.n_batches

    def __iter__(self) -> Iterator[Example]:
        return itertools.islice(self.stream, self.n_batches)


class Net(NeuralNet):
    """Trains a `Network` on a `Feed`."""

    def get_split_datasets(self, X: Feed, y: Any = None, **params: Any) -> tuple[Feed, Any]:
        return X, Feed(itertools.cycle(X.validation), len(X.validation)) if X.validation else None

    def get_iterator(self, dataset: Feed, training: bool = False) -> Feed:
        return dataset

    def partial_fit(self, X: Feed, y: Any = None, classes: Any = None, **params: Any) -> Self:
        self.step_ = self.n_iter_ = 0
        self.notify("on_train_begin", X=X, y=y)
        try:
            for _ in track(range(self.max_epochs)):
                self.n_iter_ += 1
                self.fit_loop(X, epochs=1)
        except KeyboardInterrupt:
            # skorch signals early stopping with this exception, and would swallow a real Ctrl-C.
            stoppers = [each for _, each in self.callbacks_ if isinstance(each, EarlyStopping)]
            if not any(each.misses_ == each.patience for each in stoppers):
                raise
        finally:
            self.notify("on_train_end", X=X, y=y)
        return self

    def train_step(self, batch: Example, **params: Any) -> dict[str, Any]:
        self.module_.train()
        inputs, target = (each.to(self.device) for each in batch)
        for loss, parameters in self.module_.updates(inputs, target, self.step_):
            if not torch.isfinite(loss):
                raise FloatingPointError(
                    f"The training loss became {loss.item()} in epoch {len(self.history)}. Lower "
                    f"lr (now {self.lr:g}), or check X for readings that are wildly off."
                )
            # The optimizer skips parameters without a gradient, so one serves both GAN players.
            self.optimizer_.zero_grad()
            if loss.requires_grad and (unfrozen := [p for p in parameters if p.requires_grad]):
                loss.backward(inputs=unfrozen)
            named = TeeGenerator(self.get_all_learnable_params())
            self.notify("on_grad_computed", named_parameters=named, batch=batch, training=True)
            self.optimizer_.step()
        self.step_ += 1
        return {"loss": loss.detach(), "y_pred": None}

    @torch.no_grad()
    def validation_step(self, batch: Example, **params: Any) -> dict[str, Any]:
        loss = self.module_.eval().validation_loss(*(each.to(self.device) for each in batch))
        return {"loss": loss, "y_pred": None}


@dataclass(frozen=True, kw_only=True)
class Training:
    """How a network is trained. The settings are the estimators' parameters of the same names."""

    max_epochs: int
    patience: int
    lr: float
    steps_per_epoch: int | str = "auto"
    batch_size: int | str = "auto"
    device: str = "auto"
    callbacks: Sequence[Any] | None = None

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """An estimator's settings, once they and its ``hidden_size`` are found valid."""
        for name in ("hidden_size", "max_epochs", "patience"):
            check_count(name, getattr(estimator, name))
        for name in ("steps_per_epoch", "batch_size"):
            check_count(name, getattr(estimator, name), also=("auto",))
        check_number("lr", estimator.lr, strict=True)
        resolve_device(estimator.device)
        if not isinstance(estimator.callbacks, list | tuple | None):
            raise ValueError(f"callbacks={estimator.callbacks!r} is not valid. Give a list.")
        return cls(**{each.name: getattr(estimator, each.name) for each in fields(cls)})

    def run(self, network: Network, feed: Feed) -> Net:
        """Train in float32. The result is on the CPU, with the weights that validated best."""
        groups = [(names, {"lr": self.lr * rate}) for names, rate in network.relative_rates]
        net = Net(
            network.float(),
            criterion=nn.Identity,
            optimizer=torch.optim.AdamW,
            optimizer__betas=network.betas,
            optimizer__weight_decay=network.weight_decay,
            optimizer__fused=True,
            optimizer__param_groups=groups,
            lr=self.lr,
            max_epochs=self.max_epochs,
            batch_size=1,  # each item of a feed is a whole batch, and ProgressBar counts by this
            callbacks=self._callbacks(feed),
            device=resolve_device(self.device),
            verbose=0,
        )
        net.initialize().partial_fit(feed)
        net.device, net.prediction_device = "cpu", self.device
        network.cpu().eval().zero_grad()
        net.optimizer_.state.clear()
        return net

    def _callbacks(self, feed: Feed) -> list[Any]:
        """Ours, and then copies of the user's, whose scheduler or clipping replaces ours."""
        given = copy.deepcopy(list(self.callbacks or []))
        bare = [each[1] if isinstance(each, tuple | list) else each for each in given]
        factor = partial(_warm_up_and_cosine, len(feed) * self.max_epochs)
        schedule = LRScheduler("LambdaLR", step_every="batch", lr_lambda=factor)
        defaults = [schedule, GradientNormClipping(_MAX_GRADIENT_NORM)]
        ours = [own for own in defaults if not any(isinstance(each, type(own)) for each in bare)]
        if feed.validation:
            ours.append(EarlyStopping(patience=self.patience, threshold=0, load_best=True))
        return ours + given


def _warm_up_and_cosine(n_steps: int, step: int) -> float:
    """The share of the peak learning rate at a step."""
    done = (step + 0.5) / n_steps
    return min(done / _WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)


def or_auto(setting: int | str, automatic: float) -> int:
    """The setting, or the automatic value if it is ``"auto"``."""
    return int(automatic if isinstance(setting, str) else setting)

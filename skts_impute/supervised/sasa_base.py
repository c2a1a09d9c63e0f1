"""What SASA's classifier and regressor share: reading series, training and running."""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from ..io.containers import Keys
from ..io.reading import Schema, read
from ..neural.devices import Runner
from ..neural.training import Feed, Network, Training, or_auto
from ..panel import Panel
from ..panel.limits import Limits
from ..panel.scaling import Scaler
from ..utils.parameters import check_count, check_flag, check_number, draw_seed
from .associations import SASA, SegmentLSTMs
from .indicators import Indicators
from .validation import split_blocks

_MOST_SEGMENTS, _LONGEST_SEGMENT, _INPUT_BOUND = 6, 96, 10
#: The most series to validate on and to average the structure over; and numbers held at once.
_MOST_HELD_OUT, _MOST_DESCRIBED, _NUMBERS_AT_ONCE = 1500, 2000, 5_000_000
#: Every variable attends to every other, in each series of a batch.
_LIMITS = Limits(features=300)


@dataclass(kw_only=True, eq=False, repr=False)
class BaseSASA(BaseEstimator):
    """Trains a network on the last steps of each series. A subclass encodes the labels."""

    segments: Sequence[int] | str = "auto"
    alpha_weight: float = 1.0
    beta_weight: float = 1.0
    dropout: float = 0.3
    validation_fraction: float = 0.2
    hidden_size: int = 15
    max_epochs: int = 12
    steps_per_epoch: int | str = "auto"
    patience: int = 5
    lr: float = 3e-3
    batch_size: int | str = "auto"
    device: str = "auto"
    callbacks: list[Any] | None = None
    time_column: Hashable | None = None
    series_column: Any = None
    random_state: Any = None
    verbose: bool | str = "auto"

    __metadata_request__fit: ClassVar = {"X_target": True}

    def build_network(
        self, n_variables: int, n_outputs: int, criterion: Any, rng: np.random.Generator
    ) -> Network:
        """Make the untrained network. Override this to train another in the same way.

        Parameters
        ----------
        n_variables : int
            The last axis of its input, which has the shape (n_series, n_steps, n_variables).
        n_outputs : int
            The last axis of its output.
        criterion : callable
            The loss on labels, ``criterion(outputs, labels)``.
        rng : numpy.random.Generator
            The only source of randomness.

        Returns
        -------
        torch.nn.Module
            With the methods ``loss(x, labels)`` and ``structure(x)``.
        """
        segments = SegmentLSTMs(n_variables, self.hidden_size, self.segments_, rng)
        weights = self.alpha_weight, self.beta_weight
        return SASA(segments, n_outputs, criterion, weights, self.dropout, rng)

    def _fit(self, X: Any, labels: Tensor, X_target: Any, n_outputs: int, criterion: Any) -> Self:
        training = Training.of(self)
        self._check_parameters()
        panel = self._read(X, "X", fitted=False)
        if len(labels) != panel.n_series:
            raise ValueError(
                f"y has {len(labels)} labels, but X has {panel.n_series} series. Give one for each."
            )
        self.scaler_, self.segments_ = Scaler.fit(panel), self._segment_lengths(panel)
        source = self._windows(panel)
        target = source[:0]
        if X_target is not None:
            target = self._windows(self._read(X_target, "X_target"))
        rng = np.random.default_rng(draw_seed(self.random_state))
        network = self.build_network(panel.n_features, n_outputs, criterion, rng)
        self.net_ = training.run(network, self._feed(source, labels, target, rng))
        self.n_iter_, both = self.net_.n_iter_, torch.cat([source, target])
        attention = self._run(both[:: len(both) // _MOST_DESCRIBED + 1], "structure").mean(axis=0)
        names = self._indicators_.feature_names(self.schema_.columns.names)
        self.structure_ = pd.DataFrame(attention, index=names, columns=names)
        return self

    def _check_parameters(self) -> None:
        check_flag("verbose", self.verbose, also=("auto",))
        for name in ("alpha_weight", "beta_weight"):
            check_number(name, getattr(self, name))
        for name in ("dropout", "validation_fraction"):
            check_number(name, getattr(self, name), high=1)
        if np.ndim(self.segments) == 0:
            check_count("segments", self.segments, also=("auto",))
        else:
            for length in list(self.segments) or [None]:
                check_count("Each of segments", length)

    def _read(self, X: Any, name: str, fitted: bool = True) -> Panel:
        keys, schema = Keys(self.time_column, self.series_column), self.schema_ if fitted else None
        parsed = read(X, keys, estimator=self, schema=schema, rows_as_series=True)
        if not fitted:
            self.schema_: Schema = parsed.schema
            self._indicators_: Indicators = Indicators.fit(parsed)
        panel = self._indicators_.apply(parsed)
        _LIMITS.check(panel, type(self).__name__, cells_at_work=0)
        if panel.missing.any():
            cure = "Put an imputer before this step."
            if name == "X_target":
                cure = (
                    "In a Pipeline, pass transform_input=['X_target'] so that the imputer fills it "
                    "too, and set sklearn.set_config(enable_metadata_routing=True)."
                )
            raise ValueError(f"{name} contains NaN. {cure}")
        return panel

    def _segment_lengths(self, panel: Panel) -> list[int]:
        if not isinstance(self.segments, str):
            return sorted({int(length) for length in np.atleast_1d(self.segments)})
        longest = int(min(np.median(panel.lengths), _LONGEST_SEGMENT))
        return sorted({int(n) for n in np.ceil(np.linspace(0, longest, _MOST_SEGMENTS + 1)[1:])})

    def _windows(self, panel: Panel) -> Tensor:
        """The last steps of each series; a short one repeats its first row."""
        rows = panel.offsets[1:, None] - np.arange(self.segments_[-1], 0, -1)
        values = self.scaler_.standardize(panel).values.clip(-_INPUT_BOUND, _INPUT_BOUND)
        return torch.from_numpy(values[np.maximum(rows, panel.offsets[:-1, None])])

    def _feed(self, source: Tensor, labels: Tensor, target: Tensor, rng: Any) -> Feed:
        odds = self._odds(labels)
        strata = labels.numpy() if np.ptp(odds) == 0 else odds
        kept, held = split_blocks(strata, self.validation_fraction, source.shape[1], rng)
        size = or_auto(self.batch_size, min(32, len(source)))
        n_target = size if len(target) and (self.alpha_weight or self.beta_weight) else 0

        def batch(rows: np.ndarray) -> tuple[Tensor, Tensor]:
            others = rng.integers(max(len(target), 1), size=n_target)
            return torch.cat([source[rows], target[others]]), labels[rows]

        if len(held):
            n_drawn = min(4 * len(held), _MOST_HELD_OUT)
            held = rng.choice(held, n_drawn, p=odds[held] / odds[held].sum())
        shares = odds[kept] / odds[kept].sum()
        checks = torch.from_numpy(held).split(8 * self._chunk_size(source))
        return Feed(
            (batch(rng.choice(kept, size, p=shares)) for _ in itertools.count()),
            or_auto(self.steps_per_epoch, np.clip(len(source) // 4, 2, 50)),
            [(source[rows], labels[rows]) for rows in checks if len(rows)],
        )

    def _odds(self, labels: Tensor) -> np.ndarray:
        """How likely each series is to be drawn for a batch, relative to the others."""
        return np.ones(len(labels))

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_")
        return self._run(self._windows(self._read(X, "X")), "forward")

    def _run(self, windows: Tensor, method: str) -> np.ndarray:
        run = Runner(self.net_.module_, self.device, precise=True)
        parts = windows.split(self._chunk_size(windows))
        return torch.cat([run(part, method) for part in parts]).double().numpy()

    def _chunk_size(self, windows: Tensor) -> int:
        _, n_steps, n_variables = windows.shape
        of_variable = 5 * n_variables * len(self.segments_) + 4 * n_steps * self.hidden_size
        return _NUMBERS_AT_ONCE // (n_variables * of_variable) + 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

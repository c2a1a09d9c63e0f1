"""Classification and regression that carry over to an unlabelled domain."""

import itertools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d
from torch import Tensor

from ..io.containers import Keys
from ..io.reading import Parsed, read
from ..neural.training import Feed, Network, Trained
from ..panel import Panel
from ..panel.limits import Limits
from ..panel.scaling import Scaler
from ..utils.parameters import check_count, check_number, draw_seed
from .associations import SASA, SegmentLSTMs
from .validation import split_blocks

_MOST_SEGMENTS = 6
#: Numbers that the network may hold at once in prediction.
_CHUNK = 5_000_000
# Every variable attends to every other, in each series of a batch.
_LIMITS = Limits(features=300)

_DOCUMENTATION = """{kind} of series that carries over to another domain (Cai et al. 2021).

    It learns which variables drive which, and over what spans, and holds that sparse structure the
    same on labelled source series and on unlabelled target ones. X is a 3-D array, a list or a long
    frame, without gaps; each row of a 2-D input is one series. Overlapping windows of one record
    should come in time order, so that validation can keep them apart.

    Parameters
    ----------
    segments : list of int or "auto", default="auto"
        The spans, counted back from a series' end. ``"auto"`` is up to six, evenly spaced.
    alpha_weight, beta_weight : float, default={weight}
        The weights that align attention within variables and between them. 0 gives the ablations.
    dropout : float, default=0.3
    validation_fraction : float, default=0.2
        The share of the source that chooses the epoch to keep.
    hidden_size : int, default=15
    max_epochs, steps_per_epoch, patience : int
        An epoch is that many batches; ``"auto"`` is 50, or fewer on little data.
    lr : float, default=3e-3
    batch_size : int or "auto", default="auto"
        Of each domain; ``"auto"`` is 32.
    time_column, series_column, device, callbacks, random_state, verbose
        As for the imputers.

    Attributes
    ----------
    structure_ : DataFrame of shape (n_features, n_features)
        How much each row's variable attends to each column's, on average. Rows sum to 1.
    net_ : skorch.NeuralNet
    """


@dataclass(kw_only=True, eq=False, repr=False)
class _SASAEstimator(Trained, BaseEstimator):
    segments: Sequence[int] | str = "auto"
    alpha_weight: float = 1.0
    beta_weight: float = 1.0
    dropout: float = 0.3
    validation_fraction: float = 0.2
    hidden_size: int = 15
    max_epochs: int = 12
    patience: int = 5
    time_column: Hashable | None = None
    series_column: Hashable | None = None
    random_state: Any = None
    verbose: bool | str = "auto"

    __metadata_request__fit: ClassVar = {"X_target": True}

    def _fit(
        self,
        X: Any,
        labels: Tensor,
        X_target: Any,
        n_outputs: int,
        criterion: Callable[[Tensor, Tensor], Tensor],
    ) -> Self:
        self._check_parameters()
        reading = self._read(X, "X", fitted=False)
        self.schema_, panel = reading.schema, reading.panel
        if len(labels) != panel.n_series:
            raise ValueError(
                f"y has {len(labels)} labels, but X has {panel.n_series} series. Give one for each."
            )
        self.scaler_, self.segments_ = Scaler.fit(panel), self._segment_lengths(panel)
        source = self._windows(panel)
        target = (
            source[:0]
            if X_target is None
            else self._windows(self._read(X_target, "X_target").panel)
        )
        rng = np.random.default_rng(draw_seed(self.random_state))
        network = self._build(panel.n_features, n_outputs, criterion, rng)
        self._train(network, self._feed(source, labels, target, rng), self.verbose)
        network.double()  # so that a series' prediction does not depend on its batch
        self._describe(torch.cat([source, target]), reading)
        return self

    def _build(
        self,
        n_variables: int,
        n_outputs: int,
        criterion: Callable[[Tensor, Tensor], Tensor],
        rng: np.random.Generator,
    ) -> Network:
        segments = SegmentLSTMs(n_variables, self.hidden_size, self.segments_, rng)
        weights = self.alpha_weight, self.beta_weight
        return SASA(segments, n_outputs, criterion, weights, self.dropout, rng)

    def _describe(self, windows: Tensor, reading: Parsed) -> None:
        attention = self._run(windows[:: len(windows) // 2000 + 1], "structure").mean(axis=0)
        names = reading.schema.feature_names(list(reading.columns.names))
        self.structure_ = pd.DataFrame(attention, index=names, columns=names)

    def _check_parameters(self) -> None:
        self._check_training()
        for name in ("alpha_weight", "beta_weight"):
            check_number(name, getattr(self, name))
        for name in ("dropout", "validation_fraction"):
            check_number(name, getattr(self, name), high=1)
        if np.ndim(self.segments) == 0:
            check_count("segments", self.segments, also=("auto",))
        else:
            for length in list(self.segments) or [None]:
                check_count("Each of segments", length)

    def _read(self, X: Any, name: str, fitted: bool = True) -> Parsed:
        keys, schema = Keys(self.time_column, self.series_column), self.schema_ if fitted else None
        reading = read(X, keys, estimator=self, schema=schema, rows_as_series=True)
        _LIMITS.check(reading.panel, type(self).__name__, cells_at_work=0)
        if reading.panel.missing.any():
            cure = "Put an imputer before this step."
            if name == "X_target":
                cure = (
                    "In a Pipeline, pass transform_input=['X_target'] so that the imputer fills it "
                    "too, and set sklearn.set_config(enable_metadata_routing=True)."
                )
            raise ValueError(f"{name} contains NaN. {cure}")
        return reading

    def _segment_lengths(self, panel: Panel) -> list[int]:
        if not isinstance(self.segments, str):
            return sorted({int(length) for length in np.atleast_1d(self.segments)})
        longest = int(min(np.median(panel.lengths), 96))
        return sorted({int(n) for n in np.ceil(np.linspace(0, longest, _MOST_SEGMENTS + 1)[1:])})

    def _windows(self, panel: Panel) -> Tensor:
        """The last steps of each series; a short one repeats its first row."""
        rows = panel.offsets[1:, None] - np.arange(self.segments_[-1], 0, -1)
        values = self.scaler_.standardize(panel).values.clip(-10, 10)
        return torch.from_numpy(values[np.maximum(rows, panel.offsets[:-1, None])])

    def _feed(
        self, source: Tensor, labels: Tensor, target: Tensor, rng: np.random.Generator
    ) -> Feed:
        odds = self._odds(labels)
        strata = labels.numpy() if np.ptp(odds) == 0 else odds
        kept, held = split_blocks(strata, self.validation_fraction, source.shape[1], rng)
        size = min(32, len(source)) if isinstance(self.batch_size, str) else self.batch_size
        n_target = size if len(target) and (self.alpha_weight or self.beta_weight) else 0

        def batch(rows: np.ndarray) -> tuple[Tensor, Tensor]:
            others = rng.integers(max(len(target), 1), size=n_target)
            return torch.cat([source[rows], target[others]]), labels[rows]

        steps = int(np.clip(len(source) // 4, 2, 50))
        if len(held):
            held = rng.choice(held, min(4 * len(held), 1500), p=odds[held] / odds[held].sum())
        shares = odds[kept] / odds[kept].sum()
        checks = torch.from_numpy(held).split(8 * self._chunk_size(source))
        return Feed(
            (batch(rng.choice(kept, size, p=shares)) for _ in itertools.count()),
            steps if isinstance(self.steps_per_epoch, str) else self.steps_per_epoch,
            [(source[rows], labels[rows]) for rows in checks if len(rows)],
        )

    def _odds(self, labels: Tensor) -> np.ndarray:
        """How likely each series is to be drawn for a batch, relative to the others."""
        return np.ones(len(labels))

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_")
        return self._run(self._windows(self._read(X, "X").panel), "forward")

    def _run(self, windows: Tensor, method: str) -> np.ndarray:
        run, parts = self._runner(), windows.split(self._chunk_size(windows))
        return torch.cat([run(part.double(), method) for part in parts]).numpy()

    def _chunk_size(self, windows: Tensor) -> int:
        _, n_steps, n_variables = windows.shape
        of_variable = 5 * n_variables * len(self.segments_) + 4 * n_steps * self.hidden_size
        return _CHUNK // (n_variables * of_variable) + 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class SASAClassifier(ClassifierMixin, _SASAEstimator):
    __doc__ = _DOCUMENTATION.format(kind="Classification", weight=1.0)

    def fit(self, X: Any, y: Any, X_target: Any = None) -> Self:
        """Learn from labelled series X, and from unlabelled ones of the target domain, if given."""
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        self.classes_, codes, self.class_count_ = np.unique(
            y, return_inverse=True, return_counts=True
        )
        criterion = torch.nn.functional.cross_entropy
        return self._fit(X, torch.from_numpy(codes), X_target, len(self.classes_), criterion)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of ``classes_``."""
        return torch.softmax(torch.from_numpy(self._outputs(X)), dim=1).numpy()

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def _odds(self, labels: Tensor) -> np.ndarray:
        return 1 / self.class_count_[labels.numpy()]

    def _outputs(self, X: Any) -> np.ndarray:
        # Training draws the classes evenly, so that rare faults are seen; this undoes it.
        return super()._outputs(X) + np.log(self.class_count_)


@dataclass(kw_only=True, eq=False, repr=False)
class SASARegressor(RegressorMixin, _SASAEstimator):
    __doc__ = _DOCUMENTATION.format(kind="Regression", weight=1.0)

    def fit(self, X: Any, y: Any, X_target: Any = None) -> Self:
        """Learn from labelled series X, and from unlabelled ones of the target domain, if given."""
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=float, input_name="y")
        self.y_mean_, self.y_scale_ = y.mean(), y.std() or 1.0
        labels = torch.tensor((y - self.y_mean_) / self.y_scale_, dtype=torch.float32)
        return self._fit(X, labels, X_target, 1, _root_mean_square)

    def predict(self, X: Any) -> np.ndarray:
        """One value for each series."""
        return self._outputs(X)[:, 0] * self.y_scale_ + self.y_mean_


def _root_mean_square(outputs: Tensor, labels: Tensor) -> Tensor:
    return torch.sqrt(((outputs[:, 0] - labels) ** 2).mean() + 1e-8)

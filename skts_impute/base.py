"""The contract that every imputer keeps, so that a method holds only its mathematics."""

import copy
import numbers
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .docstrings import expand
from .io.containers import Keys
from .io.diagnostics import check_readings, warn_if_shuffled
from .io.forms import is_dask
from .io.output import output_names, wrap_output
from .io.partitions import empty_output, fill_lazily, take_sample
from .io.reading import Parsed, read
from .methods.groups import Autoregression
from .panel import SAMPLE_CELLS, Cells, Panel
from .panel.blocks import Blocks
from .panel.grid import longest_jump, make_grid
from .panel.interpolation import carry_forward, interpolate
from .panel.limits import Limits
from .panel.scaling import Scaler
from .steps.bounds import Bounds
from .steps.max_gap import parse_max_gap, too_long
from .transformer import PanelTransformer
from .uncertainty.calibration import Calibration, HeldOut, error_table
from .uncertainty.draws import draw_levels, fit_noise
from .uncertainty.scoring import Trial
from .utils.parameters import check_choice, check_count, check_number, draw_seed
from .utils.progress import progress, track

_MOST_CONTEXT = 100_000

T = TypeVar("T")
Levels = Callable[[Panel, Cells], Iterable[Any]]


@dataclass(kw_only=True, eq=False, repr=False)
class BaseImputer(PanelTransformer):
    """Containers, time, scaling, bounds and scoring, around a method's ``_fit`` and ``_fill``.

    Both get a `Panel` of standardised float32 values on equal steps.
    """

    missing_values: Any = np.nan
    time_column: Hashable | None = None
    series_column: Hashable | None = None
    keep_keys: bool = False
    max_gap: Any = None
    min_value: Any = "auto"
    max_value: Any = None
    add_indicator: bool = False
    random_state: Any = None
    verbose: bool | str = "auto"

    #: Whether the method does well when row order carries nothing.
    _handles_shuffled_rows: ClassVar[bool] = False
    _limits: ClassVar[Limits] = Limits()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__doc__ = cls.__doc__ and expand(cls.__doc__)

    def _check_parameters(self) -> None:
        """Refuse invalid parameters, before any work."""
        check_choice("verbose", self.verbose, ("auto", True, False))

    def _fit(self, panel: Panel, rng: np.random.Generator) -> Sequence[HeldOut] | None:
        """Learn from the panel; return any fills of cells held out, to calibrate on."""
        raise NotImplementedError

    def _fill(self, panel: Panel) -> np.ndarray:
        """A new array like the panel's values, finite wherever they are missing."""
        raise NotImplementedError

    def _fill_with_hints(self, panel: Panel) -> tuple[np.ndarray, np.ndarray | None]:
        """The fills, and the method's own guess at the size of each one's error, if it has one."""
        return self._fill(panel), None

    def _fit_noise(self, panel: Panel, rng: np.random.Generator) -> Autoregression | None:
        """The model that shapes draws, unless the method overrides ``_deviations``."""
        return fit_noise(panel, rng)

    def _deviations(self, panel: Panel, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Endless joint draws of the fills' errors. Only their shape counts, not their size."""
        assert self.noise_ is not None
        return self.noise_.deviations(panel, self._is_causal, rng)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from X.

        Parameters
        ----------
        X : array, frame or list
            One record ``(time, feature)``, a 3-D array ``(series, time, feature)``, a list of
            records, or a long frame. Of a Dask collection, a bounded sample is learned from.
        y : ignored
        """
        self._learn(take_sample(X, self._keys))
        return self

    def transform(self, X: Any) -> Any:
        """Fill the gaps of X. The result has X's container, index, columns and row order.

        A Dask collection gives a lazy one.
        """
        return self._transform_lazily(X) if is_dask(X) else self._transform(self._read(X))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The same as ``fit(X).transform(X)``."""
        return self.fit(X).transform(X) if is_dask(X) else self._transform(self._learn(X))

    def transform_interval(self, X: Any, coverage: float = 0.9) -> tuple[Any, Any]:
        """Bounds that hold a missing value with probability ``coverage``.

        Returns
        -------
        lower, upper
            In the form of X, and equal to it on observed cells.
        """
        check_number("coverage", coverage, high=1, strict=True)
        reading = self._read_for_uncertainty(X, 2)
        tail = (1 - coverage) / 2
        ends = self._quantiles(reading, lambda panel, cells: [tail, 1 - tail])
        lower, upper = (wrap_output(self, reading.complete(end), reading) for end in ends)
        return lower, upper

    def sample(self, X: Any, n_draws: int = 5, random_state: Any = None) -> list[Any]:
        """Completed copies of X, each plausible as a whole, in time and across features.

        Each is like the result of ``transform``. Without a ``random_state`` the seed from ``fit``
        is used, so the same call gives the same draws.
        """
        check_count("n_draws", n_draws)
        reading = self._read_for_uncertainty(X, n_draws)
        rng = np.random.default_rng(self.seed_ if random_state is None else draw_seed(random_state))
        draws = self._quantiles(
            reading, lambda panel, cells: draw_levels(self._deviations(panel, rng), cells, n_draws)
        )
        return [self._output(draw, reading) for draw in draws]

    def score(self, X: Any, y: Any = None) -> float:
        """The skill ``1 - MAE / MAE of linear interpolation`` on cells hidden from X.

        0 is interpolation and 1 is perfect. The hidden gaps are shaped like X's own and depend on
        X alone. Data that ``fit`` saw scores too well; `compare` avoids that.
        """
        trial = Trial(self._read(take_sample(X, self._keys), more_per_cell=40).panel)
        fills = self._bound(self._estimate(trial.visible), trial.visible)
        baseline = self._bound(interpolate(trial.visible, self.scaler_.mean), trial.visible)
        return trial.skill(fills, baseline)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that ``transform`` returns."""
        check_is_fitted(self)
        return output_names(self, self.schema_, self._keys, input_features, self.add_indicator)

    @property
    def context_rows_(self) -> int:
        """How many rows either side of a gap can bear on its fill, beyond the nearest readings."""
        check_is_fitted(self)
        # Rows closer than a step apart each count toward max_gap.
        counted = int(self.max_gap) + 1 if isinstance(self.max_gap, numbers.Integral) else 0
        return max(self._margin, min(counted, _MOST_CONTEXT))

    @property
    def _margin(self) -> int:
        return 200 if self._is_raw else 1500 + 22 * self._cycle

    @property
    def _cycle(self) -> int:
        return getattr(self, "period_", None) or 1

    @property
    def _keys(self) -> Keys:
        return Keys(self.time_column, self.series_column, self.keep_keys)

    @property
    def _is_causal(self) -> bool:
        return bool(getattr(self, "causal", False))

    @property
    def _is_raw(self) -> bool:
        """Whether the method wants the original units and times instead, and keeps the readings."""
        return False

    @property
    def _reads_other_series(self) -> bool:
        return False

    def _track(self, steps: Collection[T]) -> Iterable[T]:
        with progress(self.verbose, type(self).__name__):
            return track(steps)

    def _read(self, X: Any, more_per_cell: int = 0) -> Parsed:
        check_is_fitted(self)
        if is_dask(X):
            raise ValueError("Draws and intervals need data in memory. Compute a part of X first.")
        reading = read(X, self._keys, estimator=self, schema=self.schema_)
        at_work = self._blocks(reading.panel).most_cells
        self._limits.check(reading.panel, type(self).__name__, at_work, more_per_cell)
        return reading

    def _learn(self, X: Any) -> Parsed:
        self.__dict__.pop("schema_", None)  # so that a fit cut short leaves no half-fitted model
        self._check_parameters()
        reading = read(X, self._keys, self.missing_values, estimator=self)
        panel = reading.panel
        self._limits.check(panel, type(self).__name__, SAMPLE_CELLS, 0 if self._is_raw else 25)
        parse_max_gap(self.max_gap, timed=panel.step_seconds is not None)
        self.scaler_ = self._fit_scaler(panel)
        self.bounds_ = Bounds.fit(
            self.min_value, self.max_value, reading.columns, self.scaler_.lowest
        )
        check_readings(reading, self.scaler_.unseen)
        if not self._handles_shuffled_rows and self.time_column is None:
            warn_if_shuffled(panel)
        self.seed_ = draw_seed(self.random_state)
        self.longest_jump_ = longest_jump(panel)
        rng = np.random.default_rng(self.seed_)
        held_out = self._fit(panel if self._is_raw else self._prepare(panel)[0], rng)
        held_out = held_out or self._hold_out(panel, rng)
        self.calibration_ = self.noise_ = self.expected_error_ = None
        if held_out:
            self.calibration_ = Calibration.fit(held_out, self._is_causal)
            self.noise_ = self._fit_noise(held_out[0].panel, rng)
            self.expected_error_ = error_table(held_out, reading.columns, self.scaler_.scale)
        self.schema_ = reading.schema
        return reading

    def _hold_out(self, panel: Panel, rng: np.random.Generator) -> Sequence[HeldOut] | None:
        """Fills to calibrate on, for a method whose ``_fit`` holds nothing out."""
        return None

    def _fit_scaler(self, panel: Panel) -> Scaler:
        return Scaler.fit(panel)

    def _prepare(self, panel: Panel) -> tuple[Panel, np.ndarray | None]:
        """The panel standardised and on a grid, and the place of each original row in that."""
        return make_grid(self.scaler_.standardize(panel), self.longest_jump_)

    def _restore(self, values: np.ndarray, places: np.ndarray | None, panel: Panel) -> np.ndarray:
        """From the method's rows and units back to the panel's."""
        values = self.scaler_.restore(values if places is None else values[places])
        # Nothing could be learned of a feature that was absent or constant in fit.
        if (idle := ~self.scaler_.varies).any():
            bridge = carry_forward if self._is_causal else interpolate
            fallback = np.nan_to_num(self.scaler_.lowest[idle])
            values[:, idle] = bridge(panel.with_values(panel.values[:, idle]), fallback)
        return values

    def _blocks(self, panel: Panel) -> Blocks:
        return Blocks.whole(panel) if self._reads_other_series else self._cut(panel)

    def _cut(self, panel: Panel) -> Blocks:
        # However short, a series may take the room of a whole cycle.
        return Blocks.of(panel, self._margin, self._is_causal, padding=self._cycle - 1)

    def _estimate(self, panel: Panel) -> np.ndarray:
        def estimate(block: Panel) -> list[np.ndarray]:
            if not block.missing.any():
                return [block.values.copy(order="K")]
            if self._is_raw:
                return [self._fill(block)]
            prepared, places = self._prepare(block)
            return [self._restore(self._fill(prepared), places, block)]

        return self._blocks(panel).map(estimate, self._track, threads=self._is_raw)[0]

    def _read_for_uncertainty(self, X: Any, n_results: int) -> Parsed:
        check_is_fitted(self)
        if self.calibration_ is None:
            raise ValueError(
                f"This {type(self).__name__} was not calibrated, so it does not know its errors. "
                "Set calibrate=True and fit it again."
            )
        return self._read(X, more_per_cell=12 * n_results)

    def _quantiles(self, reading: Parsed, levels: Levels) -> Iterator[np.ndarray]:
        """Completions at the given levels, from 0 to 1, of each gap's calibrated distribution."""
        blocks = self._blocks(reading.panel)
        shifted = blocks.map(lambda block: list(self._shift_fills(block, levels)), self._track)
        return (self._finish(each, reading) for each in shifted)

    def _shift_fills(self, panel: Panel, levels: Levels) -> Iterator[np.ndarray]:
        assert self.calibration_ is not None
        gaps, scaler = Cells.where(panel.missing), self.scaler_
        prepared, places = self._prepare(panel)
        fills, hints = self._fill_with_hints(panel if self._is_raw else prepared)
        fills = fills if self._is_raw else self._restore(fills, places, panel)
        cells = gaps if places is None else Cells(places[gaps.rows], gaps.features)
        centres = (fills[gaps] - scaler.mean[gaps.features]) / scaler.scale[gaps.features]
        widths = self.calibration_.widths(
            prepared, cells, centres, None if hints is None else hints[cells]
        )
        widths *= (scaler.scale * scaler.varies)[gaps.features]
        for level in levels(prepared, cells):
            shifted = fills.astype(float)
            shifted[gaps] += widths * self.calibration_.quantile(level)
            yield shifted

    def _bound(self, fills: np.ndarray, panel: Panel) -> np.ndarray:
        self.bounds_.clip(fills, panel, self._is_causal)
        return fills

    def _transform(self, reading: Parsed) -> Any:
        return self._output(self._finish(self._estimate(reading.panel), reading), reading)

    def _output(self, completed: np.ndarray, reading: Parsed) -> Any:
        return wrap_output(self, reading.complete(completed, self.add_indicator), reading)

    def _transform_lazily(self, X: Any) -> Any:
        check_is_fitted(self)
        meta = empty_output(X, self.get_feature_names_out(), self.schema_, self._keys)
        frozen = copy.copy(self)  # a later fit must not change a result still to be computed
        markers = self.schema_.columns.markers
        return fill_lazily(X, self, frozen.transform, meta, self._keys, markers)

    def _finish(self, fills: np.ndarray, reading: Parsed) -> np.ndarray:
        """Bounded fills in the gaps that are short enough, and the readings everywhere else."""
        panel = reading.panel
        completed = self._bound(fills, panel)
        if self.bounds_.are_explicit or not self._is_raw:
            np.copyto(completed, panel.values, where=~panel.missing)
        if self.max_gap is not None:
            seconds = reading.timeline.seconds
            completed[too_long(panel, self.max_gap, seconds, self._is_causal)] = np.nan
        return completed

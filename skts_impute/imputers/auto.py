"""The imputer to reach for first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ..base import BaseImputer
from ..ensemble.method import Ensemble
from ..ensemble.plan import EFFORTS
from ..methods.base import Method
from ..panel.limits import Limits
from ..steps.standardize import InOriginalUnits
from ..utils.parameters import check_choice, check_flag
from .experts import as_method, by_name


@dataclass(kw_only=True, eq=False, repr=False)
class AutoImputer(BaseImputer):
    """A pretrained blend of the other imputers, tuned to the data at hand.

    For each missing cell, a pretrained network weighs about a hundred estimates: the experts'
    fills, nearby readings and trends, other cycles, and regressions on the other features. It
    also predicts the quantiles of its error. Given enough data, it is tuned on readings hidden
    the way the data hides them. Further held-out cells check the tuning, give the experts a say
    of their own where they do better [1]_, and adjust the intervals for each feature.

    Parameters
    ----------
    missing_values : scalar, list or dict, default=np.nan
        Markers such as -200, read as missing beside NaN. A dict gives each column its own.
    time_column : column name, default=None
        The column that tells each row's time. By default the index does, or else row order.
    series_column : column name or list of them, default=None
        The columns that tell the series of a long frame apart.
    keep_keys : bool or "index", default=False
        By default the time and series columns leave the output, so that a forest can follow. True
        keeps them where they are, and ``"index"`` moves them to the index of a pandas frame.
    targets : column name or list of them, default=None
        The columns to fill; by default all. The others inform the fills and come back as they are,
        and may hold ids or free text.
    kinds : "auto", dict or None, default="auto"
        What each column can hold: ``"real"``, ``"positive"``, ``"cumulative"``, ``"static"``,
        ``"intermittent"``, ``"category"``, ``"circular"`` or ``("circular", 24)``. The readings
        decide for the columns that a dict does not name. None makes all numbers ``"real"``.
    outliers : {"distrust", "replace", "trust"}, default="distrust"
        Markers and lone spikes inform no fill and come back as they are; or are filled like gaps,
        as stuck runs then are; or count as readings.
    max_gap : int, str, timedelta or dict, default=None
        A longer gap stays missing, whole. An integer counts missing steps; ``"6h"`` is the time
        between the readings either side. A dict gives each column its own.
    limit_area : "inside" or None, default=None
        ``"inside"`` fills only between readings, as in pandas.
    min_value : number, list, dict, "auto" or None, default="auto"
        The lowest fill, for all features or for each. ``"auto"`` is 0 if no reading is negative,
        or an extreme at which readings pile up; it gives way to a series that passes it.
    max_value : number, list, dict, "auto" or None, default="auto"
        The highest fill, likewise. ``"auto"`` is an extreme at which readings pile up.
    add_indicator : bool, default=False
        Append one was-missing column for each feature.
    random_state : int, RandomState, Generator or None, default=None
        Decides all that is random.
    verbose : bool or "auto", default="auto"
        ``"auto"`` shows progress on a terminal or in a notebook once work passes two seconds.
    effort : {"balanced", "fast", "best"}, default="balanced"
        ``"fast"`` tunes only on large data, and briefly. ``"best"`` tunes longest and adds
        `ResidualNetImputer` to the blend; the others do not import torch.
    experts : list or dict of imputers, default=None
        In place of the built-in experts and network: this package's imputers, or any
        scikit-learn imputer. Tuning learns to use them, at any effort. Each keeps its own
        settings, and is fitted once in every round of hiding unless it is a ``FrozenEstimator``.
    period : int, str, timedelta, list of those, "auto" or None, default="auto"
        Steps in a cycle, or its duration such as ``"1D"``; or several, such as ``["1D", "7D"]``.
        ``"auto"`` finds them from the data, and None means no season.
    causal : bool, default=False
        Read no row later than the one being filled.

    Attributes
    ----------
    report_ : DataFrame
        Each expert's error on held-out cells, in standard deviations, with its skill against the
        baseline in the first row and its final weight. The last row is the blend.
    period_ : int or None
        The main period in use, in steps.
    kinds_ : dict
        Each column's kind, by name, as ``kinds`` spells it.
    expected_error_ : DataFrame of shape (n_features, 2) or None
        Each column's mean absolute error on held-out readings, in its own units (``mae``), beside
        linear interpolation's (``linear_mae``). None if the imputer is not calibrated.
    context_rows_ : int
        How many rows either side of a gap can bear on its fill, beyond the nearest readings.
    model_ : Model
        What the method learned, inside the steps that wrap it.
    schema_ : Schema
        The columns and the clock that ``fit`` found.
    seed_ : int
        The seed drawn from ``random_state``, which ``sample`` uses by default.
    n_features_in_ : int
        The number of columns seen in ``fit``, without the time and series columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if all are strings.

    See Also
    --------
    AutoregressiveImputer : Its strongest expert, alone.
    compare : Rank imputers on your own data.

    References
    ----------
    .. [1] R. Caruana, A. Niculescu-Mizil, G. Crew and A. Ksikes, "Ensemble selection from
       libraries of models", ICML, 2004.

    Examples
    --------
    >>> from skts_impute.datasets import load_pedestrians
    >>> counts = load_pedestrians().iloc[:, :4]
    >>> imputer = AutoImputer(effort="fast", random_state=0).fit(counts)
    >>> bool(imputer.report_.loc["blend", "skill"] > 0.5)
    True
    """

    effort: str = "balanced"
    experts: Sequence[Any] | Mapping[str, Any] | None = None
    period: Any = "auto"
    causal: bool = False

    _reported: ClassVar[tuple[str, ...]] = ("period", "report")
    _handles_shuffled_rows: ClassVar[bool] = True
    _limits: ClassVar[Limits] = Limits(bytes_at_work=120)

    def build_method(self) -> Method:
        check_choice("effort", self.effort, tuple(EFFORTS))
        check_flag("causal", self.causal)
        experts = {}
        for name, expert in (
            {} if self.experts is None else by_name("experts", self.experts)
        ).items():
            experts[name] = as_method(expert, getattr(self, "schema_", None))
            if self.causal and not getattr(expert, "causal", False):
                raise ValueError(
                    f"The expert {name} may read later rows. With causal=True, use experts that "
                    "have causal=True too, such as AutoregressiveImputer."
                )
        return Ensemble(
            effort=self.effort,
            experts=experts,
            make_network=_residual_network,
            period=self.period,
            causal=self.causal,
            # Side by side, the features are no longer those that such an expert's settings name.
            side_by_side=not any(isinstance(each, InOriginalUnits) for each in experts.values()),
        )


def _residual_network(period: tuple[int, ...], epochs: int) -> Method:
    from .residual import ResidualNetImputer  # only here, since it loads torch

    return ResidualNetImputer(period=period, max_epochs=epochs, patience=epochs).build_method()

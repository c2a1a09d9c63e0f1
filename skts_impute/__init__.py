"""scikit-learn-compatible imputers for multivariate time series."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors and type checkers, which cannot follow __getattr__
    from .auto.imputer import AutoImputer as AutoImputer
    from .classical.autoregression import AutoregressiveImputer as AutoregressiveImputer
    from .classical.interpolation import InterpolationImputer as InterpolationImputer
    from .classical.matrix import MatrixFactorizationImputer as MatrixFactorizationImputer
    from .classical.tensor import TensorCompletionImputer as TensorCompletionImputer
    from .comparison import compare as compare
    from .neural.brits import BRITSImputer as BRITSImputer
    from .neural.gan import GANImputer as GANImputer
    from .neural.mrnn import DropoutMultipleImputer as DropoutMultipleImputer
    from .neural.residual import ResidualNetImputer as ResidualNetImputer
    from .neural.tcbrnn import TCBRNNImputer as TCBRNNImputer
    from .panel.reshape import regularize as regularize
    from .panel.reshape import sliding_windows as sliding_windows
    from .panel.reshape import split_series as split_series
    from .supervised.cgan import CGANRegressor as CGANRegressor
    from .supervised.features import SeriesFeatures as SeriesFeatures
    from .supervised.sasa import SASAClassifier as SASAClassifier
    from .supervised.sasa import SASARegressor as SASARegressor
    from .uncertainty.estimators import MultipleImputationClassifier as MultipleImputationClassifier
    from .uncertainty.estimators import MultipleImputationRegressor as MultipleImputationRegressor
    from .uncertainty.pooling import pool as pool

__version__ = "0.1.0"

# Names load on first use, which keeps torch out of programs that need no network
# and lets the command line answer --help at once.
_HOMES = {
    "AutoImputer": "auto.imputer",
    "AutoregressiveImputer": "classical.autoregression",
    "BRITSImputer": "neural.brits",
    "CGANRegressor": "supervised.cgan",
    "DropoutMultipleImputer": "neural.mrnn",
    "GANImputer": "neural.gan",
    "InterpolationImputer": "classical.interpolation",
    "MatrixFactorizationImputer": "classical.matrix",
    "MultipleImputationClassifier": "uncertainty.estimators",
    "MultipleImputationRegressor": "uncertainty.estimators",
    "ResidualNetImputer": "neural.residual",
    "SASAClassifier": "supervised.sasa",
    "SASARegressor": "supervised.sasa",
    "SeriesFeatures": "supervised.features",
    "TCBRNNImputer": "neural.tcbrnn",
    "TensorCompletionImputer": "classical.tensor",
    "compare": "comparison",
    "pool": "uncertainty.pooling",
    "regularize": "panel.reshape",
    "sliding_windows": "panel.reshape",
    "split_series": "panel.reshape",
}
_SUBMODULES = ("datasets", "gaps", "metrics", "plot")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBMODULES, "__version__"]

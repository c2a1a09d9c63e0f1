"""scikit-learn-compatible imputers for multivariate time series."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors and type checkers, which cannot follow __getattr__
    from .base import BaseImputer as BaseImputer
    from .comparison import compare as compare
    from .imputers.auto import AutoImputer as AutoImputer
    from .imputers.autoregressive import AutoregressiveImputer as AutoregressiveImputer
    from .imputers.brits import BRITSImputer as BRITSImputer
    from .imputers.gan import GANImputer as GANImputer
    from .imputers.interpolation import InterpolationImputer as InterpolationImputer
    from .imputers.matrix import MatrixFactorizationImputer as MatrixFactorizationImputer
    from .imputers.mrnn import DropoutMultipleImputer as DropoutMultipleImputer
    from .imputers.residual import ResidualNetImputer as ResidualNetImputer
    from .imputers.tcbrnn import TCBRNNImputer as TCBRNNImputer
    from .imputers.tensor import TensorCompletionImputer as TensorCompletionImputer
    from .io.reshape import regularize as regularize
    from .io.reshape import sliding_windows as sliding_windows
    from .io.reshape import split_series as split_series
    from .methods.base import Method as Method
    from .methods.base import Model as Model
    from .panel.core import Panel as Panel
    from .supervised.cgan import CGANRegressor as CGANRegressor
    from .supervised.features import SeriesFeatures as SeriesFeatures
    from .supervised.multiple_imputation import (
        MultipleImputationClassifier as MultipleImputationClassifier,
    )
    from .supervised.multiple_imputation import (
        MultipleImputationRegressor as MultipleImputationRegressor,
    )
    from .supervised.sasa import SASAClassifier as SASAClassifier
    from .supervised.sasa import SASARegressor as SASARegressor
    from .uncertainty.pooling import pool as pool

__version__ = "0.1.0"

# Names load on first use, which keeps torch out of programs that need no network
# and lets the command line answer --help at once.
_HOMES = {
    "AutoImputer": "imputers.auto",
    "AutoregressiveImputer": "imputers.autoregressive",
    "BaseImputer": "base",
    "Method": "methods.base",
    "Model": "methods.base",
    "Panel": "panel.core",
    "BRITSImputer": "imputers.brits",
    "CGANRegressor": "supervised.cgan",
    "DropoutMultipleImputer": "imputers.mrnn",
    "GANImputer": "imputers.gan",
    "InterpolationImputer": "imputers.interpolation",
    "MatrixFactorizationImputer": "imputers.matrix",
    "MultipleImputationClassifier": "supervised.multiple_imputation",
    "MultipleImputationRegressor": "supervised.multiple_imputation",
    "ResidualNetImputer": "imputers.residual",
    "SASAClassifier": "supervised.sasa",
    "SASARegressor": "supervised.sasa",
    "SeriesFeatures": "supervised.features",
    "TCBRNNImputer": "imputers.tcbrnn",
    "TensorCompletionImputer": "imputers.tensor",
    "compare": "comparison",
    "pool": "uncertainty.pooling",
    "regularize": "io.reshape",
    "sliding_windows": "io.reshape",
    "split_series": "io.reshape",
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

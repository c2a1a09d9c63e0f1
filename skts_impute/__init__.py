"""scikit-learn-compatible imputers for multivariate time series."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, which keeps torch out of programs that need no network
# and lets the command line answer --help at once.
_HOMES = {
    "AutoImputer": "auto.imputer",
    "BRITSImputer": "neural.brits",
    "CGANRegressor": "supervised.cgan",
    "SASAClassifier": "supervised.sasa",
    "SASARegressor": "supervised.sasa",
    "DropoutMultipleImputer": "neural.mrnn",
    "GANImputer": "neural.gan",
    "MultipleImputationClassifier": "uncertainty.estimators",
    "MultipleImputationRegressor": "uncertainty.estimators",
    "ResidualNetImputer": "neural.residual",
    "TCBRNNImputer": "neural.tcbrnn",
    "pool": "uncertainty.pooling",
    "AutoregressiveImputer": "classical.autoregression",
    "InterpolationImputer": "classical.interpolation",
    "MatrixFactorizationImputer": "classical.matrix",
    "SeriesFeatures": "supervised.features",
    "TensorCompletionImputer": "classical.tensor",
    "compare": "comparison",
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

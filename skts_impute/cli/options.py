"""What the user asked for. Nothing heavy is imported here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

#: The class behind each ``--method``, and its parameters.
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("AutoImputer", {}),
    **{
        name: ("InterpolationImputer", {"method": name})
        for name in ("linear", "pchip", "previous", "seasonal", "mean", "median")
    },
    "autoregressive": ("AutoregressiveImputer", {}),
    "tensor": ("TensorCompletionImputer", {}),
    "matrix": ("MatrixFactorizationImputer", {}),
    "tcbrnn": ("TCBRNNImputer", {}),
    "brits": ("BRITSImputer", {}),
    "dropout": ("DropoutMultipleImputer", {}),
    "gan": ("GANImputer", {}),
    "residual": ("ResidualNetImputer", {}),
}
QUICK_METHODS = (
    "auto",
    "autoregressive",
    "tensor",
    "matrix",
    "seasonal",
    "linear",
    "previous",
    "mean",
)
DEFAULT_COVERAGE = 0.9


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read the input. Whatever is None or empty is found from the input itself."""

    input: Path
    encoding: str = "utf-8"
    sheet: str | None = None
    header: int | None = None
    time: Sequence[str] = ()
    time_format: str | None = None
    dayfirst: bool | None = None
    series: Sequence[str] = ()
    columns: Sequence[str] = ()
    decimal: str | None = None
    missing: Sequence[str] = ()
    keep: Sequence[str] = ()
    every: str | None = None


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """Which imputer to fit, and on what."""

    method: str = "auto"
    methods: Sequence[str] = QUICK_METHODS
    effort: str | None = None
    seed: int = 0
    max_gap: str | None = None
    inside: bool = False
    causal: bool = False
    train_until: str | None = None
    outliers: str = "distrust"
    kinds: Mapping[str, str] = field(default_factory=dict)
    minima: Mapping[str, float] = field(default_factory=dict)
    maxima: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class WriteOptions:
    """What to write beside the fills, and where."""

    output: Path | None = None
    flag: bool = False
    interval: float | None = None
    draws: int = 0
    report: Path | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class Options:
    read: ReadOptions
    model: ModelOptions
    write: WriteOptions

"""What scikit-learn is told of any transformer of panels, and the output that it asks for."""

from typing import Any, Self

import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from ..utils.parameters import check_choice
from .containers import Keys, Rows
from .output import output_names
from .reading import Parsed, Schema


class PanelTransformer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """It carries out ``set_output`` itself.

    scikit-learn's wrapper would compute a lazy result, lose the series of a panel, and reach
    neither draws nor intervals.
    """

    schema_: Schema
    _output: str | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(auto_wrap_output_keys=None, **kwargs)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container of all results.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"} or None, default=None
            ``"default"`` is the container of X, and None changes nothing. With a library, a 3-D
            array or a list becomes a long frame. A Dask frame stays a lazy Dask frame.

        Returns
        -------
        self
            This estimator.
        """
        check_choice("transform", transform, ("default", "pandas", "polars", None))
        self._output = transform or self._output
        return self

    @property
    def _library(self) -> str | None:
        """The frame library that results should come in, if any."""
        chosen = self._output or get_config()["transform_output"]
        return None if chosen == "default" else chosen

    def _wrap_output(self, rows: Rows, parsed: Parsed) -> Any:
        """Give rows the form of X, or the form that ``set_output`` asks for."""
        has_names = isinstance(rows, pd.DataFrame) and isinstance(rows.columns[0], str)
        # Fitted without names, scikit-learn expects its own, and has warned of any others.
        if (self._library and not has_names) or (
            has_names and not hasattr(self, "feature_names_in_")
        ):
            has_indicator = rows.shape[1] > self.n_features_in_
            names = output_names(self, self.schema_, Keys(), None, has_indicator)
            rows = pd.DataFrame(rows, copy=False).set_axis(names, axis=1)
        container = parsed.container
        return (
            container.rebuild_as_table(rows, self._library)
            if self._library
            else container.rebuild(rows)
        )

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__().set_output(transform=self._output)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "schema_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

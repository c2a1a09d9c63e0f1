"""What scikit-learn is told of any transformer of panels."""

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags


class PanelTransformer(TransformerMixin, BaseEstimator):
    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "schema_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

"""What the two estimators that give an embedding share."""

from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .base import Streaming


class Embedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Streaming):
    """A transformer whose fit already holds the training rows' scores."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the scores, of shape (n_samples, n_components), without another pass."""
        scores = self.fit(X)._result.arrays["embedding"]
        return scores.copy() if hasattr(scores, "copy") else scores

    def transform(self, X: Any) -> Any:
        """The scores of new rows, from one pass over a path or an array."""
        return self._apply(X)

    @property
    def _n_features_out(self) -> int:
        return len(self._result.model.factors)

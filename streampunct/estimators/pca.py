"""Principal component analysis."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_array, check_is_fitted

from ..engine.settings import ALL, Settings
from ..errors import InputError
from .base import documented
from .embedding import Embedding


@documented
class PCA(Embedding):
    """Principal component analysis of tall, wide or sparse data, within a memory budget.

    With ``method="punctured"`` the mask pairs features, as in the paper's section 4.2.

    Parameters
    ----------
    n_components : int, optional
        By default, all that the data has.
    whiten : bool, default False
        Scale the scores to variance one.
    {shared}

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Unit rows, each with its largest entry positive. A wholly missing feature has NaN.
    component_maps_ : ndarray
        The same, in the shape of the input's feature axes.
    explained_variance_, explained_variance_ratio_, singular_values_ : ndarray of shape (n_components,)
    mean_, scale_ : ndarray of shape (n_features,)
        The components are those of ``(X - mean_) * scale_``, after `normalize_rows` and `log1p`.
    noise_variance_ : float
    n_components_, n_samples_ : int
    report_ : dict
        The residuals, whether they met `tol`, which components are noise, and what the fit cost.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> PCA(n_components=2).fit(load_iris().data).explained_variance_ratio_.round(3)
    array([0.925, 0.053])
    """

    _task = "pca"
    _renamed: ClassVar = {"n_components": "k"}
    n_components: int | None

    def __init__(
        self,
        n_components: int | None = None,
        *,
        whiten: bool = False,
        method: str = "auto",
        eps: float | None = None,
        entries_per_row: float | None = None,
        mask: str | None = None,
        diagonal: int = 0,
        tol: float | None = None,
        array: str | None = None,
        sample_axis: int = 0,
        missing: float | None = None,
        standardize: bool = False,
        normalize_rows: float | None = None,
        log1p: bool = False,
        feature_weights: Any = None,
        random_state: Any = 0,
        memory: int | str | None = None,
        scratch: Any = None,
        n_jobs: int | None = None,
        client: Any = None,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def _settings(self, **fixed: Any) -> Settings:
        return super()._settings(kernel="linear", k=ALL if self.n_components is None else self.n_components)

    def _expose(self, arrays: dict[str, Any]) -> None:
        n, total, variances = self.report_["samples"], self.report_["total_variance"], arrays["eigenvalues"]
        self.components_, self.mean_, self.scale_ = arrays["components"], arrays["mean"], arrays["scale"]
        self.component_maps_ = self.components_.reshape(-1, *self.report_["feature_shape"])
        self.explained_variance_, self.explained_variance_ratio_ = variances, variances / (total or 1)
        self.singular_values_ = np.sqrt(variances * (n - 1))
        self.n_components_, self.n_samples_ = len(variances), n
        left = min(n, self.n_features_in_ - self.report_["dropped_features"]) - len(variances)
        self.noise_variance_ = max(total - variances.sum(), 0) / left if left > 0 else 0.0

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Rows, of shape (n_samples, n_features), from their scores. `normalize_rows` and `log1p` stay applied."""
        check_is_fitted(self)
        scores = check_array(X, dtype=[np.float64, np.float32])
        if scores.shape[1] != self.n_components_:
            raise InputError(f"Scores must have {self.n_components_} columns; got {scores.shape[1]}.")
        lengths = np.sqrt(self.explained_variance_)[:, None] if self.report_["settings"]["whiten"] else 1
        loadings = self.components_ * lengths / np.where(self.scale_ == 0, np.inf, self.scale_)
        return scores @ loadings.astype(scores.dtype) + self.mean_.astype(scores.dtype)

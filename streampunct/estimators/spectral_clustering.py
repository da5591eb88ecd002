"""Spectral clustering."""

from typing import Any, ClassVar

from sklearn.base import ClusterMixin

from .base import Streaming, documented


@documented
class SpectralClustering(ClusterMixin, Streaming):
    """Spectral clustering, within a memory budget and with a measured error.

    A kernel that cannot be negative (rbf; poly of even degree) is normalised by degree, as in scikit-learn.
    For the others, k-means runs on the centred kernel's leading ``n_clusters - 1`` eigenvectors.

    Parameters
    ----------
    n_clusters : int, default 8
    affinity : {"rbf", "linear", "poly", "cosine", "inner"}, default "rbf"
        As scikit-learn defines them; "inner" is ``x @ y / n_features``.
    gamma : float, optional
        By default, for rbf, 1 over the median squared distance in a seeded sample; for poly, 1 / n_features.
    degree, coef0
        Of the poly kernel.
    center : bool, default True
        Whether to centre a kernel that is not normalised by degree.
    {shared}

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Clusters are numbered in the order in which they first occur.
    eigenvalues_ : ndarray of shape (n_clusters,)
    eigenvectors_ : array of shape (n_samples, n_clusters)
    gamma_ : float or None
    report_ : dict
        The residuals, whether they met `tol`, which components are noise, and what the fit cost.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(500, noise=0.05, random_state=0)
    >>> labels = SpectralClustering(n_clusters=2, gamma=30).fit_predict(X)
    >>> bool((labels == y).all())
    True
    """

    _task = "cluster"
    _renamed: ClassVar = {"n_clusters": "k", "affinity": "kernel"}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        affinity: str = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1,
        center: bool = True,
        method: str = "auto",
        eps: float | None = None,
        entries_per_row: float | None = None,
        target_error: float | None = None,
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

    def _expose(self, arrays: dict[str, Any]) -> None:
        self.eigenvalues_, self.eigenvectors_ = arrays["eigenvalues"], arrays["eigenvectors"]
        self.labels_, self.gamma_ = arrays["labels"], self.report_["settings"]["gamma"]

    def predict(self, X: Any) -> Any:
        """The labels of new rows, from one pass over a path or an array."""
        return self._apply(X)

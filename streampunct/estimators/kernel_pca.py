"""Kernel PCA."""

from typing import Any, ClassVar

from .base import documented
from .embedding import Embedding


@documented
class KernelPCA(Embedding):
    """Kernel principal component analysis, within a memory budget and with a measured error.

    Parameters
    ----------
    n_components : int, default 2
    kernel : {"rbf", "linear", "poly", "cosine", "inner"}, default "rbf"
        As scikit-learn defines them; "inner" is ``x @ y / n_features``.
    gamma : float, optional
        By default, for rbf, 1 over the median squared distance in a seeded sample; for poly, 1 / n_features.
    degree, coef0
        Of the poly kernel.
    center : bool, default True
        Whether to centre the kernel.
    {shared}

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        Of the full kernel, descending.
    eigenvectors_ : array of shape (n_samples, n_components)
        Unit columns, each with its largest entry positive.
    gamma_ : float or None
    report_ : dict
        The residuals, whether they met `tol`, which components are noise, and what the fit cost.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> model = KernelPCA(n_components=3).fit(X)
    >>> model.transform(X[:5]).shape, model.report_["converged"]
    ((5, 3), True)
    """

    _task = "embed"
    _renamed: ClassVar = {"n_components": "k"}

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: str = "rbf",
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
        self.gamma_ = self.report_["settings"]["gamma"]

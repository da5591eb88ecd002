"""The first-order effect of keeping few entries per row. It is a heuristic expansion, not in the paper."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, Values, at_least, checked, plain, together
from .model import SpikedModel
from .spike import misclassified

# With fewer entries per row, the heaviest rows capture the eigenvector and the expansion is far too hopeful.
MIN_DEGREE = 40


class FiniteDegree(NamedTuple):
    """Corrected predictions, and whether the correction can be trusted there."""

    alignment: Values
    spike: Values
    clustering_error: Values
    valid: Values


def finite_degree(model: SpikedModel, n: ArrayLike, kurtosis: ArrayLike = 1) -> FiniteDegree:
    """Correct a model's predictions for a finite number ``eps * n`` of entries per row.

    The limit needs many entries per row, however large n is. A strong signal loses about
    ``kurtosis * (1 - eps) / (eps * n)`` of its alignment, and a weaker one more.

    Parameters
    ----------
    model : SpikedModel
    n : array_like
        The side of the punctured matrix: the samples, or for `pca_model` the features.
    kurtosis : array_like, default 1
        ``n * sum(v**4)``: 1 for two equal classes, 3 for a Gaussian vector.

    Returns
    -------
    FiniteDegree
        `alignment`, `spike` and `clustering_error`, as in `SpikedModel`, and `valid`. That is True if the
        spike is isolated and either eps is 1, or the diagonal is 0 and rows keep at least 40 entries (more
        in proportion for a kurtosis above 3). Elsewhere, expect a lower alignment than the one returned. Up
        to the threshold, nothing is corrected.

    Examples
    --------
    >>> model = SpikedModel(c=400 / 1e6, eps=100 / 1e6, snr=3)
    >>> corrected = finite_degree(model, n=1e6)
    >>> round(model.alignment, 3), round(corrected.alignment, 3), corrected.valid
    (0.562, 0.538, True)
    """
    eps, n, kurtosis = together(
        model=np.asarray(model.eps), n=at_least("n", n, 1), kurtosis=checked_kurtosis(kurtosis)
    )
    x = np.maximum(model.snr, model.threshold)
    loss, shift = (np.where(model.isolated, term, 0) for term in first_order(model.c, eps, x, n, kurtosis))
    loss = np.minimum(loss, model.alignment)
    alignment = model.alignment - loss
    expansion_holds = (eps >= smallest_valid_eps(n, kurtosis)) & (model.diagonal == 0)
    return FiniteDegree(
        plain(alignment),
        plain(model.spike + shift),
        plain(misclassified(alignment, model.misalignment + loss)),
        plain(model.isolated & (expansion_holds | (eps == 1))),
    )


def checked_kurtosis(kurtosis: ArrayLike) -> Array:
    # The slack admits n * sum(v**4) computed for two classes, which rounds to either side of 1.
    return checked("kurtosis", kurtosis, "a finite number, at least 1", lambda k: k >= 1 - 1e-4)


def smallest_valid_eps(n: Array, kurtosis: Array) -> Array:
    """Where the expansion starts to hold. Its small parameter is the kurtosis over the degree."""
    return np.minimum(MIN_DEGREE * np.maximum(kurtosis / 3, 1) / n, 1)


def first_order(c: Array, eps: Array, x: Array, n: Array, kurtosis: Array) -> tuple[Array, Array]:
    """The alignment lost and the rise of the eigenvalue, for an snr x above the threshold."""
    y = 1 + x
    share, rest = x / y, 1 / y
    r = c / eps * rest**2
    k = kurtosis * share**2 + 6 * share * rest + 3 * rest**2
    loss = (
        k * (1 - 3 * r)
        + 3 * r * (3 - r)
        + (12 * r - 1) * rest**2
        - 2 * (1 - r) * (kurtosis * share + 3 * rest - k)
    )
    shift = k * (1 - r) + 4 * r + (4 * r - 1) * rest**2
    # The expansion is for small eps. The factor 1 - eps is exact for a strong signal, and ends it at eps = 1.
    # A heavy-tailed v near the threshold makes the loss negative; no gain is promised there.
    return (1 - eps) * share * np.maximum(loss, 0) / (eps * n), (1 - eps) * y * shift / (c * n)

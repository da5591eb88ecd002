"""Right answers, from code that shares nothing with the package, and scores against them."""

import numpy as np
import scipy.sparse.linalg
import zarr
from scipy.linalg import eigh
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from stores import read
from tools import in_memory


def ari(path, step=1):
    labels = read(path, "labels")[::step]
    return lambda found: adjusted_rand_score(labels, found)


def alignment(path):
    """The squared overlap of the leading vector with two classes."""
    classes = 2.0 * read(path, "labels") - 1
    return lambda vectors: (vectors[:, 0] @ classes) ** 2 / len(classes)


def variance_error(stores, path, k):
    """The largest relative error among the variances."""

    def exact():
        if path.name.startswith("counts"):
            return (
                PCA(k, svd_solver="arpack", tol=1e-6)
                .fit(in_memory(path).astype(np.float64))
                .explained_variance_
            )
        X = zarr.open_array(path, path="X", mode="r")
        n, p = X.shape
        if n < p:
            rows = X[...].astype(np.float64)
            rows -= rows.mean(axis=0)
            return np.linalg.eigvalsh(rows @ rows.T)[::-1][:k] / (n - 1)
        total, squares = np.zeros(p), np.zeros((p, p))
        for at in range(0, n, 4096):
            rows = X[at : at + 4096].astype(np.float32)
            total, squares = total + rows.sum(axis=0, dtype=np.float64), squares + rows.T @ rows
        return eigh(squares - np.outer(total, total) / n, subset_by_index=[p - k, p - 1])[0][::-1] / (n - 1)

    variances = stores.remembered(f"{path.stem}-variances-{k}", exact)
    return lambda found: np.abs(found / variances - 1).max()


def kernel_overlap(stores, path, gamma, k):
    """The share of k vectors in the exact leading subspace, widened by eigenvalues within 10% of the k-th.

    Beyond 20,000 rows, 6,000 landmarks stand in for the exact kernel.
    """

    def scores():
        X = in_memory(path)
        if len(X) > 20_000:
            features = Nystroem(gamma=gamma, n_components=6000, random_state=1).fit_transform(X)
            return PCA(30, svd_solver="randomized", iterated_power=8, copy=False).fit_transform(features)
        K = rbf_kernel(X, X.copy(), gamma)
        K -= K.mean(axis=0)
        K -= K.mean(axis=1, keepdims=True)
        values, vectors = scipy.sparse.linalg.eigsh(K, 30, which="LA", tol=1e-6)
        return (vectors * np.sqrt(values))[:, ::-1]

    exact = stores.remembered(f"{path.stem}-kernel-{gamma:.4g}", scores).astype(np.float64)
    values = np.vecdot(exact.T, exact.T)
    exact = (exact / np.sqrt(values))[:, values >= 0.9 * values[k - 1]]
    return lambda found: np.linalg.norm(exact.T @ np.linalg.qr(found[:, :k].astype(np.float64))[0]) ** 2 / k

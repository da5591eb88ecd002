"""Slow, obvious references in float64, and seeded data with known structure. Nothing here uses the package."""

import numpy as np
import scipy.linalg
import scipy.sparse.linalg


def kernel(X, name, gamma=None, degree=3, coef0=1.0, new=None):
    """The matrix between the rows of ``new``, by default ``X``, and those of ``X``."""
    X = np.array(X, np.float64)
    Y = np.array(X if new is None else new, np.float64)
    if name == "rbf":
        middle = np.median(X, axis=0)
        X, Y = X - middle, Y - middle
        squares = (Y**2).sum(axis=1)[:, None] + (X**2).sum(axis=1) - 2 * Y @ X.T
        return np.exp(-gamma * np.maximum(squares, 0))
    if name == "poly":
        return ((gamma or 1 / X.shape[1]) * (Y @ X.T) + coef0) ** degree
    if name == "cosine":
        return unit_rows(Y) @ unit_rows(X).T
    return Y @ X.T / {"linear": 1, "inner": X.shape[1]}[name]


def unit_rows(X):
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return X / np.where(lengths > 0, lengths, 1)


def centred(K):
    return K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean()


def normalised(K):
    """By degree, leaving out the diagonal as scikit-learn does."""
    hollow = K - np.diag(np.diag(K))
    roots = np.sqrt(hollow.sum(axis=1))
    return hollow / roots / roots[:, None]


def median_gamma(X):
    X = np.array(X, np.float64)
    squares = np.concatenate([((X[:at] - row) ** 2).sum(axis=1) for at, row in enumerate(X)])
    return 1 / np.median(squares[squares > 0])


def eigenpairs(K, k):
    """The ``k`` largest by algebraic value, descending."""
    if len(K) > 1000:
        values, vectors = scipy.sparse.linalg.eigsh(K, k, which="LA", v0=np.cos(np.arange(len(K))), tol=1e-8)
    else:
        values, vectors = scipy.linalg.eigh(K, subset_by_index=[max(len(K) - k, 0), len(K) - 1])
    return values[::-1], vectors[:, ::-1]


def overlap(V, values, vectors):
    """The share of V that lies among as many leading vectors, and any others within 10% of the last of those."""
    V = np.asarray(V, np.float64)
    k = V.shape[1]
    U = vectors[:, values >= min(0.9 * values[k - 1], values[k - 1])]
    return np.sum((U.T @ V) ** 2) / k


def residuals(K, values, V):
    V = np.asarray(V, np.float64)
    return np.linalg.norm(K @ V - V * values, axis=0) / np.abs(values)


def kernel_scores(X, new, k, name, **parameters):
    """Kernel PCA's scores of new rows, signed so that each eigenvector's largest entry is positive."""
    K, across = kernel(X, name, **parameters), kernel(X, name, new=new, **parameters)
    values, vectors = eigenpairs(centred(K), k)
    across = across - K.mean(axis=0) - across.mean(axis=1)[:, None] + K.mean()
    return across @ signed(vectors) / np.sqrt(values)


def signed(V):
    return V * np.sign(V[np.abs(V).argmax(axis=0), np.arange(V.shape[1])])


def pca(X, k):
    """Variances with divisor n - 1, and components whose largest loading is positive."""
    X = np.array(X, np.float64)
    _, singular, components = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return singular[:k] ** 2 / (len(X) - 1), signed(components[:k].T).T


def prepared(
    train, new, *, missing=None, normalize_rows=None, log1p=False, standardize=False, feature_weights=1.0
):
    """Both sets of rows after the input options, with the training rows' statistics."""

    def by_rows(X):
        X = np.array(X, np.float64)
        X[missing == X] = np.nan
        if normalize_rows:
            totals = np.nansum(X, axis=1, keepdims=True)
            X = X * normalize_rows / np.where(totals > 0, totals, normalize_rows)
        return np.log1p(X) if log1p else X

    mean = np.nanmean(by_rows(train), axis=0)
    train, new = (np.where(np.isnan(X), mean, X) for X in map(by_rows, (train, new)))
    if standardize:
        deviation = np.where(train.std(axis=0) > 0, train.std(axis=0), 1)
        train, new = (train - mean) / deviation, (new - mean) / deviation
    return train * feature_weights, new * feature_weights


def distance(found, expected):
    """The largest relative error of a column."""
    found, expected = np.asarray(found, np.float64), np.asarray(expected, np.float64)
    assert found.shape == expected.shape
    return (np.linalg.norm(found - expected, axis=0) / np.linalg.norm(expected, axis=0)).max()


def distance_up_to_sign(found, expected):
    found = np.asarray(found, np.float64)
    return distance(found * np.sign((found * np.asarray(expected, np.float64)).sum(axis=0)), expected)


def spiked(n, p, strengths=(6, 4, 2.5), seed=0, dtype=np.float32):
    """Unit noise plus a few directions whose eigenvalues lie well apart."""
    rng = np.random.default_rng(seed)
    directions = np.linalg.qr(rng.normal(size=(p, len(strengths))))[0].T
    signal = rng.uniform(-(3**0.5), 3**0.5, (n, len(strengths))) * strengths @ directions
    return (signal + rng.normal(size=(n, p))).astype(dtype)


def blobs(sizes, p, separation=6.0, seed=0, shuffle=True):
    """Unit noise around orthogonal means of length ``separation``, and each row's class."""
    rng = np.random.default_rng(seed)
    means = separation * np.linalg.qr(rng.normal(size=(p, len(sizes))))[0].T
    labels = np.repeat(np.arange(len(sizes)), sizes)
    labels = rng.permutation(labels) if shuffle else labels
    return (means[labels] + rng.normal(size=(len(labels), p))).astype(np.float32), labels


def counts(n, p, seed=0):
    """Mostly zeros, from three unequal classes of rows that differ in depth; and each row's class."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    rates = 0.05 + 3 * (rng.random((3, p)) < 0.15)
    return rng.poisson(rates[labels] * rng.uniform(0.8, 1.25, (n, 1))).astype(np.float32), labels

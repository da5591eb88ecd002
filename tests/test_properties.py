"""What must hold for any shape, k, density and chunking."""

import warnings

import naive
import numpy as np
import pytest
import zarr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from support import KERNELS

from streampunct import PCA, KernelPCA, PuncturedKernel, SpectralClustering

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
kernels = st.sampled_from(KERNELS)


@st.composite
def problems(draw):
    """Rows, the same in a chunked store, and a k that they allow."""
    n = draw(st.integers(2, 12) | st.integers(13, 300))
    p = draw(st.integers(1, 4) | st.integers(5, 300))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    X = (rng.normal(size=(n, p)) * 4 / np.arange(1, p + 1) ** 0.7).astype(draw(st.sampled_from(["f4", "f8"])))
    chunks = tuple(draw(st.integers(size // 4 + 1, size + 3)) for size in (n, p))
    return X, zarr.array(X, chunks=chunks), draw(st.integers(1, min(n, 9)))


@seeded
@given(
    problems(),
    kernels,
    st.floats(0, 1),
    st.sampled_from(["bernoulli", "tiled"]),
    st.booleans(),
    st.booleans(),
)
def test_the_operator_is_the_kernel_on_a_symmetric_mask(problem, kernel, share, mask, diagonal, center):
    X, stored, _ = problem
    eps = max(share, 1.01 / len(X))
    S = PuncturedKernel(stored, eps, kernel=kernel, mask=mask, diagonal=int(diagonal), center=center)
    found, K = S.tocsr().tocoo(), naive.kernel(X, kernel, S.gamma)
    limit = 1e-5 * np.abs(K).max()
    assert (found != found.T).nnz == 0
    np.testing.assert_allclose(
        found.data, (naive.centred(K) if center else K)[found.row, found.col], atol=limit
    )
    np.testing.assert_allclose(S @ X[:, 0], found.tocsr() @ X[:, 0], atol=limit * np.abs(X[:, 0]).sum())


@seeded
@given(problems(), kernels, st.booleans())
def test_exact_kernel_pca_has_the_kernel_s_eigenvalues(problem, kernel, center):
    X, stored, k = problem
    model = KernelPCA(k, kernel=kernel, center=center, method="exact")
    scores = model.fit_transform(stored)
    K = naive.kernel(X, kernel, model.gamma_)
    values = naive.eigenpairs(naive.centred(K) if center else K, k)[0]
    np.testing.assert_allclose(model.eigenvalues_, values, rtol=1e-3, atol=1e-9 * np.abs(K).max())
    np.testing.assert_allclose(model.transform(X), scores, atol=2e-3 * np.abs(K).max() ** 0.5)


@seeded
@given(problems(), st.booleans())
def test_pca_has_the_svd_s_variances(problem, standardize):
    X, stored, k = problem
    k = min(k, X.shape[1])
    model = PCA(k, standardize=standardize).fit(stored)
    variances = naive.pca(naive.prepared(X, X, standardize=standardize)[0], k)[0]
    np.testing.assert_allclose(model.explained_variance_, variances, rtol=1e-3, atol=1e-9)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(k), atol=1e-4)


@pytest.mark.parametrize("method", ["refined"], indirect=True)
@seeded
@given(problems(), st.sampled_from(["rbf", "poly"]), st.booleans())
def test_converged_is_never_said_of_a_large_residual(method, problem, kernel, center):
    X, stored, k = problem
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        model = KernelPCA(k, kernel=kernel, center=center, method=method).fit(stored)
    assert model.report_["converged"] == (not caught)
    K, V, values = naive.kernel(X, kernel, model.gamma_), model.eigenvectors_, model.eigenvalues_
    errors = np.linalg.norm((naive.centred(K) if center else K) @ V - V * values, axis=0)
    assert caught or ((errors <= 0.1 * values + 1e-6 * np.abs(K).max()) | model.report_["bulk"]).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@seeded
@given(problems(), kernels)
def test_labels_are_numbered_by_first_occurrence(method, problem, kernel):
    X, stored, k = problem
    model = SpectralClustering(k, affinity=kernel, method=method).fit(stored)
    order = list(dict.fromkeys(model.labels_))
    assert order == list(range(len(order))) and len(order) <= k
    assert np.isfinite(model.eigenvectors_).all() and model.eigenvectors_.shape == (len(X), k)
    assert set(model.predict(X)) <= set(range(k))

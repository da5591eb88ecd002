"""`PuncturedKernel` and `leading_eigenpairs` against dense linear algebra."""

import naive
import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from sklearn.exceptions import ConvergenceWarning
from support import KERNELS

from streampunct import BudgetError, InputError, KernelPCA, PuncturedKernel, leading_eigenpairs, theory
from streampunct.kernels import Kernel

X = naive.spiked(501, 150) + np.float32(0.3)


def assert_entries(S, K):
    found = S.tocsr().tocoo()
    assert found.nnz > 0.8 * S.eps * len(K) * (len(K) - 1)
    np.testing.assert_allclose(found.data, K[found.row, found.col], rtol=0, atol=1e-5 * np.abs(K).max())


@pytest.mark.parametrize("mask", ["bernoulli", "tiled"])
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("kernel", KERNELS)
def test_entries_products_and_eigenpairs(kernel, center, mask):
    S = PuncturedKernel(X, 0.2, kernel=kernel, center=center, mask=mask, diagonal=int(not center))
    K = naive.kernel(X, kernel, S.gamma)
    assert_entries(S, naive.centred(K) if center else K)
    dense = S.tocsr().toarray()
    assert dense.diagonal().all() if not center else not dense.diagonal().any()
    assert naive.distance(S @ X[:, :11], dense @ X[:, :11]) < 1e-5
    pairs, (values, vectors) = leading_eigenpairs(S, k=3), naive.eigenpairs(dense, 3)
    assert pairs.converged
    np.testing.assert_allclose(pairs.values, values, rtol=1e-5)
    assert naive.distance(pairs.vectors, naive.signed(vectors)) < 2e-3
    np.testing.assert_allclose(
        pairs.residuals, naive.residuals(dense, pairs.values, pairs.vectors), atol=3e-6
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_entries_of_more_rows_than_are_done_in_float64(kernel):
    rows = naive.spiked(4200, 33) + np.float32(1)
    S = PuncturedKernel(rows, 0.01, kernel=kernel, center=False)
    found, K = S.tocsr()[-300:].tocoo(), naive.kernel(rows, kernel, S.gamma, new=rows[-300:])
    np.testing.assert_allclose(found.data, K[found.row, found.col], rtol=0, atol=1e-5 * np.abs(K).max())


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf", "gamma": 0.011},
        {"kernel": "poly", "degree": 1, "coef0": 0},
        {"kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": -3},
        {"kernel": "poly", "degree": 7, "gamma": 0.01, "coef0": 2.5},
    ],
)
def test_kernel_parameters(options):
    parameters = {name: value for name, value in options.items() if name != "kernel"}
    K = naive.kernel(X, options["kernel"], **parameters)
    assert_entries(PuncturedKernel(X, 0.1, **options), naive.centred(K))


def test_it_is_a_scipy_operator():
    S = PuncturedKernel(X, 0.2, kernel="inner")
    dense, v = S.tocsr().toarray(), np.random.default_rng(0).normal(size=len(X))
    vectors = [v, v[:, None], 1e200 * v, 1e-200 * v, v + 2j * v[::-1], (9 * v).astype(int), v > 0, 0 * v, X]
    for vector in vectors:
        expected = dense @ vector
        np.testing.assert_allclose(S @ vector, expected, atol=1e-5 * np.abs(expected).max())
    for product in (S.T @ v, S.H @ v, v @ S, S.rmatvec(v), (2 * S - S) @ v):
        assert naive.distance(product, dense @ v) < 1e-5
    found = scipy.sparse.linalg.eigsh(S, 2, which="LA", v0=v, tol=1e-5)[0]
    np.testing.assert_allclose(found[::-1], naive.eigenpairs(dense, 2)[0], rtol=1e-4)
    with pytest.raises(ValueError, match=r"dimension|shape"):
        S @ v[1:]


def test_the_most_negative_eigenvalue_does_not_win():
    S = PuncturedKernel(X, 0.3, kernel="poly", degree=1, coef0=-2, center=False)
    values, vectors = naive.eigenpairs(S.tocsr().toarray(), len(X))
    assert -values[-1] > 3 * values[0]
    pairs = leading_eigenpairs(S, k=2)
    np.testing.assert_allclose(pairs.values, values[:2], rtol=1e-5)
    assert naive.distance_up_to_sign(pairs.vectors, vectors[:, :2]) < 2e-3


@pytest.mark.parametrize("wrap", [np.asarray, scipy.sparse.csr_array, scipy.sparse.linalg.aslinearoperator])
@pytest.mark.parametrize(
    "top",
    [[9, 9, 9], [5, 4.999, 4.998], [-1, -2, -3], [1e6, 1, 0.5]],
    ids=["equal", "close", "negative", "steep"],
)
def test_planted_spectra(top, wrap):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(120, 120)))[0]
    matrix = basis * np.append(top, top[-1] - np.linspace(0.4, 30, 117)) @ basis.T
    pairs = leading_eigenpairs(wrap(matrix), k=3)
    assert pairs.converged
    np.testing.assert_allclose(pairs.values, top, rtol=1e-5)
    assert np.sum((basis[:, :3].T @ pairs.vectors) ** 2) == pytest.approx(3, abs=1e-5)


@pytest.mark.parametrize("n", [2, 9])
def test_every_eigenpair_of_a_tiny_matrix(n):
    matrix = naive.kernel(X[:n], "inner") - 2 * np.eye(n)
    np.testing.assert_allclose(leading_eigenpairs(matrix, k=n).values, naive.eigenpairs(matrix, n)[0])


def test_running_out_of_iterations_is_not_silent():
    S = PuncturedKernel(X, 0.05, kernel="inner")
    with pytest.warns(ConvergenceWarning, match="residual"):
        pairs = leading_eigenpairs(S, k=6, max_iterations=2)
    assert not pairs.converged
    np.testing.assert_allclose(
        pairs.residuals, naive.residuals(S.tocsr(), pairs.values, pairs.vectors), rtol=0.01
    )


def test_a_tolerance_below_the_rounding_error_is_not_reported_as_met():
    S = PuncturedKernel(X, 0.2, kernel="inner")
    with pytest.warns(ConvergenceWarning):
        pairs = leading_eigenpairs(S, k=2, tol=1e-12, max_iterations=60)
    assert not pairs.converged


@pytest.mark.parametrize(
    ("matrix", "options", "named"),
    [
        (np.eye(4), {"k": 5}, "k=5"),
        (np.eye(4), {"k": 0}, "k "),
        (np.eye(4), {"tol": 0}, "tol"),
        (np.ones((4, 5)), {}, "square"),
        (np.full((4, 4), np.nan), {}, "NaN|finite"),
    ],
    ids=["k>n", "k=0", "tol", "oblong", "nan"],
)
def test_bad_eigenproblems_are_refused(matrix, options, named):
    with pytest.raises(InputError, match=named):
        leading_eigenpairs(matrix, **options)


def test_listing_the_entries_is_refused_beyond_the_budget():
    S = PuncturedKernel(naive.spiked(3000, 4), 0.3, kernel="inner", memory="16MiB")
    with pytest.raises(BudgetError, match="MiB"):
        S.tocsr()
    assert np.isfinite(S @ np.ones(3000)).all()


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_punctured_method_is_this_operator_on_the_full_scale(kernel):
    options = {"eps": 0.3, "kernel": kernel, "random_state": 4}
    pairs = leading_eigenpairs(PuncturedKernel(X, **options), k=2)
    model = KernelPCA(2, method="punctured", **options).fit(X)
    np.testing.assert_allclose(model.eigenvalues_, pairs.values / 0.3, rtol=1e-3)
    assert naive.distance_up_to_sign(model.eigenvectors_, pairs.vectors) < 0.02


@pytest.mark.parametrize("mask", ["bernoulli", "tiled"])
def test_the_alignment_is_the_theory_s(mask):
    n, p, snr, eps = 8000, 400, 4.0, 0.02
    rng = np.random.default_rng(0)
    classes = rng.permutation(np.resize([-1.0, 1.0], n))
    rows = (classes[:, None] * np.sqrt(snr / p) + rng.normal(size=(n, p))).astype(np.float32)
    S = PuncturedKernel(rows, eps, kernel="inner", center=False, mask=mask)
    alignment = (leading_eigenpairs(S, tol=1e-3).vectors[:, 0] @ classes) ** 2 / n
    assert alignment == pytest.approx(theory.SpikedModel(p / n, S.eps, snr, diagonal=0).alignment, abs=0.03)


@pytest.mark.parametrize("gamma", [1e-4, 0.02, 3.0])
def test_the_vector_exponential_is_as_good_as_float32(gamma):
    dots = -np.random.default_rng(0).uniform(-1, 20, (40, 501)).astype(np.float32)
    dots[0, :2] = np.nan, -np.inf
    expected = np.exp(np.clip(dots * np.float32(2 * gamma), -40, 0).astype(np.float64))
    found = Kernel("rbf", gamma).from_dots(dots, np.zeros((40, 1), np.float32), np.zeros(501, np.float32))
    np.testing.assert_allclose(found, expected, rtol=2e-7)

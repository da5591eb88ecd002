"""The default is nearly exact, and says truly how near."""

import functools
import gzip
import re
import warnings
from pathlib import Path

import naive
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from support import KERNELS, invoke, output, read, run, store

from streampunct import PCA, KernelPCA, load

FASHION = Path("/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz")


@functools.cache
def rows(name):
    if name == "images":
        if not FASHION.exists():
            pytest.skip("Debian's dataset-fashion-mnist is absent")
        with gzip.open(FASHION) as file:
            return np.frombuffer(file.read(16 + 3600 * 784), np.uint8, offset=16).reshape(-1, 784)
    if name == "classes":
        return naive.blobs([300] * 5, 200, separation=10**0.5)[0]
    return naive.spiked(1100, 64) + np.float32(0.5)


@functools.lru_cache(1)
def truth(name, kernel, gamma, center=True):
    K = naive.kernel(rows(name), kernel, gamma)
    K = naive.centred(K) if center else K
    return K, *naive.eigenpairs(K, 26 if name == "classes" else 5)


def assert_nearly_exact(model, K, values, vectors):
    report, k = model.report_, len(model.eigenvalues_)
    assert report["converged"]
    assert naive.overlap(model.eigenvectors_, values, vectors) >= 0.99
    np.testing.assert_allclose(model.eigenvalues_, values[:k], rtol=0.02)
    np.testing.assert_allclose(model.eigenvectors_.T @ model.eigenvectors_, np.eye(k), atol=0.02)
    true = naive.residuals(K, model.eigenvalues_, model.eigenvectors_)
    assert (true[~np.array(report["bulk"])] <= 2 * report["settings"]["tol"]).all()


@pytest.mark.parametrize("method", ["exact", "refined"], indirect=True)
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel(kernel, center, method, small_sample):
    X = rows("spiked")
    model = KernelPCA(3, kernel=kernel, center=center, method=method)
    scores = model.fit_transform(X)
    assert_nearly_exact(model, *truth("spiked", kernel, model.gamma_, center))
    assert naive.distance(scores, model.eigenvectors_ * np.sqrt(model.eigenvalues_)) < 1e-5
    assert naive.distance(model.transform(X), scores) < 0.05


@pytest.mark.parametrize(("kernel", "narrowing"), [("rbf", 1), ("rbf", 6), ("poly", 0), ("cosine", 0)])
def test_images(kernel, narrowing, approximate):
    X = rows("images") if narrowing > 1 else rows("images")[:1200]
    gamma = narrowing * naive.median_gamma(X[:200]) or None
    model = KernelPCA(10, kernel=kernel, gamma=gamma).fit(X)
    K = naive.centred(naive.kernel(X, kernel, model.gamma_))
    assert_nearly_exact(model, K, *naive.eigenpairs(K, 13))


@pytest.mark.parametrize("options", [{}, {"mask": "bernoulli", "eps": 0.2}], ids=str)
def test_classes_in_noise(options, approximate, small_sample):
    model = KernelPCA(4, gamma=0.0016, **options).fit(rows("classes"))
    assert model.report_["route"] == "refined"
    assert_nearly_exact(model, *truth("classes", "rbf", model.gamma_))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_rare_class_just_above_the_bulk(kernel, approximate):
    X = np.random.default_rng(0).normal(size=(1500, 300)).astype(np.float32)
    X[-15:, 0] += 11
    model = KernelPCA(1, kernel=kernel).fit(X)
    K = naive.centred(naive.kernel(X, kernel, model.gamma_))
    values, vectors = naive.eigenpairs(K, 3)
    assert 1.1 < values[0] / values[1] < 1.45
    assert model.report_["bulk"] == [False]
    assert_nearly_exact(model, K, values, vectors)


@pytest.mark.parametrize("method", ["refined", "punctured"], indirect=True)
@pytest.mark.parametrize("kernel", ["rbf", "poly", "inner"])
def test_reported_residuals_are_the_true_ones(kernel, method, small_sample):
    gamma, right = {"rbf": 0.005}.get(kernel), []
    K = truth("spiked", kernel, gamma)[0]
    for seed in range(7):
        model = KernelPCA(3, kernel=kernel, gamma=gamma, method=method, random_state=seed).fit(rows("spiked"))
        pairs = zip(
            model.report_["residuals"],
            naive.residuals(K, model.eigenvalues_, model.eigenvectors_),
            strict=True,
        )
        right += [max(pair) < 1e-3 or max(pair) < 1.5 * min(pair) for pair in pairs]
    assert np.mean(right) >= 0.95


@pytest.mark.parametrize("method", ["exact", "refined"], indirect=True)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_components_in_the_noise_are_marked_and_do_not_fail_the_run(kernel, method):
    gamma = 0.0016
    model = KernelPCA(8, kernel=kernel, gamma=gamma, method=method).fit(rows("classes"))
    bulk, (K, values, vectors) = np.array(model.report_["bulk"]), truth("classes", kernel, gamma)
    assert model.report_["converged"]
    assert not bulk[:4].any()
    assert (values[:8][bulk] <= 1.1 * values[25]).all()
    assert naive.overlap(model.eigenvectors_[:, :4], values, vectors) >= 0.99
    assert (naive.residuals(K, model.eigenvalues_, model.eigenvectors_)[~bulk] <= 0.1).all()


def test_the_summary_names_the_components_in_the_noise(tmp_path, out):
    path = store(tmp_path / "X", naive.blobs([4000, 4000], 400, separation=5)[0])
    result = invoke("embed", path, out, "-k", 3)
    assert result.exit_code == 0
    assert re.search(r"Noise.*components 2, 3", result.stdout)
    assert load(out).report_["bulk"] == [False, True, True]


@pytest.mark.parametrize("kind", [KernelPCA, PCA])
def test_a_tolerance_out_of_reach_warns(kind, method):
    with pytest.warns(ConvergenceWarning, match="tol"):
        model = kind(2, method=method, tol=1e-30).fit(naive.spiked(300, 280))
    assert model.report_["converged"] is False


def test_a_result_short_of_tol_is_written_with_status_3(tmp_path, out, approximate):
    X = rows("spiked")
    result = invoke("embed", store(tmp_path / "X", X), out, "-k", 3, "--tol", 1e-9)
    assert result.exit_code == 3
    assert "tol" in result.stderr
    assert read(out, "embedding").shape == (len(X), 3)
    assert run("apply", out, tmp_path / "X", tmp_path / "new")["converged"] is False


@pytest.mark.parametrize("tol", [1e-3, 1e-9])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_tight_tolerance_is_met_or_admitted(kernel, tol):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        model = KernelPCA(3, kernel=kernel, tol=tol).fit(rows("spiked").astype(np.float64))
    true = naive.residuals(truth("spiked", kernel, model.gamma_)[0], model.eigenvalues_, model.eigenvectors_)
    assert model.report_["converged"] == (not caught)
    assert caught or true.max() <= 2 * tol


@pytest.mark.parametrize("kernel", KERNELS)
def test_new_rows(kernel, method):
    X, new = np.split(rows("spiked"), [700])
    model = KernelPCA(3, kernel=kernel, method=method).fit(X)
    expected = naive.kernel_scores(X, new, 3, kernel, gamma=model.gamma_)
    found = output(model, new)
    assert (
        naive.distance_up_to_sign(found, expected) < {"exact": 1e-3, "auto": 0.1, "punctured": 0.35}[method]
    )
    np.testing.assert_allclose(output(model, new[3:4]), found[3:4], atol=1e-4 * np.abs(found).max())


def test_exact_never_holds_the_matrix_and_its_map_meets_tol():
    X = naive.spiked(2500, 300)
    model = KernelPCA(2, method="exact", memory="14MiB")
    scores = model.fit_transform(X)
    expected = KernelPCA(2, method="exact").fit_transform(X)
    assert naive.distance(scores, expected) < 0.02
    assert naive.distance(model.transform(X), scores) < 0.05
    assert model.report_["entries"] > len(X) ** 2


@pytest.mark.parametrize("draw", [3, 4])
def test_single_rows_that_carry_eigenvalues_are_found_from_any_sample(draw, approximate, small_sample):
    X = np.random.default_rng(draw).standard_t(3, (2000, 40)) * 0.9 ** np.arange(40)
    values = naive.eigenpairs(naive.centred(naive.kernel(X, "poly", 1 / 40)), 5)[0][:5]
    for seed in range(30):
        found = KernelPCA(5, kernel="poly", random_state=seed).fit(X).eigenvalues_
        np.testing.assert_allclose(found, values, rtol=0.015, err_msg=f"seed {seed}")


def test_the_default_gamma_ignores_zero_distances():
    X = rows("spiked")[:300]
    assert KernelPCA().fit(X).gamma_ == pytest.approx(naive.median_gamma(X), rel=0.05)
    mostly_equal = np.concatenate([X[:60], np.repeat(X[:1], 240, axis=0)])
    assert KernelPCA().fit(mostly_equal).gamma_ == pytest.approx(naive.median_gamma(mostly_equal), rel=0.05)

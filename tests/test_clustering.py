"""`SpectralClustering` and the `cluster` command."""

import naive
import numpy as np
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from support import KERNELS, read, run

from streampunct import KernelPCA, SpectralClustering


@pytest.mark.parametrize("kernel", KERNELS)
def test_classes_are_found_numbered_in_order_and_predicted(kernel, method):
    X, classes = naive.blobs([400, 300, 200], 40, separation=8)
    model = SpectralClustering(3, affinity=kernel, method=method)
    labels = model.fit_predict(X[:700])
    assert adjusted_rand_score(classes, np.append(labels, model.predict(X[700:]))) > 0.97
    assert list(dict.fromkeys(labels)) == [0, 1, 2]
    assert (model.predict(X[:700]) == labels).mean() > 0.99
    assert model.report_["cluster_sizes"] == np.bincount(labels).tolist()
    assert (np.diff(model.eigenvalues_) <= 0).all()
    np.testing.assert_allclose(np.linalg.norm(model.eigenvectors_, axis=0), 1, rtol=1e-4)


@pytest.mark.parametrize("method", ["exact", "refined"], indirect=True)
@pytest.mark.parametrize(("kernel", "degree"), [("rbf", 3), ("poly", 2), ("poly", 3), ("cosine", 3)])
def test_only_kernels_that_cannot_be_negative_are_normalised_by_degree(kernel, degree, method):
    X = naive.blobs([300, 200, 150, 100], 100, separation=8)[0]
    model = SpectralClustering(3, affinity=kernel, degree=degree, method=method).fit(X)
    K = naive.kernel(X, kernel, model.gamma_, degree)
    K = naive.normalised(K) if kernel == "rbf" or degree == 2 else naive.centred(K)
    values, vectors = naive.eigenpairs(K, 6)
    np.testing.assert_allclose(model.eigenvalues_, values[:3], rtol=0.02)
    assert naive.overlap(model.eigenvectors_, values, vectors) > 0.99


def test_two_punctured_classes_follow_the_sign_of_the_leading_vector():
    X = naive.blobs([700, 300], 100, separation=2.5)[0]
    options = {"method": "punctured", "eps": 0.2}
    vector = KernelPCA(1, kernel="inner", **options).fit(X).eigenvectors_[:, 0]
    model = SpectralClustering(2, affinity="inner", **options).fit(X)
    assert adjusted_rand_score(model.labels_, model.eigenvectors_[:, 0] > 0) == 1
    assert adjusted_rand_score(model.labels_, vector > 0) > 0.98


@pytest.mark.parametrize("n", [2000, 40_000])
@pytest.mark.parametrize("shape", ["moons", "circles"])
def test_shapes_that_no_line_separates(shape, n):
    make, options = (make_moons, {}) if shape == "moons" else (make_circles, {"factor": 0.5})
    X, classes = make(n + 500, noise=0.05, random_state=0, **options)
    model = SpectralClustering(2, gamma=50).fit(X[:n])
    assert adjusted_rand_score(classes[:n], model.labels_) >= 0.99
    assert adjusted_rand_score(classes[n:], model.predict(X[n:])) >= 0.99


@pytest.mark.parametrize("order", [[], ["--sorted"]], ids=["shuffled", "sorted"])
def test_generated_classes_are_found_as_well_as_their_means_allow(order, tmp_path, out):
    path = tmp_path / "planted.zarr"
    run("generate", path, "--n", 12_000, "--p", 128, "--classes", 5, "--snr", 3, *order)
    report = run("cluster", path, out, "-k", 5, "--memory", "400MiB")
    X, classes = read(path, "X"), read(path, "labels")
    means = np.stack([X[classes == each].mean(axis=0) for each in range(5)])
    best = adjusted_rand_score(classes, (X @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1))
    assert report["entries"] < len(X) ** 2 / 2
    assert adjusted_rand_score(classes, read(out, "labels")) > best - 0.01


@pytest.mark.parametrize("k", [2, 6])
def test_groups_with_nothing_between_them(k, method):
    X, classes = naive.blobs([900 // k] * k, 6, separation=60)
    labels = SpectralClustering(k, gamma=0.1, method=method).fit_predict(X)
    assert adjusted_rand_score(classes, labels) == 1


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_one_cluster_and_one_for_each_row(kernel, method):
    X = naive.spiked(6, 9)
    assert SpectralClustering(1, affinity=kernel, method=method).fit_predict(X).tolist() == [0] * 6
    assert SpectralClustering(6, affinity=kernel, method=method).fit_predict(X).tolist() == list(range(6))


@pytest.mark.parametrize("method", ["exact", "refined"], indirect=True)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_more_clusters_than_features(kernel, method):
    rng = np.random.default_rng(0)
    classes = rng.integers(5, size=600)
    X = np.array([[0, 0], [10, 0], [0, 10], [10, 10], [5, 5]])[classes] + 0.4 * rng.normal(size=(600, 2))
    labels = SpectralClustering(5, affinity=kernel, method=method).fit_predict(X)
    assert adjusted_rand_score(classes, labels) > 0.95

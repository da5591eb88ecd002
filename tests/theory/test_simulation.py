"""The predictions against plain numpy experiments."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.linalg import eigsh

from streampunct import theory

from .reference import planted, punctured


def leading(matrix):
    values, vectors = eigsh(matrix, k=1, which="LA", v0=np.ones(matrix.shape[0]), tol=1e-6)
    return values[0], vectors[:, 0]


def error(labels, v):
    wrong = np.mean(labels != (v > 0))
    return min(wrong, 1 - wrong)


def spiked_covariance(rng, n, p, strength):
    v = rng.choice([-1.0, 1.0], p) / np.sqrt(p)
    scores = rng.standard_normal(n)
    scores *= np.sqrt(strength / np.mean(scores**2))  # Left free, the strength would vary by 6% between runs.
    return rng.standard_normal((n, p)) + np.outer(scores, v), v


@pytest.mark.parametrize(("p", "eps", "snr", "diagonal"), [(1500, 0.4, 4, 1), (300, 0.25, 2, 0)])
def test_punctured_kernel(p, eps, snr, diagonal):
    rng, n = np.random.default_rng(0), 1000
    model, runs = theory.SpikedModel(p / n, eps, snr, diagonal), []
    for _ in range(4):
        X, v = planted(rng, n, p, snr)
        value, vector = leading(S := punctured(rng, X, eps, diagonal))
        runs.append([value, (vector @ v) ** 2, error(vector > 0, v)])
    value, alignment, wrong = np.mean(runs, axis=0)
    assert value == pytest.approx(model.spike, rel=0.04)
    assert alignment == pytest.approx(model.alignment, abs=0.03)
    assert wrong == pytest.approx(model.clustering_error, abs=0.015)
    z, probes = diagonal + 0.5 + 1j, np.column_stack([v, np.full(n, n**-0.5)])
    forms = probes.T @ np.linalg.solve(S - z * np.eye(n), probes)
    assert forms == pytest.approx(probes.T @ model.resolvent(z, v, probes), abs=0.04)


def test_correction_beats_the_limit_at_few_entries_per_row():
    rng, n, p, snr, degree = np.random.default_rng(0), 20_000, 50, 3, 50
    X, v = planted(rng, n, p, snr)
    rows, columns = rng.integers(n, size=(2, n * degree // 2))
    rows, columns = rows[rows != columns], columns[rows != columns]
    half = coo_array(
        (sum(feature[rows] * feature[columns] for feature in X.T.copy()) / p, (rows, columns)), (n, n)
    )
    value, vector = leading((half + half.T).tocsr())
    model = theory.SpikedModel(p / n, degree / n, snr)
    corrected = theory.finite_degree(model, n)
    assert (vector @ v) ** 2 == pytest.approx(corrected.alignment, abs=0.01)
    assert model.alignment - (vector @ v) ** 2 > 0.02
    assert value == pytest.approx(corrected.spike, rel=0.015)


def test_inference_on_scaled_data():
    rng, n, p, eps = np.random.default_rng(0), 2000, 50, 0.2
    X = 3 * planted(rng, n, p, 4)[0]
    signal = theory.infer_signal(leading(punctured(rng, X, eps))[0], np.mean(X**2), n=n, p=p, eps=eps)
    assert signal.snr == pytest.approx(4, rel=0.06)
    assert signal.noise_variance == pytest.approx(9, rel=0.015)


def test_punctured_pca():
    rng, n, p, eps, strength = np.random.default_rng(0), 500, 1000, 0.3, 6
    distances = []
    for _ in range(8):
        X, v = spiked_covariance(rng, n, p, strength)
        distances.append(2 - 2 * abs(leading(punctured(rng, X.T, eps))[1] @ v))
    assert np.mean(distances) == pytest.approx(theory.pca_squared_distance(p / n, eps, strength), abs=0.03)


@pytest.mark.parametrize("eps", [0.1, 0.15])
def test_subsampling(eps):
    n, p, snr = 4000, 200, 2
    X, v = planted(np.random.default_rng(0), n, p, snr)
    model = theory.subsampling_model(p / n, eps, snr)
    runs = [theory.subsampled_eigenvector(X, eps, seed) for seed in range(8)]
    alignments = [(vector @ v[rows]) ** 2 / (v[rows] @ v[rows]) for rows, vector in runs]
    assert np.mean(alignments) == pytest.approx(model.alignment, abs=0.03)
    assert error(theory.subsampled_clustering(X, eps), v) == pytest.approx(model.clustering_error, abs=0.015)


def test_reduction():
    n, p, eps, strength = 500, 1000, 0.2, 10
    X, v = spiked_covariance(np.random.default_rng(0), n, p, strength)
    runs = [theory.reduced_pca(X, eps, seed) for seed in range(8)]
    overlaps = np.array([abs(vector @ v[columns]) / np.linalg.norm(v[columns]) for columns, vector in runs])
    assert np.mean(overlaps**2) == pytest.approx(theory.reduction_alignment(p / n, eps, strength), abs=0.03)
    distance = theory.reduction_squared_distance(p / n, eps, strength)
    assert np.mean(2 - 2 * overlaps) == pytest.approx(distance, abs=0.04)


def test_puncturing_finds_classes_that_subsampling_misses():
    rng, n, p, eps, snr = np.random.default_rng(0), 2000, 400, 0.08, 1.5
    assert theory.SpikedModel(p / n, eps, snr).isolated
    assert not theory.subsampling_model(p / n, eps, snr).isolated
    X, v = planted(rng, n, p, snr)
    assert error(leading(punctured(rng, X, eps))[1] > 0, v) < 0.28
    assert error(theory.subsampled_clustering(X, eps), v) > 0.35


@pytest.mark.parametrize("p", [3, 30])
def test_subsample_is_seeded_and_its_vector_exact(p):
    X = np.random.default_rng(0).standard_normal((100, p))
    rows, vector = theory.subsampled_eigenvector(X, 0.07, random_state=1)
    assert len(set(rows)) == 7
    assert abs(vector @ np.linalg.svd(X[rows])[0][:, 0]) == pytest.approx(1)
    assert vector.max() == np.abs(vector).max()
    assert rows.tolist() == theory.subsampled_eigenvector(X, 0.07, random_state=1).indices.tolist()
    assert rows.tolist() != theory.subsampled_eigenvector(X, 0.07, random_state=2).indices.tolist()


def test_zero_data_give_a_unit_vector():
    assert np.linalg.norm(theory.subsampled_eigenvector(np.zeros((9, 2)), 1).vector) == pytest.approx(1)

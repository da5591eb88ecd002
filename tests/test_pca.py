"""`PCA` against the SVD and against scikit-learn."""

import naive
import numpy as np
import pytest
import sklearn.decomposition
from support import read, run, store

from streampunct import PCA, InputError, PuncturedKernel

ATTRIBUTES = [
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "noise_variance_",
    "n_components_",
    "n_samples_",
    "n_features_in_",
]


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("shape", [(2000, 40), (60, 2000), (900, 800)], ids=["tall", "wide", "square"])
def test_it_stands_in_for_scikit_learn(shape, whiten):
    X, new = np.split(naive.spiked(shape[0] + 20, shape[1], (30, 18, 10)) + np.float32(3), [shape[0]])
    ours = PCA(3, whiten=whiten)
    theirs = sklearn.decomposition.PCA(3, whiten=whiten, svd_solver="arpack", random_state=0)
    scores = ours.fit_transform(X)
    assert naive.distance(scores, theirs.fit_transform(X.astype(np.float64))) < 1e-3
    for name in ATTRIBUTES:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-3, 1e-4, err_msg=name)
    assert naive.distance(ours.transform(new), theirs.transform(new)) < 1e-3
    assert naive.distance(ours.inverse_transform(scores), theirs.inverse_transform(scores)) < 1e-3


@pytest.mark.parametrize("method", ["auto", "exact"])
@pytest.mark.parametrize("memory", [None, "16MiB"])
def test_fifty_variances_of_a_slowly_falling_spectrum(method, memory, small_sample):
    X = (np.random.default_rng(0).normal(size=(1500, 500)) / np.arange(1, 501) ** 0.5).astype(np.float32)
    model = PCA(50, method=method, memory=memory).fit(X)
    np.testing.assert_allclose(model.explained_variance_, naive.pca(X, 50)[0], rtol=1e-3)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(50), atol=1e-4)


def test_features_in_very_different_units():
    X = (naive.spiked(9000, 8) * 10.0 ** np.arange(-3, 5)).astype(np.float32)
    np.testing.assert_allclose(PCA(5).fit(X).explained_variance_, naive.pca(X, 5)[0], rtol=1e-3)


@pytest.mark.parametrize("shape", [(50, 7), (7, 50), (300, 290)])
@pytest.mark.parametrize("options", [{}, {"whiten": True}, {"standardize": True}], ids=str)
def test_all_components_give_the_rows_back(shape, options):
    X = naive.spiked(*shape, dtype=np.float64) * np.linspace(1, 5, shape[1]) + 10
    model = PCA(**options)
    np.testing.assert_allclose(model.inverse_transform(model.fit_transform(X)), X, atol=1e-3)
    assert model.n_components_ == min(shape)
    assert model.explained_variance_ratio_.sum() == pytest.approx(1)


def test_the_default_of_all_components_names_its_limit():
    with pytest.raises(InputError, match=r"all 1001 components.*Set n_components"):
        PCA().fit(naive.spiked(1002, 1001))


def test_scores_of_the_wrong_width_are_refused():
    with pytest.raises(InputError, match="2 columns"):
        PCA(2).fit(naive.spiked(30, 5)).inverse_transform(np.ones((4, 3)))


@pytest.mark.parametrize("diagonal", [0, 1])
@pytest.mark.parametrize("mask", ["bernoulli", "tiled"])
def test_punctured_pca_masks_the_covariance_of_centred_features(mask, diagonal):
    X = naive.spiked(700, 300, (12, 8)) + np.linspace(0, 20, 300, dtype=np.float32)
    options = {"eps": 0.25, "mask": mask, "diagonal": diagonal}
    model = PCA(2, method="punctured", **options)
    scores = model.fit_transform(X)
    kept = PuncturedKernel(np.ones((300, 1)), kernel="linear", center=False, **options).tocsr().toarray()
    covariance = np.cov(X.T.astype(np.float64))
    assert naive.distance_up_to_sign(model.components_.T, naive.eigenpairs(kept * covariance, 2)[1]) < 0.02
    np.testing.assert_allclose(model.explained_variance_, scores.var(axis=0, ddof=1), rtol=1e-3)
    true = naive.residuals(covariance, model.explained_variance_, model.components_.T)
    np.testing.assert_allclose(model.report_["residuals"], true, rtol=0.01)
    assert naive.distance(model.transform(X), scores) < 1e-4


def test_the_command_keeps_the_grid_s_shape(tmp_path, out):
    X = naive.spiked(80, 24)
    cube = np.moveaxis(X.reshape(80, 4, 6), 0, 1)
    run("pca", store(tmp_path / "X", cube, (3, 30, 4)), out, "-k", 3, "--sample-axis", 1, "--whiten")
    variances, components = naive.pca(X, 3)
    np.testing.assert_allclose(read(out, "eigenvalues"), variances, rtol=1e-5)
    np.testing.assert_allclose(read(out, "components"), components, atol=1e-4)
    np.testing.assert_allclose(read(out, "component_maps"), components.reshape(3, 4, 6), atol=1e-4)
    np.testing.assert_allclose(read(out, "embedding").std(axis=0, ddof=1), 1, rtol=1e-4)

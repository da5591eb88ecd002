"""The commands on stores that other tools wrote. They are not part of the repository."""

import naive
import numpy as np
import pytest
import xarray
from support import REAL_STORES, read, run

from streampunct import KernelPCA

pytestmark = pytest.mark.skipif(not REAL_STORES.is_dir(), reason="the real stores are absent")

HAPMAP = "hapmap3.zarr --sample-axis 1 --missing -1"
VARIANCES = {
    "air_temperature.zarr": [86543, 2934.66, 2418.21],
    "bcsd_v3.zarr.zip --array tas": [112018, 177.934, 94.0143],
    "10x_pbmc68k_reduced.zarr.zip": [40.3512, 26.197, 18.6041],
    "10x_pbmc68k_reduced.zarr.zip --array layers/counts": [3037.87, 819.164, 328.94],
    "anndata_0.7.8.h5ad": [1.71611, 1.14778, 1.0803],
    HAPMAP: [194.22, 170.882, 48.9224],
    f"{HAPMAP} --standardize": [374.787, 334.814, 100.798],
}


def fit(task, line, out):
    name, *options = line.split()
    return run(task, REAL_STORES / name, out, "-k", 3, *options)


@pytest.mark.parametrize("line", VARIANCES)
def test_pca_gives_the_variances_of_an_svd(line, out, tmp_path):
    report = fit("pca", line, out)
    result = xarray.open_zarr(out)
    np.testing.assert_allclose(result["eigenvalues"], VARIANCES[line], rtol=1e-3)
    assert report["dropped_features"] == np.isnan(result["components"][0]).sum() == 593 * ("bcsd" in line)
    run("apply", out, REAL_STORES / line.split()[0], tmp_path / "applied")
    assert naive.distance(read(tmp_path / "applied", "embedding"), result["embedding"]) < 0.01


@pytest.mark.parametrize("line", list(VARIANCES)[:-1])
def test_embed_and_cluster_run(line, tmp_path):
    fit("embed", line, tmp_path / "embed")
    fit("cluster", line, tmp_path / "cluster")
    assert np.isfinite(xarray.open_zarr(tmp_path / "embed")["embedding"]).all()
    assert set(xarray.open_zarr(tmp_path / "cluster")["labels"].values) == {0, 1, 2}


# So few rows allow too few landmarks to reach tol for certain; left alone, auto would go exact.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_approximate_path_on_genotypes(approximate):
    X = read(REAL_STORES / "hapmap3.zarr", "genotypes")[::4].T
    model = KernelPCA(4, missing=-1).fit(X)
    K = naive.kernel(naive.prepared(X, X[:1], missing=-1)[0], "rbf", model.gamma_)
    values, vectors = naive.eigenpairs(naive.centred(K), 30)
    assert naive.overlap(model.eigenvectors_, values, vectors) >= 0.99
    np.testing.assert_allclose(model.eigenvalues_, values[:4], rtol=0.02)

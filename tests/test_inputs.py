"""Kinds of input and the options that prepare them, from the data to the result and on to new rows."""

import anndata
import dask.array
import naive
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray
import zarr
from sklearn.metrics import adjusted_rand_score
from support import KERNELS, estimator, fitted_output, flags, output, output_name, read, run, store

from streampunct import PCA, KernelPCA, load

pytestmark = pytest.mark.filterwarnings("ignore:Writing zarr v2 data", "ignore:Consolidated metadata")

TASKS = ["embed", "cluster", "pca"]
COUNTS = naive.counts(560, 140)[0]
COUNTS[[0, 77, 499, 559]] = 0
COUNTS[:, 5] = 0
TRAIN, NEW = COUNTS[:500], COUNTS[500:]
WEIGHTS = np.linspace(0, 2, 140)
OPTIONS = {
    "normalize_rows": {"normalize_rows": 100},
    "log1p": {"log1p": True},
    "standardize": {"standardize": True},
    "weights": {"feature_weights": WEIGHTS},
    "missing": {"missing": 2},
    "all": {
        "normalize_rows": 100,
        "log1p": True,
        "standardize": True,
        "feature_weights": WEIGHTS,
        "missing": 2,
    },
}


def assert_same(task, found, expected, tol=1e-3):
    if task == "cluster":
        assert adjusted_rand_score(found, expected) > 0.97
    else:
        assert naive.distance(found, expected) < tol


def cells(X):
    return anndata.AnnData(
        X,
        pd.DataFrame(index=[f"cellule-é{at}" for at in range(X.shape[0])]),
        pd.DataFrame(index=[f"gene{at}" for at in range(X.shape[1])]),
    )


@pytest.mark.parametrize(
    ("task", "kernel"),
    [*(("embed", each) for each in KERNELS), ("cluster", "rbf"), ("cluster", "cosine"), ("pca", 0)],
)
def test_sparse_rows_are_as_dense_ones(task, kernel, method):
    options = {"method": method} | ({"kernel": kernel} if kernel else {})
    dense, sparse = (estimator(task, 2 + (task == "cluster"), **options) for _ in range(2))
    # Sparse and dense rows are refined along different paths, each to within tol.
    tol = 0.1 if method == "auto" else 1e-3
    assert_same(
        task, fitted_output(sparse, cells(scipy.sparse.csr_matrix(TRAIN))), fitted_output(dense, TRAIN), tol
    )
    assert_same(task, output(sparse, NEW), output(dense, NEW), tol)
    for model in (dense, sparse):
        assert_same(task, output(model, scipy.sparse.csc_array(NEW)), output(model, NEW))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("kernel", ["rbf", "cosine", "poly", "linear"])
@pytest.mark.parametrize("name", OPTIONS)
def test_options_prepare_training_rows_and_new_rows_alike(name, kernel, form):
    train, new = naive.prepared(TRAIN, NEW, **OPTIONS[name])
    model = KernelPCA(2, kernel=kernel, **OPTIONS[name])
    found = np.concatenate([model.fit_transform(form(TRAIN)), model.transform(form(NEW))])
    expected = naive.kernel_scores(train, np.concatenate([train, new]), 2, kernel, gamma=model.gamma_)
    assert naive.distance(found, expected) < 2e-3


@pytest.mark.parametrize("task", TASKS)
def test_apply_prepares_rows_as_the_fit_did(task, method, tmp_path, out):
    np.save(weights := tmp_path / "weights.npy", WEIGHTS)
    options = OPTIONS["all"] | {"feature_weights": weights, "method": method}
    report = run(
        task, store(tmp_path / "train", TRAIN.T), out, "-k", 2, "--sample-axis", 1, *flags(**options)
    )
    assert report["imputed"] == (TRAIN == 2).sum()
    weights.unlink()
    run("apply", out, store(tmp_path / "new", NEW.T), tmp_path / "applied")
    run("apply", out, store(tmp_path / "rows", NEW), tmp_path / "turned", "--sample-axis", 0)
    train, new = naive.prepared(TRAIN, NEW, **OPTIONS["all"])
    expected = output(estimator(task, method=method).fit(train), new)
    for result in ("applied", "turned"):
        assert_same(
            task, read(tmp_path / result, output_name(task)), expected, 0.05 if method == "auto" else 2e-3
        )


def test_new_rows_may_mark_missing_values_in_their_own_way(tmp_path, out):
    run("pca", store(tmp_path / "train", TRAIN.astype(np.int8)), out, "-k", 2, "--missing", 2)
    marked = store(tmp_path / "new", np.where(NEW == 2, np.nan, NEW))
    run("apply", out, marked, tmp_path / "applied", "--missing", "nan")
    assert naive.distance(read(tmp_path / "applied", "embedding"), load(out).transform(NEW)) < 1e-5


@pytest.mark.parametrize(
    "form", ["list", "zarr 2", "zarr object", "npy", "memmap", "dask", "xarray", "view", "coo"]
)
def test_other_containers(form, tmp_path):
    X = TRAIN[:90]
    np.save(tmp_path / "X.npy", X)
    given = {
        "list": X.tolist,
        "zarr 2": lambda: store(tmp_path / "X", X, (32, 50), zarr_format=2),
        "zarr object": lambda: zarr.array(X, chunks=(32, 50)),
        "npy": lambda: tmp_path / "X.npy",
        "memmap": lambda: np.load(tmp_path / "X.npy", mmap_mode="r"),
        "dask": lambda: dask.array.from_array(X, chunks=(32, 50)),
        "xarray": lambda: xarray.DataArray(X.reshape(90, 10, 14)),
        "view": lambda: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
        "coo": lambda: scipy.sparse.coo_matrix(X),
    }[form]()
    model, expected = KernelPCA(), KernelPCA().fit_transform(X)
    assert naive.distance(model.fit_transform(given), expected) < 1e-4
    assert naive.distance(model.transform(given), expected) < 1e-3


def test_a_masked_array_s_hidden_values_are_missing():
    masked = np.ma.array(np.where(TRAIN == 2, 1e20, TRAIN), mask=TRAIN == 2)
    assert naive.distance(PCA(2).fit_transform(masked), PCA(2, missing=2).fit_transform(TRAIN)) < 1e-4


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
@pytest.mark.parametrize("task", TASKS)
def test_cell_and_gene_names_reach_the_result(task, suffix, tmp_path, out):
    table, path = cells(scipy.sparse.csr_matrix(TRAIN)), tmp_path / f"cells.{suffix}"
    getattr(table, f"write_{suffix}")(path)
    run(task, path, out, "-k", 2)
    run("apply", out, path, tmp_path / "applied")
    load(out).save(tmp_path / "saved")
    for each in (out, tmp_path / "applied", tmp_path / "saved"):
        result = xarray.open_zarr(each)
        assert result["obs"].values.tolist() == list(table.obs_names)
        assert_same(task, result[output_name(task)].values, fitted_output(estimator(task), TRAIN))
        if task == "pca" and each.name != "applied":
            assert result["components"]["var"].values.tolist() == list(table.var_names)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_times_and_grids_reach_the_result(zarr_format, tmp_path, out):
    X, latitudes = naive.spiked(60, 20), np.array([0.0, 20, 40, 60])
    weights = np.sqrt(np.cos(np.radians(latitudes)))
    field = xarray.Dataset(
        {"air": (("time", "lat", "lon"), X.reshape(60, 4, 5)), "area": ("lat", weights)},
        {"time": pd.date_range("2001-01-01", periods=60), "lat": latitudes, "lon": np.arange(5.0)},
    ).assign_coords(member=("time", np.arange(60) % 3))
    field.to_zarr(tmp_path / "field", zarr_format=zarr_format)
    run("pca", tmp_path / "field", out, "-k", 2, "--feature-weights", "area")
    load(out).save(tmp_path / "saved")
    variances, components = naive.pca(X * np.repeat(weights, 5), 2)
    for each in (out, tmp_path / "saved"):
        result = xarray.open_zarr(each)
        np.testing.assert_allclose(result["eigenvalues"], variances, rtol=1e-5)
        np.testing.assert_allclose(result["component_maps"].values.reshape(2, -1), components, atol=1e-4)
        assert result["component_maps"].dims == ("component", "lat", "lon")
        for name in ("time", "member", "lat", "lon"):
            np.testing.assert_array_equal(result.coords[name], field[name])


def test_one_result_can_be_the_data_of_the_next(tmp_path, out):
    X, classes = naive.blobs([60, 40], 30, separation=9, shuffle=False)
    run("pca", store(tmp_path / "X", X), out, "-k", 5)
    run("cluster", out, tmp_path / "clusters", "-k", 2, "--array", "embedding")
    run("pca", out, tmp_path / "again", "-k", 2, "--array", "embedding")
    np.testing.assert_array_equal(xarray.open_zarr(tmp_path / "clusters")["labels"], classes)
    np.testing.assert_allclose(
        xarray.open_zarr(tmp_path / "again")["eigenvalues"], naive.pca(X, 2)[0], rtol=1e-4
    )

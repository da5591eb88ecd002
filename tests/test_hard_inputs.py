"""Inputs that have broken comparable tools, end to end."""

import re
from pathlib import Path

import naive
import numpy as np
import pytest
import scipy.sparse
import xarray
import zarr
from sklearn.metrics import adjusted_rand_score
from support import estimator, fitted_output, output, read, refusal, run, store

from streampunct import PCA, InputError, KernelPCA, PuncturedKernel, SpectralClustering, load

# Large enough to be done in float32.
X = naive.spiked(702, 100)
TASKS = ["embed", "cluster", "pca"]


def tolerance(method, otherwise=1e-3):
    return 0.05 if method == "auto" else otherwise


def scores(kernel, rows, k=3, **options):
    """Of PCA, or of kernel PCA."""
    model = PCA(k, **options) if kernel == "pca" else KernelPCA(k, kernel=kernel, **options)
    return model.fit_transform(rows), model


@pytest.fixture(scope="module")
def chunkings(tmp_path_factory):
    folder, (n, p) = tmp_path_factory.mktemp("chunkings"), X.shape
    layouts = [(100, p), (n, 23), (260, 60), (4 * n, 4 * p)]
    paths = [store(folder / str(at), X, chunks) for at, chunks in enumerate(layouts)]
    return [*paths, store(folder / "sharded", X, (200, 50), shards=(400, 100))]


@pytest.mark.parametrize("task", TASKS)
def test_chunks_change_nothing(task, method, chunkings):
    expected = fitted_output(estimator(task, 3, method=method), X)
    for path in chunkings:
        found = fitted_output(estimator(task, 3, method=method), path)
        if task == "cluster":
            assert (found == expected).mean() > (0.98 if method == "auto" else 0.998)
        else:
            assert naive.distance(found, expected) < tolerance(method, 1e-4)


@pytest.mark.parametrize("method", ["auto", "punctured"])
def test_one_row_a_chunk(method, tmp_path):
    found = scores("rbf", store(tmp_path / "X", X[:90], (1, 100)), method=method)[0]
    assert naive.distance(found, scores("rbf", X[:90], method=method)[0]) < tolerance(method, 1e-6)


def test_a_chunk_too_large_to_decode_is_refused_with_the_budget_that_it_needs(tmp_path, out):
    rows = np.tile(X, (40, 1))
    path = store(tmp_path / "X", rows, rows.shape)
    message = refusal("pca", path, out, "-k", 2, "--memory", "330MiB")
    assert "chunk" in message and not out.exists()
    report = run("pca", path, out, "-k", 2, "--memory", re.search(r"\d+MiB", message)[0])
    np.testing.assert_allclose(report["eigenvalues"], naive.pca(X, 2)[0], rtol=3e-3)


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 3, (100, 200_000), np.int8)
    rows[:50, :20_000] += 1
    rows[::3, -20_000:] += 1
    return rows, naive.eigenpairs(naive.centred(naive.kernel(rows, "linear")), 2)


@pytest.mark.parametrize(("kernel", "method"), [("pca", "auto"), ("rbf", "auto"), ("inner", "punctured")])
def test_far_more_features_than_rows(kernel, method, wide):
    rows, (values, vectors) = wide
    found, model = scores(kernel, rows, 2, method=method, memory="1GiB")
    if (kernel, method) == ("pca", "auto"):
        np.testing.assert_allclose(model.explained_variance_, values / 99, rtol=1e-3)
    assert naive.overlap(found / np.linalg.norm(found, axis=0), values, vectors) > 0.9


@pytest.mark.parametrize("kernel", ["pca", "rbf", "cosine"])
@pytest.mark.parametrize("kind", ["int8", "uint8", "bool", "float16", "big-endian", "fortran", "int64"])
def test_every_dtype_is_as_its_float64_cast(kind, kernel, tmp_path):
    levels = np.digitize(X, [-0.6, 0.6])
    rows = {
        "int8": levels.astype(np.int8),
        "uint8": (253 + levels).astype(np.uint8),
        "bool": X > 0,
        "float16": (300 * X).astype(np.float16),
        "big-endian": X.astype(">f4"),
        "fortran": np.asfortranarray(X),
        "int64": levels * 2**33,
    }[kind]
    path = store(tmp_path / "X", rows, (400, 100), zarr_format=2, order="F" if kind == "fortran" else "C")
    found, model = scores(kernel, path, 2)
    name, gamma = ("linear", None) if kernel == "pca" else (kernel, model.gamma_)
    expected = naive.kernel_scores(rows, rows, 2, name, gamma=gamma)
    assert naive.distance_up_to_sign(found, expected) < 2e-3
    assert naive.distance_up_to_sign(model.transform(rows), expected) < 2e-3


@pytest.mark.parametrize("kernel", ["pca", "linear", "inner", "rbf"])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e9)])
def test_an_offset_changes_nothing(dtype, offset, kernel, method):
    shifted = X.astype(dtype) + dtype(offset)
    plain = shifted - dtype(offset)
    (found, model), (expected, reference) = (scores(kernel, rows, method=method) for rows in (shifted, plain))
    assert naive.distance(found, expected) < tolerance(method)
    assert naive.distance(model.transform(shifted[:50]), reference.transform(plain[:50])) < tolerance(method)


@pytest.mark.parametrize("kernel", ["pca", "linear", "inner", "rbf", "cosine"])
@pytest.mark.parametrize("factor", [1e15, 1e-15])
def test_a_scale_changes_no_vector(factor, kernel, method):
    rows, unit = X * np.float32(factor), 1 if kernel in ("rbf", "cosine") else factor
    (found, model), (expected, reference) = (scores(kernel, each, method=method) for each in (rows, X))
    assert naive.distance(found, expected.astype(np.float64) * unit) < tolerance(method)
    assert naive.distance(model.transform(rows[:50]) / unit, reference.transform(X[:50])) < tolerance(method)


@pytest.mark.parametrize("task", ["embed", "cluster"])
def test_poly_s_overflow_is_named(task, method, tmp_path, out):
    path = store(tmp_path / "X", X * np.float32(1e15))
    assert "overflow" in refusal(
        task, path, out, "-k", 2, "--kernel", "poly", "--degree", 12, "--method", method
    )


@pytest.mark.parametrize("factor", [1e15, 1e-15])
def test_poly_is_right_or_refused_on_scaled_data(factor, method):
    rows = X * np.float32(factor)
    # For tiny rows the kernel is one plus three times the inner one, which float64 cannot tell from one.
    K = naive.kernel(rows, "poly") if factor > 1 else 3 * naive.kernel(rows, "inner")
    try:
        model = KernelPCA(2, kernel="poly", method=method, eps=1, diagonal=1).fit(rows)
    except InputError as error:
        assert re.search("overflow|gamma|standardize", str(error))
    else:
        assert naive.overlap(model.eigenvectors_, *naive.eigenpairs(naive.centred(K), 6)) > 0.99


def test_rbf_is_never_above_one_on_nearly_equal_rows():
    rows = np.repeat(100 * X[:50], 90, axis=0)
    rows[::2] = np.nextafter(rows[::2], np.float32(np.inf))
    for mask in ("bernoulli", "tiled"):
        entries = PuncturedKernel(rows, 0.02, center=False, diagonal=1, mask=mask).tocsr().data
        assert entries.min() >= 0 and entries.max() == 1


def test_duplicate_rows_get_equal_scores(method):
    found, model = scores("rbf", rows := np.tile(X[:70], (10, 1)), method=method)
    if method != "punctured":  # there, equal rows meet different partners
        assert naive.distance(found[70:140], found[:70]) < 1e-3
    expected = naive.kernel_scores(rows, X[:70], 3, "rbf", gamma=model.gamma_)
    assert naive.distance_up_to_sign(model.transform(X[:70]), expected) < (
        0.2 if method == "punctured" else 0.1
    )


@pytest.mark.parametrize("outlier", [0, 30, 1e4, 1e12])
def test_blobs_in_a_thousand_dimensions(outlier, method):
    rows, classes = naive.blobs([200] * 3, 1000, separation=20)
    rows[-1] += outlier
    model = SpectralClustering(3, method=method).fit(rows)
    assert np.isfinite(model.eigenvectors_).all()
    assert adjusted_rand_score(classes[:-1], model.labels_[:-1]) > 0.99
    assert (model.predict(rows) == model.labels_)[:-1].all()
    found = scores("rbf", rows, 2, method=method)[0]
    assert adjusted_rand_score(classes[:-1], SpectralClustering(3).fit_predict(found[:-1])) > 0.99


@pytest.mark.parametrize(("task", "method"), [("embed", "auto"), ("cluster", "punctured")])
def test_a_gamma_that_makes_the_identity_is_named_and_another_suggested(task, method, tmp_path, out):
    arguments = [task, store(tmp_path / "X", X), out, "-k", 2, "--method", method, "--gamma"]
    suggested = re.findall(r"gamma=([\d.e-]*\d)", refusal(*arguments, 1))[-1]
    assert run(*arguments, suggested)["settings"]["gamma"] == pytest.approx(naive.median_gamma(X), rel=0.2)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("option", [("--eps", 0.001), ("--entries-per-row", 0.5)])
def test_less_than_one_entry_a_row_names_the_density(task, option, data, out):
    assert "density" in refusal(task, data, out, "-k", 2, "--method", "punctured", *option)


@pytest.mark.parametrize("kernel", ["pca", "rbf", "poly", "cosine"])
@pytest.mark.parametrize("kind", ["rank 2", "constant feature", "zero rows", "two distinct rows"])
def test_degenerate_rows(kind, kernel, method):
    rows = {
        "rank 2": X[:, :2] @ X[:2],
        "constant feature": np.column_stack([X, np.full(len(X), 0.1, np.float32)]),
        "zero rows": X * (np.arange(len(X)) % 50 > 0)[:, None],
        "two distinct rows": X[np.arange(len(X)) % 3 // 2],
    }[kind]
    k = 3 if kind in ("constant feature", "zero rows") else 5
    found, model = scores(kernel, rows, k, method=method, standardize=kind == "constant feature")
    again = model.transform(rows)
    assert np.isfinite([found, again]).all()
    assert np.isfinite(model.report_["residuals"]).all()
    if method != "punctured":
        assert np.linalg.norm(again - found) < 0.05 * np.linalg.norm(found)


def test_as_many_clusters_as_distinct_rows_need_no_exact_kernel():
    classes = np.arange(4200) % 3
    model = SpectralClustering(3).fit(X[classes])
    np.testing.assert_array_equal(model.labels_, classes)
    assert model.report_["entries"] < 4200**2 / 2


@pytest.mark.parametrize("kernel", ["rbf", "linear", "cosine", "poly"])
@pytest.mark.parametrize("value", [0, 0.1])
def test_rows_that_are_all_equal(value, kernel, method):
    rows = np.full(X.shape, value, np.float32)
    found, model = scores(kernel, rows, 2, method=method)
    np.testing.assert_allclose([found, model.transform(rows)], 0, atol=1e-3)


@pytest.mark.parametrize("shape", [(702, 100), (30, 400)])
def test_whitening_does_not_blow_up_rounding_errors(shape):
    rows = naive.spiked(shape[0], 3)[:, :2] @ naive.spiked(2, shape[1])
    found, model = scores("pca", rows, 5, whiten=True)
    assert np.linalg.norm(model.transform(rows) - found) < 0.01 * np.linalg.norm(found)


@pytest.mark.parametrize("kernel", ["rbf", "inner"])
@pytest.mark.parametrize("method", ["auto", "punctured"])
def test_sorted_rows_with_a_rare_class_in_the_last_chunk(kernel, method, tmp_path):
    rows, classes = naive.blobs([2500, 2450, 50], 32, separation=12, shuffle=False)
    # Unrefined, a row must meet several of its own class.
    density = {"eps": 0.3} if method == "punctured" else {}
    model = SpectralClustering(3, affinity=kernel, method=method, **density)
    labels = model.fit_predict(store(tmp_path / "X", rows, (1650, 32)))
    assert adjusted_rand_score(classes, labels) > 0.995
    assert adjusted_rand_score(classes == 2, labels == labels[-1]) > 0.95


@pytest.mark.parametrize(("task", "bad"), [("embed", np.nan), ("cluster", np.inf), ("pca", -np.inf)])
def test_one_bad_value_is_located(task, bad, tmp_path, out):
    rows = X.copy()
    rows[701, 98] = bad
    path = store(tmp_path / "X", rows, (100, 30))
    message = refusal(task, path, out, "-k", 2)
    assert "row 701, column 98" in message
    assert list(tmp_path.iterdir()) == [Path(path)]
    assert run(task, path, out, "-k", 2, *re.search(r"--missing \S+", message)[0].split())["imputed"] == 1


@pytest.mark.parametrize("declared", ["_FillValue", "missing_value", "xarray 2", "xarray 3", None])
def test_only_declared_values_are_missing(declared, tmp_path, out):
    rows, path = naive.counts(90, 12)[0].astype(np.int16), tmp_path / "X"
    if declared and declared.startswith("xarray"):
        encoding = {"X": {"dtype": "int16", "_FillValue": 0}}
        table = xarray.Dataset({"X": (("a", "b"), np.where(rows, rows, np.nan))})
        table.to_zarr(path, zarr_format=int(declared[-1]), encoding=encoding, consolidated=False)
    else:
        store(path, rows, fill_value=0, attributes={declared: 0} if declared else {})
    report = run("pca", path, out, "-k", 2)
    kept = rows[:, rows.any(axis=0)]
    assert report["imputed"] == (np.sum(kept == 0) if declared else 0)
    expected = naive.pca(naive.prepared(kept, kept, missing=0)[0] if declared else rows, 2)[0]
    np.testing.assert_allclose(report["eigenvalues"], expected, rtol=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("kernel", ["pca", "inner", "poly", "rbf"])
def test_features_that_are_wholly_missing_are_dropped(kernel, standardize, out):
    land = np.arange(100) % 4 == 0
    rows = np.where(land, np.nan, X)
    found, model = scores(kernel, rows, missing=np.nan, standardize=standardize)
    assert (model.report_["dropped_features"], model.report_["imputed"]) == (25, 0)
    assert naive.distance(found, scores(kernel, X[:, ~land], standardize=standardize)[0]) < 1e-3
    model.save(out)
    for new in (rows, X):
        assert naive.distance(load(out).transform(new), found) < 1e-3
    if kernel == "pca":
        assert (np.isnan(read(out, "components")) == land).all()
        assert (np.isnan(model.inverse_transform(found)) == land).all()


@pytest.mark.parametrize("task", TASKS)
def test_a_truncated_chunk_is_named(task, tmp_path, out):
    chunk = Path(path := store(tmp_path / "X", X, (100, 50))) / "c" / "6" / "1"
    chunk.write_bytes(chunk.read_bytes()[:-40])
    assert "c/6/1" in refusal(task, path, out, "-k", 2)
    assert not out.exists()


@pytest.mark.parametrize("kernel", ["linear", "cosine"])
def test_an_absent_chunk_is_the_fill_value_and_is_counted(kernel, method, tmp_path, out):
    path, rows = store(tmp_path / "X", X, (100, 50), fill_value=2), X.copy()
    Path(path, "c", "3", "1").unlink()
    rows[300:400, 50:] = 2
    assert run("embed", path, out, "-k", 3, "--kernel", kernel, "--method", method)["absent_chunks"] == 1
    assert naive.distance(read(out, "embedding"), scores(kernel, rows, method=method)[0]) < tolerance(method)


@pytest.mark.parametrize("form", [scipy.sparse.csr_matrix, scipy.sparse.csc_array])
@pytest.mark.parametrize("kernel", ["pca", "rbf", "cosine"])
def test_sparse_matrices_that_are_not_canonical(kernel, form, method):
    tidy = form(naive.counts(300, 60)[0] * (np.arange(300) % 7 > 0)[:, None])
    # Each value becomes two halves, and each row or column is reversed.
    order = np.concatenate(
        [np.arange(a, b)[::-1] for a, b in zip(tidy.indptr, tidy.indptr[1:], strict=False)]
    )
    order = order.repeat(2)
    messy = form((tidy.data[order] / 2, tidy.indices[order], 2 * tidy.indptr), shape=tidy.shape)
    found, expected = (
        scores(kernel, rows, 2, method=method, log1p=True)[0] for rows in (messy, tidy.toarray())
    )
    # Sparse and dense rows are refined along different paths, each to within tol.
    assert naive.distance(found, expected) < 2 * tolerance(method)
    np.testing.assert_array_equal(messy.indices, tidy.indices[order])


@pytest.mark.parametrize("task", TASKS)
def test_a_sparse_matrix_far_too_large_to_write_out(task):
    rng, n, p = np.random.default_rng(0), 10_000, 50_000
    classes = np.arange(n) % 2
    columns = np.column_stack([rng.integers(10, p, (n, 8)), 5 * classes[:, None] + np.arange(5)])
    rows = scipy.sparse.csr_array(
        (np.ones(13 * n, np.float32), columns.ravel(), 13 * np.arange(n + 1)), (n, p)
    )
    model = estimator(task, 1 + (task == "cluster"), memory="1GiB")
    for found in (fitted_output(model, rows), output(model, rows)):
        assert adjusted_rand_score(classes, found.ravel() > 0) == 1


@pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.ones((9, 4), complex), "(?i)complex"),
        (np.full((9, 4), "a"), "(?i)string|text|<U1"),
        (np.ones((9, 4), "datetime64[s]"), "(?i)date|time"),
        (np.arange(9.0), r"1-D|\(9,\)"),
        (np.ones((0, 4)), "0 sample|no rows|no samples"),
        (np.ones((9, 0)), "0 feature|no features"),
        (np.ones((1, 4)), "1 sample"),
        (np.eye(2, 4), "k=3"),
    ],
    ids=["complex", "strings", "dates", "1-D", "no rows", "no features", "one row", "k>n"],
)
def test_what_is_no_matrix_of_numbers_is_refused(rows, cause, tmp_path, out):
    zarr.create_array(tmp_path / "X", shape=rows.shape, dtype=rows.dtype, chunks=(4,) * rows.ndim)[...] = rows
    for task in TASKS:
        assert re.search(cause, refusal(task, tmp_path / "X", out, "-k", 3))
        with pytest.raises(ValueError, match=cause):
            estimator(task, 3).fit(rows)

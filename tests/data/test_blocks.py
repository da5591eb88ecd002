"""Dense and sparse blocks, against the same arithmetic in float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import block_of

from streampunct.data.blocks import as_block
from streampunct.data.moments import Missing
from streampunct.data.opening import open_dataset
from streampunct.data.steps import Affine, UnitRows, row_steps
from streampunct.errors import InputError

both = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])


def counts(rows=61, features=40):
    """Sparse counts with empty rows, an empty feature and crowded features."""
    rng = np.random.default_rng(0)
    X = rng.poisson(np.where(np.arange(features) % 9, 0.2, 4), (rows, features)).astype(np.float32)
    X[[0, 17, -1]] = X[:, 3] = 0
    return X


def centred(dataset, dtype="float32", scale=1.0):
    """Append the step that imputes and centres."""
    block, missing = dataset.prepare(dataset.source.read(0, dataset.rows))
    mean = block.moments(missing).mean
    return dataset.then(Affine(mean, mean, np.ones_like(mean) * scale, dtype))


def check(dataset, expected, tol=2e-5, width=5):
    """Everything that may be asked of a block."""
    rng = np.random.default_rng(1)
    block, other, X, Y = (
        block_of(dataset, 0, 40),
        block_of(dataset, 40, dataset.rows),
        expected[:40],
        expected[40:],
    )
    matrix, weights = rng.normal(size=(width, X.shape[1])), rng.normal(size=(40, width))
    moments = block.moments(Missing()) + other.moments(Missing())
    pairs = [
        (block.dense(), X),
        (block.dense(np.array([5, 0, 5])), X[[5, 0, 5]]),
        (block.times(matrix), X @ matrix.T),
        (block.times(np.asfortranarray(matrix, block.dense().dtype)), X @ matrix.T),
        (block.weighted_sums(weights), weights.T @ X),
        (block.dots(other), X @ Y.T),
        (block.squared_norms(), (X * X).sum(axis=1)),
    ]
    for got, wanted in pairs:
        assert got.dtype == [step.dtype for step in dataset.steps if isinstance(step, Affine)][-1]
        assert_allclose(got, wanted, atol=tol * np.abs(wanted).max(), rtol=0)
    assert_allclose(moments.mean, expected.mean(axis=0), atol=tol * np.abs(expected).max())
    assert_allclose(moments.variance, expected.var(axis=0), atol=tol * expected.var(axis=0).max())


@both
@pytest.mark.parametrize(("dtype", "tol"), [("float32", 2e-5), ("float64", 1e-12)])
def test_centred_and_scaled(form, dtype, tol):
    X, scale = counts().astype(float), np.linspace(0, 2, 40)
    check(centred(open_dataset(form(X)), dtype, scale), (X - X.mean(axis=0)) * scale, tol)


def test_sparse_products_of_every_width():
    X = counts()
    dataset = centred(open_dataset(sparse.csr_array(X)))
    for width in [*range(1, 36), 63, 64, 65, 130, 512]:
        check(dataset, X - X.mean(axis=0), width=width)


@both
def test_unit_rows_then_another_shift(form):
    X = counts()
    unit = X - X.mean(axis=0)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    dataset = centred(open_dataset(form(X))).then(UnitRows())
    check(dataset, unit)
    check(centred(dataset, scale=3), 3 * (unit - unit.mean(axis=0)))


@both
def test_zero_rows_stay_zero(form):
    dataset = open_dataset(form(counts())).then(Affine(np.zeros(40), np.zeros(40), np.ones(40)), UnitRows())
    assert not block_of(dataset, 0, 61).dense(np.array([0, 17, 60])).any()


@both
@pytest.mark.parametrize(
    ("dtype", "offset", "scale"), [("f4", 1e4, 1), ("f8", 1e9, 1), ("f4", 0, 1e15), ("f4", 0, 1e-15)]
)
def test_offsets_and_scales_lose_nothing(form, dtype, offset, scale):
    X = counts().astype(float)
    X[:, :20] = np.random.default_rng(2).normal(size=(61, 20)) + offset
    X = (X * scale).astype(dtype)
    check(centred(open_dataset(form(X)), scale=1 / scale), (X - X.mean(axis=0, dtype=float)) / scale)


@pytest.mark.parametrize("dtype", ["i1", "u1", "?", "f2", ">f4", ">i2", "i8"])
@pytest.mark.parametrize("order", "CF")
def test_dtypes_are_as_their_cast(dtype, order):
    X = np.asarray(255 - counts() if dtype == "u1" else counts(), dtype, order)
    check(centred(open_dataset(X)), X.astype(float) - X.mean(axis=0, dtype=float))


@pytest.mark.parametrize("dtype", ["i1", "?", "i8"])
def test_sparse_dtypes(dtype):
    X = counts().astype(dtype)
    check(centred(open_dataset(sparse.csr_array(X))), X - X.mean(axis=0))


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_unsorted_indices_and_duplicates(kind):
    X = counts()
    clean, rng = kind(X), np.random.default_rng(3)
    lines = np.repeat(np.arange(len(clean.indptr) - 1), 2 * np.diff(clean.indptr))
    order = np.lexsort((rng.random(len(lines)), lines))
    arrays = np.repeat(clean.data / 2, 2)[order], np.repeat(clean.indices, 2)[order], 2 * clean.indptr
    messy = kind(tuple(array.copy() for array in arrays), shape=X.shape)
    check(centred(open_dataset(messy).then(*row_steps(None, True))), np.log1p(X) - np.log1p(X).mean(axis=0))
    assert all(map(np.array_equal, arrays, (messy.data, messy.indices, messy.indptr)))


@both
@pytest.mark.parametrize("marker", [-1, np.nan, 0])
@pytest.mark.parametrize(("total", "log"), [(None, False), (50, False), (None, True), (50, True)])
def test_missing_values_survive_row_steps(form, marker, total, log):
    X = counts()
    X[np.random.default_rng(4).random(X.shape) < 0.1] = marker
    expected = np.where(marker == X, np.nan, X).astype(float)
    if total:
        sums = np.nansum(expected, axis=1, keepdims=True)
        expected *= total / np.where(sums > 0, sums, 1)
    expected = np.ma.masked_invalid(np.log1p(expected) if log else expected)
    dataset = open_dataset(form(X), missing=marker).then(*row_steps(total, log))
    block, missing = dataset.prepare(dataset.source.read(0, 61))
    assert_allclose(block.moments(missing).present, expected.count(axis=0))
    check(centred(dataset), (expected - expected.mean(axis=0)).filled(0))


@both
@pytest.mark.parametrize("missing", [None, -7, np.nan])
@pytest.mark.parametrize(
    ("value", "total", "log", "message"),
    [
        (np.inf, None, False, "inf at row 59, column 7.*--missing inf"),
        (np.inf, 10, True, "inf at row 59, column 7"),
        (np.nan, None, False, "NaN at row 59, column 7.*--missing nan"),
        (np.nan, 10, True, "NaN at row 59, column 7"),
        (-1, None, True, "--log1p.* -1 at row 59, column 7"),
        (-3, None, True, "--log1p.* -3 at row 59, column 7"),
        (-900, 10, False, "--normalize-rows.*row 59"),
    ],
)
def test_bad_values_are_named(form, missing, value, total, log, message):
    X = counts()
    X[59, 7] = value
    dataset = open_dataset(form(X), missing=missing).then(*row_steps(total, log))
    raw = dataset.source.read(50, 61)
    block, left = dataset.prepare(raw)
    finite = np.isfinite(block.moments(left).mean).all()
    assert finite == (value is missing)
    if not finite:
        with pytest.raises(InputError, match=message):
            raise dataset.refuse(50, raw)


@pytest.mark.parametrize("total", [0, -1, np.nan, np.inf, "10", True])
def test_bad_totals(total):
    with pytest.raises(InputError, match="normalize_rows"):
        row_steps(total, False)


def test_centred_sparse_rows_stay_small():
    X = sparse.random_array(
        (2000, 50_000), density=0.001, format="csr", dtype="f4", rng=np.random.default_rng(5)
    )
    dataset = centred(open_dataset(X))
    assert dataset.row_bytes < 1000
    assert block_of(dataset, 0, 2000).nbytes < 2000 * dataset.row_bytes + 4 * 50_000


def test_a_block_without_entries():
    block = as_block(sparse.csr_array((3, 4), dtype="f4"))
    shifted = block.affine(Missing(), np.zeros(4), np.ones(4), np.ones(4), "float32")
    assert_allclose(shifted.dots(shifted), np.full((3, 3), 4))

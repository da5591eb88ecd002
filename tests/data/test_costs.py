"""Reading stays within the memory that sources declare, and decodes each chunk once."""

import itertools
import tracemalloc
from collections import Counter

import numpy as np
import pytest
import zarr
from scipy import sparse

from streampunct import meter
from streampunct.data.formats.zarr_arrays import ZarrArray
from streampunct.data.opening import open_dataset, open_source


def store(path, matrix, chunk):
    group = zarr.open_group(
        path, attributes={"encoding-type": f"{matrix.format}_matrix", "shape": matrix.shape}
    )
    for name in ("data", "indices", "indptr"):
        group.create_array(name, data=getattr(matrix, name), chunks=(chunk,))
    return path


def peak_of(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def decoded(monkeypatch):
    counts, decode = Counter(), ZarrArray.decode

    def counting(self, box):
        counts[self.name.rpartition("/")[2], str(box)] += 1
        return decode(self, box)

    monkeypatch.setattr(ZarrArray, "decode", counting)
    return counts


def test_a_pass_over_csr_decodes_each_chunk_once(tmp_path, decoded):
    X = sparse.random_array((2000, 100), density=0.1, format="csr", rng=np.random.default_rng(0))
    dataset = open_dataset(store(tmp_path, X, 3000))
    decoded.clear()
    meter.drain()
    assert (sparse.vstack([rows for _, rows in dataset.raw(0, 2000, 37)]) != X).nnz == 0
    assert set(decoded.values()) == {1}
    assert meter.drain()["bytes"] == dataset.rows * dataset.source.row_bytes


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_row_bytes_covers_the_fullest_rows(kind):
    X = np.zeros((1000, 300), np.float32)
    X[:, 0] = X[900:] = 1
    assert 300 * 8 <= open_source(kind(X)).row_bytes < 300 * 9


def test_csc_is_transposed_in_one_scan_and_bounded_memory(tmp_path, decoded):
    rng = np.random.default_rng(0)
    indices = rng.integers(0, 70_000, 4_000_000, np.int32)
    X = sparse.csc_array(
        (np.ones(len(indices), "f4"), indices, np.arange(0, 4_000_001, 4000)), (70_000, 1000)
    )
    source, files = (
        open_source(store(tmp_path / "in", X, 2**17)),
        (tmp_path / str(i) for i in itertools.count()),
    )
    decoded.clear()
    staged, peak = peak_of(lambda: source.staged(lambda: next(files), 2**20))
    assert max(decoded.values()) == 1
    assert peak < source.decode_bytes + 2**20 < X.data.nbytes + X.indices.nbytes
    assert (staged.read(0, 70_000) != X.tocsr()).nnz == 0
    assert peak_of(lambda: source.read(100, 200))[1] < source.decode_bytes


def test_a_store_chunked_by_columns_is_copied_in_bounded_memory(tmp_path, decoded):
    X = np.random.default_rng(0).integers(0, 9, (20_000, 100)).astype("f4")
    zarr.create_array(tmp_path / "in", data=X, chunks=(20_000, 3))
    source = open_source(tmp_path / "in")
    assert source.staged(lambda: pytest.fail("no copy is needed"), X.nbytes) is source
    staged, peak = peak_of(lambda: source.staged(lambda: tmp_path / "copy", 2**19))
    assert set(decoded.values()) == {1}
    assert peak < source.decode_bytes + 2**19
    assert staged.granule == 1
    np.testing.assert_array_equal(staged.read(0, 20_000), X)

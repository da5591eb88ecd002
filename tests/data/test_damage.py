"""Data that is damaged, incomplete or no matrix of numbers."""

import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import sparse

from streampunct import meter
from streampunct.data.opening import open_source
from streampunct.errors import InputError

X = np.arange(1.0, 241).reshape(20, 12)
LAYOUTS = [{}, {"shards": (10, 12)}, {"compressors": None}]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (X + 1j, "Complex"),
        (sparse.csr_array(X + 1j), "Complex"),
        (X.astype(str), "real numbers"),
        (np.array([[1, "2"]], object), "string '2'"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), "column 'b'"),
        (pd.DataFrame({"a": pd.Categorical([1])}), "column 'a'"),
        (X[0], "Reshape"),
        (sparse.coo_array(X[0]), "two axes"),
        (None, "Reshape"),
        (X[:0], "0 sample"),
        (sparse.csr_array((3, 0)), r"0 feature\(s\) \(shape=\(3, 0\)\) while a minimum of 1 is required"),
        ([[1, 2], [3]], "one length"),
        (da.from_array(X)[da.from_array(X[:, 0]) > 5], "compute_chunk_sizes"),
        (da.from_array(X).map_blocks(sparse.csr_array), "path of its store"),
        ("no/such/file", "does not exist"),
        (__file__, "streampunct convert"),
    ],
)
def test_refusals_name_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        open_source(data).read(0, 1)


def test_other_objects_are_a_type_error_too():
    with pytest.raises(TypeError, match=r"argument must be .* string.* number"):
        open_source(np.array([[1, {}]], object)).read(0, 1)


@pytest.mark.parametrize("axis", [2, -3, 0.5, "time"])
def test_bad_sample_axis(axis):
    with pytest.raises(InputError, match="sample_axis"):
        open_source(X, sample_axis=axis)


def test_choosing_an_array(tmp_path):
    group = zarr.open_group(tmp_path)
    group.create_array("a/one", data=X)
    group.create_array("a/time", data=X[:, 0], attributes={"bounds": "edges"})
    group.create_array("a/edges", data=X[:, :2])
    assert open_source(tmp_path).features == 12
    group.create_array("two", data=X.T)
    assert open_source(tmp_path, "two").features == 20
    for name in (None, "three", "a", "../two"):
        with pytest.raises(InputError, match=r"a/one, two\. Choose one with --array"):
            open_source(tmp_path, name)
    with pytest.raises(InputError, match="single array"):
        open_source(tmp_path / "two", "X")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_truncated_chunk_is_named(tmp_path, layout):
    zarr.create_array(tmp_path, data=X, chunks=(10, 12), **layout)
    chunk = tmp_path / "c/1/0"
    chunk.write_bytes(chunk.read_bytes()[:-24])
    with pytest.raises(InputError, match="chunk c/1/0"):
        open_source(tmp_path).read(0, 20)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("fill", [0, 7, np.nan])
def test_an_absent_chunk_is_filled_and_counted(tmp_path, layout, fill):
    zarr.create_array(tmp_path, data=X, chunks=(10, 12), fill_value=fill, **layout)
    (tmp_path / "c/1/0").unlink()
    meter.drain()
    source = open_source(tmp_path)
    np.testing.assert_array_equal(source.read(0, 20), np.vstack([X[:10], np.full((10, 12), fill)]))
    assert meter.drain() == {"absent chunks": 1, "bytes": X.nbytes}
    assert not source.declares_missing


def test_a_huge_chunk_declares_its_cost(tmp_path):
    zarr.create_array(tmp_path, shape=(2**20, 2**13), chunks=(2**20, 2**13), dtype="f4")
    assert open_source(tmp_path).decode_bytes >= 2**36


@pytest.mark.parametrize("name", ["a.npy", "a.h5", "a.zip"])
def test_truncated_files(tmp_path, name):
    np.save(tmp_path / "a.npy", X)
    with (
        h5py.File(tmp_path / "a.h5", "w") as file,
        zarr.storage.ZipStore(tmp_path / "a.zip", mode="w") as store,
    ):
        file["X"] = X
        zarr.open_group(store)
    path = tmp_path / name
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match=name):
        open_source(path)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("part", "value"), [("indices", 20), ("indices", -1), ("indptr", 9999), ("indptr", 0)]
)
def test_sparse_structure_is_checked(kind, part, value):
    matrix = kind(X)
    getattr(matrix, part)[5] = value
    with pytest.raises(InputError, match="not a valid sparse matrix"):
        open_source(matrix).read(0, 20)

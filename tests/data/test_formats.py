"""One matrix, held in every way that users hold it."""

import itertools
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anndata
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal
from scipy import sparse

from streampunct.data.opening import open_dataset, open_source
from streampunct.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Writing zarr v2")

X = np.random.default_rng(0).poisson(0.7, (53, 12)).astype(np.float32)
X[[0, 20, 52]] = 0


def stored(path, values=X, **options):
    zarr.create_array(path, data=values, **options)
    return path


def zipped(path, folder):
    zarr.open_group(path / "store").create_array("X", data=X, chunks=(10, 5))
    return shutil.make_archive(str(path), "zip", *((path, "store") if folder else (path / "store",)))


def npy(path, values):
    np.save(path.with_suffix(".npy"), values)
    return path.with_suffix(".npy")


def hdf5(path, values=X, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("deep/values", data=values, **options)
    return path


def cells(path, kind, writer):
    getattr(anndata.AnnData(kind(X)), writer)(path)
    return path


def cube(path):
    xr.Dataset({"v": (("t", "f"), X)}).to_zarr(path, consolidated=False, encoding={"v": {"chunks": (9, 5)}})
    return xr.open_zarr(path, consolidated=False, chunks=None)


KINDS = {"dense": np.asarray, "csr": sparse.csr_matrix, "csc": sparse.csc_matrix}
FORMS = {
    "by rows": lambda p: stored(p, chunks=(10, 12)),
    "by columns": lambda p: stored(p, chunks=(53, 1)),
    "both ways": lambda p: stored(p, chunks=(17, 5)),
    "one row a chunk": lambda p: stored(p, chunks=(1, 12)),
    "one huge chunk": lambda p: stored(p, chunks=(100, 20)),
    "sharded": lambda p: stored(p, chunks=(10, 4), shards=(30, 12)),
    "format 2": lambda p: stored(p, X.astype(">f4"), chunks=(10, 5), zarr_format=2, order="F"),
    "zarr array": lambda p: zarr.open(stored(p, chunks=(10, 5))),
    "url": lambda p: stored(p, chunks=(10, 5)).as_uri(),
    "zip": lambda p: zipped(p, False),
    "folder in a zip": lambda p: zipped(p, True),
    "npy": lambda p: npy(p, X.astype(">f2")),
    "npy in Fortran order": lambda p: npy(p, np.asfortranarray(X)),
    "memory map": lambda p: np.load(npy(p, X), mmap_mode="r"),
    "part of a memory map": lambda p: np.load(npy(p, np.vstack([X, X])), mmap_mode="r")[53:],
    "hdf5": hdf5,
    "chunked hdf5": lambda p: hdf5(p, chunks=(20, 5), compression="gzip"),
    "h5py dataset": lambda p: h5py.File(hdf5(p))["deep/values"],
    "dask": lambda p: da.from_array(X, chunks=((3, 30, 20), (5, 7))) * 1,
    "xarray": lambda p: xr.DataArray(X),
    "xarray on dask": lambda p: xr.DataArray(X).chunk(10),
    "xarray on disk": cube,
    "frame": lambda p: pd.DataFrame(X).astype({0: "i1", 1: "Int64", 2: object}),
    "list": lambda p: X.tolist(),
    "objects": lambda p: X.astype(object),
    "backed AnnData": lambda p: anndata.read_h5ad(cells(p, sparse.csr_matrix, "write_h5ad"), backed="r"),
    **{f"scipy {f}": lambda p, f=f: sparse.csr_array(X).asformat(f) for f in ("csr", "csc", "coo", "lil")},
    **{f"{name} AnnData": lambda p, kind=kind: anndata.AnnData(kind(X)) for name, kind in KINDS.items()},
    **{
        f"{name} {writer}": lambda p, kind=kind, writer=writer: cells(p, kind, writer)
        for name, kind in KINDS.items()
        for writer in ("write_h5ad", "write_zarr")
    },
}


def read(source, start, stop):
    rows = source.read(start, stop)
    assert isinstance(rows, sparse.csr_array if source.sparse else np.ndarray)
    return rows.toarray() if source.sparse else rows


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, form, axis):
    expected, files = X.T if axis else X, (tmp_path / f"scratch{i}" for i in itertools.count())
    source = open_source(FORMS[form](tmp_path / "data"), sample_axis=axis)
    assert source.sparse == any(word in form for word in ("scipy", "csr", "csc", "backed"))
    staged = source.staged(lambda: next(files), 500)
    assert staged.granule * staged.row_bytes <= 500
    assert staged.annotations() is source.annotations()
    spans = [(0, len(expected)), (0, 1), (3, 11), (len(expected) - 2, len(expected))]
    for each in (source, staged, pickle.loads(pickle.dumps(source)), pickle.loads(pickle.dumps(staged))):
        with ThreadPoolExecutor(4) as pool:
            pieces = pool.map(read, itertools.repeat(each), *zip(*spans, strict=True))
        for (start, stop), piece in zip(spans, pieces, strict=True):
            assert_array_equal(piece, expected[start:stop])


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
@pytest.mark.parametrize("form", ["numpy", "zarr", "npy", "fortran", "hdf5"])
def test_further_axes_are_flattened(tmp_path, form, axis):
    values, path = np.arange(7 * 5 * 6, dtype="i2").reshape(7, 5, 6), tmp_path / "data"
    data = {
        "numpy": lambda: values,
        "zarr": lambda: stored(path, values, chunks=(4, 2, 5)),
        "npy": lambda: npy(path, values),
        "fortran": lambda: npy(path, np.asfortranarray(values)),
        "hdf5": lambda: hdf5(path, values),
    }[form]()
    dataset, expected = open_dataset(data, sample_axis=axis), np.moveaxis(values, axis, 0)
    for each in (dataset, dataset.over(dataset.source.staged(lambda: tmp_path / "scratch", 100))):
        assert each.source.feature_shape == expected.shape[1:]
        rows = np.vstack([rows for _, rows in each.raw(1, each.rows, 3)])
        assert_array_equal(rows, expected[1:].reshape(len(rows), -1))


@pytest.mark.parametrize("form", ["npy", "chunked hdf5", "csr write_h5ad", "folder in a zip"])
def test_a_pickle_names_the_file_and_holds_no_data(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    source = open_source(FORMS[form](tmp_path.relative_to(tmp_path) / "data"))
    read(source, 0, 53)
    sent = pickle.dumps(source)
    monkeypatch.chdir("..")
    assert X[1].tobytes() not in sent
    assert_array_equal(read(pickle.loads(sent), 0, 53), X)


def test_a_missing_library_gives_the_install_command(tmp_path, monkeypatch):
    path = hdf5(tmp_path / "data.h5")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match="pip install h5py"):
        open_source(path)


def test_a_url_without_its_package_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    with pytest.raises(InputError, match="pip install gcsfs"):
        open_source("gs://bucket/data.zarr")


def test_optional_libraries_are_not_imported():
    code = (
        "import sys, streampunct.data.opening as o; o.open_source([[1.0]]);"
        "assert not {'h5py', 'xarray', 'anndata', 'dask.array'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

"""Parquet, and the array formats."""

import sys

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import sample_names

from streampunct.convert import TableOptions, convert
from streampunct.data.opening import open_source
from streampunct.errors import BudgetError, InputError


@pytest.fixture
def run(tmp_path):
    def run(columns, memory=None, **options):
        pq.write_table(pa.table(columns), tmp_path / "t.parquet", row_group_size=700)
        table = TableOptions(**options)
        convert(tmp_path / "t.parquet", tmp_path / "out", table=table, memory=memory, overwrite=True)
        return xr.open_zarr(tmp_path / "out").load()

    return run


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.float32()), pa.list_(pa.float32(), 64)]
)
def test_embeddings(run, kind):
    X = np.random.default_rng(0).normal(size=(2500, 64)).astype("f4")
    result = run({"doc_id": np.arange(2500), "e": pa.array(list(X), kind), "text": ["t"] * 2500}, "368MiB")
    assert result.X.dtype == np.float32
    assert_array_equal(result.X, X)
    assert (result["sample"].values[-1], result.feature.values[1], result.text.values[0]) == (
        "2499",
        "e[1]",
        "t",
    )


def test_nulls_are_missing_values(run):
    result = run(
        {"a": pa.array([1, None, 3], pa.int8()), "b": [True, False, None], "e": [None, [1, None], [3, 4]]}
    )
    assert_array_equal(result.X, [[1, 1, np.nan, np.nan], [np.nan, 0, 1, np.nan], [3, np.nan, 3, 4]])


def test_a_wide_table_is_copied_a_few_columns_at_a_time(run):
    X = np.random.default_rng(0).integers(0, 3, (1500, 100), np.int8)
    result = run(pd.DataFrame(X, [f"s{i}" for i in range(1500)]).rename(columns=str), "368MiB")
    assert result.X.dtype == np.int8
    assert_array_equal(result.X, X)
    assert result["sample"].values[-1] == "s1499"


@pytest.mark.parametrize(
    ("column", "message"),
    [([[1.0, 2], [3.0]], "Row 1 has 1 values"), ([{"x": 1}] * 2, "struct"), ([2**53 + 1, 0], "would round")],
)
def test_columns_that_do_not_fit_are_refused_until_dropped(run, column, message):
    with pytest.raises(InputError, match=message):
        run({"a": [0.5, 1], "b": column})
    assert run({"a": [0.5, 1], "b": column}, drop=("b",)).X.shape == (2, 1)


def test_parquet_that_cannot_be_opened(tmp_path, monkeypatch):
    (tmp_path / "t.parquet").write_text("a,b")
    with pytest.raises(InputError, match="as Parquet"):
        convert(tmp_path / "t.parquet", tmp_path / "out")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        convert(tmp_path / "t.parquet", tmp_path / "out")


@pytest.mark.parametrize("density", [0, 0.3])
def test_sparse_stays_sparse(tmp_path, density):
    X = sparse.random_array(
        (3000, 50), density=density, format="csc", dtype="f4", rng=np.random.default_rng(0)
    )
    anndata.AnnData(sparse.csc_matrix(X)).write_h5ad(tmp_path / "a.h5ad")
    convert(tmp_path / "a.h5ad", tmp_path / "out", memory="336MiB")
    source = open_source(tmp_path / "out")
    assert (source.read(0, 3000) != X).nnz == 0
    assert (anndata.io.read_elem(zarr.open(tmp_path / "out/X", mode="r")) != X).nnz == 0
    assert sample_names(source).read(2998).tolist() == ["2998", "2999"]


def test_a_cube_keeps_its_shape_and_coordinates(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 5, 4)).round(2)
    values[0, 0, 0] = np.nan
    cube = xr.DataArray(
        values, {"lat": [1, 2, 3], "time": pd.date_range("2001", periods=5)}, ("lat", "time", "lon")
    )
    encoding = {"v": {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -999}}
    cube.to_dataset(name="v").to_zarr(tmp_path / "in", encoding=encoding, consolidated=False)
    convert(tmp_path / "in", tmp_path / "out", sample_axis=1)
    xr.testing.assert_allclose(xr.open_zarr(tmp_path / "out").X, cube.transpose("time", ...))
    assert open_source(tmp_path / "out").declares_missing


def test_columns_become_rows_under_a_small_budget(tmp_path):
    X = np.random.default_rng(0).normal(size=(40_000, 30))
    zarr.create_array(tmp_path / "in", data=X, chunks=(40_000, 2))
    with pytest.raises(BudgetError, match="MiB"):
        convert(tmp_path / "in", tmp_path / "out", memory="321MiB")
    convert(tmp_path / "in", tmp_path / "out", memory="330MiB", dtype="float32")
    source = open_source(tmp_path / "out")
    assert source.chunks[0] < 10_000
    assert_allclose(source.read(0, 40_000), X, rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.npy", {"dtype": "float32"}, "too large for float32"),
        ("a.npy", {"table": TableOptions(id_column="a")}, "Options for tables"),
        ("a.csv", {"sample_axis": 1}, "not for tables"),
        ("a.csv", {}, "Cannot read"),
    ],
)
def test_refusals(tmp_path, name, options, message):
    np.save(tmp_path / "a.npy", [[1e300]])
    with pytest.raises(InputError, match=message):
        convert(tmp_path / name, tmp_path / "out", **options)

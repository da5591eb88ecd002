"""Packed values, declared missing values, labels and weights."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import sample_names

from streampunct.data.opening import open_dataset, open_source, open_weights
from streampunct.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Writing zarr v2")


@pytest.fixture
def climate():
    air = np.random.default_rng(0).normal(280, 5, (6, 4, 4)).round(2)
    air[2, 1, 3] = np.nan
    coords = {"time": pd.date_range("2001-01-01", periods=6), "lat": [60.0, 40, 20, 0], "lon": [0, 5, 10, 15]}
    coords |= {"season": ("time", list("wwssaa")), "land": (("lon", "lat"), np.eye(4))}
    return xr.Dataset({"air": (("time", "lat", "lon"), air), "area": ("lat", [1.0, 2, 3, 4])}, coords)


def saved(climate, path, zarr_format=2, **encoding):
    climate["season"] = climate.season.astype(object)
    climate.to_zarr(path, zarr_format=zarr_format, consolidated=False, encoding={"air": encoding})
    return path


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    "encoding",
    [
        {},
        {"dtype": "f4", "_FillValue": -9999.9},
        {"dtype": "f4", "missing_value": 1e20, "_FillValue": None},
        {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280, "_FillValue": -32768},
        {"dtype": "i2", "scale_factor": 0.01, "_FillValue": 0},
    ],
)
def test_packed_and_missing_values(tmp_path, climate, zarr_format, encoding):
    path = saved(climate, tmp_path, zarr_format, **encoding)
    opened = [xr.open_zarr(path, consolidated=False, mask_and_scale=decode).air for decode in (True, False)]
    for data in (path, *opened, opened[0].compute()):
        dataset = open_dataset(data, missing=-1)
        assert dataset.missing == (-1, True)
        assert_allclose(dataset.source.read(0, 6), climate.air.values.reshape(6, -1), rtol=1e-6)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_plain_fill_value_is_data(tmp_path, zarr_format):
    zarr.create_array(tmp_path, data=np.eye(3, dtype="i4"), fill_value=0, zarr_format=zarr_format)
    assert not open_dataset(tmp_path).missing.any()


def test_a_large_offset_keeps_small_steps():
    packed = xr.DataArray(np.array([[1, 2]], "i2"), attrs={"scale_factor": 0.001, "add_offset": 1e6})
    assert_allclose(open_source(packed).read(0, 1) - 1e6, [[0.001, 0.002]], rtol=1e-6)


def test_a_mask_declares_missing_values():
    dataset = open_dataset(np.ma.masked_equal([[1, 2], [3, 4]], 2))
    assert dataset.missing.nan
    assert_array_equal(dataset.source.read(0, 2), [[1, np.nan], [3, 4]])


def test_netcdf_conventions_in_hdf5(tmp_path):
    with h5py.File(tmp_path / "a.nc", "w") as file:
        file["v"], file["t"], file["y"] = np.array([[-1, -2], [3, 4]], "i1"), [b"a", b"b"], [5.0, 6]
        file["v"].attrs.update(_FillValue=np.int8([-1]), scale_factor=[0.5], _Unsigned=np.bytes_("true"))
        for axis, name in enumerate("ty"):
            file[name].make_scale(name)
            file["v"].dims[axis].attach_scale(file[name])
    source = open_source(tmp_path / "a.nc")
    assert_array_equal(source.read(0, 2), [[np.nan, 127], [1.5, 2]])
    assert sample_names(source).read().tolist() == ["a", "b"]
    assert source.annotations().feature_coordinates["y"].read().tolist() == [5, 6]


@pytest.mark.parametrize("form", ["dataset", "array", 2, 3])
def test_coordinates_can_be_carried_to_another_store(tmp_path, climate, form):
    data = {"dataset": climate, "array": climate.air}.get(form)
    notes = open_source(saved(climate, tmp_path / "in", form) if data is None else data).annotations()
    assert (notes.sample_dim, notes.feature_dims) == ("time", ("lat", "lon"))
    assert notes.sample_coordinates["season"].read(2, 5).tolist() == ["s", "s", "a"]
    group = zarr.open_group(tmp_path / "out")
    for name, labels in {**notes.sample_coordinates, **notes.feature_coordinates}.items():
        labels.write(group, name)
    copy = xr.open_zarr(tmp_path / "out", consolidated=False)
    for name in climate.coords:
        assert copy[name].dims == climate[name].dims
        assert (copy[name].values == climate[name].values).all()


@pytest.mark.parametrize("writer", [None, "write_h5ad", "write_zarr"])
def test_cell_and_gene_names(tmp_path, writer):
    obs, var = pd.DataFrame(index=["a", "b", "é"]), pd.DataFrame({"w": [2.0, 3]}, ["g", "h"])
    data = anndata.AnnData(np.ones((3, 2)), obs, var, layers={"n": sparse.csc_matrix(np.ones((3, 2)))})
    data.obsm["pcs"], data.raw = (
        np.ones((3, 2)),
        anndata.AnnData(np.ones((3, 1)), obs, pd.DataFrame(index=["r"])),
    )
    if writer:
        getattr(data, writer)(data := tmp_path / "cells")
    for array, genes in {None: ["g", "h"], "layers/n": ["g", "h"], "raw/X": ["r"], "obsm/pcs": []}.items():
        notes = open_source(data, array).annotations()
        assert notes.sample_coordinates[notes.sample_dim].read(1, 3).tolist() == ["b", "é"]
        assert [name for labels in notes.feature_coordinates.values() for name in labels.read()] == genes
    assert sample_names(open_source(data, sample_axis=1)).read().tolist() == ["g", "h"]
    assert open_weights("var/w", open_source(data), data).tolist() == [2, 3]


def test_a_frame_names_its_rows_and_columns():
    notes = open_source(pd.DataFrame({"u": [1, 2], "v": [3, 4]}, ["a", "b"])).annotations()
    assert notes.sample_coordinates[notes.sample_dim].read().tolist() == ["a", "b"]
    assert notes.feature_coordinates["feature"].read().tolist() == ["u", "v"]
    assert open_source(pd.DataFrame(np.eye(2))).annotations() == open_source(np.eye(2)).annotations()


def test_weights_by_name_path_and_array(tmp_path, climate):
    path = saved(climate, tmp_path / "in")
    source, expected = open_source(path), np.repeat([1.0, 2, 3, 4], 4)
    np.save(tmp_path / "w.npy", expected.reshape(4, 4))
    turned = climate.area.expand_dims(lon=climate.lon)
    files = path / "area", tmp_path / "w.npy", str(tmp_path / "w.npy")
    for weights in ("area", *files, climate.area, turned, expected.tolist(), [[1], [2], [3], [4]]):
        assert_array_equal(open_weights(weights, source, path), expected)
    cube = np.zeros((2, 3, 2))
    assert open_weights([1, 2, 3], open_source(cube), cube).tolist() == [1, 1, 2, 2, 3, 3]


def test_weights_that_do_not_fit(climate):
    refusals = [
        ([1, 2, 3, 4], "several axes"),
        ([1, 2, 3], r"shape \(3,\)"),
        (np.ones((2, 2, 2)), "shape"),
        (np.full(16, np.nan), "finite"),
        (np.zeros(16), "not all zero"),
        (climate.area[::-1], "different coordinates along lat"),
        (xr.DataArray(np.ones(4), dims="time"), "axes"),
        ("volume", "neither"),
        (["a"] * 16, "numbers"),
    ]
    for weights, message in refusals:
        with pytest.raises(InputError, match=message):
            open_weights(weights, open_source(climate), climate)

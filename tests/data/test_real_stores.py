"""Stores that other tools wrote. They are not part of the repository."""

from pathlib import Path

import numpy as np
import pytest
from support import block_of

from streampunct.data.opening import open_dataset
from streampunct.data.steps import Affine

DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.mark.skipif(not DATA.is_dir(), reason="the real stores are absent")
@pytest.mark.parametrize(
    ("name", "options", "variance", "dims"),
    [
        ("air_temperature.zarr", {}, 86543, ["time", "lat", "lon"]),
        ("bcsd_v3.zarr.zip", {"array": "tas"}, 112018, ["time", "latitude", "longitude"]),
        ("10x_pbmc68k_reduced.zarr.zip", {}, 40.3512, ["obs", "var"]),
        ("10x_pbmc68k_reduced.zarr.zip", {"array": "layers/counts"}, 3037.87, ["obs", "var"]),
        ("anndata_0.7.8.h5ad", {}, 1.71611, ["obs", "var"]),
        ("hapmap3.zarr", {"sample_axis": 1, "missing": -1}, 194.22, []),
    ],
)
def test_largest_variance_and_labels(name, options, variance, dims):
    dataset = open_dataset(DATA / name, **options)
    parts = [
        block.moments(missing)
        for block, missing in (dataset.prepare(raw) for _, raw in dataset.raw(0, dataset.rows, 300))
    ]
    mean = sum(parts[1:], parts[0]).mean
    X = block_of(dataset.then(Affine(mean, mean, np.ones_like(mean))), 0, dataset.rows).dense()
    gram = X @ X.T if len(X) < X.shape[1] else X.T @ X
    assert np.linalg.eigvalsh(gram)[-1] / (len(X) - 1) == pytest.approx(variance, rel=1e-4)
    notes = dataset.source.annotations()
    labels = {**notes.sample_coordinates, **notes.feature_coordinates}
    assert list(labels) == dims
    assert all(each.read().shape == each.shape for each in labels.values())

"""Tabulated limits, correct to 12 digits."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streampunct import theory

VALUES = json.loads(Path(__file__).with_name("values.json").read_text())
PROPERTIES = {"gamma": "threshold", "spike": "spike", "zeta": "alignment", "error": "clustering_error"}


def close(expected):
    return pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("row", VALUES["rows"], ids=lambda row: "{c}-{eps}-{snr}-{b}".format(**row))
def test_model(row):
    model = theory.SpikedModel(row["c"], row["eps"], row["snr"], row["b"])
    for key, name in PROPERTIES.items():
        assert getattr(model, name) == close(row[key]), name
    assert model.isolated is row["isolated"]
    assert model.edges.tolist() == close(row["edges"])
    points, density = np.transpose(row["density"])
    assert model.density(points).tolist() == close(density.tolist())
    if row["atom"] is None:
        assert model.atom.mass == 0
    else:
        assert list(model.atom) == close(row["atom"])
    assert theory.subsampling_model(row["c"], row["eps"], row["snr"]).alignment == close(
        row["zeta_subsample"]
    )


def test_all_models_at_once():
    columns = {key: [row[key] for row in VALUES["rows"]] for key in VALUES["rows"][0]}
    model = theory.SpikedModel(columns["c"], columns["eps"], columns["snr"], columns["b"])
    for key, name in PROPERTIES.items():
        assert_allclose(getattr(model, name), columns[key], rtol=1e-8)
    padded = [e if len(e) == 4 else [e[0], np.nan, np.nan, e[1]] for e in columns["edges"]]
    assert_allclose(model.edges, padded, rtol=1e-8)
    points, density = np.transpose(columns["density"])
    assert_allclose(model.density(points), density, rtol=1e-8)


@pytest.mark.parametrize("row", VALUES["pca"], ids=lambda row: "{c_tilde}-{eps}-{sigma2}".format(**row))
def test_pca(row):
    c, eps, strength = row["c_tilde"], row["eps"], row["sigma2"]
    model = theory.pca_model(c, eps, strength)
    assert {
        "c_tilde": c,
        "eps": eps,
        "sigma2": strength,
        "c": model.c,
        "snr": model.snr,
        "sigma2_threshold": theory.pca_threshold(c, eps),
        "zeta": model.alignment,
        "distance2": theory.pca_squared_distance(c, eps, strength),
        "sigma2_threshold_reduced": theory.reduction_threshold(c, eps),
        "zeta_reduced": theory.reduction_alignment(c, eps, strength),
        "distance2_reduced": theory.reduction_squared_distance(c, eps, strength),
    } == close(row)

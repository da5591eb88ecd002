"""What a fit's report and summary say about noise."""

import json

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn import datasets

from streampunct import theory
from streampunct.engine.fit import Job
from streampunct.engine.session import Resources
from streampunct.engine.settings import Settings
from streampunct.engine.summary import summary
from streampunct.theory.detection import Matrix, noise_edge

from .reference import planted

PUNCTURED = {"task": "embed", "method": "punctured", "kernel": "inner", "entries_per_row": 100}
FITS = {
    "pca": {"task": "pca", "kernel": "linear"},
    "pca-punctured": {"task": "pca", "kernel": "linear", "method": "punctured"},
    "embed": {"task": "embed"},
    "embed-uncentred": {"task": "embed", "center": False},
    "embed-poly": {"task": "embed", "kernel": "poly", "method": "exact"},
    "embed-punctured": PUNCTURED,
    "embed-punctured-diagonal": PUNCTURED | {"diagonal": 1},
    "cluster": {"task": "cluster"},
    "cluster-cosine": {"task": "cluster", "kernel": "cosine"},
    "cluster-punctured": {"task": "cluster", "method": "punctured"},
}
NONE = "no eigenvalue stands out"


def fit(X, k=3, **settings):
    result = Job(X, Settings(k=k, **settings), Resources(threads=1)).run()
    json.dumps(result.report, allow_nan=False)
    return result, result.report["noise"], dict(summary(result.report))


def white(n, p):
    return np.random.default_rng(0).standard_normal((n, p))


def classes(n, p, snr):
    X, v = planted(np.random.default_rng(0), n, p, snr)
    return X @ np.linalg.qr(white(p, p))[0], v


@pytest.mark.parametrize("shape", [(600, 50), (200, 300)])
@pytest.mark.parametrize("name", FITS)
def test_pure_noise_is_called_noise(name, shape):
    _, noise, lines = fit(white(*shape), **FITS[name])
    assert noise["verdict"] == NONE
    assert NONE in lines["Noise"]


@pytest.mark.parametrize("task", ["embed", "cluster"])
def test_pure_noise_on_the_landmark_route(task):
    result, noise, _ = fit(white(5000, 40), task=task)
    assert (result.report["route"], noise["verdict"]) == ("refined", NONE)


@pytest.mark.parametrize("name", FITS)
def test_a_planted_signal_stands_out_alone(name):
    _, noise, lines = fit(classes(600, 50, 3)[0], **FITS[name])
    assert [verdict for verdict in noise["stands_out"] if verdict is not None][:2] == [True, False]
    assert "above white noise" in lines["Noise"]


@pytest.mark.parametrize("name", ["pca", "embed", "cluster", "embed-punctured", "pca-punctured"])
@pytest.mark.parametrize("data", ["iris", "wine", "digits", "moons"])
def test_structured_data_is_not_called_noise(data, name):
    X = (
        datasets.make_moons(300, random_state=0)[0]
        if data == "moons"
        else getattr(datasets, f"load_{data}")().data
    )
    _, noise, lines = fit(X[:600], k=2, **FITS[name])
    assert False not in noise["stands_out"]
    assert NONE not in lines.get("Noise", "")


@pytest.mark.parametrize(("snr", "scale"), [(4, 1e-6), (40, 1e6)])
def test_the_prediction_is_met_on_the_users_scale(snr, scale):
    X, v = classes(3000, 60, snr)
    result, noise, lines = fit(scale * X, **PUNCTURED)
    report, vector = result.report, result.arrays["eigenvectors"][:][:, 0]
    assert noise["stands_out"] == [True, False, False]  # though the signal lifts the noise around it
    assert noise["snr"] == [pytest.approx(snr, rel=0.1), None, None]
    assert noise["alignment"][0] == pytest.approx((vector @ v) ** 2, abs=0.02)
    wrong = np.mean(vector * v * np.sign(vector @ v) < 0)
    assert noise["clustering_error"][0] == pytest.approx(wrong, abs=0.01)
    assert noise["edge"] < report["eigenvalues"][1] < noise["bar"]
    assert report["punctured_eigenvalues"][:3] == pytest.approx(report["eigenvalues"], rel=1e-5)
    assert "alignment" in lines["Predicted"]


def test_punctured_pca_predicts_its_component():
    rng, n, p = np.random.default_rng(0), 400, 800
    v = rng.choice([-1, 1], p) / np.sqrt(p)
    X = white(n, p) + 3 * np.outer(rng.choice([-1, 1], n), v)
    result, noise, _ = fit(X, k=1, task="pca", kernel="linear", method="punctured", eps=0.3)
    assert noise["snr"] == [pytest.approx(9, rel=0.15)]
    assert noise["alignment"][0] == pytest.approx((result.arrays["components"][0] @ v) ** 2, abs=0.04)
    assert noise["clustering_error"] is None


@pytest.mark.parametrize(
    ("change", "settings", "word"),
    [
        (None, {"mask": "tiled"}, "tiled"),
        (None, {"kernel": "rbf"}, "not linear"),
        (None, {"entries_per_row": 20}, "too few"),
        (lambda X: X + 5, {"center": False}, "not centred"),
        (lambda X: X * np.geomspace(1, 30, 100), {}, "not white"),
        (lambda X: lfilter([1], [1, -0.8], X), {}, "not white"),
        (np.ones_like, {}, "vary"),
    ],
)
def test_a_broken_assumption_gives_its_reason_and_no_number(change, settings, word):
    X = classes(1200, 100, 4)[0]
    _, noise, lines = fit(change(X) if change else X, **PUNCTURED | settings)
    assert word in noise["reason"]
    assert word in lines["Noise"]
    assert [noise[name] for name in ("edge", "bar", "snr", "alignment", "clustering_error")] == [None] * 5


@pytest.mark.parametrize("p", [2, 1000, 10**9])
@pytest.mark.parametrize("eps", [1e-4, 0.1, 1])
def test_the_edge_is_the_limits(p, eps):
    edge, bar = noise_edge(Matrix(10**6, p, eps, 1), np.zeros(0), np.zeros(0))
    assert edge == pytest.approx(theory.SpikedModel(p / 10**6, eps, 0, 1).spike / eps, rel=1e-9)
    assert bar > edge

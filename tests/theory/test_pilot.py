"""Choosing eps for a target error."""

import numpy as np
import pytest

from streampunct import InputError, PuncturedKernel, SpectralClustering, theory
from streampunct.engine.summary import summary

from .reference import planted


def classes(n, p, snr):
    return planted(np.random.default_rng(0), n, p, snr)


def fit(X, **given):
    settings = {"n_clusters": 2, "affinity": "inner", "method": "punctured", "target_error": 0.05}
    return SpectralClustering(**settings | given, n_jobs=1).fit(X)


def test_the_report_records_the_choice():
    X, _ = classes(2000, 200, 4)
    report = fit(7 * X).report_
    pilot = report["pilot"]
    assert pilot["target_error"] == report["settings"]["target_error"] == 0.05
    assert pilot["snr"] == pytest.approx(4, rel=0.1)
    assert pilot["least_eps"] == pytest.approx(
        theory.smallest_eps(0.1, pilot["snr"], target_error=0.05, n=2000)
    )
    assert pilot["least_eps"] < pilot["eps"] == report["mask"]["eps"] < 1.4 * pilot["least_eps"]
    assert "entries per row" in dict(summary(report))["Pilot"]
    assert PuncturedKernel(7 * X, kernel="inner", target_error=0.05).eps == pytest.approx(pilot["eps"])


def test_all_rows_are_asked_if_the_sample_shows_nothing(monkeypatch):
    monkeypatch.setattr("streampunct.engine.survey.sample_size", lambda data: 64)
    X, v = classes(3000, 300, 1.5)
    model = fit(X, target_error=0.2)
    assert model.report_["pilot"]["rows"] == 3000
    wrong = np.mean(model.labels_ != (v > 0))
    assert min(wrong, 1 - wrong) < 0.21


@pytest.mark.parametrize(
    ("snr", "given", "words"),
    [
        (0, {}, "no eigenvalue"),
        (1, {}, "No eps reaches.*best error"),
        (5, {"affinity": "rbf"}, "--kernel inner"),
        (5, {"mask": "tiled"}, "Bernoulli"),
        (5, {"n_clusters": 3}, "two classes"),
    ],
)
def test_refusals(snr, given, words):
    with pytest.raises(InputError, match=words):
        fit(classes(1000, 50, snr)[0], **given)


def test_data_outside_the_model_is_refused():
    X = classes(2000, 50, 0)[0]
    with pytest.raises(InputError, match="not white"):
        fit(X * np.geomspace(1, 30, 50))
    with pytest.raises(InputError, match="two equal classes"):
        fit(X * np.r_[4, np.ones(49)])
    with pytest.raises(InputError, match="not centred"):
        fit(X + 3, center=False)

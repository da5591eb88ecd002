"""The scout saves a pass, and nothing rests on its guess."""

import naive
import numpy as np
import pytest
from support import estimator, store

from streampunct import InputError
from streampunct.data.opening import open_dataset
from streampunct.engine import prepare

OPTIONS = {"memory": "64MiB", "n_jobs": 1}


@pytest.fixture(autouse=True)
def _as_though_large(monkeypatch):
    for module in ("survey", "prepare", "plan"):
        monkeypatch.setattr(f"streampunct.engine.{module}.sample_size", lambda data: 1024)
        monkeypatch.setattr(f"streampunct.engine.{module}.keeps_all", lambda runtime, data: False)
    monkeypatch.setattr("streampunct.engine.linear.route", lambda *_: "krylov")
    monkeypatch.setattr("streampunct.engine.prepare.route", lambda *_: "krylov")
    monkeypatch.setattr("streampunct.engine.linear._CHEAP_VALUES", 0)


def rows(sizes=(6000, 4000, 2400)):
    return naive.blobs(list(sizes), 300, separation=10, shuffle=False)[0]


def fitted(task, k, X, tmp_path, **options):
    return estimator(task, k, **OPTIONS, **options).fit(
        store(tmp_path / "X", X, (100, 300), compressors=None)
    )


@pytest.mark.parametrize("case", ["plain", "offset", "standardize", "weights", "missing", "constant"])
def test_pca_is_exact_after_any_preparation(case, tmp_path):
    X, options = rows(), {}
    X += 10_000 * (case == "offset")
    X[:, 0] *= case != "constant"
    prepared = X.astype(np.float64)
    if case == "standardize":
        options["standardize"], prepared = True, prepared / prepared.std(axis=0)
    if case == "weights":
        options["feature_weights"] = np.linspace(0, 2, 300)
        prepared *= options["feature_weights"]
    if case == "missing":
        X[::7, ::5], options["missing"] = np.nan, np.nan
        prepared = np.where(np.isnan(X), np.nanmean(X, axis=0), X).astype(np.float64)
    model = fitted("pca", 2, X, tmp_path, **options)
    np.testing.assert_allclose(model.explained_variance_, naive.pca(prepared, 2)[0], rtol=1e-3)
    scores = np.asarray(model._result.arrays["embedding"])
    np.testing.assert_allclose(scores, (prepared - prepared.mean(axis=0)) @ model.components_.T, atol=2e-3)
    assert 2 < model.report_["passes"] < (3.2 if case == "missing" else 2.2)


@pytest.mark.parametrize("task", ["pca", "embed"])
def test_a_class_that_the_scout_never_meets(task, tmp_path, monkeypatch):
    X, scout = rows(), prepare.scout
    X[-100:, 7] += 25

    def first_rows_only(runtime, data, *arguments):
        return scout(runtime, open_dataset(X[:12_000]), *arguments)

    monkeypatch.setattr(prepare, "scout", first_rows_only)
    model = fitted(task, 3, X, tmp_path)
    scores = np.asarray(model._result.arrays["embedding"])[:, 2]
    assert scores[-100:].min() > 2 * np.abs(scores[:-100]).mean()


def test_clustering_takes_two_passes(tmp_path):
    model = fitted("cluster", 3, rows(), tmp_path)
    assert model.report_["cluster_sizes"] == [6000, 4000, 2400] and 2 < model.report_["passes"] < 2.2


def test_nan_is_named_even_if_the_scout_meets_it_first(tmp_path):
    X = rows()
    X[50::100, 3] = np.nan
    with pytest.raises(InputError, match="row 50, column 3"):
        fitted("pca", 2, X, tmp_path)

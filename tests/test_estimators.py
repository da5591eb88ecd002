"""The estimators as citizens of scikit-learn, and their saved forms."""

import copy
import inspect
import pickle
import shutil

import anndata
import naive
import numpy as np
import pandas as pd
import pytest
import sklearn.decomposition
import xarray
import zarr
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import contents, estimator, fitted_output, output, store

from streampunct import PCA, InputError, KernelPCA, SpectralClustering, load

TASKS = ["embed", "cluster", "pca"]
X, CLASSES = naive.blobs([150, 100, 80], 12, separation=7)


@parametrize_with_checks([KernelPCA(), SpectralClustering(3), PCA()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "cosine"])
def test_kernel_pca_stands_in_for_scikit_learn_s(kernel):
    ours = KernelPCA(2, kernel=kernel)
    scores = ours.fit_transform(X[:300])
    theirs = sklearn.decomposition.KernelPCA(2, kernel=kernel, gamma=ours.gamma_, eigen_solver="dense")
    assert naive.distance(scores, theirs.fit_transform(X[:300].astype(np.float64))) < 1e-3
    assert naive.distance(ours.transform(X[300:]), theirs.transform(X[300:])) < 1e-3
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=1e-5)


@pytest.mark.parametrize(
    ("steps", "grid", "scoring"),
    [
        ([KernelPCA(), LogisticRegression()], {"kernelpca__n_components": np.array([1, 2])}, None),
        ([PCA(), LogisticRegression()], {"pca__n_components": [1, 2]}, None),
        ([SpectralClustering()], {"spectralclustering__n_clusters": [2, 3]}, "adjusted_rand_score"),
    ],
    ids=TASKS,
)
def test_a_grid_search_over_a_pipeline(steps, grid, scoring):
    pipeline = make_pipeline(StandardScaler(), *steps)
    search = GridSearchCV(pipeline, grid, scoring=scoring, cv=2, error_score="raise").fit(X, CLASSES)
    assert search.best_index_ == 1
    assert adjusted_rand_score(CLASSES, search.predict(X)) > 0.95


@pytest.mark.parametrize(
    ("task", "kernel"),
    [
        ("embed", "rbf"),
        ("embed", "poly"),
        ("embed", "cosine"),
        ("cluster", "rbf"),
        ("cluster", "inner"),
        ("pca", 0),
    ],
)
@pytest.mark.parametrize("double", [False, True], ids=["float32", "float64"])
def test_copies_need_no_training_data_and_change_nothing(
    task, kernel, method, double, tmp_path, out, monkeypatch
):
    monkeypatch.setattr("streampunct.engine.prepare._tiny", lambda *_: double)
    path = store(tmp_path / "X", X)
    model = estimator(task, 3, method=method, **({"kernel": kernel} if kernel else {})).fit(path)
    expected = output(model, X[:40] + 0.5)
    model.save(out)
    shutil.rmtree(path)
    for other in (load(out), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert type(other) is type(model)
        np.testing.assert_array_equal(output(other, X[:40] + 0.5), expected, strict=True)
        assert other.report_ == model.report_
        for name in (name for name in vars(model) if name.endswith("_") and name != "report_"):
            np.testing.assert_array_equal(getattr(other, name), getattr(model, name), strict=True)


@pytest.mark.parametrize("task", TASKS)
def test_a_loaded_model_is_saved_again_and_refits_alike(task, tmp_path, out):
    model = estimator(
        task, 3, standardize=True, missing=np.nan, feature_weights=np.arange(1, 13), random_state=7
    )
    expected = fitted_output(model, X)
    model.save(out)
    load(out).save(out, overwrite=True)
    np.testing.assert_array_equal(output(load(str(out)), X), output(model, X))
    np.testing.assert_allclose(fitted_output(clone(load(out)), X), expected, atol=1e-5)


def test_a_model_too_large_to_load_whole_can_replace_its_own_store(out):
    rows = naive.spiked(200_000, 4)
    PCA(3).fit(rows).save(out)
    expected = zarr.open_array(out, path="embedding")[...]
    load(out, memory="8MiB").save(out, overwrite=True)
    np.testing.assert_array_equal(zarr.open_array(out, path="embedding"), expected)


def test_a_model_fitted_on_a_store_outlives_it_names_and_all(tmp_path, out):
    path, names = tmp_path / "named.zarr", np.arange(len(X)) + 1000
    xarray.Dataset({"X": (("cell", "gene"), X)}, {"cell": names}).to_zarr(path, consolidated=False)
    model = PCA(2).fit(path)
    shutil.rmtree(path)
    pickle.loads(pickle.dumps(model)).save(out)
    np.testing.assert_array_equal(xarray.open_zarr(out)["cell"], names)


def test_a_model_fitted_on_an_hdf5_file_pickles(tmp_path):
    anndata.AnnData(X).write_h5ad(tmp_path / "cells.h5ad")
    model = PCA(2).fit(tmp_path / "cells.h5ad")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X), model.transform(X))


def test_a_model_fitted_on_a_named_array_takes_rows_in_memory(tmp_path):
    zarr.open_group(tmp_path / "group", mode="w").create_array("counts", data=X)
    model = PCA(2, array="counts")
    scores = model.fit_transform(tmp_path / "group")
    assert naive.distance(model.transform(X), scores) < 1e-5


def test_saving_never_replaces_what_is_not_a_result(tmp_path, out, data):
    model = PCA(2).fit(data)
    model.save(out)
    before = contents(tmp_path)
    for target, overwrite in [(out, False), (data, True), (tmp_path, True)]:
        with pytest.raises(InputError):
            model.save(target, overwrite=overwrite)
    assert contents(tmp_path) == before


def test_saving_never_writes_inside_the_training_store(tmp_path, data):
    model, before = PCA(2).fit(data), contents(tmp_path)
    with pytest.raises(InputError):
        model.save(f"{data}/model.zarr")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("task", TASKS)
def test_runs_repeat_and_leave_their_input_and_global_state_alone(task, method):
    rows, state = X.copy(), np.random.get_state()[1].copy()
    model = estimator(task, 3, method=method, standardize=True)
    first = fitted_output(model, rows).copy()
    fitted_output(model, rows[:100, :5])
    np.testing.assert_array_equal(fitted_output(model, rows), first)
    np.testing.assert_array_equal(rows, X)
    np.testing.assert_array_equal(np.random.get_state()[1], state)


@pytest.mark.parametrize("task", TASKS)
def test_a_model_shares_no_memory_with_the_caller(task, method):
    rows = X.astype(np.float64)
    model = estimator(task, method=method).fit(rows)
    expected = output(model, X)
    rows[:] = 0
    np.testing.assert_array_equal(output(model, X), expected)


def test_the_seed_reaches_the_mask():
    def vectors(seed):
        return KernelPCA(method="punctured", eps=0.3, random_state=seed).fit(X).eigenvectors_

    assert naive.distance(vectors(1), vectors(2)) > 0.01
    assert naive.distance(vectors(2**32 + 1), vectors(1)) > 0.01
    np.testing.assert_array_equal(vectors(np.int64(1)), vectors(1))
    np.testing.assert_array_equal(vectors(np.random.RandomState(3)), vectors(np.random.RandomState(3)))


@pytest.mark.parametrize("kind", [KernelPCA, PCA])
def test_data_frames_keep_their_names(kind):
    frame = pd.DataFrame(X, [f"row{at}" for at in range(len(X))], [f"column{at}" for at in range(12)])
    model = kind(2).set_output(transform="pandas")
    scores = model.fit_transform(frame)
    assert list(scores.index) == list(frame.index)
    assert list(scores.columns) == [f"{kind.__name__.lower()}{at}" for at in range(2)]
    assert list(model.feature_names_in_) == list(frame.columns)
    with pytest.raises(ValueError, match="order"):
        model.transform(frame.iloc[:, ::-1])


def test_a_loaded_model_still_notices_columns_out_of_order(out):
    frame = pd.DataFrame(X, columns=[f"column{at}" for at in range(12)])
    model = PCA(2).fit(frame)
    model.save(out)
    np.testing.assert_array_equal(load(out).transform(frame), model.transform(frame))
    with pytest.raises(ValueError, match="order"):
        load(out).transform(frame.iloc[:, ::-1])


@pytest.mark.parametrize("task", TASKS)
def test_new_rows_are_checked(task, out):
    model = estimator(task)
    for use in (lambda: output(model, X), lambda: model.save(out)):
        with pytest.raises(NotFittedError):
            use()
    model.fit(X)
    with pytest.raises(InputError, match="11 features"):
        output(model, X[:, 1:])
    for bad in (np.nan, np.inf):
        rows = X.copy()
        rows[321, 4] = bad
        with pytest.raises(InputError, match="row 321, column 4"):
            output(model, rows)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_components", value) for value in (0, -1, 1.5, "2", True, None)],
        *[("kernel", value) for value in ("precomputed", None, np.dot)],
        *[("gamma", value) for value in (0, -1, np.nan, "scale")],
        *[("eps", value) for value in (0, 1.01, "0.1")],
        ("random_state", -1),
        *[("n_jobs", value) for value in (0, 1.5)],
        *[("feature_weights", value) for value in ([1, 2], np.zeros(12), np.full(12, np.nan), "absent")],
        *[
            ("degree", 2.5),
            ("coef0", np.inf),
            ("method", "fast"),
            ("mask", "dense"),
            ("diagonal", 2),
            ("tol", 0),
        ],
        *[("center", "no"), ("sample_axis", 2), ("missing", "NA"), ("normalize_rows", 0), ("memory", "lots")],
        *[("array", 3), ("scratch", "no such folder"), ("entries_per_row", 0)],
    ],
    ids=lambda value: getattr(value, "__name__", str(value)[:16]),
)
def test_bad_parameters_are_named_by_fit(name, value):
    model = KernelPCA(**{name: value})
    with pytest.raises(InputError, match=name.replace("_", "[-_]")):
        model.fit(X)
    with pytest.raises(NotFittedError):
        model.transform(X)


@pytest.mark.parametrize("kind", [KernelPCA, SpectralClustering, PCA])
def test_every_parameter_is_documented(kind):
    assert [name for name in inspect.signature(kind).parameters if name not in kind.__doc__] == []


def test_python_is_quiet_by_default(capfd):
    SpectralClustering(3).fit(X).predict(X)
    assert capfd.readouterr() == ("", "")

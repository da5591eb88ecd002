"""Small budgets give the same results, clean up after themselves, and are refused only with a remedy."""

import gc
import pickle
import re
import shutil

import naive
import numpy as np
import pytest
import zarr
from support import contents, estimator, fitted_output, invoke, output, refusal, run, store

from streampunct import PCA, BudgetError, InputError, KernelPCA, load

TASKS = ["embed", "cluster", "pca"]


def needed(message):
    return re.search(r"needs .*?(\d+MiB)", str(message))[1]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rows = naive.blobs([4500, 3000, 1500], 400, separation=9)[0]
    return store(tmp_path_factory.mktemp("budgets") / "X", rows, (500, 400), compressors=None)


@pytest.mark.parametrize("method", ["auto", "punctured"])
@pytest.mark.parametrize("task", TASKS)
def test_data_beyond_the_budget(task, method, path, scratch, spills):
    options = {"k": 3 if task == "cluster" else 2, "method": method, "entries_per_row": 100}
    expected = fitted_output(estimator(task, **options), path)
    assert not spills
    model = estimator(task, memory="20MiB", scratch=scratch, **options)
    found = fitted_output(model, path)
    assert np.linalg.norm(found - expected) <= (0.05 if method == "auto" else 1e-3) * np.linalg.norm(expected)
    assert all(scratch in file.parents for file in spills)
    assert not list(scratch.iterdir())


def test_vectors_beyond_the_budget_are_lazy_and_unchanged(scratch, spills, out):
    X = naive.blobs([25_000, 25_000], 2, separation=20)[0].astype(np.float64)
    options = {"kernel": "inner", "method": "punctured", "entries_per_row": 16, "n_jobs": 2}
    expected = KernelPCA(1, **options).fit(X)
    model = KernelPCA(1, memory="4200KiB", scratch=scratch, **options).fit(X)
    assert spills and not isinstance(model.eigenvectors_, np.ndarray)
    np.testing.assert_allclose(model.eigenvalues_, expected.eigenvalues_, rtol=1e-5)
    assert naive.distance(model.eigenvectors_, expected.eigenvectors_) < 1e-3
    assert naive.distance(model.transform(X), expected.transform(X)) < 1e-3
    model.save(out)
    np.testing.assert_array_equal(load(out, memory="1MiB").eigenvectors_[-9:], model.eigenvectors_[-9:])
    del model
    gc.collect()
    assert not list(scratch.iterdir())


def test_a_model_with_lazy_results_pickles():
    X = naive.spiked(400_000, 4)
    model = PCA(3, memory="8MiB")
    assert not isinstance(model.fit_transform(X), np.ndarray)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X[:9]), model.transform(X[:9]))


def test_chunks_that_span_more_rows_than_fit(tmp_path, scratch):
    X = naive.spiked(20_000, 200)
    model = PCA(3, memory="16MiB", scratch=scratch).fit(store(tmp_path / "X", X, (20_000, 5)))
    np.testing.assert_allclose(model.explained_variance_, PCA(3).fit(X).explained_variance_, rtol=1e-4)
    assert not list(scratch.iterdir())


def test_commands_clean_up_whether_they_finish_or_not(path, tmp_path, scratch, spills, out):
    options = ["-k", 2, "--memory", "336MiB", "--scratch", scratch, "--overwrite"]
    run("embed", path, out, "--method", "punctured", *options)
    assert spills and not list(scratch.iterdir())
    damaged = zarr.open_array(shutil.copytree(path, tmp_path / "damaged"))
    damaged[-1, -1] = np.nan
    spills.clear()
    refusal("embed", tmp_path / "damaged", out, *options)
    gc.collect()
    assert spills and not list(scratch.iterdir())


@pytest.mark.parametrize("method", ["auto", "punctured"])
@pytest.mark.parametrize("task", TASKS)
def test_the_budget_that_a_refusal_names_is_enough(task, method, path, out):
    arguments = [task, path, out, "-k", 2, "--method", method, "--memory"]
    assert run(*arguments, needed(refusal(*arguments, "100MiB")))["converged"]


def test_the_budget_that_python_is_told_is_enough():
    X = naive.spiked(300, 3000, (30, 20))
    with pytest.raises(BudgetError) as refused:
        PCA(2, memory="1MiB").fit(X)
    model = PCA(2, memory=needed(refused.value)).fit(X)
    assert len(output(model, X)) == 300


@pytest.mark.parametrize("line", ["embed -k 40", "embed -k 2 --method punctured --mask tiled", "pca -k 100"])
def test_a_job_that_cannot_fit_is_refused_by_its_plan(line, tmp_path, out):
    task, *options = line.split()
    X = np.random.default_rng(0).integers(3, size=(4200, 2000), dtype=np.int8)
    arguments = [
        task,
        store(tmp_path / "X", X, (300, 2000), compressors=None),
        out,
        *options,
        "--memory",
        "328MiB",
    ]
    assert invoke(*arguments).exit_code == invoke(*arguments, "--dry-run").exit_code == 2


def test_a_job_beyond_the_disk_is_refused_before_it_starts(tmp_path, out, scratch):
    zarr.create_array(tmp_path / "X", shape=(10**9, 4), chunks=(10**5, 4), dtype="f4", fill_value=np.nan)
    before = contents(tmp_path)
    options = ["--method", "punctured", "--eps", 0.01, "--scratch", scratch]
    assert re.search(
        r"needs .*B of disk.*--scratch", refusal("embed", tmp_path / "X", out, "-k", 1, *options)
    )
    with pytest.raises(InputError, match="disk"):
        KernelPCA(1, method="punctured", eps=0.01).fit(tmp_path / "X")
    assert contents(tmp_path) == before


def test_a_result_beyond_its_own_disk_is_refused_before_it_starts(path, tmp_path, monkeypatch):
    (full := tmp_path / "full").mkdir()
    usage = shutil.disk_usage

    def nearly_full(folder):
        return usage(folder)._replace(free=10_000) if str(full) in str(folder) else usage(folder)

    monkeypatch.setattr(shutil, "disk_usage", nearly_full)
    assert "disk" in refusal("pca", path, full / "out.zarr", "-k", 2)
    assert run("pca", path, full / "out.zarr", "-k", 2, "--dry-run")["output"] > 10_000


def test_scratch_goes_even_if_a_library_leaves_the_run_in_a_cycle(path, scratch, spills, out, monkeypatch):
    from streampunct.engine.fit import Job

    def leaky(job, plan=Job.plan):
        cycle = [job]
        cycle.append(cycle)
        return plan(job)

    monkeypatch.setattr(Job, "plan", leaky)
    gc.disable()
    try:
        PCA(2, memory="20MiB", scratch=scratch).fit(path)
        assert spills and not list(scratch.iterdir())
        run("embed", path, out, "-k", 2, "--method", "punctured", "--memory", "336MiB", "--scratch", scratch)
        assert not list(scratch.iterdir())
    finally:
        gc.enable()

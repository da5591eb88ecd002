"""Threads, whole processes, and their memory as seen from outside."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pytest
import threadpoolctl
from support import COMMAND, estimator, fitted_output, read, refusal, run, start, strict_json

from streampunct import theory

TASKS = ["embed", "cluster", "pca"]
X = naive.blobs([500, 400, 300], 80, separation=8)[0]
# A child's peak counts the pages it shared with its parent, so the parent must be small.
MEASURE = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and resource usage")


def measured(*arguments, mebibytes):
    """The report of a command, whose peak memory must be within the budget and as reported."""
    command = [*COMMAND, *map(str, arguments), "--memory", f"{mebibytes}MiB", "--json"]
    done = subprocess.run([sys.executable, "-c", MEASURE, *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    text, peak = done.stdout.splitlines()
    report, peak = strict_json(text), int(peak) * (1 if sys.platform == "darwin" else 1024)
    assert peak <= mebibytes * 2**20
    assert report.get("peak_memory", peak) == pytest.approx(peak, rel=0.05)
    return report


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """More bytes than the budget leaves for data."""
    path = tmp_path_factory.mktemp("planted") / "planted.zarr"
    measured("generate", path, "--n", 50_000, "--p", 512, "--snr", 4, mebibytes=384)
    return path


@pytest.mark.parametrize("task", TASKS)
def test_one_thread_eight_threads_and_two_fits_at_once(task, method):
    def fit(threads):
        return fitted_output(estimator(task, 2, method=method, n_jobs=threads), X)

    expected = fit(1)
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(fit, [8, -1]):
            assert np.linalg.norm(found - expected) <= 1e-3 * np.linalg.norm(expected)


def test_the_caller_s_blas_gets_its_threads_back():
    with threadpoolctl.threadpool_limits(2, "blas"):
        blas = threadpoolctl.ThreadpoolController().select(user_api="blas")
        before = blas.info()
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda task: estimator(task).fit(X[:200]), TASKS))
        assert blas.info() == before


@posix
@pytest.mark.slow
@pytest.mark.parametrize("mask", ["bernoulli", "tiled"])
def test_the_paper_s_method_stays_in_its_budget_and_meets_its_theory(mask, planted, out, scratch):
    options = ["--method", "punctured", "--kernel", "inner", "--entries-per-row", 192, "--mask", mask]
    report = measured("embed", planted, out, "-k", 1, *options, "--scratch", scratch, mebibytes=384)
    classes = 2 * read(planted, "labels") - 1
    predicted = theory.SpikedModel(512 / 5e4, 192 / 5e4, 4, diagonal=0).alignment
    assert (read(out, "eigenvectors")[:, 0] @ classes) ** 2 / 5e4 == pytest.approx(predicted, abs=0.03)
    assert report["entries"] >= 0.95 * 96 * 5e4
    assert not list(scratch.iterdir())


@posix
@pytest.mark.slow
def test_the_default_and_apply_stay_in_their_budget(planted, out, tmp_path):
    assert measured("cluster", planted, out, "-k", 2, mebibytes=384)["passes"] < 6
    measured("apply", out, planted, tmp_path / "applied", mebibytes=384)
    labels = read(out, "labels")
    # The true means misplace 2.3% of the rows.
    assert abs((labels == read(planted, "labels")).mean() - 0.5) > 0.47
    assert (read(tmp_path / "applied", "labels") == labels).mean() > 0.995


@posix
@pytest.mark.slow
def test_pca_stays_in_its_budget_with_many_threads(planted, out):
    report = measured("pca", planted, out, "-k", 4, "--threads", 16, mebibytes=384)
    assert report["eigenvalues"][0] == pytest.approx(5, rel=0.02)


@posix
@pytest.mark.slow
def test_solver_vectors_beyond_the_budget(tmp_path, out):
    run("generate", path := tmp_path / "X", "--n", 150_000, "--p", 2, "--snr", 400)
    options = ["-k", 1, "--method", "punctured", "--kernel", "inner", "--entries-per-row", 16]
    measured("embed", path, out, *options, mebibytes=332)
    run("embed", path, tmp_path / "free", *options)
    assert naive.distance(read(out, "eigenvectors"), read(tmp_path / "free", "eigenvectors")) < 1e-3


@posix
@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_stopped_run_keeps_the_earlier_result_and_leaves_nothing_for_long(
    name, planted, data, out, scratch
):
    run("pca", data, out, "-k", 2)
    expected, options = read(out, "embedding"), ["--overwrite", "--scratch", scratch]
    with start("embed", planted, out, "--method", "exact", "--memory", "360MiB", *options) as process:
        try:
            while process.poll() is None and not list(scratch.glob("*/1")):
                time.sleep(0.01)
            assert "Another run" in refusal("pca", data, out, "-k", 2, *options)
            process.send_signal(getattr(signal, name))
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode not in (0, 2, 3) and "Traceback" not in errors
    np.testing.assert_array_equal(read(out, "embedding"), expected)
    assert name == "SIGKILL" or not list(scratch.iterdir())
    run("pca", data, out, "-k", 2, *options)
    assert sorted(path.name for path in out.parent.iterdir()) == ["data.zarr", "out.zarr", "scratch"]
    assert not list(scratch.iterdir())


@pytest.mark.slow
def test_processes_with_a_cold_or_unwritable_compile_cache(data, tmp_path):
    # Permissions would not stop a superuser, but a file in the folder's place does.
    (tmp_path / "file").touch()
    cold = {"NUMBA_CACHE_DIR": tmp_path / "cache"}
    unwritable = {
        "NUMBA_CACHE_DIR": tmp_path / "file",
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    options = ["-k", 2, "--method", "punctured", "--eps", 0.5]
    processes = [
        start("embed", data, tmp_path / str(at), *options, **environment)
        for at, environment in enumerate([cold, cold, unwritable])
    ]
    errors = [process.communicate(timeout=300)[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0, 0], errors
    assert list(tmp_path.glob("cache/**/*.nbi"))
    run("embed", data, tmp_path / "warm", *options)
    for name in "012":
        np.testing.assert_array_equal(
            read(tmp_path / name, "embedding"), read(tmp_path / "warm", "embedding")
        )


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names are always Unicode")
@pytest.mark.parametrize(
    ("environment", "status", "said"),
    [
        ({"PYTHONIOENCODING": "cp1252"}, 0, r"\u57ce"),
        ({"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}, 2, "PYTHONUTF8=1"),
    ],
)
def test_names_beyond_the_system_s_encoding(environment, status, said, tmp_path, out):
    (table := tmp_path / "table.csv").write_text("id,城市,x\na,Oslo,1\nb,Lyon,2\n", "utf-8")
    with start("convert", table, out, **environment) as process:
        text = "".join(process.communicate())
    assert (process.returncode, out.exists()) == (status, not status)
    assert said in text

"""Separately started workers give the local result, whatever happens to them."""

import gc
import pickle
import shutil
import threading
import time

import naive
import numpy as np
import pytest
from servers import Cluster
from sklearn.base import clone
from support import estimator, fitted_output, read, refusal, run

from streampunct import PCA, InputError, KernelPCA, PuncturedKernel, leading_eigenpairs
from streampunct.runtime.cluster.dispatch import Dispatcher

pytestmark = pytest.mark.slow
PAPER = ["--method", "punctured", "--entries-per-row", 200]


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(started):
    started.refill()
    return started


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    path = tmp_path_factory.mktemp("planted") / "X"
    run("generate", path, "--n", 20_000, "--p", 256, "--classes", 3, "--snr", 6)
    return path


def assert_same(task, a, b):
    if task == "cluster":
        assert (read(a, "labels") == read(b, "labels")).mean() > 0.999
    else:
        assert naive.distance(read(a, "embedding"), read(b, "embedding")) < 1e-3


@pytest.mark.parametrize(
    "options", [[], PAPER, [*PAPER, "--mask", "tiled"]], ids=["auto", "bernoulli", "tiled"]
)
@pytest.mark.parametrize("task", ["embed", "cluster", "pca"])
def test_each_command_and_method(task, options, cluster, planted, tmp_path):
    options = ["-k", 3 if task == "cluster" else 2, *options]
    run(task, planted, tmp_path / "local", *options)
    run(task, planted, tmp_path / "remote", *options, "--scheduler", cluster.address)
    assert_same(task, tmp_path / "local", tmp_path / "remote")


def test_generate_and_apply(cluster, planted, tmp_path, out):
    remote = ["--scheduler", cluster.address]
    run("generate", tmp_path / "X", "--n", 20_000, "--p", 256, "--classes", 3, "--snr", 6, *remote)
    np.testing.assert_array_equal(read(tmp_path / "X", "X"), read(planted, "X"))
    run("pca", planted, out, "-k", 2)
    run("apply", out, planted, tmp_path / "applied", *remote)
    assert_same("pca", out, tmp_path / "applied")


@pytest.mark.parametrize("task", ["embed", "cluster", "pca"])
def test_estimators_on_an_array_in_memory(task, cluster):
    X = naive.blobs([300, 200, 100], 30, separation=9)[0]
    expected = fitted_output(estimator(task, method="exact"), X)
    model = clone(estimator(task, method="exact", client=cluster.client))
    np.testing.assert_allclose(fitted_output(model, X), expected, atol=1e-3)
    assert hasattr(pickle.loads(pickle.dumps(model)), "report_")


def test_the_operator(cluster):
    X = naive.spiked(800, 40)
    local, remote = (PuncturedKernel(X, 0.2, client=client) for client in (False, cluster.client))
    np.testing.assert_allclose(remote.tocsr().toarray(), local.tocsr().toarray(), atol=1e-6)
    np.testing.assert_allclose(
        leading_eigenpairs(remote, 2).values, leading_eigenpairs(local, 2).values, rtol=1e-4
    )


def test_the_active_client_is_used_and_carries_no_rows(cluster, planted, monkeypatch):
    from distributed import Client

    sizes, result = [], Dispatcher._result

    def measured(self, future, worker):
        sizes.append(len(pickle.dumps(answer := result(self, future, worker))))
        return answer

    monkeypatch.setattr(Dispatcher, "_result", measured)
    with Client(cluster.address):
        PCA(2).fit(planted)
    assert 0 < sum(sizes) < read(planted, "X").nbytes / 4


@pytest.mark.parametrize(
    ("options", "moments"),
    [([], [0.1]), ([], [0.8]), (PAPER, ["evaluating"]), (PAPER, [0.5]), (PAPER, [0.98])],
)
def test_a_killed_worker(options, moments, cluster, planted, tmp_path, monkeypatch):
    batches, drive, plan = [], Dispatcher.drive, []

    def watched(self, jobs, done):
        batches.append(b"_evaluate_stages" in jobs[0].batch.common.blob)
        if plan and len(batches) == plan[0]:
            threading.Timer(0.01, cluster.workers[0].kill).start()
        drive(self, jobs, done)

    monkeypatch.setattr(Dispatcher, "drive", watched)
    options = ["-k", 2, *options, "--scheduler", cluster.address]
    run("embed", planted, tmp_path / "calm", *options)
    plan += [batches.index(True) + 1 if at == "evaluating" else int(at * len(batches)) + 1 for at in moments]
    batches.clear()
    run("embed", planted, tmp_path / "troubled", *options)
    assert cluster.workers[0].wait(5) != 0
    assert_same("embed", tmp_path / "calm", tmp_path / "troubled")


def test_workers_spill_to_their_own_scratch_and_clean_it(cluster, planted, tmp_path):
    options = ["-k", 2, *PAPER]
    run("embed", planted, tmp_path / "local", *options)
    run("embed", planted, tmp_path / "remote", *options, "--scheduler", cluster.address, "--memory", "312MiB")
    assert_same("embed", tmp_path / "local", tmp_path / "remote")
    folders = cluster.client.run(lambda dask_worker: dask_worker.local_directory).values()
    deadline = time.monotonic() + 20
    while left := [
        each for folder in folders for each in cluster.folder.joinpath(folder).glob("streampunct-*")
    ]:
        assert time.monotonic() < deadline, left
        gc.collect()
        time.sleep(0.1)


def test_a_worker_s_refusal_reaches_the_user(cluster):
    X = naive.spiked(500, 8)
    X[321, 5] = np.nan
    with pytest.raises(InputError, match="row 321, column 5"):
        KernelPCA(client=cluster.client).fit(X)


def test_data_that_workers_cannot_see_is_not_read_as_zeros(cluster, data, out, monkeypatch):
    drive = Dispatcher.drive

    def hidden(self, jobs, done):
        shutil.rmtree(data, ignore_errors=True)
        drive(self, jobs, done)

    monkeypatch.setattr(Dispatcher, "drive", hidden)
    assert "cannot see" in refusal("pca", data, out, "-k", 2, "--scheduler", cluster.address)


def test_the_budget_comes_from_the_workers(cluster, data, out):
    plan = run("pca", data, out, "-k", 2, "--scheduler", cluster.address, "--dry-run")
    assert (plan["threads"], plan["memory"]) == (2, int(0.7 * 2**30))

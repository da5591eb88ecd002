"""A stopped run goes on from its checkpoints, and only from its own."""

import errno
import os
import signal
import time

import numpy as np
import pytest
import zarr
from support import invoke, read, run, start

from streampunct.runtime import journal
from streampunct.runtime.runtime import Runtime

LINES = [
    "cluster -k 3",
    "pca -k 2",
    "embed -k 2 --method punctured --entries-per-row 100",
    "embed -k 2 --method punctured --entries-per-row 100 --mask tiled --memory 340MiB",
]


@pytest.fixture
def planted(tmp_path):
    run("generate", tmp_path / "X", "--n", 6000, "--p", 600, "--classes", 3, "--snr", 9)
    return tmp_path / "X"


@pytest.fixture
def steps(monkeypatch):
    """Every step is saved. Set ``steps.stop`` to interrupt a run before that step."""
    monkeypatch.setattr("streampunct.cli.fit_commands._WORTH_RESUMING", 0)
    monkeypatch.setattr(journal, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(journal, "_BYTES_A_SECOND", np.inf)
    execute = Runtime._execute

    def counted(*arguments):
        counted.taken += 1
        if counted.taken == counted.stop:
            raise counted.error
        execute(*arguments)

    counted.taken, counted.stop, counted.error = 0, None, KeyboardInterrupt
    monkeypatch.setattr(Runtime, "_execute", counted)
    return counted


def interrupt(steps, at, *arguments):
    steps.taken, steps.stop = 0, at
    result = invoke(*arguments)
    steps.stop = None
    assert result.exit_code == 1
    return result.stderr


@pytest.mark.parametrize("line", LINES)
def test_a_rerun_gives_the_same_result_from_any_step(line, steps, planted, tmp_path, out):
    task, *options = line.split()
    steps.taken = 0
    whole, total = run(task, planted, tmp_path / "whole", *options), steps.taken
    assert not whole["resumed"]
    for share in (0.3, 0.6, 0.99):
        interrupt(steps, int(share * total) + 1, task, planted, out, *options, "--overwrite")
        report = run(task, planted, out, *options, "--overwrite")
        assert report["resumed"]
        assert (report["eigenvalues"], report["entries"]) == (whole["eigenvalues"], whole["entries"])
        name = "labels" if task == "cluster" else "embedding"
        np.testing.assert_array_equal(read(out, name), read(tmp_path / "whole", name))
        assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("change", ["settings", "budget", "data", "data with its old time", "permissions"])
def test_checkpoints_of_another_job_are_never_used(change, steps, planted, tmp_path, out):
    interrupt(steps, 6, "pca", planted, out, "-k", 2)
    chunk = planted / "X/c/0/0"
    before = chunk.stat()
    if change.startswith("data"):
        zarr.open_array(planted / "X")[0, :2] = zarr.open_array(planted / "X")[0, :2][::-1]
    if change == "data with its old time":
        os.utime(chunk, ns=(before.st_atime_ns, before.st_mtime_ns))
    if change == "permissions":
        (tmp_path / ".out.zarr.partial/checkpoints").chmod(0o777)
    options = {"settings": ["--standardize"], "budget": ["--memory", "500MiB"]}.get(change, [])
    assert not run("pca", planted, out, "-k", 2, *options)["resumed"]


def test_checkpoints_that_were_cut_short_are_made_again(steps, planted, tmp_path, out):
    expected = run("pca", planted, tmp_path / "whole", "-k", 2)["eigenvalues"]
    interrupt(steps, 9, "pca", planted, out, "-k", 2)
    files = sorted((tmp_path / ".out.zarr.partial/checkpoints").glob("step*"))
    for file in files[::3]:
        os.truncate(file, file.stat().st_size // 2)
    assert files and run("pca", planted, out, "-k", 2)["eigenvalues"] == expected


def test_a_full_disk_is_named_and_the_earlier_result_kept(steps, planted, out):
    run("pca", planted, out, "-k", 1)
    steps.error = OSError(errno.ENOSPC, "No space left on device")
    assert "disk is full" in interrupt(steps, 2, "pca", planted, out, "-k", 2, "--overwrite")
    assert read(out, "embedding").shape == (6000, 1)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_real_signal(name, tmp_path, out):
    run("generate", tmp_path / "X", "--n", 200_000, "--p", 128, "--snr", 4)
    arguments = ["embed", tmp_path / "X", out, "-k", 1, "--method", "punctured", "--memory", "1GiB"]
    arguments += ["--threads", 2, "--scratch", tmp_path]
    with start(*arguments) as process:
        while process.poll() is None and len(list(tmp_path.glob(".*/checkpoints/*.value"))) < 4:
            time.sleep(0.01)
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert not out.exists()
    assert run(*arguments)["resumed"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["X", "out.zarr"]

"""Long runs on a cluster, and runs that are killed."""

import shutil
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import zarr
from measure import COMMAND, ours
from page import table
from references import alignment
from scaling import PAPER
from stores import read

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import Cluster

METHODS = {"default": [], "paper's": PAPER}


def cluster(stores):
    """Two workers of 768 MiB, on a store eight times their memory; then one process with both budgets, and with one."""
    path, lines = stores.planted(3_200_000, 1024, 4), []
    for name, options in METHODS.items():
        job = partial(ours, stores, path, alignment(path), "embed", 1, *options)
        with tempfile.TemporaryDirectory(dir=stores.folder) as folder, Cluster(folder, "768MiB") as workers:
            remote = job("--scheduler", workers.address)
            troubles = sum(workers.logs().count(word) for word in ("Pausing", "Restarting"))
            status = [Path(f"/proc/{worker.pid}/status").read_text() for worker in workers.workers]
        peak = max(int(text.split("VmHWM:")[1].split()[0]) for text in status) / 1024
        runs = {f"two workers: peak {peak:.0f} MiB, {troubles} pauses or restarts": remote}
        runs |= {f"two threads, `--memory {size}`": job(memory=size) for size in ("1075MiB", "578MiB")}
        for where, run in runs.items():
            ratio = "" if run is remote else f"**{remote.seconds / run.seconds:.2f}x**"
            figures = [f"{run.seconds:.0f}", f"{run.report['passes']:.1f}", f"{run.peak / 2**20:.0f}"]
            lines.append([name, where, *figures, f"{run.accuracy:.3f}", ratio])
    header = [
        "Method",
        "Where",
        "Seconds",
        "Passes",
        "Command's peak MiB",
        "Alignment",
        "Workers' time / this",
    ]
    return table(header, lines)


def _run(arguments, kill_after=None):
    started = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        if kill_after is not None:
            threading.Timer(kill_after, process.kill).start()
        process.communicate()
    assert kill_after is not None or process.returncode == 0
    return time.perf_counter() - started


def kills(stores):
    """Each kill is followed by a check of the earlier result, and each fifth by a rerun to the end."""
    lines, out, generator = [], stores.folder / "killed.zarr", np.random.default_rng(0)
    for (name, options), shape in zip(
        METHODS.items(), [(200_000, 4096, 3, 5), (200_000, 1024, 4)], strict=True
    ):
        arguments = [
            "embed",
            stores.planted(*shape),
            out,
            "-k",
            1 if options else 4,
            *options,
            "--memory",
            "1GiB",
            "--overwrite",
        ]
        whole, expected, intact, same = _run(arguments), read(out, "embedding"), 0, 0
        for number in range(20):
            if number % 5 == 0:
                shutil.rmtree(out.with_name(f".{out.name}.partial"), ignore_errors=True)
            _run(arguments, generator.uniform(0.1, 0.6) * whole)
            intact += np.array_equal(read(out, "embedding"), expected)
            if number % 5 == 4:
                _run(arguments)
                same += np.array_equal(read(out, "embedding"), expected)
        _run(arguments, 0.8 * whole)
        rerun = _run(arguments)
        assert zarr.open_group(out, mode="r").attrs["streampunct"]["resumed"]
        same += np.array_equal(read(out, "embedding"), expected)
        lines.append(
            [name, f"{whole:.1f}", f"{intact} of 20", f"{same} of 5", f"{rerun:.1f} ({rerun / whole:.0%})"]
        )
    return table(
        ["Method", "Whole run, s", "Earlier result intact", "Reruns identical", "Rerun after 80%, s"], lines
    )

"""Timing a tool in a process of its own, with its peak memory as seen from outside."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import zarr

# A child's peak counts the pages that it shared with its parent, so a small parent stands between.
_PARENT = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:], stdout=sys.stderr);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
)
COMMAND = [sys.executable, "-m", "streampunct"]


@dataclass
class Run:
    """``accuracy`` is None for a run that failed or ran out of time; ``note`` then says which."""

    name: str
    setting: str = ""
    seconds: float = np.inf
    start_up: float = np.nan
    peak: float = np.nan
    accuracy: float | None = None
    note: str = ""
    report: dict = field(default_factory=dict)


def peak_of(command, limit=None):
    """The peak resident bytes of a command, which must succeed."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", _PARENT, *map(str, command)], **pipes) as process:
        try:
            peak, errors = process.communicate(timeout=limit)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode:
        raise ChildProcessError(f"exit status {process.returncode}: {errors[-600:]}")
    return int(peak) * (1 if sys.platform == "darwin" else 1024)


def measure(stores, path, tool, score, name, setting="", limit=None, **settings):
    """``score`` turns the tool's answer into its accuracy."""
    folder = stores.folder
    order = {"tool": tool, "path": str(path), "tiny": str(stores.tiny(path)), "folder": str(folder)}
    script, run = Path(__file__).with_name("tools.py"), Run(name, setting)
    for file in filter(Path.is_file, path.rglob("*")):  # so that every tool finds the store in the page cache
        file.read_bytes()
    try:
        run.peak = peak_of([sys.executable, script, json.dumps(order | {"settings": settings})], limit)
    except subprocess.TimeoutExpired:
        run.note = f"stopped after {limit} s"
    except ChildProcessError as error:
        print(error, file=sys.stderr)
        run.note = "failed"
    else:
        times = json.loads((folder / "times.json").read_text())
        run.seconds, run.start_up = times["seconds"], times["start_up"]
        if "answer" in times:
            result = zarr.open_group(folder / "result.zarr", mode="r")
            answer, run.report = result[times["answer"]][...], result.attrs["streampunct"]
        else:
            answer = np.load(folder / "answer.npy")
        run.accuracy = float(score(answer))
    print(
        f"{name} {setting}: {run.seconds:.2f} s, {run.peak / 2**20:.0f} MiB, {run.accuracy} {run.note}",
        flush=True,
    )
    return run


def ours(stores, path, score, task, k, *options, memory="1GiB", setting="defaults"):
    options = [*map(str, options), "--memory", memory]
    return measure(
        stores, path, "streampunct", score, "streampunct", setting, task=task, k=k, options=options
    )


def climb(stores, path, tool, score, enough, name, knob, rungs, **settings):
    """Try a peer's settings from the cheapest, until one is accurate enough."""
    runs = []
    for rung in rungs:
        runs.append(measure(stores, path, tool, score, name, f"{knob} {rung}", **settings, **{knob: rung}))
        if runs[-1].accuracy is None or enough(runs[-1].accuracy):
            break
    return runs

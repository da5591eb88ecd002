"""Running the commands, and writing and reading small stores."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import zarr
from click.testing import CliRunner

import streampunct
from streampunct.cli import main

KERNELS = ["rbf", "linear", "poly", "cosine", "inner"]
# "refined" is `auto` kept from going exact; see the `method` fixture.
METHODS = ["exact", "refined", "punctured"]
REAL_STORES = Path(__file__).parents[2] / "shared" / "data"
COMMAND = [sys.executable, "-m", "streampunct"]


def invoke(*arguments):
    """An exception that a user would see as a traceback is raised."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    finally:
        signal.signal(signal.SIGTERM, handler)


def run(*arguments, status=0):
    """The report of a command that must end with this status."""
    result = invoke(*arguments, "--json")
    assert result.exit_code == status, result.output
    return strict_json(result.stdout)


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def refusal(*arguments):
    """The one message of a command that must be refused."""
    result = invoke(*arguments)
    assert result.exit_code == 2, result.output
    assert result.stdout == ""
    assert result.stderr.count("Error:") == 1
    assert "Traceback" not in result.stderr
    return result.stderr.partition("Error:")[2]


def start(*arguments, **environment):
    """A command in a process of its own."""
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {name: str(value) for name, value in environment.items()},
    )


def store(path, X, chunks=None, **options):
    """Write a plain zarr array, and return its path."""
    array = zarr.create_array(path, shape=X.shape, dtype=X.dtype, chunks=chunks or "auto", **options)
    array[...] = X
    return str(path)


def read(path, name):
    return zarr.open_array(path, path=name, mode="r")[...]


def contents(folder):
    """Every name under a folder, with each file's bytes."""
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def estimator(task, k=2, **options):
    """The estimator behind a command."""
    if task == "cluster":
        options["affinity"] = options.pop("kernel", "rbf")
        return streampunct.SpectralClustering(k, **options)
    return {"embed": streampunct.KernelPCA, "pca": streampunct.PCA}[task](k, **options)


def fitted_output(model, X):
    return np.asarray(model.fit_predict(X) if hasattr(model, "predict") else model.fit_transform(X))


def output(model, X):
    return np.asarray(model.predict(X) if hasattr(model, "predict") else model.transform(X))


def output_name(task):
    return "labels" if task == "cluster" else "embedding"


def flags(**options):
    """Python's parameters as a command's options."""
    words = [(f"--{name.replace('_', '-')}", value) for name, value in options.items()]
    return [word for name, value in words for word in ([name] if value is True else [name, value])]


def block_of(dataset, start, stop):
    return dataset.prepare(dataset.source.read(start, stop))[0]


def sample_names(source):
    notes = source.annotations()
    return notes.sample_coordinates[notes.sample_dim]

"""Starting a runtime whose memory plan suits the data, and making the data readable by it."""

from __future__ import annotations

import contextlib
import itertools
import sys
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from dask.system import cpu_count

from ..data.dataset import Dataset
from ..data.formats.libraries import require
from ..errors import BudgetError, InputError
from ..runtime.budget import MIB, PROCESS_BYTES, WORKER_BYTES, Budget, parse_memory
from ..runtime.kept import KeptSource, keep
from ..runtime.runtime import Runtime
from ..runtime.scratch import Scratch
from ..runtime.shelf import Shelf
from ..runtime.sweep import slice_rows

# What compiled code, BLAS's buffers and thread stacks add to a process that has only imported us.
_LIBRARY_BYTES = 96 * MIB


@dataclass(frozen=True)
class Resources:
    """What a run may use. None of it changes what is computed, beyond rounding and ``tol``.

    ``whole_process`` says that the memory cap covers the interpreter too, as it does for the commands.
    ``client`` is a dask client, cluster or scheduler address; None for the active client, if there is one;
    or False for local threads.
    """

    memory: int | str | None = None
    threads: int | None = None
    scratch: Any = None
    progress: bool = False
    whole_process: bool = False
    client: Any = None

    def thread_count(self, cores: int) -> int:
        """Negative numbers count back from all cores, as in scikit-learn."""
        if self.threads is None:
            return cores
        if not isinstance(self.threads, Integral) or self.threads == 0:
            raise InputError(f"threads (n_jobs) must be a whole number other than 0; got {self.threads!r}.")
        return int(self.threads) if self.threads > 0 else max(cores + 1 + int(self.threads), 1)

    def cluster(self) -> Any:
        """What to connect to, if anything. A fit inside a worker's task must not wait on that worker."""
        if self.client is not None or (distributed := sys.modules.get("distributed")) is None:
            return None if self.client is False else self.client
        with contextlib.suppress(ValueError):
            distributed.get_worker()
            return None
        with contextlib.suppress(ValueError):
            return distributed.default_client()


def start(data: Dataset, resources: Resources) -> Runtime:
    """Divide the budget, or refuse it. Nothing is read."""
    source = data.source
    return runtime_for(resources, data.row_bytes, source.decode_bytes, source.granule * source.row_bytes)


def runtime_for(resources: Resources, row_bytes: int, decode_bytes: int, band_bytes: int = 0) -> Runtime:
    """A band is the rows that are decoded together. One that is too large will be staged on scratch instead."""

    def divide(total: int, overhead: int, cores: int) -> Budget:
        reading = decode_bytes + (band_bytes if band_bytes <= _most_band(total) else 0)
        return Budget.divide(total, overhead, resources.thread_count(cores), row_bytes, reading)

    total = parse_memory(resources.memory)
    if (target := resources.cluster()) is None:
        overhead = PROCESS_BYTES if resources.whole_process else min(_LIBRARY_BYTES, total // 4)
        budget = divide(total, overhead, cpu_count())
        return Runtime(budget, Shelf(budget.pool, Scratch(resources.scratch)), resources.progress)
    require("distributed", "Running on a cluster")
    from ..runtime.cluster.cluster import ClusterRuntime
    from ..runtime.cluster.workers import capacities, connect

    client = connect(target)
    workers = capacities(client).values()
    limits = [each.memory or total for each in workers] + [total] * (resources.memory is not None)
    try:
        budget = divide(min(limits), WORKER_BYTES, min(each.threads for each in workers))
    except BudgetError as error:
        raise BudgetError(
            f"{error} On a cluster, the budget is at most 70% of a worker's --memory-limit."
        ) from None
    return ClusterRuntime(client, len(workers), budget, resources.scratch, resources.progress)


def _most_band(total: int) -> int:
    return total // 16


def readable(runtime: Runtime, data: Dataset) -> Dataset:
    """The data, copied first if its chunks are too tall to read by rows, or if workers cannot reach it."""
    source, parts = data.source, []
    if not runtime.remote:
        return _staged(runtime, data)
    if source.in_memory:
        step = max(4 * MIB // source.row_bytes, 1)
        slices = (rows for _, rows in data.raw(0, data.rows, step))
        while jobs := [(rows,) for rows in itertools.islice(slices, 4 * runtime.lanes)]:
            parts += runtime.run(_keep, jobs)
    else:
        (parts,) = runtime.share(_stage_at_site, [(data,)])
    return data.over(KeptSource(source, parts, data.rows)) if parts else data


def _staged(runtime: Runtime, data: Dataset) -> Dataset:
    return data.over(data.source.staged(runtime.shelf.scratch.new_file, _most_band(runtime.budget.total)))


def _keep(runtime: Runtime, rows: Any) -> Any:
    return keep(runtime.shelf, rows)


def _stage_at_site(runtime: Runtime, data: Dataset) -> list[Any]:
    """Other workers cannot read a file on this one's scratch, but they can read its parts."""
    staged = _staged(runtime, data)
    if staged.source is data.source:
        return []
    return [_keep(runtime, rows) for _, rows in staged.raw(0, data.rows, slice_rows(runtime, data.row_bytes))]

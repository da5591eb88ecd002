"""Opening the data, and starting a runtime whose memory plan suits it."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from dask.system import cpu_count

from ..data.dataset import Dataset
from ..errors import InputError
from ..runtime.budget import MIB, PROCESS_BYTES, Budget, parse_memory
from ..runtime.runtime import Runtime
from ..runtime.scratch import Scratch

# What compiled code, BLAS's buffers and thread stacks add to a process that has only imported us.
_LIBRARY_BYTES = 96 * MIB


@dataclass(frozen=True)
class Resources:
    """What a run may use. None of it changes what is computed, beyond rounding and ``tol``.

    ``whole_process`` says that the memory cap covers the interpreter too, as it does for the commands.
    """

    memory: int | str | None = None
    threads: int | None = None
    scratch: Any = None
    progress: bool = False
    whole_process: bool = False

    def thread_count(self) -> int:
        """Negative numbers count back from all cores, as in scikit-learn."""
        if self.threads is None:
            return cpu_count()
        if not isinstance(self.threads, Integral) or self.threads == 0:
            raise InputError(f"threads (n_jobs) must be a whole number other than 0; got {self.threads!r}.")
        return int(self.threads) if self.threads > 0 else max(cpu_count() + 1 + int(self.threads), 1)


def start(data: Dataset, resources: Resources) -> Runtime:
    """Divide the budget, or refuse it. Nothing is read."""
    band = data.source.granule * data.source.row_bytes
    held = band if band <= _most_band(parse_memory(resources.memory)) else 0
    return runtime_for(resources, data.row_bytes, data.source.decode_bytes + held)


def runtime_for(resources: Resources, row_bytes: int, reading_bytes: int) -> Runtime:
    total = parse_memory(resources.memory)
    overhead = PROCESS_BYTES if resources.whole_process else min(_LIBRARY_BYTES, total // 4)
    budget = Budget.divide(total, overhead, resources.thread_count(), row_bytes, reading_bytes)
    return Runtime(budget, Scratch(resources.scratch), resources.progress)


def _most_band(total: int) -> int:
    return total // 16


def readable(runtime: Runtime, data: Dataset) -> Dataset:
    """The data, copied to scratch first if its chunks are too tall to read by rows."""
    return data.over(data.source.staged(runtime.shelf.scratch.new_file, _most_band(runtime.budget.total)))

"""The memory plan: plain arithmetic in bytes.

A budget is spent on three things: the interpreter with its libraries, a small workspace for each thread,
and a pool. Everything that grows with the job lives in the pool, or spills from it to scratch.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
from dask.utils import format_bytes, parse_bytes

from ..errors import BudgetError, InputError

MIB = 2**20
# Python, NumPy, SciPy, zarr, dask, numba with a cold cache, and a format's library. A constant rather
# than a measurement, so that the same command always makes the same plan.
PROCESS_BYTES = 320 * MIB
# What importing scikit-learn adds, if it finds pandas too.
K_MEANS_BYTES = 64 * MIB
# A dask worker, beyond which dask keeps a margin of its own.
WORKER_BYTES = 280 * MIB
# A thread holds at most this many arrays of a slice's size, counting what the allocator keeps back.
SLICES_PER_THREAD = 8
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def parse_memory(memory: int | str | None) -> int:
    """Bytes, from a number or a text like "2GiB". The default is half of the machine or container."""
    if memory is None:
        limits = [path.read_text().strip() for path in map(Path, _CGROUP_LIMITS) if path.exists()]
        return min([psutil.virtual_memory().total, *(int(text) for text in limits if text.isdigit())]) // 2
    try:
        size = parse_bytes(memory)
    except (ValueError, AttributeError, OverflowError):
        size = 0
    if size <= 1:
        raise InputError(f"memory must be a positive size, such as '2GiB' or '500MB'; got {memory!r}.")
    return size


def peak_memory() -> int:
    """The most resident memory that this process has held."""
    if sys.platform == "linux":  # getrusage would include the peak of the process that started this one
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@dataclass(frozen=True)
class Budget:
    """How one process's memory is divided.

    Attributes
    ----------
    slice_bytes : int
        The size of the pieces that a thread works on.
    pool : int
        What is left for resident rows, kept values, vectors and models.
    """

    total: int
    overhead: int
    threads: int
    slice_bytes: int
    pool: int

    @classmethod
    def divide(cls, total: int, overhead: int, threads: int, row_bytes: int, reading_bytes: int) -> Budget:
        """Give the threads at most half of the memory, using fewer of them if need be."""
        usable = total - overhead
        least = max(MIB // 4, 4 * row_bytes)
        workspace = SLICES_PER_THREAD * least + reading_bytes
        if usable < workspace + 4 * least:
            raise BudgetError(
                f"Reading this data needs a memory budget of {round_up(overhead + workspace + 4 * least)} "
                f"({format_bytes(reading_bytes)} of it to decode one chunk), but the budget is "
                f"{format_bytes(total)}. Raise --memory, or store the data in smaller chunks."
            )
        threads = max(1, min(threads, usable // 2 // workspace))
        wanted = max(4 * MIB, min(256 * row_bytes, 64 * MIB))
        slice_bytes = max(least, min(wanted, usable // (6 * SLICES_PER_THREAD * threads)))
        pool = usable - threads * (SLICES_PER_THREAD * slice_bytes + reading_bytes)
        return cls(total, overhead, threads, slice_bytes, pool)

    def require(self, size: int, purpose: str, remedy: str = "") -> None:
        """Refuse a step that needs more of the pool than there is."""
        if size > self.pool:
            need = self.overhead + 3 * max(
                size, self.total - self.overhead - self.pool
            )  # threads take a share
            raise BudgetError(
                f"{purpose} needs a memory budget of {round_up(need)}, but the budget is "
                f"{format_bytes(self.total)}. Raise --memory{remedy and ', or ' + remedy}."
            )


def round_up(size: int) -> str:
    """A size that the user can pass back as --memory."""
    return f"{-(-size // MIB)}MiB"

"""The runtime: the engine's one handle on threads, memory, checkpoints and progress."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from .. import meter
from .budget import MIB, Budget, peak_memory
from .journal import Journal
from .scratch import reclaim, require_disk
from .shelf import Shelf
from .threads import run_in_order, serial_blas

Task = Callable[..., Any]
Value = TypeVar("Value")
_BAR = {"leave": False, "delay": 0.2, "mininterval": 0.5}


class Runtime:
    """Runs tasks on local threads.

    A task is a function of the runtime where it runs and of one job's arguments. It reads the data itself,
    leaves large outputs on that runtime's shelf, and changes none of its inputs.

    Attributes
    ----------
    sites : int
        How many separate memories there are. Local threads share one.
    remote : bool
        Whether tasks run in other processes.
    task_bytes : int
        How much data makes a task's overhead negligible.
    journal : Journal or None
        Where checkpoints go.
    """

    sites = 1
    remote = False
    task_bytes = 2**26

    def __init__(self, budget: Budget, shelf: Shelf, progress: bool = False) -> None:
        self.budget, self.shelf, self.progress = budget, shelf, progress
        self.counts: Counter[str] = Counter()
        self.journal: Journal | None = None
        self._pool = ThreadPoolExecutor(budget.threads, thread_name_prefix="streampunct")
        self._stopping = threading.Event()
        self._bars = 0
        meter.drain()
        # glibc keeps up to twice the largest block that it has unmapped. Left at two slices, it would give
        # a thread's workspace back after each one, and faulting it in again takes a tenth of a pass.
        np.empty(min(3 * budget.slice_bytes, 30 * MIB), np.uint8)

    @property
    def lanes(self) -> int:
        """How many tasks run at once."""
        return self.sites * self.budget.threads

    def for_small(self, size: int) -> Runtime:
        """Where to work on arrays of this many bytes in all, which do not grow with the rows."""
        return self

    def run(
        self,
        task: Task,
        jobs: Sequence[tuple],
        label: str = "",
        receive: Callable[[Any], None] | None = None,
        durable: bool = False,
    ) -> list[Any]:
        """Run a task for each job. Results go to ``receive`` in order or, without it, into the list returned.

        A ``durable`` task does nothing but return its result, which a checkpoint may therefore stand in for.
        """
        if durable and self.journal:
            step = self.journal.next()
            task, jobs = _journaled, [(step.within(at), task, *job) for at, job in enumerate(jobs)]
        results: list[Any] = []
        with self.bar(label, len(jobs)) as advance:

            def deliver(outcome: tuple[Any, Counter[str]]) -> None:
                self.counts += outcome[1]
                (receive or results.append)(outcome[0])
                advance(1)

            self._execute(task, jobs, deliver)
        return results

    def share(self, task: Task, jobs: Sequence[tuple], label: str = "") -> list[Any]:
        """Run each job at a site of its own, with all of its threads and memory. The task may call `run`."""
        return [task(self, *job) for job in jobs]

    def saved(self, jobs: int) -> bool:
        """Whether checkpoints hold every result of the next durable run."""
        step = self.journal and self.journal.within(self.journal.taken + 1)
        return step is not None and all(step.within(at).saved for at in range(jobs))

    def remember(self, compute: Callable[[], Value]) -> Value:
        """Make a checkpoint of a step that takes several runs."""
        if (outer := self.journal) is None:
            return compute()
        step = outer.next()
        if step.saved:
            value, counts = step.load(self.run)
            self.counts += counts + Counter(resumed=1)
            return value
        started, before, self.journal = time.perf_counter(), self.counts.copy(), step
        try:
            value = compute()
        finally:
            self.journal = outer
        step.save(self.run, (value, self.counts - before), time.perf_counter() - started)
        return value

    def perform(self, task: Task, job: tuple) -> tuple[Any, Counter[str]]:
        """Run one job in this thread."""
        with np.errstate(over="ignore", invalid="ignore"):  # the solvers look for what is not finite
            return task(self, *job), meter.drain()

    def _execute(self, task: Task, jobs: Sequence[tuple], deliver: Callable[[Any], None]) -> None:
        with serial_blas():
            if len(jobs) <= 1 or self.budget.threads == 1:
                for job in jobs:
                    deliver(self.perform(task, job))
                return
            try:
                run_in_order(self._pool, lambda job: self.perform(task, job), jobs, deliver)
            except BaseException:
                self._stop_tasks()
                raise

    def _stop_tasks(self) -> None:
        """Wait for the running tasks to give up, so that none outlives an error or Ctrl-C."""
        self._stopping.set()
        self._pool.shutdown(cancel_futures=True)
        self._pool = ThreadPoolExecutor(self.budget.threads, thread_name_prefix="streampunct")
        self._stopping.clear()

    def heartbeat(self) -> None:
        """Long tasks call this between slices of work, and end here if the run has been stopped."""
        if self._stopping.is_set():
            raise CancelledError

    def reserve(self, size: int, purpose: str, remedy: str = "") -> contextlib.AbstractContextManager[None]:
        """Set part of the pool aside for a step's own arrays, or refuse the step."""
        self.budget.require(size, purpose, remedy)
        return self.shelf.reserve(size)

    def require_scratch(self, size: int) -> None:
        """Refuse a job that needs more scratch space at each site than there is."""
        self.share(_require_scratch, [(size,)] * self.sites)

    def peak_memory(self) -> int:
        """Of the process that has held most."""
        return max(peak_memory(), *self.share(lambda _: peak_memory(), [()] * self.sites))

    @contextlib.contextmanager
    def bar(self, label: str, total: int | None) -> Iterator[Callable[[int], Any]]:
        """A progress bar on standard error, as the function that advances it. Only the outermost one shows."""
        if self._bars or not (self.progress and label):
            yield lambda _: None
            return
        self._bars += 1
        try:
            with tqdm(desc=label, total=total, unit_scale=(total or 0) > 9999, **_BAR) as bar:
                yield bar.update
        finally:
            self._bars -= 1


def _journaled(runtime: Runtime, step: Journal, task: Task, *job: Any) -> Any:
    def here(task: Task, jobs: Sequence[tuple]) -> list[Any]:
        return [task(runtime, *job) for job in jobs]

    if step.saved:
        value, counts = step.load(here)
        counts["resumed"] = 1
    else:
        started = time.perf_counter()
        value, counts = task(runtime, *job), meter.drain()
        step.save(here, (value, counts), time.perf_counter() - started)
    for name, amount in counts.items():
        meter.count(name, amount)
    return value


def _require_scratch(runtime: Runtime, size: int) -> None:
    remedy = "Choose another folder with --scratch, raise --memory, or ask for fewer entries or components."
    reclaim(runtime.shelf.scratch.parent)
    require_disk(runtime.shelf.scratch.parent, size, "This job", remedy)

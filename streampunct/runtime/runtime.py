"""The runtime: the engine's one handle on threads, memory and progress."""

from __future__ import annotations

import contextlib
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

import numpy as np
from tqdm import tqdm

from .. import meter
from .budget import Budget
from .scratch import Scratch
from .shelf import Shelf
from .tall import Tall
from .threads import run_in_order, serial_blas

Task = Callable[..., Any]
_BAR = {"leave": False, "delay": 0.2, "mininterval": 0.5, "unit": ""}


class Runtime:
    """Runs tasks on local threads.

    A task is a function of the runtime where it runs and of one job's arguments. It reads the data itself,
    leaves large outputs on that runtime's shelf, and changes none of its inputs.

    Attributes
    ----------
    sites : int
        How many separate memories there are. Local threads share one.
    """

    sites = 1

    def __init__(self, budget: Budget, scratch: Scratch, progress: bool = False) -> None:
        self.budget, self.progress = budget, progress
        self.shelf = Shelf(budget.pool, scratch)
        self.counts: Counter[str] = Counter()
        self._pool = ThreadPoolExecutor(budget.threads, thread_name_prefix="streampunct")
        self._stopping = threading.Event()
        self._bars = 0

    @property
    def lanes(self) -> int:
        """How many tasks run at once."""
        return self.sites * self.budget.threads

    def run(
        self, task: Task, jobs: Sequence[tuple], label: str = "", receive: Callable[[Any], None] | None = None
    ) -> list[Any]:
        """Run a task for each job. Results go to ``receive`` in order or, without it, into the list returned."""
        results: list[Any] = []
        with self.bar(label, len(jobs)) as bar:

            def deliver(outcome: tuple[Any, Counter[str]]) -> None:
                self.counts += outcome[1]
                (receive or results.append)(outcome[0])
                bar.update()

            self._execute(task, jobs, deliver)
        return results

    def share(self, task: Task, jobs: Sequence[tuple], label: str = "") -> list[Any]:
        """Run job ``i`` at site ``i``, with all of that site's threads and memory. The task may call `run`."""
        return [task(self, *job) for job in jobs]

    def fetch(self, tall: Tall) -> np.ndarray:
        """A tall array's values, here."""
        return np.asarray(tall)

    def _execute(self, task: Task, jobs: Sequence[tuple], deliver: Callable[[Any], None]) -> None:
        def metered(job: tuple) -> tuple[Any, Counter[str]]:
            with np.errstate(over="ignore", invalid="ignore"):  # the solvers look for what is not finite
                return task(self, *job), meter.drain()

        with serial_blas():
            if len(jobs) == 1 or self.budget.threads == 1:
                for job in jobs:
                    deliver(metered(job))
                return
            try:
                run_in_order(self._pool, metered, jobs, deliver)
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

    @contextlib.contextmanager
    def bar(self, label: str, total: int | None) -> Iterator[Any]:
        """A progress bar on standard error. Only the outermost one shows."""
        shown = bool(self.progress and label and not self._bars)
        self._bars += shown
        try:
            with tqdm(
                desc=label, total=total, disable=not shown, unit_scale=(total or 0) > 9999, **_BAR
            ) as bar:
                yield bar
        finally:
            self._bars -= shown

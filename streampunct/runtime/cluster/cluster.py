"""A runtime whose sites are the workers of a dask cluster."""

from __future__ import annotations

import contextlib
import dataclasses
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from distributed import Client

from ..budget import Budget
from ..freight import unpack
from ..runtime import Runtime, Task
from ..scratch import Scratch
from ..shelf import Part, Shelf
from .dispatch import Dispatcher
from .lineage import Handle, Job, Output, make_jobs

_SMALL = 2**22


class ClusterRuntime(Runtime):
    """``budget`` is each worker's. The client's own shelf holds only small matrices."""

    remote = True
    task_bytes = 2**28

    def __init__(self, client: Client, sites: int, budget: Budget, scratch: Any, progress: bool) -> None:
        super().__init__(budget, Shelf(budget.pool, Scratch(None)), progress)
        self.sites, self._reserved = sites, 0
        self._here = Runtime(dataclasses.replace(budget, threads=1), self.shelf)
        self._dispatcher = Dispatcher(client, budget, scratch)

    def for_small(self, size: int) -> Runtime:
        return self._here if size <= _SMALL else self

    def _execute(self, task: Task, jobs: Sequence[tuple], deliver: Callable[[Any], None]) -> None:
        if jobs:
            self._drive(make_jobs(task, jobs, False, self._reserved), deliver)

    def share(self, task: Task, jobs: Sequence[tuple], label: str = "") -> list[Any]:
        made, results = make_jobs(task, jobs, True, self._reserved), []
        for job in made:
            job.journal = self.journal and self.journal.next()
        with self.bar(label, len(made)) as advance:

            def deliver(outcome: tuple) -> None:
                self.counts += outcome[1]
                results.append(outcome[0])
                advance(1)

            self._drive(made, deliver)
        return results

    def _drive(self, jobs: list[Job], deliver: Callable[[Any], None]) -> None:
        """Results are delivered in order, so that sums are the same in every run."""
        turns, waiting = iter(jobs), {}
        turn: Job | None = next(turns)

        def done(job: Job, blob: bytes, counts: Any) -> None:
            nonlocal turn
            handles = [Handle(Output(job, number), self._fetch) for number in range(len(job.layouts))]
            job.wanted = set(job.held)
            for handle in handles:
                weakref.finalize(handle, self._dispatcher.dropped.append, handle.output)
            waiting[job] = (unpack(blob, handles.__getitem__), counts)
            while turn in waiting:
                deliver(waiting.pop(turn))
                turn = next(turns, None)

        self._dispatcher.drive(jobs, done)

    def _fetch(self, part: Part, start: int, stop: int | None) -> np.ndarray:
        return self.run(_read, [(part, start, stop)])[0]

    @contextlib.contextmanager
    def reserve(self, size: int, purpose: str, remedy: str = "") -> Iterator[None]:
        self.budget.require(size, purpose, remedy)
        self._reserved += size
        try:
            yield
        finally:
            self._reserved -= size


def _read(_: Runtime, part: Part, start: int, stop: int | None) -> np.ndarray:
    return part.read(start, stop)

"""Handing jobs to workers, near their inputs, and recovering when a worker is lost."""

from __future__ import annotations

import collections
import itertools
import math
import pickle
import queue
import time
import uuid
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from distributed import Client, Future, KilledWorker

from ...errors import InputError
from ..budget import Budget
from .lineage import Job, Output, to_redo
from .site import Lost, Order, Site, mourn, work
from .workers import capacities

_MOST_FAILURES = 4


class Dispatcher:
    def __init__(self, client: Client, budget: Budget, scratch: Any) -> None:
        self.client, self._budget, self._scratch = client, budget, scratch
        self._run = uuid.uuid4().hex
        self._sites: dict[str, Future] = {}
        self._lost: set[str] = set()
        self._attempts = itertools.count(1)
        self._freed: dict[str, list[tuple[int, int]]] = collections.defaultdict(list)
        self.dropped: collections.deque[Output] = collections.deque()  # finalizers append, from any thread
        self._refresh()

    def _refresh(self) -> None:
        """Take on new workers that are large enough, and note those that have gone."""
        workers = capacities(self.client)
        if gone := self._sites.keys() - workers.keys():
            self._lost |= gone
            self._sites = {worker: site for worker, site in self._sites.items() if worker not in gone}
            self.client.run(mourn, self._run, self._lost, on_error="ignore")
        for worker, capacity in workers.items():
            if worker not in self._sites and (capacity.memory or math.inf) >= self._budget.total:
                self._lost.discard(worker)
                self._sites[worker] = self._submit(worker, Site, self._run, self._budget, self._scratch)
        if not self._sites:
            raise InputError("Every worker large enough for this job's plan has been lost. Run it again.")

    def _submit(
        self, worker: str, function: Callable[..., Any], *arguments: Any, priority: int = 0
    ) -> Future:
        key = f"streampunct-{uuid.uuid4().hex}"
        with warnings.catch_warnings():  # landmarks can pass the size at which dask suggests scattering
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, key=key, workers=[worker], priority=priority)

    def drive(self, jobs: Sequence[Job], done: Callable[[Job, bytes, Any], None]) -> None:
        """Run the jobs of one batch. ``done`` gets each with its packed result and its counts, in any order."""
        pending = list(jobs)
        while pending:
            self._restore(pending)
            pending = self._attempt(pending, done)

    def _restore(self, jobs: Sequence[Job]) -> None:
        """Make again the inputs that lost workers held, and whatever those were made from."""
        batches = to_redo(jobs, self._sites) if self._lost else []
        last_use = (
            {each: at for at, batch in enumerate([*batches, jobs]) for job in batch for each in job.inputs}
            if batches
            else {}
        )
        for at, batch in enumerate(batches):
            if self._attempt(batch, lambda *_: None):
                return self._restore(jobs)
            for job in itertools.chain.from_iterable(batches[: at + 1]):
                self._free(job, {n for n in job.held - job.wanted if last_use.get(Output(job, n), -1) <= at})

    def _free(self, job: Job, numbers: set[int]) -> None:
        self._freed[job.worker] += [(job.attempt, number) for number in numbers & job.held]
        job.held -= numbers

    def _attempt(self, jobs: Sequence[Job], done: Callable[[Job, bytes, Any], None]) -> list[Job]:
        """Returns the jobs left unfinished by a loss."""
        job: Job | None
        while self.dropped:
            job, number = self.dropped.pop()
            job.wanted.discard(number)
            self._free(job, {number})
        batch, losses = jobs[0].batch, len(self._lost)
        tag, common = (batch.number, next(self._attempts)), batch.common.shipment()
        queues, informed = self._deal(jobs), set[str]()
        slots = 1 if batch.whole_site else self._budget.threads + 1
        flying: dict[Future, tuple[Job, str, int]] = {}
        finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        left, troubled = dict.fromkeys(jobs), False
        try:
            while True:
                for worker, site in self._sites.items() if not troubled else ():
                    busy = sum(place == worker for _, place, _ in flying.values())
                    while busy < slots and (job := _next_job(queues, worker, slots)):
                        attempt, busy = next(self._attempts), busy + 1
                        shared, freed = None if worker in informed else common, self._freed.pop(worker, [])
                        order = Order(
                            attempt,
                            tag,
                            shared,
                            job.own.shipment(),
                            batch.whole_site,
                            job.journal,
                            batch.reserved,
                            freed,
                        )
                        future = self._submit(worker, work, site, pickle.dumps(order), priority=-attempt)
                        flying[future] = (job, worker, attempt)
                        future.add_done_callback(finished.put)
                if not flying:
                    return list(left)
                answer = self._next_answer(finished, flying)
                troubled |= answer is None or len(self._lost) != losses
                if answer:
                    job, worker, attempt, (blob, layouts, counts) = answer
                    self._free(job, set(job.held))
                    job.worker, job.attempt, job.layouts, job.held = (
                        worker,
                        attempt,
                        layouts,
                        set(range(len(layouts))),
                    )
                    informed.add(worker)
                    del left[job]
                    done(job, blob, counts)
        finally:
            for future in flying:
                future.release()

    def _deal(self, jobs: Sequence[Job]) -> dict[str, collections.deque[Job]]:
        """Each worker's jobs, up to a fair share: those whose inputs it holds, then a run of the others."""
        queues: dict[str, collections.deque[Job]] = {worker: collections.deque() for worker in self._sites}
        fair, homeless = math.ceil(len(jobs) / len(queues)), list[Job]()
        for job in jobs:
            home = queues.get(job.home() or "")
            (homeless if home is None or len(home) >= fair else home).append(job)
        for waiting in queues.values():
            room = fair - len(waiting)
            waiting.extend(homeless[:room])
            del homeless[:room]
        return queues

    def _next_answer(
        self, finished: queue.SimpleQueue, flying: dict[Future, tuple[Job, str, int]]
    ) -> tuple | None:
        """Wait until a job has finished, or has failed in a way that another attempt may mend."""
        while True:
            try:
                future = finished.get(timeout=1)
            except queue.Empty:
                self._refresh()
                future = next((each for each, (_, worker, _) in flying.items() if worker in self._lost), None)
            if future not in flying:
                continue
            job, worker, attempt = flying.pop(future)
            answer = self._result(future, worker)
            future.release()
            if not isinstance(answer, BaseException):
                return job, worker, attempt, answer
            if not isinstance(answer, Lost):
                raise answer
            job.failures += 1
            if job.failures > _MOST_FAILURES:
                raise OSError(
                    f"One task lost a worker {job.failures} times, last {answer}. See the workers' logs."
                )
            self._await_loss(str(answer))
            return None

    def _result(self, future: Future, worker: str) -> Any:
        while worker not in self._lost:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                self._refresh()
            except KilledWorker:
                break
        return Lost(worker)

    def _await_loss(self, worker: str) -> None:
        """A peer can see a death before the scheduler does."""
        for _ in range(20):
            self._refresh()
            if worker in self._lost:
                return
            time.sleep(0.25)


def _next_job(queues: dict[str, collections.deque[Job]], worker: str, slots: int) -> Job | None:
    """A worker's own next job, or the last of one that is far behind."""
    if own := queues.get(worker):
        return own.popleft()
    longest = max(queues.values(), key=len)
    return longest.pop() if len(longest) > slots else None

"""The client's record of which job made each part, so that what is lost can be made again."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..freight import pack
from ..journal import Journal
from ..shelf import Part
from .site import Address, Common, Shipment

_numbers = itertools.count()


class Output(NamedTuple):
    """Names a part without keeping it alive."""

    job: Job
    number: int

    def address(self) -> Address:
        return Address(self.job.worker, (self.job.attempt, self.number), *self.job.layouts[self.number])


class Handle(Part):
    """Keeps a part alive on its worker."""

    def __init__(self, output: Output, fetch: Callable[[Part, int, int | None], np.ndarray]) -> None:
        super().__init__(*output.job.layouts[output.number])
        self.output, self._fetch = output, fetch

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        return self._fetch(self, start, stop)


class Packed(NamedTuple):
    blob: bytes
    parts: Sequence[Output | np.ndarray]

    @classmethod
    def of(cls, value: Any) -> Packed:
        blob, parts = pack(value)
        return cls(blob, [part.output if isinstance(part, Handle) else part.read() for part in parts])

    @property
    def inputs(self) -> list[Output]:
        return [part for part in self.parts if isinstance(part, Output)]

    def shipment(self) -> Shipment:
        return self.blob, [part.address() if isinstance(part, Output) else part for part in self.parts]


@dataclass(eq=False)
class Batch:
    """What the jobs of one run share. It is packed once, and sent once to each worker."""

    common: Packed
    whole_site: bool
    reserved: int
    number: int = field(default_factory=lambda: next(_numbers))


@dataclass(eq=False)
class Job:
    """``held`` are the outputs that ``worker`` has, and ``wanted`` those that handles keep alive."""

    batch: Batch
    own: Packed
    journal: Journal | None = None
    worker: str = ""
    attempt: int = 0
    failures: int = 0
    layouts: Sequence[tuple] = ()
    held: set[int] = field(default_factory=set)
    wanted: set[int] = field(default_factory=set)

    @property
    def inputs(self) -> list[Output]:
        return self.own.inputs + self.batch.common.inputs

    def home(self) -> str | None:
        """The worker that holds most of this job's own inputs."""
        sizes: Counter[str] = Counter()
        for job, number in self.own.inputs:
            shape, dtype = job.layouts[number]
            sizes[job.worker] += int(np.prod(shape)) * dtype.itemsize
        return sizes.most_common(1)[0][0] if sizes else None


def make_jobs(
    task: Callable[..., Any], arguments: Sequence[tuple], whole_site: bool, reserved: int
) -> list[Job]:
    """Arguments that are the same object in every job travel with the batch."""
    columns = list(zip(*arguments, strict=True))
    same = [at for at, each in enumerate(columns) if len(each) > 1 and all(item is each[0] for item in each)]
    batch = Batch(Packed.of([task, *(columns[at][0] for at in same)]), whole_site, reserved)
    own = (
        [Common(same.index(at)) if at in same else item for at, item in enumerate(job)] for job in arguments
    )
    return [Job(batch, Packed.of(job)) for job in own]


def to_redo(jobs: Iterable[Job], live: Iterable[str]) -> list[list[Job]]:
    """The earlier jobs that must run again before these can, batch by batch in their first order."""
    live, found, stack = set(live), dict[Job, None](), list(jobs)
    seen_batches = set()
    while stack:
        job = stack.pop()
        inputs = job.own.inputs if job.batch in seen_batches else job.inputs
        seen_batches.add(job.batch)
        for maker, number in inputs:
            if maker not in found and not (maker.worker in live and number in maker.held):
                found[maker] = None
                stack.append(maker)
    ordered = sorted(found, key=lambda job: job.batch.number)
    return [list(group) for _, group in itertools.groupby(ordered, lambda job: job.batch.number)]

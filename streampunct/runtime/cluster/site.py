"""A run's share of one worker: its shelf, and the tasks that use it."""

from __future__ import annotations

import asyncio
import contextlib
import ctypes
import os
import pickle
import platform
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker
from distributed.protocol import to_serialize

from ...errors import InputError, NotFinite
from ..budget import Budget
from ..freight import pack, unpack
from ..journal import Journal
from ..runtime import Runtime
from ..scratch import Scratch
from ..shelf import Parcel, Part, Shelf
from ..threads import serial_blas

# A site lives as long as dask keeps its future, so a client that dies leaves nothing behind.
_SITES: weakref.WeakValueDictionary[tuple[str, str], Site] = weakref.WeakValueDictionary()


class Lost(Exception):
    """A part's worker did not answer."""


class Address(NamedTuple):
    """Where a part is, and what it is like. Its key is the number of the attempt that made it, and its own."""

    worker: str
    key: tuple[int, int]
    shape: tuple[int, ...]
    dtype: np.dtype


# A pickled value, and each of its parts: an address, or the rows of a small one that the client made.
Shipment = tuple[bytes, Sequence[Address | np.ndarray]]


@dataclass(frozen=True)
class Order:
    """One attempt at a job. ``common`` is the task and what all the batch's jobs share, unless already sent."""

    attempt: int
    batch: tuple[int, int]
    common: Shipment | None
    own: Shipment
    whole_site: bool
    journal: Journal | None
    reserved: int
    freed: Sequence[tuple[int, int]]


class Common(NamedTuple):
    """In a job's arguments, stands for one that the batch shares."""

    number: int


class Site:
    def __init__(self, run: str, budget: Budget, scratch: Any) -> None:
        self.worker, self.run, self.budget = get_worker(), run, budget
        self.shelf = Shelf(budget.pool, Scratch(scratch or self.worker.local_directory))
        self.parcels: dict[tuple[int, int], Parcel] = {}
        self.lost: set[str] = set()
        self._common: tuple[Any, Any] = (None, None)
        self._reservation = contextlib.ExitStack()
        self._lock, self._whole = threading.Lock(), threading.Lock()
        self.worker.handlers["streampunct_read"] = _serve
        _SITES[run, self.worker.address] = self
        _keep_freed_memory(self, (budget.total - budget.overhead - budget.pool) // budget.threads)

    def __reduce__(self) -> Any:
        raise TypeError("A streampunct site stays on its worker.")

    def work(self, order: Order) -> tuple[bytes, list[tuple], Any]:
        """The packed result, the shapes of the parts that it leaves here, and the work done."""
        runtime = _SiteRuntime(self, order.journal)
        with self._lock:
            for key in order.freed:
                self.parcels.pop(key, None)
            if self._common[0] != order.batch:
                assert order.common is not None
                self._common = (order.batch, self._open(order.common))
                self._reservation.close()
                self._reservation.enter_context(self.shelf.reserve(order.reserved))
            task, *common = self._common[1]
        job = tuple(
            common[each.number] if isinstance(each, Common) else each for each in self._open(order.own)
        )
        with self._whole if order.whole_site else contextlib.nullcontext(), serial_blas():
            value, counts = runtime.perform(task, job)
        blob, parts = pack(value)
        for number, part in enumerate(parts):
            self.parcels[order.attempt, number] = self.shelf.local(part)
        return blob, [(part.shape, part.dtype) for part in parts], counts + runtime.counts

    def _open(self, shipment: Shipment) -> Any:
        def part(each: Address | np.ndarray) -> Part:
            if isinstance(each, np.ndarray):
                return self.shelf.put(each)
            return self.parcels[each.key] if each.worker == self.worker.address else _Elsewhere(self, each)

        return unpack(shipment[0], [part(each) for each in shipment[1]].__getitem__)


def _keep_freed_memory(site: Site, workspace: int) -> None:
    """dask's nanny makes glibc return each freed slice to the system, and faulting it in again doubles a pass."""
    if (trim := os.environ.get("MALLOC_TRIM_THRESHOLD_", "")).isdigit() and platform.libc_ver()[0] == "glibc":

        def set_thresholds(trim: int, mapped: int) -> None:
            for parameter, size in ((-1, trim), (-3, mapped)):  # M_TRIM_THRESHOLD, M_MMAP_THRESHOLD
                ctypes.CDLL(None).mallopt(parameter, size)

        set_thresholds(min(workspace, 2**30), min(workspace // 2, 2**25))
        weakref.finalize(site, lambda: None if _SITES else set_thresholds(int(trim), 2**17))


def work(site: Site, order: bytes) -> Any:
    """Errors that the client deals with are returned, which keeps them out of the worker's log."""
    try:
        return site.work(pickle.loads(order))
    except (InputError, NotFinite, Lost, OSError, CancelledError) as error:
        return error.with_traceback(None)


def mourn(run: str, lost: set[str], dask_worker: Any) -> None:
    """Tell a site to stop waiting for these workers."""
    if site := _SITES.get((run, dask_worker.address)):
        site.lost |= lost


class _SiteRuntime(Runtime):
    """One task's view of its site."""

    def __init__(self, site: Site, journal: Journal | None) -> None:
        super().__init__(site.budget, site.shelf)
        self.journal = journal
        self._state = site.worker.state.tasks[site.worker.get_current_task()]

    def heartbeat(self) -> None:
        if self._state.state == "cancelled":
            raise CancelledError
        super().heartbeat()


class _Elsewhere(Part):
    """A part on another worker, read straight from there."""

    def __init__(self, site: Site, address: Address) -> None:
        super().__init__(address.shape, address.dtype)
        self._worker, self._run, self._lost, self._address = site.worker, site.run, site.lost, address

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        worker, key, _, _ = self._address

        async def ask() -> Any:
            peer: Callable[..., Any] = self._worker.rpc(worker).streampunct_read
            return await peer(site=(self._run, worker), key=key, start=int(start), stop=stop and int(stop))

        answer = asyncio.run_coroutine_threadsafe(ask(), self._worker.loop.asyncio_loop)  # type: ignore[attr-defined]
        while worker not in self._lost:
            try:
                return answer.result(timeout=0.25)
            except OSError:  # a timeout is one too
                if answer.done():
                    break
        answer.cancel()
        raise Lost(worker)


async def _serve(site: Sequence[str], key: Sequence[int], start: int, stop: int | None) -> Any:
    parcel = _SITES[site[0], site[1]].parcels[key[0], key[1]]
    return to_serialize(np.ascontiguousarray(parcel.read(start, stop)))

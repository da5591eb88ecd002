"""Connecting to a cluster, and sizing up its workers."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from distributed import Client

from ...errors import InputError

# dask starts to spill a worker at 70% of its limit, and pauses it at 80%.
_USABLE = 0.7
_WAIT_SECONDS = 60


class Capacity(NamedTuple):
    """``memory`` is None for a worker without a limit."""

    memory: int | None
    threads: int


def connect(client: Any) -> Client:
    """A client, given one, a cluster or a scheduler's address."""
    if isinstance(client, Client):
        return client
    try:
        return Client(client, set_as_default=False, timeout=10)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot reach a dask scheduler at {client} ({error}). Check the address, and that it is running."
        ) from error


def capacities(client: Client) -> dict[str, Capacity]:
    """Each worker's. Waits a while for the first, as for one that a batch system has yet to start."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while not (workers := client.scheduler_info(n_workers=-1)["workers"]):
        if time.monotonic() > deadline:
            raise InputError(
                f"The dask scheduler has had no worker for {_WAIT_SECONDS} s. Start one with: dask worker ADDRESS"
            )
        time.sleep(0.2)
    return {
        address: Capacity(int(_USABLE * (each["memory_limit"] or 0)) or None, each["nthreads"])
        for address, each in sorted(workers.items())
    }

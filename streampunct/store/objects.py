"""Writing to an object store, which has no rename and no lock.

The root metadata comes last, so readers see a whole store or none. A lease, renewed while the run lives,
keeps other runs away, and marks the objects of a dead run as safe to remove.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import fsspec

from ..data.formats.urls import PatientStore, patient, url_store
from ..errors import InputError

_ROOT, _HIDDEN_ROOT, _LEASE = "zarr.json", "zarr.partial", "streampunct.lease"
_LEASE_SECONDS = 120


class _Unannounced(PatientStore):
    """Keeps the root metadata under another key."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        return await super().get(_HIDDEN_ROOT if key == _ROOT else key, prototype, byte_range)

    async def set(self, key: str, value: Any) -> None:
        await super().set(_HIDDEN_ROOT if key == _ROOT else key, value)

    async def set_if_not_exists(self, key: str, value: Any) -> None:
        if not await self.exists(_HIDDEN_ROOT if key == _ROOT else key):
            await self.set(key, value)


class ObjectTarget:
    def __init__(self, url: str) -> None:
        self._url, self._store = url, _Unannounced(url_store(url, read_only=False))
        fs, self._prefix = fsspec.url_to_fs(url.rstrip("/"), use_listings_cache=False)
        used = ("exists", "find", "cat_file", "pipe_file", "rm", "rm_file")
        self._fs = SimpleNamespace(**{name: patient(getattr(fs, name)) for name in used})

    def _key(self, name: str) -> str:
        return f"{self._prefix}/{name}"

    def check(self, overwrite: bool) -> None:
        if overwrite:
            raise InputError(
                f"--overwrite is refused for {self._url}: an object store cannot replace a store in one step. "
                "Choose a new output."
            )
        with self._reaching():
            taken = self._fs.exists(self._key(_ROOT)) or (not self._lease() and self._fs.find(self._prefix))
        if taken:
            raise InputError(f"{self._url} already exists. Choose another output.")

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # each store has its own exceptions, which may quote credentials
            raise InputError(
                f"Cannot write to {self._url} ({error}). Check the URL and the credentials."
            ) from None

    def _lease(self) -> dict[str, Any]:
        try:
            return json.loads(self._fs.cat_file(self._key(_LEASE)))
        except FileNotFoundError:
            return {}

    def _renew(self, lease: dict[str, Any], mode: str = "overwrite") -> None:
        self._fs.pipe_file(self._key(_LEASE), json.dumps(lease | {"time": time.time()}).encode(), mode=mode)

    def _clear(self) -> None:
        """The lease goes last, so that whatever is left can still be told from a stranger's objects."""
        if keys := [key for key in self._fs.find(self._prefix) if key != self._key(_LEASE)]:
            self._fs.rm(keys)
        self._fs.rm_file(self._key(_LEASE))

    def _take(self, lease: dict[str, Any]) -> None:
        busy = InputError(
            f"Another run is writing {self._url}. Choose another output or, if that run has died, "
            f"wait {_LEASE_SECONDS} s."
        )
        if other := self._lease():
            if other["holder"] != lease["holder"] and time.time() - other["time"] < _LEASE_SECONDS:
                raise busy
            self.check(False)
            self._clear()
        try:
            self._renew(lease, "create")
        except FileExistsError:
            raise busy from None

    @contextlib.contextmanager
    def writing(self, locked: Path) -> Iterator[Any]:
        """Yield the store. An earlier run that held the lock on this local folder is known to be dead."""
        holder = hashlib.sha256(f"{socket.gethostname()}:{locked}".encode()).hexdigest()
        lease, done = {"holder": holder, "run": uuid.uuid4().hex}, threading.Event()

        def held() -> bool:
            return self._lease().get("run") == lease["run"]

        def keep_renewing() -> None:
            while not done.wait(_LEASE_SECONDS / 6):
                with contextlib.suppress(Exception):  # the next try may work, and the end checks the lease
                    if held():
                        self._renew(lease)

        with self._reaching():
            self._take(lease)
        (renewer := threading.Thread(target=keep_renewing, daemon=True)).start()
        try:
            yield self._store
        except BaseException:
            done.set()
            with contextlib.suppress(Exception):
                if held():
                    self._clear()
            raise
        done.set()
        renewer.join()
        with self._reaching():
            if not held():
                raise InputError(f"Another run took over {self._url} while this one was stalled.")
            self._fs.pipe_file(self._key(_ROOT), self._fs.cat_file(self._key(_HIDDEN_ROOT)))
            self._fs.rm([self._key(_HIDDEN_ROOT), self._key(_LEASE)])

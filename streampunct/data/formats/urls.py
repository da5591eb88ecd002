"""Stores behind URLs. zarr and fsspec speak the protocols; this adds patience."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from typing import Any

import tenacity
from zarr.storage import FsspecStore, WrapperStore

from ...errors import InputError
from ...places import redacted

_PACKAGES = {"s3": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "az": "adlfs", "abfs": "adlfs"}

_LASTING = (PermissionError, FileNotFoundError, FileExistsError, ValueError)

patient: Any = tenacity.retry(
    retry=tenacity.retry_if_exception(
        lambda error: isinstance(error, Exception) and not isinstance(error, _LASTING)
    ),
    stop=tenacity.stop_after_attempt(5),
    wait=tenacity.wait_exponential(0.1),
    reraise=True,
)


class PatientStore(WrapperStore):
    """Tries each request up to five times."""

    def __str__(self) -> str:
        store: Any = self._store
        return redacted(store.fs.unstrip_protocol(store.path))

    @patient
    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        return await super().get(key, prototype, byte_range)

    @patient
    async def set(self, key: str, value: Any) -> None:
        await super().set(key, value)

    @patient
    async def exists(self, key: str) -> bool:
        return await super().exists(key)

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        for key in await _listed(self._store.list_dir, prefix):
            yield key

    async def list_prefix(self, prefix: str) -> AsyncIterator[str]:
        for key in await _listed(self._store.list_prefix, prefix):
            yield key


@patient
async def _listed(listing: Callable[[str], AsyncIterator[str]], prefix: str) -> list[str]:
    return [key async for key in listing(prefix)]


def url_store(url: str, read_only: bool = True) -> FsspecStore:
    try:
        return FsspecStore.from_url(url, {"use_listings_cache": False}, read_only)
    except ImportError as error:
        package = _PACKAGES.get(url.partition("://")[0], "aiohttp requests")
        raise InputError(f"{url} needs more packages. Install them with: pip install {package}") from error
    except ValueError as error:
        raise InputError(f"Cannot open {url} ({error}). Check how it starts.") from None

"""zarr groups: in folders, in zips and behind URLs."""

from __future__ import annotations

import posixpath
import warnings
import zipfile
from pathlib import Path
from typing import Any

import zarr
from zarr.storage import ZipStore

from ...errors import InputError
from ..arrays import Array, Group
from .urls import PatientStore, url_store
from .zarr_arrays import ZarrArray


class ZarrGroup(Group):
    def __init__(self, group: zarr.Group) -> None:
        self.group, self.name, self.attrs = group, str(group.store_path), dict(group.attrs)

    def names(self) -> list[str]:
        with warnings.catch_warnings(action="ignore"):  # of stray files among the members
            try:
                return list(self.group.keys())
            except (OSError, ValueError):  # a server that lists nothing, or a dtype that zarr does not know
                return []

    def child(self, name: str) -> Array | Group | None:
        try:
            node = self.group.get(name)
        except (TypeError, ValueError) as error:
            raise InputError(f"zarr cannot open {name} in {self.name} ({error}).") from error
        return None if node is None else wrap_zarr(node)


def wrap_zarr(node: zarr.Array | zarr.Group) -> Array | Group:
    return ZarrGroup(node) if isinstance(node, zarr.Group) else ZarrArray(node)


def open_zarr(
    store: Any, name: str, path: str | None = None, consolidated: bool | None = False
) -> Array | Group:
    """Consolidated metadata is left out: it may be stale, and one unknown dtype in it hides every array."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of codecs outside the standard
            try:
                return ZarrGroup(zarr.open_group(store, path=path, mode="r", use_consolidated=consolidated))
            except (zarr.errors.GroupNotFoundError, zarr.errors.ContainsArrayError):
                return ZarrArray(zarr.open_array(store, path=path or "", mode="r"))
    except Exception as error:  # each store has its own exceptions, which may quote credentials
        raise InputError(f"Cannot open {name} as a zarr array or group ({error}).") from None


def open_zip(path: Path) -> Array | Group:
    """The store may lie in a folder of the zip."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile as error:
        raise InputError(
            f"Cannot read {path} ({error}). It may be truncated: restore it from the original."
        ) from error
    roots = [
        folder for folder, name in map(posixpath.split, names) if name in ("zarr.json", ".zgroup", ".zarray")
    ]
    if not roots:
        raise InputError(
            f"{path} is a zip that holds no zarr store. Unpack it, and pass the array's own file."
        )
    return open_zarr(ZipStore(path.resolve(), mode="r"), str(path), posixpath.commonpath(roots))


def open_url(url: str) -> Array | Group:
    """A web server may be unable to list a group, so here consolidated metadata is used."""
    return open_zarr(PatientStore(url_store(url)), url, consolidated=None)

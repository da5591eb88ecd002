"""The formats. Each is decoded by its own library, and shown as the arrays and groups of `..arrays`."""

import os
from typing import Any

from ..arrays import Array, Group
from .objects import as_node
from .paths import open_path


def open_root(data: Any) -> Array | Group:
    """The array or group that a path, a URL or an object stands for."""
    return open_path(os.fspath(data)) if isinstance(data, str | os.PathLike) else as_node(data)

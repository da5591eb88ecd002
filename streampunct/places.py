"""Paths and URLs, as users give them."""

import os
import re
from pathlib import Path
from typing import Any


def local_path(place: Any) -> Path | None:
    """The file or folder that a path or a file URL names. None for anything else."""
    if not isinstance(place, str | os.PathLike):
        return None
    text = re.sub(r"^(file|local)://", "", os.fspath(place))
    return None if "://" in text else Path(text).expanduser().resolve()


def redacted(text: str) -> str:
    """The text without the passwords and the signed queries of its URLs."""
    return re.sub(r"(://\S*?)\?[^\s'\")]+", r"\1", re.sub(r"://[^\s@:/]*(:[^\s@]*)?@", "://", text))

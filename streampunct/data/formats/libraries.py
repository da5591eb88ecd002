"""Optional libraries, and their failures."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from typing import Any

from ...errors import InputError


def require(module: str, purpose: str) -> Any:
    """Import a library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise InputError(f"{purpose} needs {package}. Install it with: pip install {package}") from error


def is_a(value: Any, module: str, *classes: str) -> bool:
    """``isinstance``, with no import: a library that is not loaded has made no objects."""
    return module in sys.modules and isinstance(
        value, tuple(getattr(sys.modules[module], c) for c in classes)
    )


@contextlib.contextmanager
def decoding(chunk: str, array: str) -> Iterator[None]:
    """Name the chunk that a library fails on."""
    try:
        yield
    except (MemoryError, InputError):
        raise
    except Exception as error:  # each codec and each store has its own exceptions
        raise InputError(
            f"Cannot read chunk {chunk} of {array} ({error}). "
            "It may be truncated or damaged: restore it from the original."
        ) from None  # it may quote credentials

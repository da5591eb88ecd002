"""Streaming tables and arrays into well-chunked zarr."""

from .conversion import convert
from .options import TableOptions

__all__ = ["TableOptions", "convert"]

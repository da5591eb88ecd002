"""The commands. They import the engine only when they run, so that ``--help`` answers at once."""

from .group import main

__all__ = ["main"]

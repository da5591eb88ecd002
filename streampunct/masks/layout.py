"""The words that both masks speak.

A mask is visited in *stages*, each of which holds some rows in memory. A stage's entries fall into
*regions*, whose values are stored together. A region is walked one *window* of columns at a time, and lists
its entries there in *cells* small enough for a thread's workspace.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ..compiled.vectors import AHEAD

Ranges = tuple[range, ...]


@dataclass(frozen=True)
class Room:
    """What the memory plan allows.

    Attributes
    ----------
    resident, window, region : int
        The most rows in a stage, in a window, and in a region.
    cell : int
        Roughly the most entries in a cell.
    """

    resident: int
    window: int
    region: int
    cell: int
    lanes: int


class Cell(NamedTuple):
    """``size`` entries (i, j), counted from the region's first row and from the window's first column.

    The arrays run on past ``size`` with valid indices, which lets the vector loops overshoot.
    Entries are either scattered over a run of ``rows``, or fill square tiles of this ``side``.
    """

    i: np.ndarray
    j: np.ndarray
    size: int
    rows: int = 0
    side: int = 0


def index_buffers(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for the indices of a cell."""
    i, j = np.zeros((2, size + 8 + AHEAD), np.uint32)
    return i, j


class Region(Protocol):
    """Entries whose values are stored together.

    The index just past the last of ``rows`` stands for padding: such entries are not part of the mask.
    """

    @property
    def rows(self) -> Ranges: ...

    @property
    def capacity(self) -> int:
        """An upper bound on the number of values."""

    def windows(self) -> Sequence[range | None]:
        """None stands for the region's own rows."""

    def cells(self, window: range | None) -> Iterator[Cell]: ...


class Stage(NamedTuple):
    """Resident rows, and the jobs that use them. The regions of one job have the same windows."""

    rows: Ranges
    jobs: Sequence[Sequence[Region]]


class Mask(Protocol):
    """A symmetric mask without a diagonal. Each kept pair is listed once."""

    @property
    def n(self) -> int: ...

    @property
    def eps(self) -> float: ...

    @property
    def patches(self) -> bool:
        """Whether each run of 8 entries is a patch of 4 rows by 2 columns."""

    def stages(self, room: Room) -> Iterator[Stage]: ...


def length(ranges: Ranges) -> int:
    return sum(map(len, ranges))


def pieces(whole: range, size: int) -> list[range]:
    """Cut a range into runs of ``size``."""
    return [whole[at : at + size] for at in range(0, len(whole), size)]

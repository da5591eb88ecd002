"""The landmarks of a refinement: poles, centres of the sample, and outlying rows of the whole data.

A centre is the mean of the sample's rows that lie nearest to a drawn one. On smooth data it leaves a quarter
of the residual that the drawn row itself would.
"""

from __future__ import annotations

import numpy as np

from .. import meter
from ..data.blocks import Block
from ..runtime.runtime import Runtime
from ..runtime.sweep import sweep
from .check import draw
from .poles import extend, poles
from .problem import Problem, dense_rows

# The poles of older rounds are dropped: the newer ones have absorbed them.
ROUNDS_OF_POLES = 8


class LandmarkSet:
    """``drawn`` numbers the drawn rows within the sample. There are at most ``most`` rows of both kinds."""

    def __init__(self, problem: Problem, most: int) -> None:
        self._problem, self._most = problem, most
        self.drawn = np.empty(0, int)
        self._rows = self._centres = self.outliers = np.empty((0, problem.p), problem.dtype)
        self._remoteness: np.ndarray | None = None
        self._pulls: list[np.ndarray] = []
        self._directions = self._pinned = np.empty((0, problem.p))

    @property
    def room(self) -> int:
        """How many more rows may be added."""
        return self._most - len(self._rows) - len(self.outliers)

    @property
    def has_poles(self) -> bool:
        return len(self._directions) > 0

    def __len__(self) -> int:
        return 1 + len(self._directions) + len(self._rows) + len(self.outliers)

    def points(self) -> np.ndarray:
        return np.vstack([poles(self._problem, self._directions), self._centres, self.outliers])

    def draw(self, runtime: Runtime, generator: np.random.Generator, chances: np.ndarray, count: int) -> None:
        """Add centres. A share go to rows far from all earlier ones, as a rare class's are."""
        chances = chances.copy() if self._remoteness is None else chances + self._remoteness / 3
        chances[self.drawn] = 0
        if min(count, self.room) > 1 and chances.any():
            places = draw(generator, chances, min(count, self.room))[0]
            self.drawn = np.concatenate([self.drawn, places])
            self._rows = np.vstack([self._rows, dense_rows(runtime, self._problem.sample, places)])
            self._find_centres(runtime)

    def _find_centres(self, runtime: Runtime) -> None:
        seeds = self._problem.points(self._rows)

        def visit(_: int, block: Block) -> tuple[list[np.ndarray], tuple]:
            meter.count("entries", len(block) * len(seeds))
            nearness = block.times(seeds.rows)
            nearness -= seeds.norms / 2
            nearest = nearness.argmax(axis=1)
            squares = block.squared_norms() - 2 * nearness[np.arange(len(block)), nearest]
            return [squares], (block.sums_by(nearest, len(seeds)), np.bincount(nearest, minlength=len(seeds)))

        (found,), (sums, sizes) = sweep(runtime, visit, self._problem.sample, width=len(seeds))
        self._centres = np.where(sizes[:, None] > 0, sums / np.maximum(sizes, 1)[:, None], self._rows).astype(
            sums.dtype
        )
        if self._problem.centring == "degree":
            # A lone row's entry with itself does not count, but as a landmark it would pass for a cluster.
            degrees = self._problem.kernel.among(self._centres) @ sizes
            self._centres = self._centres[(sizes > 1) | (degrees - 1 >= 0.1 * np.median(degrees - 1))]
        squares = np.nan_to_num(np.asarray(found, np.float64), posinf=0, neginf=0)
        excess = np.maximum(squares - np.median(squares), 0)
        excess = (excess / (excess.max() or 1)) ** 2
        self._remoteness = excess / (excess.sum() or 1)

    def add_outliers(self, rows: np.ndarray) -> None:
        self.outliers = np.vstack([self.outliers, rows[: max(self.room, 0)]])

    def pin_poles(self, pulls: np.ndarray) -> None:
        """These are never forgotten."""
        self._directions = self._pinned = extend(self._pinned, pulls)

    def add_poles(self, pulls: np.ndarray) -> None:
        self._pulls.append(pulls)
        self.keep_poles(ROUNDS_OF_POLES)

    def keep_poles(self, rounds: int) -> None:
        """Forget all but the last few rounds'."""
        self._pulls, self._directions = self._pulls[-rounds:], self._pinned
        for pulls in reversed(self._pulls):
            self._directions = extend(self._directions, pulls)

"""The landmarks of a refinement: poles, rows drawn from the sample, and outlying rows of the whole data."""

from __future__ import annotations

import numpy as np

from ..runtime.runtime import Runtime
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
        self._rows = self.outliers = np.empty((0, problem.p), problem.dtype)
        self._pulls: list[np.ndarray] = []
        self._directions = np.empty((0, problem.p))

    @property
    def room(self) -> int:
        """How many more rows may be added."""
        return self._most - len(self._rows) - len(self.outliers)

    def __len__(self) -> int:
        return 1 + len(self._directions) + len(self._rows) + len(self.outliers)

    def points(self) -> np.ndarray:
        return np.vstack([poles(self._problem, self._directions), self._rows, self.outliers])

    def draw(self, runtime: Runtime, generator: np.random.Generator, chances: np.ndarray, count: int) -> None:
        chances = chances.copy()
        chances[self.drawn] = 0
        if min(count, self.room) > 1 and chances.any():
            places = draw(generator, chances, min(count, self.room))[0]
            self.drawn = np.concatenate([self.drawn, places])
            self._rows = np.vstack([self._rows, dense_rows(runtime, self._problem.sample, places)])

    def add_outliers(self, rows: np.ndarray) -> None:
        self.outliers = np.vstack([self.outliers, rows[: max(self.room, 0)]])

    def add_poles(self, pulls: np.ndarray) -> None:
        self._pulls.append(pulls)
        self.keep_poles(ROUNDS_OF_POLES)

    def keep_poles(self, rounds: int) -> None:
        """Forget all but the last few rounds'."""
        self._pulls, self._directions = self._pulls[-rounds:], self._directions[:0]
        for pulls in reversed(self._pulls):
            self._directions = extend(self._directions, pulls)

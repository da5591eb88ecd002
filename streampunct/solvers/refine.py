"""Refinement: add poles and landmarks until the check is satisfied, first on the sample, then on all rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from .. import randomness
from ..data.blocks import as_block
from ..operators.covariance import KnownProduct
from ..runtime.runtime import Runtime
from .check import importance
from .goal import Goal
from .landmark_set import ROUNDS_OF_POLES, LandmarkSet
from .nystrom import Basis, Fitted, fit_basis, round_bytes
from .outliers import Outliers, find_outliers
from .problem import MOST_CHECKED, Problem, Solution
from .verdict import Verdict, judge

MOST_ROUNDS = 20
MOST_LANDMARKS = 4096
_PILOT_ROUNDS = 5

Guess = Callable[[], tuple[np.ndarray, np.ndarray] | None]


def first_rows(n: int, p: int, watched: int) -> int:
    """How many rows the first round draws as landmarks: more where they are cheaper than another round."""
    return max(32, watched, min(4096 // p, 160, 2**28 // n), min(3 * watched, 2**17 // p))


class Refinement:
    """Poles remove the error that noise causes, and drawn rows the error that the kernel's curvature does.

    ``guess`` gives rough eigenvectors on the sample and their pulls. It is called once noise shows in the error.
    """

    def __init__(self, runtime: Runtime, problem: Problem, goal: Goal, guess: Guess | None) -> None:
        self.runtime, self.problem, self.goal, self.guess = runtime, problem, goal, guess
        self.pilot = problem.on_sample()
        self.generator = randomness.generator(problem.seed, "refine")
        self.chances = np.full(self.pilot.n, 1 / self.pilot.n)
        self.pulling, self.crowded, self.ahead, self.hopeful = True, False, False, False
        self.checked = MOST_CHECKED
        self.first_rows = first_rows(problem.n, problem.p, goal.watched)
        poles, most = min(ROUNDS_OF_POLES * goal.watched, problem.p), min(self.pilot.n // 3, MOST_LANDMARKS)
        while most > 2 * self.first_rows and self._bytes(most + poles) > runtime.budget.pool:
            most = most * 7 // 8
        self.landmarks = LandmarkSet(problem, max(most, self.first_rows))

    def _bytes(self, landmarks: int) -> int:
        return round_bytes(self.runtime, self.problem.n, self.problem.p, landmarks, landmarks, True)

    def _reserve(self, landmarks: int) -> AbstractContextManager[None]:
        return self.runtime.reserve(self._bytes(landmarks), "Refining", "ask for fewer components")

    def start_ahead(self, known: KnownProduct, more: np.ndarray) -> None:
        """Take directions that a pass over all rows has improved, and that the sample's poles would only blur."""
        self.ahead = True
        self.hopeful = known.next_residual(self.goal.k - self.goal.normalised) < self.goal.tol
        self.landmarks.pin_poles(np.hstack([known.span, more]).T)

    def take_guess(self) -> None:
        """Place poles and landmarks by rough eigenvectors on the sample."""
        guess, self.guess = self.guess, None
        if rough := guess and guess():
            self.chances = (self.chances + importance(rough[0][:, : self.goal.k])) / 2
            self.landmarks.add_poles(rough[1])

    def run(self) -> Solution:
        with self._reserve(len(self.landmarks) + self.first_rows):
            for count in (self.first_rows // 3, self.first_rows - self.first_rows // 3):
                self.landmarks.draw(self.runtime, self.generator, self.chances, count)
        fitted, verdict, rounds = self._iterate(self.pilot, None)
        if self.problem.sampled:
            guide = (
                self._narrowed(fitted)
                if verdict.shortfall <= 1 or (self.ahead and verdict.beyond_poles <= 0.9)
                else None
            )
            del fitted
            # On all rows, poles must remove the sample's noise, unless the drawn rows already span it.
            # Their sums are spared where the first pass is expected to be the last.
            sure = self.hopeful if self.ahead else verdict.shortfall <= 0.9 and not self.landmarks.has_poles
            self.pulling = not sure and (self.pulling or self.problem.p > 4 * len(self.landmarks.drawn))
            self.checked = verdict.rows_to_check
            self.landmarks.keep_poles(2)
            fitted, verdict, rounds = self._iterate(self.problem, guide)
        k, used = self.goal.k, len(fitted.basis.mapping.landmarks)
        details = {"landmarks": used, "rounds": rounds, "shortfall": verdict.shortfall}
        vectors, mapping = fitted.vectors(self.runtime, k), fitted.mapping(k)
        return Solution(
            verdict.values, vectors, mapping, verdict.residuals, verdict.bulk, fitted.degrees, details
        )

    def _iterate(self, problem: Problem, basis: Basis | None) -> tuple[Fitted, Verdict, int]:
        """Rounds on the problem's rows, until the goal is met or nothing more can be done."""
        final, previous = problem.n == self.problem.n, math.inf
        for rounds in range(1, MOST_ROUNDS + 1):
            with self._reserve(len(self.landmarks) if basis is None else len(basis.mapping.landmarks)):
                fitted, verdict, outliers = self._round(
                    problem, basis, rounds + self.ahead if final else math.inf, rounds
                )
            starved = max(verdict.beyond_poles, verdict.from_outliers) > 0.9 and self.landmarks.room < 2
            stuck = starved and (not final or verdict.shortfall > 0.9 * previous)
            enough = not final and self.ahead and verdict.beyond_poles <= 0.9
            if verdict.shortfall <= 1 or stuck or enough or rounds == MOST_ROUNDS:
                break
            self._improve(fitted, verdict, outliers, rounds)
            if not final and rounds >= _PILOT_ROUNDS and verdict.beyond_poles <= 0.9:
                break  # more rounds on the sample would only fit its noise
            previous, basis = verdict.shortfall, None
            fitted = outliers = None  # type: ignore[assignment]  # their columns make room for the next
        return fitted, verdict, rounds

    def _round(
        self, problem: Problem, basis: Basis | None, trusted: float, number: int
    ) -> tuple[Fitted, Verdict, Outliers | None]:
        runtime, goal, piloting = self.runtime, self.goal, problem is self.pilot
        if basis is None:
            # The sample's degrees are poor in thin regions. Once a pass has failed, spend one on the true ones.
            crowded = number > 1 and self.crowded
            basis = Basis.whole(runtime, problem if crowded else self.pilot, self.landmarks.points())
            if not piloting:
                basis = self._narrowed(fit_basis(runtime, self.pilot, basis, goal.watched, None, False))
        # Landmarks are a larger share of the sample than of the data.
        shares = np.ones(self.pilot.n)
        shares[self.landmarks.drawn] = self.pilot.n / problem.n
        check = problem.check(runtime, self.generator, self.chances, shares, self.checked)
        label = "" if piloting else f"Refining, pass {number}"
        fitted, outliers = fit_basis(runtime, problem, basis, goal.watched, check, self.pulling, label), None
        if fitted.diagonal is not None:
            columns = basis.whiten @ self._leading(fitted) if piloting else None
            outliers = find_outliers(runtime, problem, fitted, columns, goal, problem.n == self.problem.n)
        if piloting:
            missed = np.asarray(outliers.missed) if outliers else None
            self.chances = importance(np.asarray(fitted.vectors(runtime, goal.k)), missed)
        return fitted, judge(runtime, problem, goal, fitted, check, outliers, trusted), outliers

    def _improve(self, fitted: Fitted, verdict: Verdict, outliers: Outliers | None, rounds: int) -> None:
        self.crowded = self.goal.normalised and fitted.values[self.goal.k] > 0.9
        if fitted.pulls is not None:
            self.landmarks.add_poles(fitted.for_vectors(fitted.pulls, self.goal.watched).T)
        if outliers is not None and verdict.from_outliers > 0.3:
            self.landmarks.add_outliers(outliers.rows)
        self.checked = max(self.checked, verdict.rows_to_check)
        if verdict.beyond_poles < 0.7 * verdict.shortfall:
            self.take_guess()
        if verdict.beyond_poles > 0.9 and (fitted.pulls is not None or rounds > 1 or not self.hopeful):
            growth = min(max(verdict.beyond_poles**1.3, 1.5), 5 if len(self.landmarks) < 256 else 2.5)
            count = math.ceil((growth - 1) * len(self.landmarks.drawn))
            with self._reserve(len(self.landmarks) + min(count, self.landmarks.room)):
                self.landmarks.draw(self.runtime, self.generator, self.chances, count)
        # Where poles explain next to nothing of the error, their sums are not worth the time.
        helpful = verdict.beyond_poles < 0.9 * verdict.shortfall if self.pulling else rounds % 3 == 0
        self.pulling = bool(rounds < 2 or helpful)

    def _leading(self, fitted: Fitted) -> np.ndarray:
        """Orthonormal combinations of the features, which span all that matters to the wanted eigenvectors."""
        smallest = fitted.values[self.goal.k - 1]
        # Eigenvalues that crowd below 1 differ by so little that far smaller ones can reorder them.
        share = min(max(1 - fitted.values[self.goal.k], 1e-4), 0.05) if self.goal.normalised else 0.05
        large = int(np.count_nonzero(fitted.values > share * smallest))
        columns = fitted.directions[:, : 1 + max(2 * self.goal.watched, large)]
        if len(self.landmarks.outliers):  # the sample knows nothing of them
            entries = fitted.basis.mapping.entries(as_block(self.landmarks.outliers))
            columns = np.column_stack([columns, (entries @ fitted.basis.whiten).T])
        return np.linalg.qr(columns)[0]

    def _narrowed(self, fitted: Fitted) -> Basis:
        """A fit on the sample guides a pass over all rows, which then keeps few columns for each."""
        return fitted.basis.narrowed(self._leading(fitted), self.problem.n)

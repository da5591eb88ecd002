"""Refinement: add poles and landmarks until the check is satisfied, first on the sample and then on all rows."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .. import randomness
from ..data.blocks import as_block
from ..runtime.runtime import Runtime
from ..runtime.sweep import take
from .check import Check, draw, importance
from .goal import Goal, resolution
from .nystrom import Basis, Fitted, fit_basis, round_bytes
from .poles import Pull, beyond, extend, poles
from .problem import Problem, Solution, dense_rows

MOST_ROUNDS = 16
MOST_LANDMARKS = 4096
# The poles of older rounds are dropped: the newer ones have absorbed them.
_ROUNDS_OF_POLES = 6


@dataclass(frozen=True)
class _Verdict:
    """What the check says. ``rest`` is the shortfall that more poles would not remove."""

    values: np.ndarray
    residuals: np.ndarray
    bulk: np.ndarray
    shortfall: float
    rest: float


class Refinement:
    """The landmarks so far: rows drawn from the sample, and poles."""

    def __init__(self, runtime: Runtime, problem: Problem, goal: Goal, most_landmarks: int) -> None:
        self.runtime, self.problem, self.goal = runtime, problem, goal
        self.pilot = problem.on_sample()
        self.generator = randomness.generator(problem.seed, "refine")
        self.chances = np.full(self.pilot.n, 1 / self.pilot.n)
        self.drawn, self.rows = np.empty(0, int), np.empty((0, problem.p), problem.dtype)
        self.directions = np.empty((0, problem.p))
        self.pulls: list[np.ndarray] = []
        self.pulling = True
        self.most = min(most_landmarks, MOST_LANDMARKS)
        while self.most > 2 * goal.watched and self._bytes(self.most) > runtime.budget.pool:
            self.most = self.most * 7 // 8

    def _bytes(self, rows: int) -> int:
        landmarks = rows + min(_ROUNDS_OF_POLES * self.goal.watched, self.problem.p)
        return round_bytes(self.runtime, self.problem, landmarks, landmarks, self.pulling)

    def start_from(self, vectors: np.ndarray, pulls: np.ndarray) -> None:
        """Take rough eigenvectors on the sample as the first guess."""
        self.chances = importance(vectors[:, : self.goal.k])
        self._add_poles(pulls)

    def run(self) -> Solution:
        k, problem = self.goal.k, self.problem
        self._add_rows(max(48, 2 * self.goal.watched))
        fitted, verdict, guide, rounds = self._iterate(self.pilot, None)
        if problem.sampled:
            del fitted
            self._forget_poles(2)
            fitted, verdict, _, rounds = self._iterate(problem, guide)
        details = {
            "landmarks": len(fitted.basis.mapping.landmarks),
            "rounds": rounds,
            "shortfall": verdict.shortfall,
        }
        vectors, mapping = fitted.vectors(self.runtime, k), fitted.mapping(k)
        return Solution(
            verdict.values, vectors, mapping, verdict.residuals, verdict.bulk, fitted.degrees, details
        )

    def _iterate(self, problem: Problem, basis: Basis | None) -> tuple[Fitted, _Verdict, Basis, int]:
        """Rounds on the problem's rows. On all rows, a round on the sample first narrows the basis."""
        runtime, piloting = self.runtime, problem is self.pilot
        final = not (piloting and self.problem.sampled)
        previous = math.inf
        for rounds in range(1, MOST_ROUNDS + 1):
            fitted = None  # its stored columns make room for the next
            with runtime.reserve(self._bytes(len(self.drawn)), "Refining", "ask for fewer components"):
                if basis is None:
                    landmarks = np.vstack([poles(problem, self.directions), self.rows])
                    basis = Basis.whole(runtime, self.pilot, landmarks)
                    if not piloting:
                        basis = self._guide(
                            fit_basis(runtime, self.pilot, basis, self.goal.watched, None, False)
                        )
                chances = self.chances.copy()
                chances[self.drawn] = 0  # the landmark kernel is exact on its landmarks
                check = problem.check(runtime, self.generator, chances)
                label = "" if piloting else f"Refining, pass {rounds}"
                fitted = fit_basis(runtime, problem, basis, self.goal.watched, check, self.pulling, label)
                verdict = self._judge(fitted, check, rounds, final)
                if piloting:
                    basis = self._guide(fitted)
            starved = verdict.rest > 0.9 and len(self.drawn) >= self.most
            stuck = starved and (not final or verdict.shortfall > 0.9 * previous)
            if (
                verdict.shortfall <= 1
                or stuck
                or rounds == MOST_ROUNDS
                or (not final and self._spent(verdict, rounds))
            ):
                break
            if fitted.pulls is not None:
                self._add_poles(fitted.for_vectors(fitted.pulls, self.goal.watched).T)
            if verdict.rest > 0.9:
                growth = min(max(verdict.rest**1.2, 1.5), 4)
                self._add_rows(math.ceil((growth - 1) * len(self.drawn)))
            # Where poles explain next to nothing of the error, their sums are not worth a pass's time.
            self.pulling = rounds < 2 or (
                verdict.rest < 0.97 * verdict.shortfall if self.pulling else rounds % 3 == 0
            )
            previous, basis = verdict.shortfall, None
        if not final:  # on all rows, poles must remove the sample's noise, unless there is next to none
            self.pulling = self.pulling or problem.p > 4 * len(self.drawn)
        assert fitted is not None and basis is not None
        return fitted, verdict, basis, rounds

    def _spent(self, verdict: _Verdict, rounds: int) -> bool:
        """Whether more rounds on the sample would only fit its noise."""
        return rounds >= 4 and verdict.rest <= 0.9

    def _guide(self, fitted: Fitted) -> Basis:
        """Learn from a fit on the sample where rows matter, and which combinations of the landmarks do."""
        self.chances = importance(self.runtime.fetch(fitted.vectors(self.runtime, self.goal.k)))
        large = np.count_nonzero(fitted.values > 0.05 * fitted.values[: self.goal.k][-1])
        return fitted.basis.narrowed(fitted.directions[:, : 1 + max(2 * self.goal.watched, min(large, 1024))])

    def _judge(self, fitted: Fitted, check: Check, rounds: int, final: bool) -> _Verdict:
        goal, k = self.goal, self.goal.k
        assert fitted.products is not None
        stored = take(self.runtime, fitted.stored, check.rows)
        vectors = fitted.for_vectors(np.column_stack([stored, np.ones(len(stored))]), goal.watched)
        products = np.column_stack(
            [fitted.for_vectors(fitted.products, goal.watched), fitted.products[:, -1]]
        )
        comparison = check.compare(products, vectors, np.zeros(vectors.shape[1]))
        # Landmarks miss the part of the diagonal that noise puts there, which lifts every eigenvalue.
        values, least = comparison.quotients(), resolution(fitted.values, self.problem.dtype)
        errors, squares = comparison.errors(values), fitted.mean_squares[: goal.watched]
        residuals = comparison.residuals(errors, values, squares, least)[:k]
        # The lift is measured with noise, so it must not make the bulk look flatter than it is.
        spectrum = fitted.values[: goal.watched] + np.maximum(
            np.median(values - fitted.values[: goal.watched]), 0
        )
        spectrum[:k] = values[:k]
        flat = goal.flat(spectrum, residuals)
        bulk = goal.bulk(spectrum, residuals, rounds) if final else flat
        if fitted.pulls is not None:
            # What the next poles would add is known on the checked rows: take out the error that it explains.
            rows = as_block(check.points.rows)
            fresh = beyond(self.directions, fitted.for_vectors(fitted.pulls, goal.watched).T)
            gains = Pull.of(self.problem).weights(rows) * rows.times(fresh / (abs(fresh).max() + 1e-300))
            if self.problem.centring == "degree":
                gains = gains / np.maximum(products[:, -1:], 1e-300)
            gains = gains - comparison.weights @ gains
            slopes = comparison.weights @ (gains * errors) / np.maximum(comparison.weights @ gains**2, 1e-300)
            errors = errors - slopes * gains
        rest = comparison.residuals(errors, values, squares, least)[:k]
        shortfall = goal.shortfall(spectrum, residuals, bulk)
        return _Verdict(values[:k], residuals, bulk, shortfall, goal.shortfall(spectrum, rest, flat))

    def _add_rows(self, count: int) -> None:
        count = min(count, max(self.most, 2 * self.goal.watched) - len(self.drawn))
        if count > 0:
            chances = self.chances.copy()
            chances[self.drawn] = 0
            places = draw(self.generator, chances, count + 1)[0]
            self.drawn = np.concatenate([self.drawn, places])
            self.rows = np.vstack([self.rows, dense_rows(self.runtime, self.pilot.data, places)])

    def _add_poles(self, pulls: np.ndarray) -> None:
        self.pulls.append(pulls)
        self._forget_poles(_ROUNDS_OF_POLES)

    def _forget_poles(self, rounds: int) -> None:
        """Keep the poles of the last few rounds."""
        self.pulls, self.directions = self.pulls[-rounds:], self.directions[:0]
        for pulls in reversed(self.pulls):
            self.directions = extend(self.directions, pulls)

"""The default method for nonlinear kernels: puncture a sample, refine, check; or go exact where that is cheaper."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..errors import BudgetError
from ..runtime.runtime import Runtime
from ..solvers.extension import examine
from ..solvers.goal import Goal
from ..solvers.lanczos import block_width, lanczos
from ..solvers.problem import Problem, Solution
from ..solvers.refine import Refinement
from . import exact
from .masking import choose_mask, density
from .punctured import puncture
from .scout import rough_directions
from .settings import Settings

# Up to this many rows, every entry costs no more than landmarks would.
EXACT_ROWS = 4096
# If landmarks fail, products of up to this many multiply-adds are still worth waiting for.
_AFFORDABLE = 2e12
_PILOT_ENTRIES = 128


def goes_exact(n: int, k: int) -> bool:
    return n <= max(EXACT_ROWS, 16 * k)


def solve(runtime: Runtime, problem: Problem, settings: Settings) -> Solution:
    n, k, tol = problem.n, settings.k, settings.tolerance
    if goes_exact(n, k):
        return exact.solve(runtime, problem, k, tol)
    solution = refined(runtime, problem, settings)
    if (solution.details["shortfall"] <= 1.5 and solution.reaches(tol)) or n * n * (
        problem.p + 64
    ) > _AFFORDABLE:
        return solution
    start = np.asarray(solution.vectors) * (np.sqrt(np.asarray(solution.degrees)) if solution.degrees else 1)
    del solution
    return exact.solve(runtime, problem, k, tol, start / np.maximum(np.linalg.norm(start, axis=0), 1e-30))


def refined(runtime: Runtime, problem: Problem, settings: Settings) -> Solution:
    goal = Goal(settings.k, settings.tolerance, normalised=problem.centring == "degree")
    asked, known = bool(settings.eps or settings.entries_per_row or settings.mask), problem.head_start
    guess = partial(_rough_vectors, runtime, problem.on_sample(), settings, goal, asked)
    refinement = Refinement(runtime, problem, goal, guess if asked or not known else None)
    if known:
        seen = rough_directions(runtime, problem.sample, block_width(goal.k), problem.seed, problem.dtype)
        refinement.start_ahead(known, known.missed(seen[:, : goal.k - goal.normalised]))
    if asked:
        refinement.take_guess()
    solution = refinement.run()
    return replace(solution, details={"route": "refined", **solution.details})


def _rough_vectors(
    runtime: Runtime, pilot: Problem, settings: Settings, goal: Goal, asked: bool
) -> tuple[np.ndarray, np.ndarray] | None:
    """The punctured sample's leading vectors and their pulls, where they are worth their cost.

    They replace a few rounds of poles, which matter only if there are more features than poles can span at
    once. A sparse row would have to be written out, at more than those rounds' cost.
    """
    if not asked and (pilot.p <= 4 * goal.watched or pilot.data.source.sparse):
        return None
    settings = (
        settings
        if settings.eps
        else replace(settings, entries_per_row=settings.entries_per_row or _PILOT_ENTRIES)
    )
    try:
        eps = density(settings, pilot.n, pilot.p)
        mask, room = choose_mask(runtime, settings.mask or "tiled", pilot.n, pilot.p, eps, pilot.seed)
    except BudgetError:
        return None
    operator = puncture(runtime, replace(pilot, centring="mean"), mask, room, False)[0]
    vectors = lanczos(runtime, operator, Goal(goal.watched - 4, 0.1, 0.1), pilot.seed, None, 6, "").vectors
    return np.asarray(vectors), examine(runtime, pilot, vectors, None)[0]

"""The first pass: each feature's statistics, a seeded sample of the rows, and a copy of them all if it fits."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import randomness
from ..data.dataset import Dataset
from ..data.moments import Moments
from ..data.sources import stack
from ..data.steps import Affine
from ..operators.covariance import KnownProduct
from ..runtime.kept import KeptSource, keep
from ..runtime.runtime import Runtime
from ..runtime.sweep import add, slice_rows, split
from ..runtime.tall import Tall
from .scout import Guess

_MOST_SAMPLE_ROWS = 2**15
_MOST_SAMPLE_BYTES = 2**28


@dataclass(frozen=True)
class Survey:
    """``data`` reads from the copy, if one was kept. See `Problem` for the sample's fields.

    ``product`` gives the scout's guess and its product, for the rows as a step prepares them.
    """

    data: Dataset
    sample: Dataset
    sample_rows: np.ndarray
    shuffled: np.ndarray
    moments: Moments
    product: Callable[[Affine], KnownProduct | None] = lambda _: None


def sample_size(data: Dataset) -> int:
    """Noise needs a few rows for each feature. The size never depends on the budget, so results do not."""
    wanted = min(max(4 * data.features, 2**13), _MOST_SAMPLE_ROWS)
    size = max(min(wanted, _MOST_SAMPLE_BYTES // data.row_bytes), 64)
    little_more = data.rows <= 2 * size and data.rows * data.row_bytes <= 1.25 * _MOST_SAMPLE_BYTES
    return data.rows if little_more or data.rows <= size else size


def keeps_all(runtime: Runtime, data: Dataset) -> bool:
    source = data.source
    fits = source.rows * source.row_bytes <= runtime.sites * runtime.budget.pool * 4 // 5
    return not source.in_memory and (fits or sample_size(data) == source.rows)


def survey(
    runtime: Runtime, data: Dataset, seed: int, guess: Guess | None = None, copy: bool = False
) -> Survey:
    """``copy`` keeps all the rows even if they must spill."""
    n, source = data.rows, data.source
    size = sample_size(data)
    drawn = randomness.generator(seed, "sample").choice(n, min(n, 2 * _MOST_SAMPLE_ROWS), replace=False)[
        :size
    ]
    rows = np.sort(drawn)
    whole = copy or keeps_all(runtime, data)
    bounds = split(runtime, n, data.row_bytes, source.granule)
    wanted = np.split(rows if size < n else rows[:0], np.searchsorted(rows, bounds[1:-1]))
    spans = zip(itertools.pairwise(bounds), wanted, strict=True)
    total = None

    def receive(result: tuple) -> None:
        nonlocal total
        total = add(total, result)

    jobs = [(data.restrict(a, b), a, b, some, whole, guess) for (a, b), some in spans]
    runtime.run(_survey_span, jobs, "Reading", receive, durable=True)
    assert total is not None
    moments, sampled, copied, scores, sums = total
    if whole:
        data = data.over(KeptSource(source, copied, n))
    sample = data.over(KeptSource(source, sampled, size)) if size < n else data
    seen = Survey(data, sample, rows, np.searchsorted(rows, drawn), moments)
    if guess is None:
        return seen
    return replace(seen, product=partial(guess.corrected, runtime, Tall(bounds, scores), sums, moments))


def _survey_span(
    runtime: Runtime,
    data: Dataset,
    start: int,
    stop: int,
    wanted: np.ndarray,
    whole: bool,
    guess: Guess | None,
) -> tuple:
    total, sampled, copied, pending = None, [], [], []
    step = slice_rows(runtime, data.row_bytes)
    scores = [runtime.shelf.allocate((stop - start, len(guess.directions)), np.float32)] if guess else []
    sums: Any = guess and np.zeros(guess.directions.shape)
    for at, raw in data.raw(start, stop, step):
        runtime.heartbeat()
        block, missing = data.prepare(raw)
        moments = block.moments(missing)
        if not np.isfinite(moments.mean + moments.deviations).all():
            raise data.refuse(at, raw)
        total = add(total, moments)
        if guess:
            projected, share = guess.multiply(block, missing)
            scores[0].write(at - start, projected)
            sums += share
        if whole:
            copied.append(keep(runtime.shelf, raw))
        a, b = np.searchsorted(wanted, [at, at + len(block)])
        if a < b:
            pending.append(raw[wanted[a:b] - at])
        if pending and (b == len(wanted) or sum(each.shape[0] for each in pending) >= step // 2):
            sampled.append(keep(runtime.shelf, stack(pending)))
            pending = []
    return total, sampled, copied, scores, sums

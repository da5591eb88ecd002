"""The least memory that each route can work in, so that a job is refused before it starts."""

from __future__ import annotations

import re
from dataclasses import replace

from ..data.dataset import Dataset
from ..errors import BudgetError
from ..operators.feature_pairs import pairs_bytes
from ..runtime.budget import K_MEANS_BYTES, MIB, PROCESS_BYTES, parse_memory, round_up
from ..runtime.runtime import Runtime
from ..runtime.sweep import summary_bytes
from ..solvers.extension import LEAST_LANDMARKS
from ..solvers.goal import Goal
from ..solvers.lanczos import block_width
from ..solvers.nystrom import round_bytes
from ..solvers.refine import first_rows
from . import auto, exact, linear, punctured
from .probe import probe_bytes
from .session import Resources, start
from .settings import Settings


def start_within_budget(data: Dataset, settings: Settings, resources: Resources) -> Runtime:
    """A runtime that can do the job, or a refusal that names a budget which can."""
    try:
        return _checked(start(data, resources), data, settings)
    except BudgetError as error:
        refusal = str(error)
    whole = resources.whole_process or resources.cluster() is not None
    total = parse_memory(re.findall(r"\d+MiB", refusal)[0]) // 4
    while True:
        total = (total + total // 32) // MIB * MIB + MIB
        try:
            trial = replace(resources, memory=total, client=False, whole_process=whole, scratch=None)
            _checked(start(data, trial), data, settings)
        except BudgetError:
            continue
        raise BudgetError(re.sub(r"\d+MiB", round_up(total), refusal, count=1))


def _checked(runtime: Runtime, data: Dataset, settings: Settings) -> Runtime:
    n, p, k = data.rows, data.features, settings.k
    itemsize = 8 if n <= 256 or data.source.dtype.itemsize == 8 else 4
    sizes = [probe_bytes(n, p)] if settings.kernel == "rbf" else []
    product = summary_bytes(runtime, itemsize * p * block_width(k))
    checking = round_bytes(runtime, n, p, 0, k, True)
    mapping = (
        0 if settings.linear else round_bytes(runtime, n, p, LEAST_LANDMARKS + k, LEAST_LANDMARKS + k, False)
    )
    if settings.method == "punctured":
        mask = punctured.kernel_mask(runtime, data, settings)[0]
        if settings.task == "pca":
            sizes += [pairs_bytes(runtime, p, int(0.52 * mask.eps * p * p)), product * k // block_width(k)]
        else:
            sizes += [checking, mapping, punctured.centring_bytes(n, p) * (settings.centring != "none")]
    elif settings.linear:
        way = linear.route(runtime, data, k)
        sizes += [2 * product if way == "krylov" else product * k // block_width(k) * (way == "gram")]
    elif settings.method == "exact" or auto.goes_exact(n, k):
        sizes += [] if exact.keeps_rows(runtime, n, p, itemsize) else [checking, mapping]
    else:
        watched = Goal(k, 1).watched
        landmarks = first_rows(n, p, watched) + min(2 * watched, p)
        sizes += [round_bytes(runtime, n, p, landmarks, landmarks, True)]
    if settings.task == "cluster" and runtime.budget.overhead == PROCESS_BYTES:
        sizes += [K_MEANS_BYTES - (runtime.budget.total - PROCESS_BYTES - runtime.budget.pool)]
    runtime.budget.require(max(sizes, default=0), "This job", "ask for fewer components" * (k > 2))
    return runtime

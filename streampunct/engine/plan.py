"""What a job will take, from its shape alone. The rates are those of one core of a recent laptop."""

from __future__ import annotations

from dataclasses import dataclass

from ..data.dataset import Dataset
from ..masks.tiled import ROUNDS, TiledMask
from ..runtime.runtime import Runtime
from ..solvers.lanczos import basis_width, block_width
from . import auto, exact, linear, punctured
from .model import Model
from .outputs import output_dtype
from .prepare import scout_batches
from .settings import Settings
from .survey import keeps_all, sample_size

_BYTES_READ = 0.9e9  # a second: decompressed, checked and cast
_DENSE = 40e9  # multiply-adds a second in a matrix product
_SCATTERED = 5e9  # the same, for a Bernoulli mask's entries
_APPLIED = 1.5e9  # kept entries times vectors, a second
_PRODUCTS = 16  # a usual number of iterations
_VISITS = 5  # how often a refinement goes over the columns that it keeps for each row


@dataclass(frozen=True)
class Plan:
    """``memory``, ``scratch`` and ``output`` are upper bounds in bytes; ``passes`` and ``seconds`` are estimates."""

    route: str
    samples: int
    features: int
    threads: int
    passes: float
    entries: int
    memory: int
    scratch: int
    output: int
    seconds: float


@dataclass(frozen=True)
class _Work:
    """A route's passes after the survey, entries, seconds of arithmetic on one core, and bytes kept."""

    route: str
    passes: float
    entries: float
    seconds: float
    kept: float


def make_plan(runtime: Runtime, data: Dataset, settings: Settings) -> Plan:
    n, budget = data.rows, runtime.budget
    size = n * data.source.row_bytes
    work = (_punctured if settings.method == "punctured" else _linear if settings.linear else _nonlinear)(
        runtime, data, settings
    )
    scouted = scout_batches(runtime, data, settings) * sample_size(data) / n
    passes = 1 + (settings.kernel == "cosine") + work.passes + scouted - (scouted > 0 and work.passes > 1)
    copied = keeps_all(runtime, data) or punctured.splits_chunks(runtime, data, settings)
    # The sample, the copy of the data, and three arrays of results.
    kept = work.kept + sample_size(data) * data.source.row_bytes + copied * size + 24 * n * settings.k
    reads = 1 if copied else passes
    seconds = (work.seconds + (reads + (passes - reads) / 4) * size / _BYTES_READ) / runtime.lanes
    scratch = int(kept / runtime.sites) if kept > runtime.sites * budget.pool / 4 else 0
    output = output_dtype(data.source).itemsize * n * (settings.k * (1 + (settings.task == "embed")) + 1)
    return Plan(
        work.route,
        n,
        data.features,
        runtime.lanes,
        reads,
        int(work.entries),
        budget.total,
        scratch,
        output,
        seconds,
    )


def plan_applying(runtime: Runtime, data: Dataset, model: Model) -> Plan:
    n, entries = data.rows, data.rows * len(model.mapping.landmarks)
    seconds = (
        n * data.source.row_bytes / _BYTES_READ + entries * (data.row_bytes / 4 + 64) / _DENSE
    ) / runtime.lanes
    kept = 8 * n * len(model.factors) // runtime.sites
    scratch = kept if kept > runtime.budget.pool / 2 else 0
    output = n * (4 if model.centres is not None else output_dtype(data.source).itemsize * len(model.factors))
    return Plan(
        "apply", n, data.features, runtime.lanes, 1, entries, runtime.budget.total, scratch, output, seconds
    )


def _vector_bytes(runtime: Runtime, rows: int, k: int) -> int:
    """The solver's basis at a restart, and each lane's accumulator."""
    return 4 * rows * (basis_width(k, rows) + 2 * k + 10 + (3 + runtime.lanes) * block_width(k, rows))


def _punctured(runtime: Runtime, data: Dataset, settings: Settings) -> _Work:
    n, p, k = data.rows, data.features, settings.k
    mask, room = punctured.kernel_mask(runtime, data, settings)
    entries, length = mask.eps * mask.n * (mask.n - 1) / 2, n if settings.task == "pca" else p
    if isinstance(mask, TiledMask):
        passes: float = ROUNDS if mask.groups > 1 else 1
    else:
        passes = (1 + n / room.resident) / 2 if settings.task != "pca" else 1
    seconds = entries * (
        length / (_DENSE if mask.patches else _SCATTERED) + _PRODUCTS * block_width(k) / _APPLIED
    )
    if not settings.linear:  # centring, and the check
        seconds += n * 512 * (p + 64) / _DENSE
    seconds += _PRODUCTS * mask.n * 8 * basis_width(k, mask.n) / _BYTES_READ
    kept = 4.5 * entries + _vector_bytes(runtime, mask.n, k)
    return _Work("punctured", passes + 1 + (settings.centring != "none"), entries, seconds, kept)


def _linear(runtime: Runtime, data: Dataset, settings: Settings) -> _Work:
    n, p, k = data.rows, data.features, settings.k
    way, values = linear.route(runtime, data, k), n * data.row_bytes / 4
    if way == "krylov":
        kept = _vector_bytes(runtime, n + p, k)
        products, rate = (6, _SCATTERED) if data.source.sparse else (2, _DENSE)
        return _Work(way, products, 0, products * values * (2 * block_width(k) + 16) / rate, kept)
    return _Work(
        way,
        2,
        n * n / 2 * (way == "gram"),
        values * (min(n, p) / 2 + max(k, 32)) / _DENSE,
        8 * min(n, p) ** 2,
    )


def _nonlinear(runtime: Runtime, data: Dataset, settings: Settings) -> _Work:
    n, k = data.rows, settings.k
    cost = (data.row_bytes / 4 + 64) / _DENSE  # of one entry, with its exponential
    if settings.method == "exact" or auto.goes_exact(n, k):
        products = 1 if exact.stores(runtime, n, 4) else _PRODUCTS
        passes = products * (1 + n * data.row_bytes * runtime.lanes / runtime.budget.pool)
        return _Work(
            "exact", passes, products * n * n / 2, products * n * n / 2 * cost, _vector_bytes(runtime, n, k)
        )
    columns, passes = 2 * (2 * k + 10), 1 + (data.features >= 1024)
    cost = cost * (_DENSE / _SCATTERED / 2 if data.source.sparse else 1) + 2 * columns / _DENSE
    entries = (passes * n + 3 * sample_size(data)) * (64 + 1.5 * columns)
    kept = 4 * n * (2 * columns + 5)
    return _Work("refined", passes, entries, entries * cost + _VISITS * kept / _BYTES_READ, kept)

"""Evaluating the entries that a mask keeps, each once, within the memory pool."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import meter
from ..data.blocks import Block
from ..data.dataset import Dataset
from ..kernels import Kernel
from ..masks.layout import Cell, Mask, Region, Room, Stage, length, pieces
from ..runtime.runtime import Runtime
from ..runtime.sweep import slice_rows, sweep
from ..runtime.tall import Tall
from .panel import Panel, packed_bytes
from .punctured import Values


@dataclass(frozen=True)
class Recipe:
    """How rows become entries.

    Attributes
    ----------
    means : Tall or None
        The kernel's row means, whose own mean is ``grand_mean``. Without them, entries stay as they are.
    by_degree : bool
        Whether the means normalise the kernel and remove its leading eigenvector, rather than centre it.
    """

    data: Dataset
    kernel: Kernel
    dtype: np.dtype
    means: Tall | None = None
    grand_mean: float = 0.0
    by_degree: bool = False

    def adjust(self, values: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Centre or normalise entries in place, given the means of their rows and columns."""
        if self.by_degree:
            root = np.sqrt(left * right)
            values /= root
            values -= root / self.grand_mean
        else:
            values -= left
            values -= right
            values += self.grand_mean
        return values

    def diagonal(self, runtime: Runtime) -> Tall:
        def entries(_: int, block: Block, *means: np.ndarray) -> tuple[list[np.ndarray], None]:
            values = self.kernel.own(block).astype(self.dtype)
            return [(self.adjust(values, *means, *means) if means else values).astype(np.float32)], None

        return sweep(runtime, entries, self.data, *([self.means] if self.means else []))[0][0]

    def load(self, panel: Panel, at: int, first: int, block: Block, rows: slice) -> None:
        """Put some rows of a block that starts at the data's row ``first`` into a panel."""
        dense = block.dense(rows)
        place = slice(at, at + len(dense))
        panel.put(at, dense)
        if self.kernel.name == "rbf":
            panel.norms[place] = np.vecdot(dense, dense)
        if self.means is not None:
            panel.means[place] = self.means.read(first + rows.start, first + rows.stop)

    def entries(self, rows: Panel, top: int, columns: Panel, left: int, cell: Cell) -> np.ndarray:
        values = rows.dots(top, columns, left, cell)
        if self.kernel.linear:
            return values
        values = values.astype(self.dtype, copy=False)
        for at in range(0, cell.size, 2**14):  # in pieces that stay in cache
            part = values[at : at + 2**14]
            i, j = (index[at : at + len(part)].astype(np.intp) for index in (cell.i, cell.j))
            self.kernel.from_dots(part, rows.norms[top:].take(i), columns.norms[left:].take(j))
            if self.means is not None:
                self.adjust(part, rows.means[top:].take(i), columns.means[left:].take(j))
        return values


def evaluate(runtime: Runtime, recipe: Recipe, mask: Mask, room: Room) -> list[Values]:
    """Evaluate every kept entry, sharing the work among the runtime's sites."""
    jobs = [(recipe, mask, room, site, runtime.sites) for site in range(runtime.sites)]
    return [
        values for share in runtime.share(_evaluate_stages, jobs, "Evaluating entries") for values in share
    ]


def _site_stages(mask: Mask, room: Room, site: int, sites: int) -> list[Stage]:
    """With many stages each site takes whole ones; with few, each takes some jobs of every stage."""

    def mine(items: Sequence[Any]) -> list[Any]:  # there and back again, because later ones are shorter
        return [each for at, each in enumerate(items) if at % (2 * sites) in (site, 2 * sites - 1 - site)]

    stages = list(mask.stages(room))
    if len(stages) >= 3 * sites:
        return mine(stages)
    return [Stage(stage.rows, jobs) for stage in stages if (jobs := mine(stage.jobs))]


def _evaluate_stages(
    runtime: Runtime, recipe: Recipe, mask: Mask, room: Room, site: int, sites: int
) -> list[Values]:
    if not (stages := _site_stages(mask, room, site, sites)):
        return []
    resident = max(length(stage.rows) for stage in stages)
    streamed = 0 if mask.patches or resident == mask.n else runtime.budget.threads * room.window
    size = (resident + streamed) * packed_bytes(recipe.data.features, mask.patches, mask.eps)
    results: list[Values] = []
    total = sum(region.capacity for stage in stages for job in stage.jobs for region in job)
    with runtime.reserve(size, "Evaluating entries"), runtime.bar("Evaluating entries", total) as advance:

        def receive(values: list[Values]) -> None:
            results.extend(values)
            advance(sum(each.region.capacity for each in values))

        panel = Panel.empty(resident, recipe.data.features, mask, recipe.dtype)
        for stage in stages:
            if not runtime.saved(len(stage.jobs)):
                load_stage(runtime, recipe, panel, stage)
            evaluate_stage(runtime, recipe, mask, panel, stage, receive)
    return results


def load_stage(runtime: Runtime, recipe: Recipe, panel: Panel, stage: Stage) -> None:
    runtime.run(_load, [(recipe, panel, *part) for part in _loads(runtime, recipe.data, stage)])


def evaluate_stage(
    runtime: Runtime,
    recipe: Recipe,
    mask: Mask,
    panel: Panel,
    stage: Stage,
    receive: Callable[[list[Values]], None] | None = None,
) -> None:
    """The panel holds the stage's rows."""
    jobs = [(recipe, mask, panel, stage.rows, job) for job in stage.jobs]
    runtime.run(_evaluate_job, jobs, receive=receive, durable=True)


def _loads(runtime: Runtime, data: Dataset, stage: Stage) -> list[tuple[list[tuple[int, range]]]]:
    """Deal a stage's rows among the threads, as (place in the panel, rows of the data)."""
    threads, granule = runtime.budget.threads, data.source.granule
    size = math.ceil(max(length(stage.rows) / (4 * threads), 2**18 / data.row_bytes) / granule) * granule
    parts = [part for rows in stage.rows for part in pieces(rows, size)]
    placed = list(zip(np.cumsum([0, *map(len, parts)]).tolist(), parts, strict=False))
    jobs = min(len(placed), 4 * threads)
    return [(placed[job::jobs],) for job in range(jobs)]


def _load(runtime: Runtime, recipe: Recipe, panel: Panel, parts: list[tuple[int, range]]) -> None:
    for at, rows in parts:
        for first, block, some in _slices(runtime, recipe.data, rows):
            recipe.load(panel, at + first + some.start - rows.start, first, block, some)


def _slices(runtime: Runtime, data: Dataset, rows: range) -> Iterator[tuple[int, Block, slice]]:
    """Blocks, and slices of each that are small enough to write out even if the block is sparse."""
    for first, block in data.blocks(rows.start, rows.stop, slice_rows(runtime, data.row_bytes)):
        for some in pieces(range(len(block)), slice_rows(runtime, 4 * data.features)):
            runtime.heartbeat()
            yield first, block, slice(some.start, some.stop)


def _stream(runtime: Runtime, recipe: Recipe, mask: Mask, windows: Sequence[range]) -> Iterator[Panel]:
    """Fill one panel with each window in turn, decoding each chunk once."""
    panel = Panel.empty(len(windows[0]), recipe.data.features, mask, recipe.dtype)
    pending = iter(windows)
    window = next(pending)
    for first, block, some in _slices(runtime, recipe.data, range(window.start, windows[-1].stop)):
        start = some.start
        while start < some.stop:
            stop = min(some.stop, window.stop - first)
            recipe.load(panel, first + start - window.start, first, block, slice(start, stop))
            start = stop
            if first + stop == window.stop:
                yield panel
                window = next(pending, window)


def _evaluate_job(
    runtime: Runtime,
    recipe: Recipe,
    mask: Mask,
    panel: Panel,
    resident: tuple[range, ...],
    regions: Sequence[Region],
) -> list[Values]:
    parcels = [runtime.shelf.allocate((region.capacity,), np.float32) for region in regions]
    filled = [0] * len(regions)
    windows, origin = regions[0].windows(), resident[0].start
    later = [window for window in windows if window is not None and window.start >= resident[-1].stop]
    stream = _stream(runtime, recipe, mask, later)
    for window in windows:
        left = 0 if later or window is None else window.start - origin
        columns = next(stream) if later else panel
        for number, region in enumerate(regions):
            for cell in region.cells(window):
                runtime.heartbeat()
                values = recipe.entries(panel, region.rows[0].start - origin, columns, left, cell)
                parcels[number].write(filled[number], values)
                filled[number] += cell.size
    meter.count("entries", sum(filled))
    return [Values(*pair) for pair in zip(regions, parcels, strict=True)]

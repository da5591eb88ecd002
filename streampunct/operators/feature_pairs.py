"""Punctured PCA (the paper's section 4.2): a mask over pairs of features, summed over the samples."""

import numpy as np

from .. import meter
from ..data.blocks import Block
from ..data.dataset import Dataset
from ..masks.layout import Mask, Room
from ..runtime.runtime import Runtime
from ..runtime.sweep import from_array, summary_bytes, sweep
from .panel import Panel
from .punctured import PuncturedOperator, Values


def pairs_bytes(runtime: Runtime, features: int, pairs: int) -> int:
    return summary_bytes(runtime, 4 * pairs) + runtime.budget.threads * features * 80


def punctured_covariance(
    runtime: Runtime, data: Dataset, mask: Mask, room: Room, diagonal: bool
) -> PuncturedOperator:
    """The kept entries of ``X.T @ X``, from one pass. ``room`` must hold all the features in one stage."""
    (stage,) = mask.stages(room)
    regions = [region for job in stage.jobs for region in job]
    starts = np.cumsum([0, *(region.capacity for region in regions)])
    dtype = np.dtype(np.float32)

    def add_samples(_: int, block: Block) -> tuple[list, tuple[np.ndarray, np.ndarray]]:
        columns = block.dense().T
        panel = Panel.empty(mask.n, len(block), mask, dtype)
        panel.put(0, columns)
        values = np.zeros(starts[-1], dtype)
        for region, at in zip(regions, starts, strict=False):
            for window in region.windows():
                for cell in region.cells(window):
                    left = window.start if window else 0
                    values[at : at + cell.size] = panel.dots(region.rows[0].start, panel, left, cell)
                    at += cell.size
        return [], (values, np.vecdot(columns, columns))

    size = pairs_bytes(runtime, mask.n, int(starts[-1]))
    with runtime.reserve(size, "Summing the kept pairs of features", "lower --entries-per-row"):
        values, squares = sweep(runtime, add_samples, data, width=mask.n, label="Evaluating entries")[1]
    meter.count("entries", round(mask.eps * mask.n * (mask.n - 1) / 2))
    parts = [from_array(runtime, part).parts[0] for part in np.split(values, starts[1:-1])]
    stored = [Values(*pair) for pair in zip(regions, parts, strict=True)]
    return PuncturedOperator(mask.n, stored, from_array(runtime, squares) if diagonal else None)

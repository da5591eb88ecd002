"""A source together with the steps that prepare its rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from .blocks import Block, as_block
from .moments import Missing
from .sources import Source
from .steps import Affine, RowStep, Step


@dataclass(frozen=True)
class Dataset:
    """Prepared rows, served block by block. ``missing`` describes the raw values."""

    source: Source
    missing: Missing
    steps: tuple[Step, ...] = ()

    @property
    def rows(self) -> int:
        return self.source.rows

    @property
    def features(self) -> int:
        return self.source.features

    @property
    def row_bytes(self) -> int:
        """Memory for one row, raw or prepared, whichever is larger."""
        sizes = [np.dtype(step.dtype).itemsize for step in self.steps if isinstance(step, Affine)]
        size = max([4, self.source.dtype.itemsize, *sizes])
        if self.source.sparse:  # centring writes out crowded features: a third more entries
            return 32 + -(-4 * self.source.row_entries * (4 + size) // 3)
        return max(self.source.row_bytes, self.features * size)

    def then(self, *steps: Step) -> Dataset:
        return replace(self, steps=self.steps + steps)

    def over(self, source: Source) -> Dataset:
        """The same preparation, of other rows."""
        return replace(self, source=source)

    def restrict(self, start: int, stop: int) -> Dataset:
        return self.over(self.source.restrict(start, stop))

    def raw(self, start: int, stop: int, step: int) -> Iterator[tuple[int, Any]]:
        """Raw rows, at most ``step`` at a time, decoding each chunk once."""
        granule = self.source.granule
        band = max(step // granule, 1) * granule
        for top in range(start - start % granule, stop, band):
            first = max(top, start)
            rows = self.source.read(first, min(top + band, stop))
            count = rows.shape[0]
            size = -(-count // -(-count // step))
            for at in range(0, count, size):
                yield first + at, rows if size == count else rows[at : at + size]
            del rows

    def prepare(self, raw: Any) -> tuple[Block, Missing]:
        """Apply the steps. Also says which values still mean "missing"."""
        block, missing = as_block(raw), self.missing
        for step in self.steps:
            block = step(block, missing)
            if isinstance(step, Affine):
                missing = Missing()
            elif isinstance(step, RowStep):
                missing = Missing(nan=missing.any())
        return block, missing

    def blocks(self, start: int, stop: int, step: int) -> Iterator[tuple[int, Block]]:
        """Prepared rows, at most ``step`` at a time, each block with the number of its first row."""
        for at, rows in self.raw(start, stop, step):
            yield at, self.prepare(rows)[0]

    def refuse(self, start: int, raw: Any) -> InputError:
        """Name the value that made a block's statistics or results non-finite."""
        block = as_block(raw)
        found = block.find(lambda values: ~np.isfinite(values) & ~self.missing.find(values))
        if found is None:
            return InputError(
                self._outside_domain(start, block)
                or f"Values near row {start} are too large to compute with. Rescale the data."
            )
        row, column, value = found
        kind = "NaN" if np.isnan(value) else str(value)
        return InputError(
            f"The data holds {kind} at row {start + row}, column {column}. If that marks a missing value, "
            f"pass --missing {kind.lower()} (missing=float('{kind.lower()}')) to use the feature's mean."
        )

    def _outside_domain(self, start: int, block: Block) -> str | None:
        """What a row step could not take, if anything."""
        block, marked = block.marked(self.missing), Missing(nan=True)
        for step in self.steps:
            if isinstance(step, RowStep):
                if complaint := step.complaint(start, block):
                    return complaint
                block = step(block, marked)
        return None

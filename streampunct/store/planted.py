"""The paper's Gaussian mixture, streamed into a store."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
import zarr

from .. import randomness
from ..data.formats.zarr_arrays import require_visible
from ..errors import InputError
from ..runtime.runtime import Runtime
from ..runtime.sweep import split

_CHUNK_BYTES = 2**22


@dataclass(frozen=True)
class Mixture:
    """Unit noise around class means that form a centred regular simplex. Each spike has strength ``snr``."""

    n: int
    p: int
    snr: float
    classes: int = 2
    seed: int = 0
    sorted: bool = False

    def __post_init__(self) -> None:
        if not 2 <= self.classes <= min(self.n, self.p + 1):
            raise InputError(
                f"classes must be at least 2, at most n and at most p + 1; got {self.classes} "
                f"with n={self.n} and p={self.p}."
            )
        if not 0 <= self.snr < 1e30:
            raise InputError(f"snr must be a finite number, 0 or more; got {self.snr}.")

    @property
    def chunk_rows(self) -> int:
        """A power of two, so that chunks line up with the masks' tiles."""
        return min(1 << max(int(math.log2(_CHUNK_BYTES / (4 * self.p))), 0), 2**17, self.n)

    @cached_property
    def means(self) -> np.ndarray:
        draws = randomness.generator(self.seed, "means").standard_normal((self.p, self.classes - 1))
        simplex = scipy.linalg.helmert(self.classes).T * math.sqrt(self.classes * self.snr)
        return (simplex @ np.linalg.qr(draws)[0].T).astype(np.float32)

    def chunk(self, start: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the chunk that starts here, and their classes, which are equal in size."""
        generator = randomness.generator(self.seed, "rows", start)
        rows = np.arange(start, min(start + self.chunk_rows, self.n))
        labels = rows * self.classes // self.n if self.sorted else generator.permutation(rows % self.classes)
        values = generator.standard_normal((len(rows), self.p), np.float32)
        values += self.means[labels]
        return values, labels.astype(np.int32)

    def write(self, runtime: Runtime, group: zarr.Group) -> None:
        rows, axes = self.chunk_rows, ("sample", "feature")
        values = group.create_array(
            "X", shape=(self.n, self.p), chunks=(rows, self.p), dtype="f4", dimension_names=axes
        )
        band = max(2**17 // rows, 1) * rows if self.n > 2**24 else max(self.n // (64 * rows), 1) * rows
        labels = group.create_array(
            "labels", shape=(self.n,), chunks=(band,), dtype="i4", dimension_names=axes[:1]
        )
        spans = itertools.pairwise(split(runtime, self.n, 4 * self.p, band))
        runtime.run(_write_span, [(self, values, labels, *span) for span in spans], "Generating")


def _write_span(
    runtime: Runtime, mixture: Mixture, values: zarr.Array, labels: zarr.Array, start: int, stop: int
) -> None:
    require_visible(values)
    for top in range(start, stop, labels.chunks[0]):
        classes = []
        for at in range(top, min(top + labels.chunks[0], stop), mixture.chunk_rows):
            runtime.heartbeat()
            rows, chunk_classes = mixture.chunk(at)
            values[at : at + len(rows)] = rows
            classes.append(chunk_classes)
        labels[top : at + len(rows)] = np.concatenate(classes)

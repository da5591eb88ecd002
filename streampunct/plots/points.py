"""A result's samples as points, read a few chunks at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import zarr

from ..data.formats.libraries import decoding
from ..engine.settings import Settings

_MOST_ROWS = 2**18
_MOST_BYTES = 2**24
_RANGE_ROWS = 2**17


def trivial_components(settings: dict[str, Any]) -> int:
    """Normalising by degree gives a first eigenvector that says nothing about the clusters."""
    chosen = Settings(**{name: settings[name] for name in ("task", "k", "kernel", "degree", "center")})
    return int(chosen.centring == "degree")


@dataclass(frozen=True)
class Points:
    """Up to two ``columns`` of ``values``, and the labels of ``clusters`` clusters. Either array may be absent."""

    values: Any
    columns: range
    labels: Any
    clusters: int

    @classmethod
    def of(cls, group: zarr.Group, settings: dict[str, Any]) -> Points:
        values: Any = group.get("embedding" if "embedding" in group else "eigenvectors")
        labels = group.get("labels")
        columns = range(0 if values is None else values.shape[1])[trivial_components(settings) :][:2]
        return cls(values, columns, labels, 1 if labels is None else settings["k"])

    def __len__(self) -> int:
        return (self.labels if self.values is None else self.values).shape[0]

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The coordinates and labels of successive rows."""
        lead = self.values if self.columns else self.labels
        chunk_bytes = int(np.prod(lead.chunks)) * lead.dtype.itemsize
        step = lead.chunks[0] * max(min(_MOST_ROWS // lead.chunks[0], _MOST_BYTES // chunk_bytes), 1)
        for start in range(0, len(self), step):
            rows = slice(start, min(start + step, len(self)))
            count, columns = rows.stop - start, self.columns
            with decoding(f"at row {start}", "the result"):
                values = self.values[rows, columns.start : columns.stop] if columns else np.empty((count, 0))
                labels = np.zeros(count, int) if self.labels is None else self.labels[rows]
            yield values.astype(np.float64), labels

    def limits(self) -> np.ndarray:
        """The low and high end of each axis, in two rows. They hold every cluster, but not a few far outliers."""
        generator, kept = np.random.default_rng(0), []
        lows, highs = np.full((2, len(self.columns)), np.inf) * [[1], [-1]]
        sums, sizes = np.zeros((len(self.columns), self.clusters)), np.zeros(self.clusters)
        for values, labels in self.blocks():
            lows, highs = np.minimum(lows, values.min(axis=0)), np.maximum(highs, values.max(axis=0))
            kept.append(values[generator.random(len(values)) < _RANGE_ROWS / len(self)])
            sums += [np.bincount(labels, column, self.clusters) for column in values.T]
            sizes += np.bincount(labels, minlength=self.clusters)
        centres = sums[:, sizes > 0] / sizes[sizes > 0]
        low, high = np.quantile(np.concatenate(kept), [0.001, 0.999], axis=0, method="nearest")
        low, high = np.minimum(low, centres.min(axis=1)), np.maximum(high, centres.max(axis=1))
        low, high = np.maximum(lows, 2 * low - high), np.minimum(highs, 2 * high - low)
        margin = np.maximum(0.03 * (high - low), 1e-6 * np.abs(high))
        margin[margin == 0] = 1
        return np.array([low - margin, high + margin])

"""Per-feature statistics that add up over blocks, and what counts as missing."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Missing(NamedTuple):
    """Values that mean "missing": those equal to ``marker``, and NaN if ``nan`` is set."""

    marker: float = math.nan
    nan: bool = False

    @classmethod
    def of(cls, value: float | None, dtype: np.dtype) -> Missing:
        """Read the user's value as the data stores it: -9999.9 is another number in float32."""
        if value is None:
            return cls()
        with np.errstate(over="ignore"):
            return cls(float(dtype.type(value) if dtype.kind == "f" else value), math.isnan(value))

    def any(self) -> bool:
        """Whether any value at all is taken as missing."""
        return self.nan or not math.isnan(self.marker)

    def find(self, values: np.ndarray) -> np.ndarray:
        """Mark the missing values."""
        return (values == np.float64(self.marker)) | (self.nan & (values != values))

    def mark(self, values: np.ndarray) -> np.ndarray:
        """As floats, with NaN for missing values. Any other NaN becomes infinite, to stay an error."""
        floats = values.astype(np.float64 if values.itemsize == 8 else np.float32, copy=False)
        if math.isnan(self.marker):
            return floats
        return np.where(self.find(values), np.nan, np.where(np.isnan(floats), np.inf, floats))


def log1p(values: np.ndarray) -> np.ndarray:
    """``log(1 + values)``, with minus infinity outside its domain: NaN would pass for a missing value."""
    out = np.maximum(values, -1)
    with np.errstate(divide="ignore"):
        return np.log1p(out, out=out)


@dataclass(frozen=True)
class Moments:
    """For each feature: how many values are present, their mean, and their summed squared deviations."""

    rows: int
    present: np.ndarray
    mean: np.ndarray
    deviations: np.ndarray

    @classmethod
    def from_sums(
        cls, rows: int, origin: np.ndarray, absent: np.ndarray, total: np.ndarray, squares: np.ndarray
    ) -> Moments:
        """From sums of distances to an origin, and of their squares."""
        present = rows - absent
        with np.errstate(invalid="ignore", over="ignore"):
            step = total / np.maximum(present, 1)
            return cls(rows, present, origin + step, np.maximum(squares - step * total, 0))

    def __add__(self, other: Moments) -> Moments:
        """Merge by the rule of Chan, Golub and LeVeque."""
        present = self.present + other.present
        share = other.present / np.maximum(present, 1)
        step = other.mean - self.mean
        deviations = self.deviations + other.deviations + step * (step * share * self.present)
        return Moments(self.rows + other.rows, present, self.mean + step * share, deviations)

    @property
    def variance(self) -> np.ndarray:
        """With divisor n, once missing values are replaced by the mean."""
        return self.deviations / self.rows

"""Transformations applied to each block as it streams past, in training and to new rows alike."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..errors import InputError
from .blocks import Block
from .moments import Missing


@dataclass(frozen=True)
class Affine:
    """Impute, shift and scale each feature, and cast to working precision."""

    fill: np.ndarray
    shift: np.ndarray
    scale: np.ndarray
    dtype: str = "float32"

    def __call__(self, block: Block, missing: Missing) -> Block:
        return block.affine(missing, self.fill, self.shift, self.scale, self.dtype)


@dataclass(frozen=True)
class UnitRows:
    """Scale each row to length one, which turns the cosine kernel into a linear one. Zero rows stay zero."""

    def __call__(self, block: Block, missing: Any) -> Block:
        norms = np.sqrt(block.squared_norms())
        return block.scale_rows(1 / np.where(norms > 0, norms, 1))


@dataclass(frozen=True)
class NormalizeRows:
    """Scale each row so that its present values sum to ``total``. Rows that sum to zero stay as they are."""

    total: float

    def __call__(self, block: Block, missing: Missing) -> Block:
        block = block.marked(missing)
        sums = block.totals()
        factors = np.divide(self.total, sums, out=np.ones_like(sums), where=np.isfinite(sums) & (sums > 0))
        factors[sums < 0] = np.inf  # to be refused: a negative factor would turn the row upside down
        return block.scale_rows(factors)

    def complaint(self, start: int, block: Block) -> str | None:
        """Why this step fails on marked rows, if it does."""
        sums = block.totals()
        row = int(np.argmax(sums < 0))
        if sums[row] >= 0:
            return None
        return (
            f"--normalize-rows is for counts, but row {start + row} sums to {sums[row]:g}. "
            "Leave it out if the data is already normalised, or declare missing values with --missing."
        )


@dataclass(frozen=True)
class Log1p:
    """``log(1 + x)``. Values of -1 or less become infinite, so that they are refused and never imputed."""

    def __call__(self, block: Block, missing: Missing) -> Block:
        return block.marked(missing).log1p()

    def complaint(self, start: int, block: Block) -> str | None:
        """Why this step fails on marked rows, if it does."""
        if (found := block.find(lambda values: values <= -1)) is None:
            return None
        row, column, value = found
        return (
            f"--log1p needs values above -1, but meets {value:g} at row {start + row}, column {column}. "
            "Leave it out if the data is already transformed, or declare missing values with --missing."
        )


RowStep = NormalizeRows | Log1p
Step = Affine | UnitRows | NormalizeRows | Log1p


def row_steps(normalize_rows: float | None, log1p: bool) -> tuple[Step, ...]:
    """The steps that need no statistics of the data. They leave NaN in place of missing values."""
    steps: tuple[Step, ...] = (Log1p(),) if log1p else ()
    if normalize_rows is None:
        return steps
    if isinstance(normalize_rows, bool) or not (
        isinstance(normalize_rows, Real) and 0 < normalize_rows < math.inf
    ):
        raise InputError(f"normalize_rows must be a positive total, such as 10000; got {normalize_rows!r}.")
    return (NormalizeRows(float(normalize_rows)), *steps)

"""Transformations applied to each block as it streams past, in training and to new rows alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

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


Step = Affine | UnitRows

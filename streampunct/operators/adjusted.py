"""Centring and degree normalisation, around any operator."""

from dataclasses import dataclass

import numpy as np

from ..runtime.runtime import Runtime
from ..runtime.sweep import column_sums, sweep
from ..runtime.tall import Tall
from .base import Operator


@dataclass(frozen=True)
class Adjusted:
    """``H K H`` for the centring matrix H or, given ``degrees`` D, ``D^-1/2 K D^-1/2``."""

    inner: Operator
    degrees: Tall | None = None

    @property
    def rows(self) -> int:
        return self.inner.rows

    @property
    def dtype(self) -> np.dtype:
        return self.inner.dtype

    def apply(self, runtime: Runtime, vectors: Tall) -> list[Tall]:
        return [self.factor(runtime, self.inner.apply(runtime, self.factor(runtime, vectors))[0])]

    def factor(self, runtime: Runtime, vectors: Tall) -> Tall:
        """Multiply by the factor on either side of the kernel."""
        if self.degrees is not None:
            return sweep(runtime, lambda _, v, d: ([v / np.sqrt(d)], None), vectors, self.degrees)[0][0]
        mean = (column_sums(runtime, vectors) / self.rows).astype(self.dtype)
        return sweep(runtime, lambda _, v: ([v - mean], None), vectors)[0][0]

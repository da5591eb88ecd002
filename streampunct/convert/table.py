"""What the formats of tables have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ..errors import InputError
from .roles import Roles

# Some rows' features, and the same rows of each column that is kept beside them.
Batch = tuple[np.ndarray, list[np.ndarray]]


class Table:
    """Rows that come in order, in a number that may be unknown until the last.

    Attributes
    ----------
    decode_bytes : int
        The least working memory that reading takes.
    notes : list of str
        Whatever was skipped or changed on the way.
    """

    roles: Roles
    feature_names: list[str]
    dtype: np.dtype
    decode_bytes: int
    notes: list[str]

    def stage(self, new_file: Callable[[], Path], memory: int, rows: int) -> None:
        """Copy to scratch whatever cannot be read by rows within ``memory``."""

    def batches(self, rows: int) -> Iterator[Batch]:
        """Gaps among the features are NaN."""
        raise NotImplementedError

    @staticmethod
    def too_long(name: str, value: str) -> InputError:
        return InputError(
            f"The column {name!r} holds {value}, which float64 would round. "
            f"If it identifies samples, pass --id-column {name!r} or --label {name!r}."
        )

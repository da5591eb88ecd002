"""Parquet tables, whose columns may hold a list of numbers in each row."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..data.arrays import Cursor
from ..data.flat import FlatArray, scratch_file, write_at
from ..data.formats.libraries import decoding, require
from ..errors import InputError
from .numerals import EXACT
from .options import TableOptions
from .roles import Roles
from .table import Batch, Table

# A column being read holds a page, as stored and as decoded, and a dictionary. Writers cut each at 1 MiB.
_COLUMN_BYTES = 2**22


class ParquetTable(Table):
    def __init__(self, path: Path, options: TableOptions) -> None:
        self.arrow, self.path, self.notes = require("pyarrow", "Reading Parquet"), path, []
        try:
            parquet = require("pyarrow.parquet", "Reading Parquet")
            self.file = parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot open {path} as Parquet ({error}).") from error
        schema, self.rows = self.file.schema_arrow, self.file.metadata.num_rows
        if not self.rows or len(set(schema.names)) < len(schema):
            raise InputError(f"{path} must hold at least one row, and columns whose names differ.")
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self.roles = Roles.assign(
            schema.names, lambda at: self._dtype(schema[at].type) is None, options, index
        )
        self._shapes: dict[str, tuple[int, ...]] = {}
        dtypes = set()
        for field in (schema[at] for at in self.roles.features):
            if (dtype := self._dtype(field.type)) is None:
                raise InputError(
                    f"The column {field.name!r} holds {field.type}, so it cannot be a --feature."
                )
            nested = self.arrow.types.is_nested(field.type)
            self._shapes[field.name] = (self._length(field.name),) if nested else ()
            dtypes.add(dtype)
        self.feature_names = [
            f"{name}[{at}]" if shape else name
            for name, shape in self._shapes.items()
            for at in range(math.prod(shape))
        ]
        self.dtype = np.result_type(*dtypes, *([np.float32] if self._may_have_gaps() else []))
        if changed := sorted(str(dtype) for dtype in dtypes - {self.dtype}):
            self.notes.append(
                f"Widened the columns of {', '.join(changed)} to {self.dtype}, with no value changed."
            )
        self.decode_bytes = _COLUMN_BYTES * (1 + len(self.roles.kept_beside)) + 2**25  # pyarrow's own code
        self._copies: list[Cursor] = []

    def _dtype(self, kind: Any) -> np.dtype | None:
        """Of a column's numbers, or None if it holds none."""
        types = self.arrow.types
        if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
            kind = kind.value_type
        if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
            return self.arrow.array([], kind).to_numpy(zero_copy_only=False).dtype
        return np.dtype(np.float64) if types.is_decimal(kind) else None

    def _length(self, name: str) -> int:
        """Of the first list in a column."""
        lists = (cell for batch in self._read([name], 16) for cell in batch[name] if cell.is_valid)
        return len(next(lists, ()))

    def _may_have_gaps(self) -> bool:
        metadata = self.file.metadata
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            for column in map(group.column, range(group.num_columns)):
                path, counts = column.path_in_schema, column.statistics
                wanted = path in self._shapes or path.rsplit(".", 2)[0] in self._shapes
                if wanted and (counts is None or counts.null_count != 0):
                    return True
        return False

    def _read(self, names: list[str], rows: int) -> Iterator[Any]:
        with decoding(f"of {', '.join(names[:3])}", str(self.path)):
            yield from self.file.iter_batches(rows, columns=names, use_threads=False)

    def _features(self, batch: Any, names: list[str], first: int) -> np.ndarray:
        pieces = []
        for name in names:
            column, shape = batch[name], self._shapes[name]
            piece = np.empty((len(column), math.prod(shape)), self.dtype)
            present: Any = slice(None)
            if shape:
                lengths = column.value_lengths().to_numpy(zero_copy_only=False)
                present, column = lengths == lengths, column.flatten()
                for row in np.flatnonzero(present & (lengths != shape[0]))[:1]:
                    raise InputError(
                        f"Row {first + row} has {lengths[row]:.0f} values in the column {name!r}, where the "
                        f"first list has {shape[0]}. Pad the lists to one length, or pass --drop {name!r}."
                    )
                piece[~present] = np.nan if self.dtype.kind == "f" else 0
            if self.dtype.kind == "f" and self.arrow.types.is_integer(column.type):
                whole = column.drop_null().to_numpy()
                for value in whole[(whole > EXACT) | (whole < -EXACT)][:1]:
                    raise self.too_long(name, str(value))
            values = column.to_numpy(zero_copy_only=False).astype(self.dtype, copy=False)
            piece[present] = values.reshape(-1, piece.shape[1]) if values.size else 0
            pieces.append(piece)
        return np.hstack(pieces)

    def stage(self, new_file: Callable[[], Path], memory: int, rows: int) -> None:
        """A wide table has too many pages open at once, so it is copied a few columns at a time."""
        names = list(self._shapes)
        tallest = max(self.file.metadata.row_group(at).num_rows for at in range(self.file.num_row_groups))
        page = min(_COLUMN_BYTES, 2**17 + 32 * tallest * max(map(math.prod, self._shapes.values())))
        width = max(1, memory // page)
        for some in [names[at : at + width] for at in range(0, len(names), width) if len(names) > width]:
            copy = FlatArray(
                new_file(), (self.rows, sum(math.prod(self._shapes[n]) for n in some)), self.dtype
            )
            with scratch_file(copy.path) as file:
                first = 0
                for batch in self._read(some, rows * len(self.feature_names) // max(1, copy.shape[1])):
                    write_at(file, file.tell(), self._features(batch, some, first))
                    first += len(batch)
            self._copies.append(Cursor(copy))

    def batches(self, rows: int) -> Iterator[Batch]:
        beside = [self.roles.names[at] for at in self.roles.kept_beside]
        names, first = [] if self._copies else list(self._shapes), 0
        for batch in self._read(beside + names, rows):
            last = first + len(batch)
            parts = [copy.read(first, last) for copy in self._copies] or [self._features(batch, names, first)]
            yield np.hstack(parts), [self._labels(batch[name], name) for name in beside]
            first = last

    def _labels(self, column: Any, name: str) -> np.ndarray:
        try:
            return np.array(
                column.cast(self.arrow.string()).fill_null("").to_pylist(), np.dtypes.StringDType()
            )
        except self.arrow.ArrowException:
            raise InputError(
                f"The column {name!r} holds {column.type}, neither numbers nor text. Pass --drop {name!r}."
            ) from None

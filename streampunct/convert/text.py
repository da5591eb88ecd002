"""CSV, TSV and other delimited text."""

from __future__ import annotations

import bz2
import csv
import gzip
import itertools
import lzma
import re
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from . import numerals
from .layout import Row, find_delimiter, find_header
from .options import TableOptions
from .roles import Roles
from .table import Batch, Table

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TOTAL = re.compile(r"(?i)(grand |sub)?totals?:?|sum")


class TextTable(Table):
    """The first lines settle the layout. Every later line must fit it."""

    dtype = np.dtype(np.float64)

    def __init__(self, path: Path, options: TableOptions) -> None:
        self.path, self.options, self.notes = path, options, []
        lines = list(_leading((line for line in self._lines() if line.strip()), len))
        self.delimiter = options.delimiter or find_delimiter(lines)
        rows = list(_leading((row for row in self._rows() if any(row[1])), lambda row: 8 * len(row[1])))
        if not rows:
            raise InputError(f"{path} holds no rows.")
        names, titles, before = find_header(rows, options.header)
        if titles:
            self.notes.append(
                f"Skipped the title above line {rows[titles][0]}: {' '.join(rows[0][1]).strip()!r}."
            )
        self._sample = rows[before:]
        if not self._sample:
            raise InputError(f"{path} has a header on line {rows[-1][0]}, and no rows below it.")
        while not names[-1] and not self._column(len(names) - 1):  # a separator that ends each line
            names.pop()
        self.roles = Roles.assign(names, lambda at: self._is_text(at, names[at]), options)
        cells = ((line, row[at]) for line, row in self._sample for at in self.roles.features if at < len(row))
        self.decimal = options.decimal or numerals.decimal_mark(cells, self.delimiter)
        self.feature_names = [names[at] for at in self.roles.features]
        self.decode_bytes = 256 * len(names)

    def _lines(self) -> Iterator[str]:
        opener, encoding = OPENERS.get(self.path.suffix.lower(), open), self.options.encoding
        try:
            with opener(self.path, "rt", encoding=encoding, newline="") as file:
                for line in itertools.islice(file, self.options.skip_lines, None):
                    yield unicodedata.normalize("NFC", line)  # so that names which look alike are alike
        except UnicodeError as error:
            raise InputError(
                f"{self.path} is not {encoding.removesuffix('-sig')} text ({error}). "
                "Name its encoding with --encoding, such as cp1252 or utf-16."
            ) from error
        except (OSError, EOFError, LookupError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"Cannot read {self.path} ({error}).") from error

    def _rows(self) -> Iterator[Row]:
        """A blank row has no cells."""
        reader = csv.reader(self._lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = self.options.skip_lines
        try:
            for cells in reader:
                line = reader.line_num + self.options.skip_lines
                yield line, cells if any(map(str.strip, cells)) else []
        except csv.Error as error:
            raise InputError(
                f"Cannot split line {line + 1} into cells ({error}). Check its quotes, and --delimiter."
            ) from error

    def _column(self, at: int) -> list[tuple[int, str]]:
        return [
            (line, row[at]) for line, row in self._sample if at < len(row) and not numerals.is_gap(row[at])
        ]

    def _is_text(self, at: int, name: str) -> bool:
        """Text with a number among it is taken for numbers, so that its first word is refused."""
        cells = (row[at] for _, row in self._sample if at < len(row))
        if any(map(numerals.is_number, cells)) or not (column := self._column(at)):
            return False
        return not all(numerals.is_amount(cell) for _, cell in column)

    def batches(self, rows: int) -> Iterator[Batch]:
        body = self._body()
        while True:
            values, beside = np.empty((rows, len(self.feature_names))), []
            for row, (line, cells) in enumerate(itertools.islice(body, rows)):
                values[row] = self._values(line, cells)
                beside.append([cells[at].strip() for at in self.roles.kept_beside])
            if not beside:
                return
            yield (
                values[: len(beside)],
                [np.array(each, np.dtypes.StringDType()) for each in zip(*beside, strict=True)],
            )

    def _body(self) -> Iterator[Row]:
        width, blank, last = len(self.roles.names), 0, self._sample[0]
        for line, cells in itertools.dropwhile(lambda row: row[0] < self._sample[0][0], self._rows()):
            if not cells:
                blank += 1
                continue
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"Line {line} has {len(cells)} cells where the table has {width} columns: "
                    f"{self.delimiter.join(cells)[:60]!r}. Mend or remove the line, or check --delimiter."
                )
            yield (last := (line, cells))
        name = last[1][self.roles.id or 0].strip() or last[1][0].strip()
        if self.options.id_column is None and _TOTAL.fullmatch(name):
            raise InputError(
                f"Line {last[0]}, {name!r}, looks like a row of totals. Remove it or, if it is a sample, "
                "name the column of sample names with --id-column."
            )
        if blank:
            self.notes.append(f"Empty rows skipped: {blank}.")

    def _values(self, line: int, cells: list[str]) -> np.ndarray:
        wanted = [cells[at] for at in self.roles.features]
        parsed = numerals.numbers(wanted, self.decimal)
        values = np.array(parsed, np.float64)
        for at in np.flatnonzero(~(np.abs(values) < numerals.EXACT)).tolist():
            cell, name = wanted[at].strip(), self.feature_names[at]
            if parsed[at] is None:
                second = " If the header has two rows, remove one." * (line == self._sample[0][0])
                raise InputError(
                    f"Line {line} has {cell!r} in the column {name!r}, which is not a plain number. Mend it, "
                    f"check --decimal, or pass --label {name!r} to keep the column as text.{second}"
                )
            if cell.lstrip("+-").isdigit() and int(cell) != parsed[at]:
                raise self.too_long(name, f"{cell} on line {line}")
        return values


def _leading(items: Iterator[Any], size: Any) -> Iterator[Any]:
    """Up to 200 lines or rows, and fewer of very long ones."""
    total = 0
    for count, item in enumerate(itertools.islice(items, 200)):
        if total > 2**20 and count > 7:
            return
        total += size(item)
        yield item

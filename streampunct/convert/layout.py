"""Finding a text table's separator and header, from its first lines."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Sequence

from ..errors import InputError
from .numerals import is_gap, is_number
from .roles import is_id

# A line's number, and its cells.
Row = tuple[int, list[str]]


def _width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest length among the rows that hold a number, and how many of all the rows have it."""
    lengths = Counter(len(row) for row in reversed(rows) if any(map(is_number, row)))
    width = max(lengths, key=lambda length: (lengths[length], length), default=len(rows[-1]))
    return width, sum(len(row) == width for row in rows)


def find_delimiter(lines: Sequence[str]) -> str:
    """The separator that cuts the most lines alike, and then that leaves the most numbers."""

    def score(delimiter: str) -> tuple[bool, bool, int, float]:
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:  # a long line that this separator leaves in one piece
            return False, False, 0, 0
        width, alike = _width(rows)
        cells = [cell for row in rows for cell in row[:64]]
        share = sum(map(is_number, cells)) / len(cells)
        return share > 0, width > 1, alike, share

    text = "".join(lines)
    return max((each for each in "\t;|, " if each in text), key=score, default=",")


def find_header(rows: Sequence[Row], header: bool | None) -> tuple[list[str], int, int]:
    """The names of the columns, how many rows are titles, and how many come before the data."""
    width = _width([cells for _, cells in rows])[0]
    used = max(
        at + 1 for _, cells in rows[-8:] for at, cell in enumerate(cells[:width]) if cell.strip() or not at
    )
    first = next((at for at, (_, cells) in enumerate(rows) if not _is_title(cells, used)), 0)
    line, cells = rows[first]
    names = [cell.strip() for cell in cells]
    below = [cells for _, cells in rows[first + 1 :]]
    if (
        header is not False and len(names) == width - 1 == used - 1
    ):  # R leaves its row names without a heading
        names.insert(0, "")
    if not (_is_header(line, names, below) if header is None else header):
        return [str(at) for at in range(width)], first, first
    return names + [""] * (width - len(names)), first, first + 1


def _is_title(cells: list[str], width: int) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    if cells[0].lower().startswith("sep=") or (len(filled) == 1 < width and cells[0].strip()):
        return not is_number(cells[0])
    if len(cells) < width - 1 or 2 * len(filled) < width:
        return not all(map(is_number, filled[1:]))
    return cells[0].startswith("#") and len(cells) != width


def _is_header(line: int, names: list[str], below: Sequence[list[str]]) -> bool:
    """Words above numbers are a header. Numbers above numbers may be one, like years or wavelengths."""
    numeric = [at for at in range(len(names)) if any(is_number(row[at]) for row in below if at < len(row))]
    above = [names[at] for at in numeric if not is_gap(names[at])]
    counted = names[1:] == [str(at) for at in range(len(names) - 1)]
    if 2 * sum(map(is_number, above)) <= len(above) or is_id(names[0]):
        return True
    if not names[0] and (counted or 0 not in numeric):
        return True
    raise InputError(
        f"Line {line} holds numbers, so it may be a sample or the names of the columns. "
        "Pass --no-header if it is a sample, and --header if it names the columns."
    )

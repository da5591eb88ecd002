"""Numbers as people write them."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterable, Sequence

from ..errors import InputError

_GAPS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none")
_WORDS = dict.fromkeys(_GAPS, math.nan) | {"true": 1.0, "false": 0.0, "inf": math.inf, "-inf": -math.inf}
_SPELLING = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "}
)
# For each decimal mark. With none known, digits may be grouped only by what can never be a decimal mark.
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[.,]?\d)(\d*|[1-9]\d{{0,2}}([{groups}' ]\d{{3}})+)([{point}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, point, groups in ((".", ".", ","), (",", ",", "."), (None, ".", ""))
}
_DIGITS = {mark: str.maketrans(mark or ".", ".", "' " + ("." if mark == "," else ",")) for mark in _NUMBER}
_DECORATED = re.compile(r"\W*\d[\d\s.,']*(\W*|\s+\S+)|[A-Z]{3} [+-]?[\d.,]+")
EXACT = 2**53


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in _GAPS


def number(cell: str, decimal: str | None) -> float | None:
    """A cell's value, NaN for a gap, or None for text."""
    cell = cell.strip().translate(_SPELLING)
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_DIGITS[decimal]))
    return _WORDS.get(cell.lower())


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return not is_gap(cell) and (number(cell, ".") is not None or number(cell, ",") is not None)


def is_amount(cell: str) -> bool:
    """Whether a cell is a number with a unit, a currency or the like, and so not plainly a label."""
    return bool(_DECORATED.fullmatch(cell.strip()))


def numbers(cells: Sequence[str], decimal: str | None) -> Sequence[float | None]:
    """`number` of each cell. Python's own parser takes a plain row many times as fast."""
    joined = "".join(cells)
    if "_" not in joined and (decimal != "," or "." not in joined):
        with contextlib.suppress(ValueError):
            plain = [cell.replace(",", ".") for cell in cells] if decimal == "," else cells
            return [float(cell or "nan") for cell in plain]
    return [number(cell, decimal) for cell in cells]


def decimal_mark(cells: Iterable[tuple[int, str]], delimiter: str) -> str | None:
    """The mark that some cell, given with its line, allows alone. None if no cell has to decide."""
    doubtful = None
    for line, cell in cells:
        point, comma = number(cell, "."), number(cell, ",")
        if (point is None) != (comma is None):
            return "." if comma is None else ","
        # Semicolons come from regions where 1.234 is a thousand and more.
        if point is not None and ("," in cell or ("." in cell and delimiter == ";")):
            doubtful = doubtful or (line, cell.strip())
    if doubtful:
        raise InputError(
            f"Line {doubtful[0]} has {doubtful[1]!r}, whose mark may set off decimals or thousands. "
            "Pass --decimal . or --decimal , to say which mark is the decimal one."
        )
    return None

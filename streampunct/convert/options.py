"""What the user may say about a table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TableOptions:
    """Columns are named as in the header, in any letter case. None means that the file decides."""

    id_column: str | None = None
    labels: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_lines: int = 0
    encoding: str = "utf-8-sig"

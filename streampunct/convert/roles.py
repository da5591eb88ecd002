"""What becomes of each column: the sample names, a label, a feature or, on request only, nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..errors import InputError
from .options import TableOptions

_ID = re.compile(r"(?i:(.*[_ .-])?id|name|sample|(sample|cell)_?(id|name)|barcode|unnamed: 0)")


def is_id(name: str) -> bool:
    """Whether a column's name says that it identifies samples, even if it holds numbers."""
    return bool(_ID.fullmatch(name))


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:8])) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


@dataclass(frozen=True)
class Roles:
    """Positions among the ``names`` of the columns."""

    names: Sequence[str]
    id: int | None
    labels: list[int]
    features: list[int]
    dropped: list[int]

    @classmethod
    def assign(
        cls,
        names: Sequence[str],
        is_text: Callable[[int], bool],
        options: TableOptions,
        index: Sequence[str] = (),
    ) -> Roles:
        """``is_text`` is asked only about the columns that the user and their names leave open.

        ``index`` names the columns that the file itself marks as identifying its rows.
        """
        given = (options.id_column,) if options.id_column is not None else ()
        chosen = [
            [_find(names, name) for name in each]
            for each in (given, options.labels, options.features, options.drop)
        ]
        ids, labels, features, dropped = (sorted(set(each)) for each in chosen)
        taken = [*ids, *labels, *features, *dropped]
        if twice := {names[at] for at in taken if taken.count(at) > 1}:
            raise InputError(
                f"Name {listed(sorted(twice))} in only one of --id-column, --label, --feature and --drop."
            )
        free = sorted(set(range(len(names))) - set(taken))
        named = [at for at in free if names[at] in index]
        named += [at for at in free if is_id(names[at]) or (at == 0 and not names[at])]
        text = [at for at in free if at in named or is_text(at)]
        ids = ids or named[:1] or [at for at in text[:1] if at == 0]
        features = sorted({*features, *free} - set(text))
        if not features:
            raise InputError(
                f"No column of numbers is left among {listed(names)}. Check --delimiter and --drop."
            )
        return cls(names, ids[0] if ids else None, sorted({*labels, *text} - set(ids)), features, dropped)

    @property
    def kept_beside(self) -> list[int]:
        """The columns that describe samples."""
        return self.labels if self.id is None else [self.id, *self.labels]

    def notes(self) -> list[str]:
        """Account for each column that is no feature."""
        groups = {
            "Sample names": [] if self.id is None else [self.id],
            "Kept as text labels, not features": self.labels,
            "Dropped as asked": self.dropped,
        }
        return [
            f"{role}: {', '.join(repr(self.names[at]) for at in group)}."
            for role, group in groups.items()
            if group
        ]


def _find(names: Sequence[str], wanted: str) -> int:
    found = [at for at, name in enumerate(names) if name == wanted]
    found = found or [at for at, name in enumerate(names) if name.casefold() == wanted.strip().casefold()]
    if len(found) != 1:
        raise InputError(
            f"The table has {len(found) or 'no'} columns named {wanted!r}. It has {listed(names)}."
        )
    return found[0]

"""The errors that a user can mend."""

from .places import redacted


class InputError(ValueError):
    """Bad data or options. The message names the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))


class BudgetError(InputError):
    """A job that cannot fit in memory or on disk. The message says what it needs."""


class NotFinite(ArithmeticError):
    """A solver met an overflow. The engine turns this into a retry or an InputError."""

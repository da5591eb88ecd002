"""Counts of work done (bytes read, entries evaluated), kept per thread until the runtime collects them."""

import threading
from collections import Counter


class _Local(threading.local):
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()


_local = _Local()


def count(name: str, amount: int) -> None:
    """Add to this thread's count."""
    _local.counts[name] += int(amount)


def drain() -> Counter[str]:
    """Hand over this thread's counts, and start again from zero."""
    counts, _local.counts = _local.counts, Counter()
    return counts

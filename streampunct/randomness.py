"""Random numbers tied to row numbers, so that no result depends on how the rows are split into tasks."""

import zlib

import numpy as np


def generator(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    """An independent stream for each purpose."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), *numbers])


def key(seed: int, purpose: str, *numbers: int) -> np.uint64:
    """A 64-bit key for `hashed`."""
    return generator(seed, purpose, *numbers).integers(2**64, dtype=np.uint64)


def hashed(stream: np.uint64, numbers: np.ndarray) -> np.ndarray:
    """The outputs of SplitMix64 at the given places in its sequence."""
    x = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + stream
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def uniform(stream: np.uint64, start: int, stop: int) -> np.ndarray:
    """The numbers ``start`` to ``stop`` of a uniform sequence in (0, 1]."""
    return ((hashed(stream, np.arange(start, stop)) >> np.uint64(11)).view(np.int64) + 1) * 2.0**-53

"""Points counted into bins, in memory that does not grow with their number."""

from collections.abc import Iterator

import numpy as np

from .points import Points


def _binned(points: Points, limits: np.ndarray, bins: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The bin and the label of each point inside the limits. The first axis varies fastest."""
    low, high = limits
    for values, labels in points.blocks():
        places = (values - low) / (high - low) * bins
        inside = ((places >= 0) & (places < bins)).all(axis=1)
        yield places[inside].astype(np.int64) @ bins ** np.arange(len(low)), labels[inside]


def histogram(points: Points, limits: np.ndarray, bins: int) -> np.ndarray:
    """Counts along one axis, with a row for each cluster."""
    counts = np.zeros(points.clusters * bins, np.int64)
    for places, labels in _binned(points, limits, bins):
        counts += np.bincount(labels * bins + places, minlength=len(counts))
    return counts.reshape(-1, bins)


def image(
    points: Points, limits: np.ndarray, bins: int, colours: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's count and the mean of its points' colours, with a row of pixels for each height."""
    counts, sums = np.zeros(bins**2, np.int64), np.zeros((3, bins**2))
    for places, labels in _binned(points, limits, bins):
        counts += np.bincount(places, minlength=bins**2)
        sums += [np.bincount(places, channel[labels], bins**2) for channel in colours.T]
    return counts.reshape(bins, bins), (sums / np.maximum(counts, 1)).T.reshape(bins, bins, 3)


def sizes(points: Points) -> np.ndarray:
    return np.sum([np.bincount(labels, minlength=points.clusters) for _, labels in points.blocks()], axis=0)

"""The panel of samples: dots, a density image, a histogram, or just the clusters' sizes."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from . import density
from .points import Points

_MOST_DOTS = 5000
_MOST_IN_LEGEND = 20
# A pixel that holds one point must still show beside one that holds a million.
_FAINTEST = 0.25


def draw_embedding(axes: Axes, points: Points) -> None:
    colours = _colours(points.clusters)
    if not points.columns:
        axes.bar(np.arange(points.clusters), density.sizes(points), color=colours)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(title="Cluster sizes", xlabel="cluster", ylabel="samples")
        return
    limits = points.limits()
    draw = _histogram if len(points.columns) == 1 else _dots if len(points) <= _MOST_DOTS else _image
    outside = len(points) - draw(axes, points, limits, colours)
    kind = "eigenvector" if points.labels is not None else "component"
    names = [f"{kind} {column + 1}" for column in points.columns]
    title = f"{len(points):,} samples" + (f"; {outside:,} beyond the axes" if outside else "")
    axes.set(title=title, xlim=limits[:, 0], xlabel=names[0], ylabel=[*names, "samples"][1])
    axes.ticklabel_format(scilimits=(-2, 5))
    if 1 < points.clusters <= _MOST_IN_LEGEND:
        patches = [Patch(color=colour, label=str(label)) for label, colour in enumerate(colours)]
        axes.legend(handles=patches, title="cluster", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _colours(count: int) -> np.ndarray:
    if count > 20:  # steps of the golden ratio keep neighbours in number apart in hue
        return 0.85 * colormaps["hsv"](np.arange(count) * 0.618034 % 1)[:, :3]
    return colormaps["tab20"](np.r_[0:20:2, 1:20:2][:count])[:, :3]


def _histogram(axes: Axes, points: Points, limits: np.ndarray, colours: np.ndarray) -> int:
    """Each way to draw returns how many points it shows."""
    bins = int(np.clip(len(points) ** 0.5, 10, 200))
    counts, edges = density.histogram(points, limits, bins), np.linspace(limits[0, 0], limits[1, 0], bins + 1)
    for top, own, colour in zip(counts.cumsum(axis=0), counts, colours, strict=True):
        axes.stairs(top, edges, baseline=top - own, fill=True, color=colour)
    return int(counts.sum())


def _dots(axes: Axes, points: Points, limits: np.ndarray, colours: np.ndarray) -> int:
    values, labels = map(np.concatenate, zip(*points.blocks(), strict=True))
    size = np.clip(12_000 / len(values), 6, 30)
    axes.scatter(values[:, 0], values[:, 1], size, colours[labels], alpha=0.7, linewidths=0)
    axes.set_ylim(*limits[:, 1])
    return int(((values >= limits[0]) & (values <= limits[1])).all(axis=1).sum())


def _image(axes: Axes, points: Points, limits: np.ndarray, colours: np.ndarray) -> int:
    counts, mixed = density.image(points, limits, int(np.clip(len(points) ** 0.5, 160, 400)), colours)
    depth = np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2))
    opacity = (counts > 0) * (_FAINTEST + (1 - _FAINTEST) * depth)
    # Darkening the fullest pixels shows structure where opacity alone has run out.
    pixels = np.dstack([mixed * (1 - 0.45 * depth[..., None] ** 3), opacity]).clip(0, 1)
    (left, bottom), (right, top) = limits
    axes.imshow(
        pixels, origin="lower", extent=(left, right, bottom, top), aspect="auto", interpolation="nearest"
    )
    return int(counts.sum())

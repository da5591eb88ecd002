"""The panels of a result, laid out and rendered."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from .embedding import draw_embedding
from .points import Points
from .spectrum import draw_eigenvalues, draw_residuals

_LONGEST_NAME = 60


def compose(points: Points, report: dict[str, Any], name: str) -> Figure:
    figure = Figure((11, 5.5), dpi=120, layout="constrained")
    panels = figure.subplot_mosaic("ab;ac", width_ratios=(3, 2), height_ratios=(3, 2))
    panels["b"].sharex(panels["c"])
    draw_embedding(panels["a"], points)
    draw_residuals(panels["c"], report)
    draw_eigenvalues(panels["b"], report)
    figure.suptitle(_title(report, name), parse_math=False)
    return figure


def render(points: Points, report: dict[str, Any], name: str, kind: str) -> bytes:
    """The bytes of a file of this kind, such as "png"."""
    # A user's own matplotlib settings could hand the title to TeX.
    with matplotlib.rc_context({"text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        compose(points, report, name).savefig(buffer := io.BytesIO(), format=kind, dpi="figure")
    return buffer.getvalue()


def _title(report: dict[str, Any], name: str) -> str:
    settings = report["settings"]
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    name = name if len(name) <= _LONGEST_NAME else f"...{name[3 - _LONGEST_NAME :]}"
    kernel = "" if settings["task"] == "pca" else f", {settings['kernel']} kernel"
    warning = "" if report["converged"] else " (not converged)"
    return f"{name}: {settings['task']}{kernel}, method {settings['method']}{warning}"

"""The panels of eigenvalues and residuals, drawn from a report."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .points import trivial_components

_LEAST_RESIDUAL = 1e-16


def draw_eigenvalues(axes: Axes, report: dict[str, Any]) -> None:
    """A trivial eigenvalue is left out, as it would flatten the others."""
    settings, noise = report["settings"], report.get("noise", {})
    values, pca = np.array(report["eigenvalues"], float), settings["task"] == "pca"
    first = min(trivial_components(settings), len(values) - 1)
    numbers = np.arange(1, len(values) + 1)
    lost = np.array([verdict is False for verdict in noise.get("stands_out", [None] * len(values))])
    for chosen, colour, label in ((~lost, "tab:blue", None), (lost, "0.55", "within the noise")):
        if (shown := chosen & (numbers > first)).any():
            axes.plot(numbers[shown], values[shown], "o", color=colour, markersize=5, label=label)
    # Punctured PCA reports the full covariance's variances, but its edge is the punctured matrix's.
    own = pca and "punctured_eigenvalues" in report
    if own:
        punctured = np.array(report["punctured_eigenvalues"][: len(values)], float)
        axes.plot(numbers[: len(punctured)], punctured, "x", color="tab:red", label="punctured matrix")
    if noise.get("edge") is not None:
        label = "its noise edge" if own else "noise edge"
        axes.axhline(noise["edge"], color="tab:red", linewidth=1, label=label)
        axes.axhspan(noise["edge"], noise["bar"], color="tab:red", alpha=0.12, linewidth=0, label="margin")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize="small")
    verdict = noise.get("verdict", "not judged")
    axes.set(title="" if verdict == "not judged" else verdict.capitalize())
    axes.set(ylabel="variance" if pca else "eigenvalue", xlim=(first + 0.5, len(values) + 0.5))


def draw_residuals(axes: Axes, report: dict[str, Any]) -> None:
    residuals = np.maximum(np.array(report["residuals"], float), _LEAST_RESIDUAL)
    first = min(trivial_components(report["settings"]), len(residuals) - 1)
    tol = report["settings"]["tol"]
    axes.plot(np.arange(first, len(residuals)) + 1, residuals[first:], "o", color="tab:blue", markersize=4)
    # The paper's method is not held to tol against the full matrix.
    if report["settings"]["method"] != "punctured":
        axes.axhline(tol, color="0.3", linestyle="--", linewidth=1, label=f"tol = {tol:g}")
        axes.legend(fontsize="small")
    axes.set(xlabel="component", ylabel="relative residual", yscale="log")
    axes.margins(y=0.15)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))

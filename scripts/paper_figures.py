"""Redraw the paper's four figures, each simulation beside its theory.

python scripts/paper_figures.py [--out docs/figures] [--effort 1] [--only 2]
"""

import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np
import simulation
from matplotlib.figure import Figure
from PIL import Image
from threadpoolctl import threadpool_limits

from streampunct import theory

_SNR = r"snr $\|\mu\|^2$"
_EPS = r"$\varepsilon$"


def spectra(rng: np.random.Generator, effort: int) -> Figure:
    """Figure 1, which shows single draws."""
    figure, n = Figure((10, 7), layout="constrained"), 1000
    for row, eps in zip(figure.subplots(3, 2), (0.9, 0.5, 0.1), strict=True):
        for axes, (p, snr) in zip(row, ((2000, 3), (100, 1)), strict=True):
            matrix = simulation.kernel(rng, simulation.two_classes(rng, n, p, snr)[0], eps, diagonal=1)
            _spectrum(
                axes, np.linalg.eigvalsh(matrix.tocsr().toarray()), theory.SpikedModel(p / n, eps, snr, 1)
            )
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def _spectrum(axes: Any, values: np.ndarray, model: theory.SpikedModel) -> None:
    points = np.linspace(values[0] - 0.3, values[-1] + 0.3, 1500)
    heights = axes.hist(values, 70, density=True, color="0.75", label="engine: eigenvalues")[0]
    axes.plot(values[-1], 0, "k^", clip_on=False, zorder=5, label="engine: the largest")
    axes.plot(points, model.density(points), color="tab:red", label="limiting density")
    if model.isolated:
        axes.axvline(model.spike, color="tab:green", label="predicted spike")
    top = 1.25 * heights.max()
    near = theory.small_eps_edges(model.c, model.eps, model.diagonal)
    axes.vlines(near, 0, top, "tab:orange", "--", label=f"edges for small {_EPS}")
    below = "" if model.isolated else f" (below the threshold, {model.threshold:.2f})"
    axes.set(ylim=(0, top), title=f"c = {model.c:g}, {_EPS} = {model.eps:g}, snr = {model.snr:g}{below}")


def clustering(rng: np.random.Generator, effort: int) -> Figure:
    """Figure 2."""
    n, p, runs = 200, 800, 15 * effort
    eps, snr, fine = np.linspace(1 / 14, 1, 14), np.linspace(0.5, 11.5, 12), np.linspace(0.03, 1, 200)
    figure = Figure((10, 4.2), layout="constrained")
    errors = {
        "theory": theory.SpikedModel(p / n, eps, snr[:, None]).clustering_error,
        f"engine, mean of {runs} runs": _errors(rng, n, p, eps, snr, runs, _punctured),
    }
    for axes in _maps(figure, (1, 2), eps, snr, errors):
        axes.plot(fine, theory.SpikedModel(p / n, fine, 0).threshold, color="tab:blue", label="threshold")
        near = theory.small_eps_threshold(p / n, fine)
        axes.plot(fine, near, "--", color="tab:blue", label=f"threshold for small {_EPS}")
    figure.axes[0].legend(loc="upper right")
    return figure


def subsampling(rng: np.random.Generator, effort: int) -> Figure:
    """Figure 3, with puncturing at the same cost below it."""
    n, p, runs = 1000, 100, 6 * effort
    eps, snr, fine = np.linspace(0.025, 0.25, 10), np.linspace(0.125, 2.875, 12), np.linspace(0.01, 0.27, 200)
    figure = Figure((10, 7.5), layout="constrained")
    errors = {
        "subsampling: theory": theory.subsampling_model(p / n, eps, snr[:, None]).clustering_error,
        f"subsampling: mean of {runs} runs": _errors(rng, n, p, eps, snr, runs, _subsampled),
        "puncturing: theory": theory.SpikedModel(p / n, eps, snr[:, None]).clustering_error,
        f"puncturing: engine, mean of {runs} runs": _errors(rng, n, p, eps, snr, runs, _punctured),
    }
    thresholds = {
        "subsampling": ("tab:green", theory.subsampling_model(p / n, fine, 0).threshold),
        "puncturing": ("tab:blue", theory.SpikedModel(p / n, fine, 0).threshold),
    }
    for axes in _maps(figure, (2, 2), eps, snr, errors):
        for name, (colour, curve) in thresholds.items():
            axes.plot(fine, curve, color=colour, label=f"threshold of {name}")
    figure.axes[0].legend(loc="upper right")
    return figure


def _punctured(rng: np.random.Generator, rows: np.ndarray, eps: float) -> np.ndarray:
    return simulation.punctured(rng, rows, eps).vectors[:, 0]


def _subsampled(rng: np.random.Generator, rows: np.ndarray, eps: float) -> np.ndarray:
    return theory.subsampled_clustering(rows, eps, rng) - 0.5


def _errors(
    rng: np.random.Generator, n: int, p: int, eps: np.ndarray, snr: np.ndarray, runs: int, method: Callable
) -> np.ndarray:
    """The mean error, with a row for each snr and a column for each eps."""
    total = np.zeros((len(snr), len(eps)))
    for at in np.repeat(np.arange(len(snr)), runs):
        rows, v = simulation.two_classes(rng, n, p, snr[at])
        total[at] += [simulation.error(method(rng, rows, share), v) for share in eps]
    return total / runs


def _maps(
    figure: Figure, shape: tuple[int, int], eps: np.ndarray, snr: np.ndarray, errors: dict[str, np.ndarray]
) -> list[Any]:
    panels = list(np.ravel(figure.subplots(*shape)))
    for axes, (title, error) in zip(panels, errors.items(), strict=True):
        mesh = axes.pcolormesh(eps, snr, 1 - error, cmap="Oranges", vmin=0.5, vmax=1)
        axes.set(title=title, xlabel=_EPS, ylabel=_SNR, xlim=axes.get_xlim(), ylim=axes.get_ylim())
    figure.colorbar(mesh, ax=panels, label="share of samples in the right class", aspect=15 * shape[0])
    return panels


def pca(rng: np.random.Generator, effort: int) -> Figure:
    """Figure 4."""
    n, p, runs = 500, 1000, 10 * effort
    eps, fine = np.array([0.02, 0.05, *np.linspace(0.1, 1, 10)]), np.linspace(0.005, 1, 400)
    figure = Figure((10, 4.2), layout="constrained")
    for axes, strength in zip(figure.subplots(1, 2), (2, 10), strict=True):
        found = np.mean([_distances(rng, n, p, strength, eps) for _ in range(runs)], axis=0)
        axes.plot(fine, theory.pca_squared_distance(p / n, fine, strength), "C0", label="puncturing: theory")
        axes.plot(eps, found[:, 0], "C0o", label=f"puncturing: engine, mean of {runs} runs")
        axes.plot(
            fine, theory.reduction_squared_distance(p / n, fine, strength), "C2", label="reduction: theory"
        )
        axes.plot(eps, found[:, 1], "C2x", label=f"reduction: mean of {runs} runs")
        axes.set(title=rf"$\sigma^2$ = {strength}", xlabel=_EPS, ylabel="squared distance", ylim=(0, 2.1))
    figure.axes[1].legend()
    return figure


def _distances(
    rng: np.random.Generator, n: int, p: int, strength: float, eps: np.ndarray
) -> list[list[float]]:
    rows, v = simulation.one_component(rng, n, p, strength)
    return [simulation.pca_distances(rng, rows, v, share) for share in eps]


def save(figure: Figure, path: Path) -> None:
    """With a palette, the file is a third of the size."""
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=90)
    Image.open(buffer).convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


@click.command(help="Redraw the paper's four figures, each simulation beside its theory.")
@click.option(
    "--out", type=click.Path(path_type=Path), default=Path(__file__).parents[1] / "docs" / "figures"
)
@click.option("--effort", type=click.IntRange(1), default=1, help="Multiplies the number of runs.")
@click.option("--only", type=click.IntRange(1, 4), multiple=True, help="Draw just this figure.")
def main(out: Path, effort: int, only: tuple[int, ...]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for number, draw in enumerate((spectra, clustering, subsampling, pca), start=1):
        if number in only or not only:
            started, path = time.perf_counter(), out / f"paper-{number}-{draw.__name__}.png"
            with threadpool_limits(1):
                save(draw(np.random.default_rng(number), effort), path)
            click.echo(f"{path}: {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()

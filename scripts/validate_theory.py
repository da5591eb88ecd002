"""Hold the engine to the theory on planted data. Prints each figure, and exits with 1 if a bound is missed.

python scripts/validate_theory.py [--only grid]
"""

import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import click
import numpy as np
import scipy.linalg
import simulation
from scipy.sparse import eye_array
from scipy.sparse.linalg import gmres
from threadpoolctl import threadpool_limits

from streampunct import PCA, KernelPCA, SpectralClustering, theory

ALIGNMENT, EIGENVALUE, ERROR = 0.03, 0.02, 0.01
# Multiples of the threshold.
SNRS = (0.25, 2, 4)


class Check(NamedTuple):
    """``miss`` must not exceed ``bound``."""

    case: str
    quantity: str
    measured: complex
    expected: complex
    miss: float
    bound: float

    @property
    def passed(self) -> bool:
        return bool(self.miss <= self.bound)


def _agreement(case: str, model: theory.SpikedModel, value: float, alignment: float) -> Iterator[Check]:
    yield Check(case, "eigenvalue", value, model.spike, abs(value / model.spike - 1), EIGENVALUE)
    yield Check(case, "alignment", alignment, model.alignment, abs(alignment - model.alignment), ALIGNMENT)


def grid(
    rng: np.random.Generator,
    n: int = 4000,
    settings: tuple = ((0.02, 0.075), (0.02, 0.5), (0.1, 0.075), (0.1, 0.25), (0.5, 0.1), (1.25, 0.075)),
    runs: int = 10,
) -> Iterator[Check]:
    """Two classes, on both sides of the threshold, for each (c, eps)."""
    blind = []
    for c, eps in settings:
        for multiple in SNRS:
            model = theory.SpikedModel(c, eps, multiple * theory.SpikedModel(c, eps, 0).threshold)
            found = []
            for _ in range(runs if model.isolated else max(runs // 3, 2)):
                rows, v = simulation.two_classes(rng, n, round(c * n), model.snr)
                values, vectors = simulation.punctured(rng, rows, eps)
                found.append([values[0], (v @ vectors[:, 0]) ** 2, simulation.error(vectors[:, 0], v)])
            value, alignment, error = np.mean(found, axis=0)
            case, expected = f"c={c:g} eps={eps:g} snr={model.snr:.3g}", model.clustering_error
            yield from _agreement(case, model, value, alignment)
            if model.isolated:
                yield Check(case, "error", error, expected, abs(error - expected), ERROR)
            else:
                blind.append(error)
    # Below the threshold every prediction is a half, so those runs are averaged together.
    yield Check("all below the threshold", "error", np.mean(blind), 0.5, abs(np.mean(blind) - 0.5), ERROR)


def pca(
    rng: np.random.Generator, p: int = 4000, settings: tuple = ((2, 0.1), (4, 0.2)), runs: int = 4
) -> Iterator[Check]:
    """One component, on both sides of the threshold, for each (p / n, eps)."""
    for c, eps in settings:
        for multiple in SNRS:
            strength, found = multiple * theory.pca_threshold(c, eps), []
            for _ in range(runs):
                rows, v = simulation.one_component(rng, round(p / c), p, strength)
                values, vectors = simulation.punctured_pca(rng, rows, eps)
                found.append([values[0], (v @ vectors[:, 0]) ** 2])
            case = f"c={c:g} eps={eps:g} strength={strength:.3g}"
            yield from _agreement(case, theory.pca_model(c, eps, strength), *np.mean(found, axis=0))


def spikes(
    rng: np.random.Generator, n: int = 4000, p: int = 2000, eps: float = 0.2, runs: int = 6
) -> Iterator[Check]:
    """Three splits into two classes at once, along orthogonal directions."""
    snrs, found = np.array([8.0, 5.0, 3.0]), []
    signs = np.tile(scipy.linalg.hadamard(8)[:, [1, 2, 4]], (n // 8, 1))
    for _ in range(runs):
        rows = rng.standard_normal((n, p), np.float32)
        rows += (signs * np.sqrt(snrs)) @ np.linalg.qr(rng.standard_normal((p, 3)))[0].T
        values, vectors = simulation.punctured(rng, rows, eps, k=3)
        errors = [simulation.error(*pair) for pair in zip(vectors.T, signs.T, strict=True)]
        found.append(np.array([values, np.vecdot(vectors.T, signs.T) ** 2 / n, errors]))
    for snr, (value, alignment, error) in zip(snrs, np.mean(found, axis=0).T, strict=True):
        model, case = theory.SpikedModel(p / n, eps, snr), f"snr={snr:g} of 8, 5, 3"
        yield from _agreement(case, model, value, alignment)
        yield Check(case, "error", error, model.clustering_error, abs(error - model.clustering_error), ERROR)


def resolvent(
    rng: np.random.Generator, n: int = 4000, p: int = 1000, eps: float = 0.1, runs: int = 12
) -> Iterator[Check]:
    """Bilinear forms in v and in a unit vector w at 45 degrees to it, above the bulk and beyond each end."""
    model = theory.SpikedModel(p / n, eps, 3)
    for z in (0.3 + 0.5j, model.edges[0] - 0.5 + 0j, model.spike + 0.5j):
        found = []
        for _ in range(runs):
            rows, v = simulation.two_classes(rng, n, p, model.snr)
            probes = np.column_stack([v, simulation.unit(v + n**-0.5)])
            shifted = simulation.kernel(rng, rows, eps).tocsr() - z * eye_array(n)
            solved = np.column_stack([gmres(shifted, probe, rtol=1e-5)[0] for probe in probes.T])
            found.append([probes.T @ solved, probes.T @ model.resolvent(z, v, probes)])
        measured, expected = np.mean(found, axis=0)
        for name, at in {"v Q v": (0, 0), "v Q w": (0, 1), "w Q w": (1, 1)}.items():
            miss = abs(measured[at] / expected[at] - 1)
            yield Check(f"z={z:.3g}", name, measured[at], expected[at], miss, EIGENVALUE)


def rivals(
    rng: np.random.Generator, reductions: tuple = ((0.05, 10), (0.1, 10), (0.1, 5), (0.5, 2)), runs: int = 40
) -> Iterator[Check]:
    """In the settings of the paper's figures 3 and 4. The expected value is the rival's, to be beaten."""
    for eps, snr in ((0.05, 1.5), (0.1, 1), (0.1, 2), (0.2, 0.75)):
        found = []
        for _ in range(runs):
            rows, v = simulation.two_classes(rng, 1000, 100, snr)
            estimates = (
                simulation.punctured(rng, rows, eps).vectors[:, 0],
                theory.subsampled_clustering(rows, eps, rng) - 0.5,
            )
            found.append([simulation.error(estimate, v) for estimate in estimates])
        ours, theirs = np.mean(found, axis=0)
        yield Check(f"subsampling eps={eps:g} snr={snr:g}", "error", ours, theirs, ours - theirs, 0)
    for eps, strength in reductions:
        draws = (simulation.one_component(rng, 500, 1000, strength) for _ in range(runs))
        ours, theirs = np.mean([simulation.pca_distances(rng, *draw, eps) for draw in draws], axis=0)
        yield Check(
            f"reduction eps={eps:g} strength={strength:g}", "distance", ours, theirs, ours - theirs, 0
        )


def target(
    rng: np.random.Generator,
    cases: tuple = (
        (4000, 1000, 5, 1),
        (6000, 2000, 9, 0.01),
        (20_000, 400, 4, 3),
        (20_000, 100, 3.2, 100),
        (50_000, 200, 3.5, 0.2),
    ),
    runs: int = 4,
) -> Iterator[Check]:
    """``target_error=0.05`` for each (n, p, snr, the noise's deviation). The worst run counts."""
    for n, p, snr, deviation in cases:
        found = []
        for seed in range(runs):
            rows, v = simulation.two_classes(rng, n, p, snr)
            model: Any = SpectralClustering(
                2, affinity="inner", method="punctured", target_error=0.05, random_state=seed, n_jobs=1
            ).fit(deviation * rows + 5 * deviation)
            found.append([simulation.error(model.labels_ - 0.5, v), n * model.report_["mask"]["eps"]])
        error, kept = np.max(found, axis=0)
        case, needed = f"n={n} p={p} snr={snr:g}", n * theory.smallest_eps(p / n, snr, target_error=0.05)
        yield Check(case, "error", error, 0.05, error, 0.06)
        yield Check(case, "per row", kept, needed, kept / needed, 2)


def noise(
    rng: np.random.Generator, shapes: tuple = ((200, 10), (1000, 50), (300, 600), (5000, 30)), runs: int = 25
) -> Iterator[Check]:
    """For each (n, p): how often pure noise is not called noise, and how often two classes are missed."""
    models: dict[str, Any] = {
        "pca": PCA(2),
        "pca, punctured": PCA(2, method="punctured", entries_per_row=100),
        "embed, rbf": KernelPCA(2),
        "embed, punctured": KernelPCA(2, kernel="inner", method="punctured", entries_per_row=100),
        "cluster, rbf": SpectralClustering(2),
    }
    for name, model in models.items():
        for quantity, planted, repeats in (("alarms", 0, runs), ("misses", 1, max(runs // 5, 1))):
            wrong: list[bool] = []
            for n, p in shapes * repeats:
                snr = planted * (1 + 3 * theory.SpikedModel(p / n, min(100 / n, 1), 0).threshold)
                model.set_params(random_state=len(wrong), n_jobs=1)
                verdict = model.fit(simulation.two_classes(rng, n, p, snr)[0]).report_["noise"]["verdict"]
                wrong.append(verdict != ("1 eigenvalue stands out" if snr else "no eigenvalue stands out"))
            share = float(np.mean(wrong))
            yield Check(f"{name}: {len(wrong)} runs", quantity, share, 0, share, 0.02)


PARTS: dict[str, Callable[..., Iterator[Check]]] = {
    part.__name__: part for part in (grid, pca, spikes, resolvent, rivals, target, noise)
}


@click.command(help="Hold the engine to the theory on planted data.")
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True, help="Run just this part.")
def main(only: tuple[str, ...]) -> None:
    missed = 0
    for name in only or PARTS:
        click.echo(f"\n{name:<34}{'':<11}{'measured':>16}{'expected':>16}{'miss':>9}{'bound':>7}")
        with threadpool_limits(1):
            for check in PARTS[name](np.random.default_rng(0)):
                missed += not check.passed
                click.echo(
                    f"{check.case:<34}{check.quantity:<11}{check.measured:>16.4g}{check.expected:>16.4g}"
                    f"{check.miss:>9.4f}{check.bound:>7g}{'' if check.passed else '  MISSED'}"
                )
    click.echo(f"\n{missed} bounds missed, in {time.process_time():.0f} s of CPU")
    sys.exit(int(missed > 0))


if __name__ == "__main__":
    main()

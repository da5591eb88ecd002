"""How time follows the budget, the rows and the threads."""

import json
import subprocess

import numpy as np
from measure import COMMAND, ours
from page import picture, table
from references import alignment, ari

from streampunct import theory

PAPER = ["--method", "punctured", "--kernel", "inner", "--entries-per-row", 256]
TILED = [*PAPER, "--mask", "tiled"]


def planned(stores, path, task, k, *options, memory="1GiB"):
    arguments = [
        task,
        path,
        stores.folder / "unused",
        "-k",
        k,
        *options,
        "--memory",
        memory,
        "--dry-run",
        "--json",
    ]
    return json.loads(subprocess.check_output([*COMMAND, *map(str, arguments)]))


def costs(run, plan):
    return [
        f"{run.seconds:.1f}",
        f"{plan['seconds']:.1f}",
        f"{run.report['passes']:.1f}",
        f"{run.peak / 2**20:,.0f}",
    ]


COSTS = ["Seconds", "Planned", "Passes", "Peak MiB"]


def budgets(stores):
    n, p, lines, points = 2_000_000, 1024, [], []
    path = stores.planted(n, p, 4)
    for gibibytes in (1, 2, 4, 16):
        run = ours(stores, path, alignment(path), "embed", 1, *PAPER, memory=f"{gibibytes}GiB")
        plan = planned(stores, path, "embed", 1, *PAPER, memory=f"{gibibytes}GiB")
        least = max((1 + 4 * n * p / (gibibytes * 2**30)) / 2, 1)
        lines.append([f"{gibibytes} GiB", *costs(run, plan), f"{least:.1f}", f"{run.accuracy:.3f}"])
        points.append((gibibytes, run.seconds))
    return "\n\n".join(
        [
            table(["Budget", *COSTS, "Least passes", "Alignment"], lines),
            f"The theory gives an alignment of {theory.SpikedModel(p / n, 256 / n, 4).alignment:.3f}.",
            picture("time-budget", {"streampunct": points}, "Budget, GiB", "Seconds", ylim=(0, None)),
        ]
    )


def growth(stores):
    lines, points = [], {}
    for name, options in (("default", []), ("tiled mask", TILED)):
        for n, by_class, threads in [
            (200_000, False, 1),
            (200_000, False, 2),
            (200_000, True, 2),
            (2_000_000, False, 1),
            (2_000_000, False, 2),
        ]:
            path, chosen = stores.planted(n, 1024, 4, by_class=by_class), [*options, "--threads", threads]
            run, plan = (
                ours(stores, path, alignment(path), "embed", 1, *chosen),
                planned(stores, path, "embed", 1, *chosen),
            )
            predicted = theory.SpikedModel(1024 / n, 256 / n if options else 1, 4).alignment
            rows = f"{n:,}{', sorted' * by_class}"
            lines.append([name, rows, threads, *costs(run, plan), f"{run.accuracy:.3f}", f"{predicted:.3f}"])
            if threads == 2 and not by_class:
                points.setdefault(name, []).append((n, run.seconds))
    text = table(["Method", "Rows", "Threads", *COSTS, "Alignment", "Theory"], lines)
    return f"{text}\n\n{picture('time-rows', points, 'Rows', 'Seconds', yscale='log')}"


def many_rows(stores):
    path, lines = stores.planted(50_000_000, 16, 25, 4), []
    tiled = ["--method", "punctured", "--mask", "tiled", "--entries-per-row", 96]

    def from_vectors(vectors):
        from sklearn.cluster import KMeans

        return ari(path, 101)(
            KMeans(4, random_state=0, n_init=3).fit_predict(vectors[::101] * np.sqrt(len(vectors)))
        )

    for task, k, options, score in [
        ("cluster", 4, [], lambda labels: ari(path, 101)(labels[::101])),
        ("embed", 3, tiled, from_vectors),
    ]:
        run = ours(stores, path, score, task, k, *options, memory="768MiB")
        plan = planned(stores, path, task, k, *options, memory="768MiB")
        lines.append(
            [f"`{' '.join(map(str, [task, '-k', k, *options]))}`", *costs(run, plan), f"{run.accuracy:.4f}"]
        )
    return table(["Command", *COSTS, "ARI"], lines)

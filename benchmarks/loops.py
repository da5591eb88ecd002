"""The inner loops, and small jobs. Each time is the best of several, taken in turn with the peer's."""

import os
import subprocess
import tempfile
import time
from functools import partial

import numpy as np
import scipy.sparse
import sklearn.cluster
import sklearn.decomposition
import threadpoolctl
from measure import COMMAND
from page import table

import streampunct
from streampunct.engine.fit import Job
from streampunct.engine.punctured import kernel_mask
from streampunct.engine.session import Resources
from streampunct.engine.settings import Settings
from streampunct.operators.evaluation import Recipe, evaluate, evaluate_stage, load_stage
from streampunct.operators.panel import Panel

SHAPES = [
    (4096, 128, 0.05),
    (4096, 768, 0.05),
    (32768, 768, 0.002),
    (131072, 768, 0.0001),
    (4096, 4096, 0.02),
]


def best(*functions, repeats=5):
    times = np.empty((repeats, len(functions)))
    for turn, at in np.ndindex(times.shape):
        time.sleep(0.02)  # lets the other side's threads stop spinning
        started = time.perf_counter()
        functions[at]()
        times[turn, at] = time.perf_counter() - started
    return times.min(axis=0)


def rows(n, p):
    return np.random.default_rng(0).standard_normal((n, p), np.float32)


def evaluation(X, eps, mask, threads):
    """Functions that draw the mask and evaluate its entries, and how many those are.

    The first also shifts, scales and packs the rows. The second finds them packed, as torch finds its matrix.
    """
    settings = Settings("embed", 1, "punctured", "inner", eps=eps, mask=mask, center=False)
    job = Job(X, settings, Resources(threads=threads))
    runtime, problem = job.runtime, job.prepare()[0]
    chosen, room = kernel_mask(runtime, problem.data, settings)
    recipe, (stage,) = Recipe(problem.data, problem.kernel, problem.dtype), chosen.stages(room)
    panel = Panel.empty(*X.shape, chosen, problem.dtype)
    load_stage(runtime, recipe, panel, stage)
    whole = partial(evaluate, runtime, recipe, chosen, room)
    return (
        whole,
        partial(evaluate_stage, runtime, recipe, chosen, panel, stage),
        chosen.eps * len(X) * (len(X) - 1) / 2,
    )


def _entries(n, p, eps, threads):
    import torch

    torch.set_num_threads(threads)
    X = rows(n, p)
    upper = scipy.sparse.triu(
        streampunct.PuncturedKernel(X[:, :1], eps, kernel="inner").tocsr(), format="csr"
    )
    arrays = upper.indptr.astype(np.int64), upper.indices.astype(np.int64), upper.data.astype(np.float32)
    mask, tensor = torch.sparse_csr_tensor(*map(torch.from_numpy, arrays), size=(n, n)), torch.from_numpy(X)
    *ours, count = evaluation(X, eps, "bernoulli", threads)
    times = best(*ours, lambda: torch.sparse.sampled_addmm(mask, tensor, tensor.T, beta=0))
    return 2e-9 * count * p / times


def entries(_):
    lines, ratios = [], []
    for n, p, eps in SHAPES:
        rates = np.array([_entries(n, p, eps, threads) for threads in (1, 2)])
        ratios.append((rates[:, 1::-1] / rates[:, 2:]).T.ravel())
        lines.append(
            [f"{n:,} x {p:,}, eps {eps:g}", *(f"{ours:.0f} / {peer:.0f}" for _, ours, peer in rates)]
        )
        lines[-1] += [f"{ratio:.1f}x" for ratio in ratios[-1]]
    lines.append(
        ["Geometric mean", "", "", *(f"**{mean:.2f}x**" for mean in np.exp(np.log(ratios).mean(axis=0)))]
    )
    header = [
        "Ours / torch, GFLOP/s, 1 thread",
        "2 threads",
        "Ratio, 1 thread",
        "2 threads",
        "With packing, 1 thread",
        "2 threads",
    ]
    return table(["Rows x features", *header], lines)


def _tiles(n, p, per_row):
    square, (*ours, count) = rows(2048, 2048), evaluation(rows(n, p), per_row / n, "tiled", 1)
    with threadpoolctl.threadpool_limits(1):
        return (
            2e-9 * np.array([count * p, count * p, 2048**3]) / best(*ours, lambda: square @ square, repeats=3)
        )


def tiles(_):
    lines = []
    for n, p, per_row in [(32768, 768, 256), (32768, 768, 1024), (16384, 4096, 512), (131072, 128, 256)]:
        whole, rate, dense = _tiles(n, p, per_row)
        shares = [f"**{rate / dense:.0%}**", f"{whole / dense:.0%}"]
        lines.append([f"{n:,} x {p:,}", per_row, f"{rate:.0f}", f"{dense:.0f}", *shares])
    return table(["Rows x features", "Entries per row", "GFLOP/s", "sgemm", "Share", "With packing"], lines)


def _product(n, per_row):
    S = streampunct.PuncturedKernel(rows(n, 16), per_row / n, kernel="inner", n_jobs=1)
    stored, V = S.tocsr().astype(np.float32), rows(n, 8)
    stored = scipy.sparse.csr_array((stored.data, stored.indices.astype("i4"), stored.indptr.astype("i4")))
    return 1e3 * best(lambda: S @ V, lambda: stored @ V)


def products(_):
    lines = []
    for n, per_row in [(8192, 400), (70_000, 256), (400_000, 128)]:
        ours, peer = _product(n, per_row)
        lines.append([f"{n:,}", per_row, f"{ours:.0f}", f"{peer:.0f}", f"**{peer / ours:.1f}x**"])
    return table(["Rows", "Entries per row", "Ours, ms", "SciPy CSR, ms", "Time / ours"], lines)


def small_jobs(stores):
    X, lines = rows(1000, 50), []
    X[:, :2] += 4 * np.eye(3, 2, dtype=np.float32)[np.arange(1000) % 3]
    for ours, peer in [
        (streampunct.PCA(5), sklearn.decomposition.PCA(5)),
        (streampunct.KernelPCA(5), sklearn.decomposition.KernelPCA(5, kernel="rbf", gamma=0.01)),
        (streampunct.SpectralClustering(3), sklearn.cluster.SpectralClustering(3, gamma=0.01)),
    ]:
        times = 1e3 * best(lambda model=ours: model.fit(X), lambda model=peer: model.fit(X), repeats=10)
        lines.append([f"`{type(ours).__name__}`", *(f"{each:.1f}" for each in times)])

    def command(*arguments, **environment):
        return lambda: subprocess.run(
            [*COMMAND, *arguments], capture_output=True, check=True, env=os.environ | environment
        )

    with tempfile.TemporaryDirectory() as cache:
        demo = command("demo", NUMBA_CACHE_DIR=cache)
        cold, warm, usage = best(demo, demo, command("--help"), repeats=1)
    starting = f"`streampunct --help` takes {usage:.2f} s. The first `demo` compiles for {cold - warm:.1f} s."
    return f"{table(['Warm fit on 1,000 x 50', 'Ours, ms', 'scikit-learn, ms'], lines)}\n\n{starting}"

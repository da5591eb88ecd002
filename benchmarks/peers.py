"""Whole jobs, beside the peers."""

import numpy as np
from measure import climb, measure, ours
from page import comparison, table
from references import ari, kernel_overlap, variance_error
from stores import read

from streampunct import KernelPCA

NYSTROEM = "scikit-learn Nystroem + PCA"


def default_gamma(path):
    return KernelPCA(1).fit(path).gamma_


def planted_clusters(stores):
    path = stores.planted(200_000, 4096, 3, 5)
    score, enough = ari(path), lambda found: found >= 0.95
    runs = [ours(stores, path, score, "cluster", 5)]
    job = {"task": "cluster", "k": 5, "gamma": runs[0].report["settings"]["gamma"], "limit": 300}
    runs += climb(stores, path, "nystroem", score, enough, NYSTROEM, "landmarks", [512, 3584, 4096], **job)
    runs += climb(
        stores,
        path,
        "dask_ml_spectral",
        score,
        enough,
        "dask-ml SpectralClustering",
        "landmarks",
        [1024],
        **job,
    )
    best = f"Knowing the true means gives an ARI of {score(stores.best_labels(path)):.3f}."
    return f"{comparison(runs, 'ARI', enough, 'time-accuracy')}\n\n{best}"


def planted_pca(stores):
    path = stores.planted(200_000, 4096, 3, 5)
    score, enough = variance_error(stores, path, 4), lambda error: error <= 1e-3
    runs, job = [ours(stores, path, score, "pca", 4)], {"task": "pca", "k": 4, "limit": 90}
    for tool, name, knob, settings in [
        ("sklearn_pca", "scikit-learn PCA, in memory", "iterated_power", {"svd_solver": "randomized"}),
        ("svd_compressed", "dask svd_compressed", "iterations", {}),
        ("dask_ml_pca", "dask-ml PCA", "iterations", {}),
    ]:
        runs += climb(stores, path, tool, score, enough, name, knob, [4, 5, 6], **job, **settings)
    runs += climb(
        stores, path, "incremental_pca", score, enough, "scikit-learn IncrementalPCA", "rows", [256], **job
    )
    return comparison(runs, "Variance error", enough)


def fashion(stores):
    path, texts = stores.fashion(), []
    gamma = default_gamma(path)
    score, enough = kernel_overlap(stores, path, gamma, 10), lambda overlap: overlap >= 0.99
    runs, job = [ours(stores, path, score, "embed", 10)], {"task": "embed", "k": 10, "gamma": gamma}
    runs += climb(
        stores, path, "nystroem", score, enough, NYSTROEM, "landmarks", [64, 96, 128, 192, 256, 384], **job
    )
    texts += ["Kernel PCA, all 70,000 rows:", comparison(runs, "Overlap", enough)]

    score, job["task"] = ari(path), "cluster"
    runs = [ours(stores, path, score, "cluster", 10)]
    for landmarks in (32, 100):
        name, setting = "dask-ml SpectralClustering", f"landmarks {landmarks}"
        runs.append(
            measure(stores, path, "dask_ml_spectral", score, name, setting, landmarks=landmarks, **job)
        )
    texts += [
        "Clustering, all rows, against the ten kinds of garment:",
        comparison(runs, "ARI", lambda _: True),
    ]

    path = stores.fashion(20_000)
    job = {"task": "embed", "k": 10, "gamma": (gamma := default_gamma(path))}
    score = kernel_overlap(stores, path, gamma, 10)
    runs = [ours(stores, path, score, "embed", 10)]
    for solver in ("arpack", "randomized"):
        runs.append(
            measure(
                stores,
                path,
                "sklearn_kernel_pca",
                score,
                "scikit-learn KernelPCA",
                solver,
                solver=solver,
                **job,
            )
        )
    texts += ["Kernel PCA, the first 20,000 rows:", comparison(runs, "Overlap", enough)]

    score, job["task"] = ari(path), "cluster"
    runs = [ours(stores, path, score, "cluster", 10)]
    runs.append(
        measure(
            stores, path, "sklearn_spectral", score, "scikit-learn SpectralClustering", "lobpcg", 120, **job
        )
    )
    texts += ["Clustering, the first 20,000 rows:", comparison(runs, "ARI", lambda _: True)]

    path = stores.fashion()
    score, enough = variance_error(stores, path, 50), lambda error: error <= 1e-3
    runs, job = (
        [ours(stores, path, score, "pca", 50)],
        {"task": "pca", "k": 50, "svd_solver": "covariance_eigh"},
    )
    runs.append(measure(stores, path, "sklearn_pca", score, "scikit-learn PCA", "covariance_eigh", **job))
    return "\n\n".join([*texts, "PCA, all rows, k = 50:", comparison(runs, "Variance error", enough)])


def sparse(stores):
    path = stores.counts(100_000)
    score, enough = variance_error(stores, path, 20), lambda error: error <= 1e-3
    runs, job = [ours(stores, path, score, "pca", 20)], {"task": "pca", "k": 20, "svd_solver": "arpack"}
    runs += climb(
        stores,
        path,
        "sklearn_pca",
        score,
        enough,
        "scikit-learn PCA, arpack",
        "tol",
        [0.1, 0.03, 0.01],
        **job,
    )
    path, rows = stores.counts(1_000_000), []
    for task, k, score in (("pca", 20, lambda _: np.nan), ("cluster", 10, ari(path))):
        run = ours(stores, path, score, task, k)
        found = (
            f"{run.accuracy:.3f} (true means: {score(read(path, 'best')):.3f})" if task == "cluster" else ""
        )
        rows.append(
            [
                f"`{task} -k {k}`",
                f"{run.seconds:.0f}",
                f"{run.report['passes']:.0f}",
                f"{run.peak / 2**20:.0f}",
                found,
            ]
        )
    large = table(["Command", "Seconds", "Passes", "Peak MiB", "ARI"], rows)
    return f"PCA, 100,000 rows, k = 20:\n\n{comparison(runs, 'Variance error', enough)}\n\n1,000,000 rows:\n\n{large}"

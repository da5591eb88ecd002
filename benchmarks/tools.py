"""The tools that are timed. Each takes a store and gives what its job is scored on.

Run as a script, this times one of them in a process of its own, after a warm-up on a tiny store.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import zarr


def in_memory(path):
    group = zarr.open_group(path, mode="r")
    if isinstance(group["X"], zarr.Array):
        return np.asarray(group["X"][...], np.float32)
    import anndata

    X = anndata.io.read_elem(group["X"])
    X.indptr = X.indptr.astype(X.indices.dtype)
    return X


def lazy(path):
    """Blocks of about 64 MiB, which dask handles best."""
    import dask.array

    array = zarr.open_array(path, path="X", mode="r")
    rows = max(2**24 // array.shape[1] // array.chunks[0], 1) * array.chunks[0]
    return dask.array.from_zarr(array, chunks=(rows, -1)).astype(np.float32)


def k_means(points, k):
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=3, random_state=0).fit_predict(points)


def streampunct(path, folder, task, k, options=()):
    from streampunct.cli import main

    out = folder / "result.zarr"
    main([task, str(path), str(out), "-k", str(k), "--overwrite", *map(str, options)], standalone_mode=False)
    result = zarr.open_group(out, mode="r")
    return result[{"cluster": "labels", "embed": "eigenvectors", "pca": "eigenvalues"}[task]]


def nystroem(path, folder, task, k, gamma, landmarks):
    from sklearn.decomposition import PCA
    from sklearn.kernel_approximation import Nystroem

    X = in_memory(path)
    features = Nystroem(gamma=gamma, n_components=min(landmarks, len(X)), random_state=0).fit_transform(X)
    solver = "covariance_eigh" if landmarks <= 512 else "randomized"
    scores = PCA(k - (task == "cluster"), svd_solver=solver, copy=False, random_state=0).fit_transform(
        features
    )
    return k_means(scores, k) if task == "cluster" else scores


def sklearn_kernel_pca(path, folder, task, k, gamma, solver):
    from sklearn.decomposition import KernelPCA

    model = KernelPCA(
        k, kernel="rbf", gamma=gamma, eigen_solver=solver, tol=1e-3, copy_X=False, random_state=0
    )
    return model.fit_transform(in_memory(path))


def sklearn_spectral(path, folder, task, k, gamma):
    from sklearn.cluster import SpectralClustering

    return SpectralClustering(k, gamma=gamma, eigen_solver="lobpcg", random_state=0).fit_predict(
        in_memory(path)
    )


def sklearn_pca(path, folder, task, k, **settings):
    from sklearn.decomposition import PCA

    model = PCA(k, copy=False, random_state=0, **settings)
    model.fit_transform(in_memory(path))
    return model.explained_variance_


def incremental_pca(path, folder, task, k, rows):
    from sklearn.decomposition import IncrementalPCA

    model, X = IncrementalPCA(k, copy=False), zarr.open_array(path, path="X", mode="r")
    for start in range(0, X.shape[0], rows):
        model.partial_fit(X[start : start + rows])
    return model.explained_variance_


def dask_ml_spectral(path, folder, task, k, gamma, landmarks):
    from dask_ml.cluster import SpectralClustering

    X = lazy(path)
    model = SpectralClustering(
        k,
        gamma=gamma,
        n_components=min(landmarks, len(X) // 2),
        assign_labels="sklearn-kmeans",
        persist_embedding=True,
        random_state=0,
    )
    return np.asarray(model.fit(X.persist()).labels_)


def dask_ml_pca(path, folder, task, k, iterations):
    from dask_ml.decomposition import PCA

    model = PCA(k, svd_solver="randomized", iterated_power=iterations, random_state=0)
    model.fit_transform(lazy(path)).compute()
    return model.explained_variance_


def svd_compressed(path, folder, task, k, iterations):
    import dask.array

    X = lazy(path).persist()
    centred = (X - X.mean(axis=0).compute()).persist()
    u, s, _ = dask.array.linalg.svd_compressed(centred, k, n_power_iter=iterations, seed=0)
    return dask.compute(u, s)[1] ** 2 / (len(X) - 1)


def main(order):
    tool, folder, settings = globals()[order["tool"]], Path(order["folder"]), order["settings"]
    warnings.simplefilter("ignore")
    started = time.perf_counter()
    tool(order["tiny"], folder, **settings)
    warm = time.perf_counter()
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 12:  # short runs are noisy, so the best of a few counts
        before = time.perf_counter()
        answer = tool(order["path"], folder, **settings)
        seconds.append(time.perf_counter() - before)
    times = {"start_up": warm - started, "seconds": min(seconds)}
    if isinstance(answer, zarr.Array):  # ours stays in its store, whatever its size
        times["answer"] = answer.path
    else:
        np.save(folder / "answer.npy", answer)
    (folder / "times.json").write_text(json.dumps(times))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))

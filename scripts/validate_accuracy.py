"""Hold the default's approximate routes against dense linear algebra, over several seeds.

python scripts/validate_accuracy.py FASHION.zarr [--seeds 10] [--case NAME]
"""

import warnings

import click
import numpy as np
import scipy.sparse.linalg
import zarr
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import pairwise_kernels

from streampunct import KernelPCA, SpectralClustering


def planted(sizes, p, lengths):
    generator = np.random.default_rng(0)
    means = np.linalg.qr(generator.normal(size=(p, len(sizes))))[0].T * np.array(lengths)[:, None]
    X = generator.standard_normal((sum(sizes), p), np.float32)
    return X + means.astype(np.float32)[np.repeat(np.arange(len(sizes)), sizes)]


def topics(n=12_000, words=3000):
    """tf-idf of documents that mix twenty topics."""
    from sklearn.feature_extraction.text import TfidfTransformer

    generator = np.random.default_rng(0)
    rates = generator.dirichlet(np.full(20, 0.1), n) @ generator.dirichlet(
        5 / np.arange(1, words + 1) ** 0.7, 20
    )
    return TfidfTransformer().fit_transform(generator.poisson(60 * rates)).astype(np.float32)


def cases(fashion):
    """Each gives the data, k and the kernel's settings. ``times`` multiplies the default gamma."""
    images = zarr.open_array(fashion, path="X", mode="r")[:20_000]
    tails = np.random.default_rng(0)
    return {
        "Fashion-MNIST, rbf": lambda: (images, 10, {}),
        "Fashion-MNIST, rbf at 6 x gamma": lambda: (images, 10, {"times": 6}),
        "Fashion-MNIST, poly": lambda: (images, 10, {"kernel": "poly"}),
        "Fashion-MNIST, cosine": lambda: (images, 10, {"kernel": "cosine"}),
        "Planted 20,000 x 4,000, 5 classes, snr 2": lambda: (planted([4000] * 5, 4000, [10**0.5] * 5), 4, {}),
        "A class of 1%, a quarter above the bulk": lambda: (
            planted([9900, 9900, 200], 2000, [3, 3, 10]),
            2,
            {},
        ),
        "Sparse tf-idf, rbf": lambda: (topics(), 10, {}),
        "Heavy tails, poly": lambda: (
            tails.standard_t(3, (12_000, 40)) * 0.9 ** np.arange(40),
            5,
            {"kernel": "poly"},
        ),
    }


def judged(X, k, settings, seeds):
    settings = dict(settings)
    gamma = KernelPCA(1, **{key: settings[key] for key in settings.keys() - {"times"}}).fit(X).gamma_
    settings["gamma"] = gamma and gamma * settings.pop("times", 1)
    rows = X.astype(np.float64)
    scale = {"gamma": settings["gamma"]} if gamma else {}
    K = pairwise_kernels(rows, rows.copy(), settings.get("kernel", "rbf"), **scale)
    K -= K.mean(axis=0)
    K -= K.mean(axis=1, keepdims=True)
    wanted = k + 6
    values, vectors = (each[..., ::-1] for each in scipy.sparse.linalg.eigsh(K, wanted, which="LA", tol=1e-2))
    overlaps, errors, honest = [], [], 0
    for seed in range(seeds):
        model = KernelPCA(k, random_state=seed, **settings).fit(X)
        found, reported = model.eigenvectors_.astype(np.float64), np.array(model.report_["residuals"])
        true = np.linalg.norm(K @ found - found * model.eigenvalues_, axis=0) / model.eigenvalues_
        assert model.report_["converged"] and model.report_["route"] != "exact" and true.max() <= 0.1, true
        overlaps.append(np.linalg.norm(vectors[:, values >= 0.9 * values[k - 1]].T @ found) ** 2 / k)
        errors.append(np.abs(model.eigenvalues_ / values[:k] - 1).max())
        honest += (
            (np.abs(np.log(reported / true)) <= np.log(1.5)) | (np.maximum(reported, true) < 1e-3)
        ).all()
    return f"{min(overlaps):.4f} | {max(errors):.2%} | {honest} of {seeds}"


def shapes():
    for n in (2000, 200_000):
        for name, (X, classes) in {
            "moons": make_moons(n, noise=0.05, random_state=0),
            "circles": make_circles(n, noise=0.05, factor=0.5, random_state=0),
        }.items():
            scores = [
                adjusted_rand_score(classes, SpectralClustering(2, gamma=gamma).fit_predict(X))
                for gamma in (50, 200)
            ]
            click.echo(f"Two {name}, {n:,} rows, gamma 50 and 200: ARI {scores[0]:.4f} and {scores[1]:.4f}")


@click.command(help=__doc__)
@click.argument("fashion")
@click.option("--seeds", default=10)
@click.option("--case", default="")
def main(fashion, seeds, case):
    warnings.simplefilter("error", UserWarning)
    for name, make in cases(fashion).items():
        if case in name:
            click.echo(f"| {name} | {judged(*make(), seeds)} |")
    if case in "shapes":
        shapes()


if __name__ == "__main__":
    main()

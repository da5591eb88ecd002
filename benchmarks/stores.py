"""The benchmarks' data, made once and kept in a folder."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import scipy.sparse
import zarr
from measure import COMMAND

from streampunct.store.planted import Mixture


class Counts:
    """Planted classes of counts: each class makes its own 5% of the genes three times as likely."""

    def __init__(self, genes=30_000, classes=10, density=0.02):
        generator = np.random.default_rng(0)
        rates = generator.lognormal(0, 0.5, genes) * np.where(generator.random((classes, genes)) < 0.05, 3, 1)
        self.draws = round(1.03 * density * genes)
        self.means = rates / rates.sum(axis=1, keepdims=True) * self.draws

    def rows(self, start, count):
        generator = np.random.default_rng([1, start])
        labels = generator.integers(len(self.means), size=count)
        columns = np.empty((count, self.draws), np.int32)
        for label, mean in enumerate(self.means):
            pool = np.repeat(
                np.arange(len(mean)),
                generator.multinomial((labels == label).sum() * self.draws, mean / self.draws),
            )
            columns[labels == label] = generator.permutation(pool).reshape(-1, self.draws)
        columns.sort(axis=1)
        arrays = (np.ones(columns.size, np.float32), columns.ravel(), np.arange(count + 1) * self.draws)
        matrix = scipy.sparse.csr_array(arrays, shape=(count, self.means.shape[1]))
        matrix.sum_duplicates()
        return matrix, labels

    def write(self, path, n):
        """As AnnData lays it out. ``best`` holds the labels that the nearest true mean gives."""
        root = zarr.open_group(path, mode="w")
        X = root.create_group("X", attributes={"encoding-type": "csr_matrix", "encoding-version": "0.1.0"})
        X.attrs["shape"] = [n, self.means.shape[1]]
        data, indices = (
            X.create_array(name, shape=(0,), chunks=(2**20,), dtype=dtype)
            for name, dtype in (("data", "f4"), ("indices", "i4"))
        )
        lengths, labels, best = [[0]], [], []
        for start in range(0, n, 20_000):
            matrix, classes = self.rows(start, min(20_000, n - start))
            data.append(matrix.data)
            indices.append(matrix.indices.astype(np.int32))
            lengths.append(np.diff(matrix.indptr))
            labels.append(classes)
            best.append(nearest(matrix, self.means))
        X.create_array("indptr", data=np.concatenate(lengths).cumsum())
        root.create_array("labels", data=np.concatenate(labels))
        root.create_array("best", data=np.concatenate(best))


def nearest(rows, means):
    return (rows @ means.T - np.vecdot(means, means) / 2).argmax(axis=1)


def read(path, name):
    return zarr.open_array(path, path=name, mode="r")[...]


class Stores:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)

    def _made(self, name, make):
        if not (path := self.folder / name).exists():
            make(partial := self.folder / f"partial-{name}")
            partial.rename(path)
        return path

    def remembered(self, name, compute):
        return np.load(self._made(f"{name}.npy", lambda path: np.save(path, compute())))

    def planted(self, n, p, snr, classes=2, by_class=False):
        options = [
            "--n",
            n,
            "--p",
            p,
            "--snr",
            snr,
            "--classes",
            classes,
            "--overwrite",
            *["--sorted"] * by_class,
        ]
        return self._made(
            f"planted-{n}x{p}-{snr}-{classes}{'-sorted' * by_class}.zarr",
            lambda path: subprocess.run([*COMMAND, "generate", path, *map(str, options)], check=True),
        )

    def best_labels(self, path):
        """What knowing a planted store's true means gives."""

        def compute():
            root = zarr.open_group(path, mode="r")
            means, X = Mixture(**root.attrs["streampunct"]["mixture"]).means, root["X"]
            step = 16 * X.chunks[0]
            return np.concatenate([nearest(X[at : at + step], means) for at in range(0, X.shape[0], step)])

        return self.remembered(f"{path.stem}-best", compute)

    def fashion(self, rows=None):
        script = Path(__file__).parents[1] / "scripts" / "fashion_mnist.py"
        whole = self._made(
            "fashion.zarr", lambda path: subprocess.run([sys.executable, script, path], check=True)
        )
        return self._head(whole, rows) if rows else whole

    def counts(self, n):
        return self._made(f"counts-{n}.zarr", lambda path: Counts().write(path, n))

    def tiny(self, path):
        """Data of the same kind, for a warm-up that leaves nothing to import or compile."""
        return self.counts(600) if path.name.startswith("counts") else self._head(path, 600)

    def _head(self, source, rows):
        def make(path):
            root, whole = zarr.open_group(path, mode="w"), zarr.open_group(source, mode="r")
            for name in ("X", "labels"):
                root.create_array(name, data=whole[name][:rows], chunks=whole[name].chunks)

        return self._made(f"{source.stem}-first-{rows}.zarr", make)

"""Turn Fashion-MNIST (by Zalando Research) into a zarr group with the arrays X and labels.

apt-get install dataset-fashion-mnist
python scripts/fashion_mnist.py fashion.zarr
"""

import gzip
from pathlib import Path

import click
import numpy as np
import zarr

DEBIAN_FOLDER = "/usr/share/datasets/fashion-mnist"


def read(folder: Path, name: str, header: int) -> np.ndarray:
    """The bytes after the header, of the training file and then of the test file."""
    files = (folder / f"{part}-{name}-ubyte.gz" for part in ("train", "t10k"))
    return np.concatenate(
        [np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header) for file in files]
    )


def convert(out: str | Path, folder: str | Path = DEBIAN_FOLDER) -> None:
    images, labels = (
        read(Path(folder), "images-idx3", 16).reshape(-1, 784),
        read(Path(folder), "labels-idx1", 8),
    )
    group = zarr.open_group(out, mode="w-")
    group.create_array("X", data=images, chunks=(2048, 784), dimension_names=("sample", "pixel"))
    group.create_array("labels", data=labels, dimension_names=("sample",))


@click.command(help=__doc__)
@click.argument("out", type=click.Path())
@click.option(
    "--folder", type=click.Path(exists=True), default=DEBIAN_FOLDER, help="Where the four .gz files are."
)
def main(out: str, folder: str) -> None:
    convert(out, folder)


if __name__ == "__main__":
    main()

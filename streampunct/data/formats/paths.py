"""Telling what a path holds."""

from ...errors import InputError
from ...places import local_path
from ..arrays import Array, Group
from ..flat import open_npy
from .hdf5 import open_hdf5
from .zarr_stores import open_url, open_zarr, open_zip


def open_path(text: str) -> Array | Group:
    """Files are told apart by their first bytes, since their names end in many ways."""
    if (path := local_path(text)) is None:
        return open_url(text)
    if not path.exists():
        raise InputError(f"{text} does not exist. Check the path.")
    if path.is_dir():
        return open_zarr(path, text)
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        raise InputError(f"Cannot read {text} ({error.strerror}).") from error
    if start.startswith(b"\x93NUMPY"):
        return open_npy(path)
    if start.startswith(b"PK\x03\x04"):
        return open_zip(path)
    if start.startswith(b"\x89HDF") or text.lower().endswith((".h5", ".hdf5", ".h5ad")):
        return open_hdf5(path)
    if start.startswith(b"CDF"):
        raise InputError(
            f"{text} is classic netCDF. Open it with xarray and pass the array, or save it as netCDF-4."
        )
    raise InputError(
        f"{text} is not zarr, .npy or HDF5. If it is a table, name it .csv, .tsv or .parquet "
        "and turn it into zarr with: streampunct convert FILE OUT"
    )

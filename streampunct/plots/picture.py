"""From a result store to a picture file, which appears whole or not at all."""

import os
import uuid
from pathlib import Path
from typing import Any

from ..data.formats.libraries import require
from ..errors import InputError
from ..store.results import open_result
from .points import Points

KINDS = ("png", "pdf", "svg", "jpg", "jpeg", "webp", "tif", "tiff")


def plot_result(result: Any, picture: Any, overwrite: bool = False) -> None:
    """Draw a result's samples, eigenvalues and residuals.

    Parameters
    ----------
    result : path
        A store that ``embed``, ``cluster``, ``pca``, ``apply`` or an estimator's ``save`` wrote.
    picture : path
        The file to write. Its suffix chooses the format.
    overwrite : bool, default False
        Whether to replace an existing file.
    """
    require("matplotlib", "Plotting")
    from .figure import render

    group, report = open_result(result)
    if "residuals" not in report or not any(name in group for name in ("embedding", "labels")):
        raise InputError(f"{result} holds nothing to plot. Give the OUT of embed, cluster, pca or apply.")
    kind, path = Path(picture).suffix.lower().removeprefix("."), Path(os.path.realpath(picture))
    if kind not in KINDS:
        raise InputError(f"The picture's name must end in one of .{', .'.join(KINDS)}; got {picture}.")
    if path.is_relative_to(os.path.realpath(str(result).removeprefix("file://"))):
        raise InputError(
            f"{picture} lies inside the result, which is never written to. Choose another place."
        )
    _check_free(path, overwrite)
    content = render(Points.of(group, report["settings"]), report, str(result), kind)
    _check_free(path, overwrite)
    _write(path, content)


def _check_free(path: Path, overwrite: bool) -> None:
    if not os.path.isdir(path.parent):
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another place.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path} exists and is not a file. Choose another name.")
    if os.path.exists(path) and not overwrite:
        raise InputError(f"{path} already exists. Pass --overwrite to replace it, or choose another name.")


def _write(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}). Choose another place.") from error
    finally:
        if partial.exists():
            partial.unlink()

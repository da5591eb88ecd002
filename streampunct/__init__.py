"""Spectral clustering and (kernel) PCA on data far larger than memory."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import BudgetError, InputError

if TYPE_CHECKING:
    from . import theory
    from .estimators.kernel_pca import KernelPCA
    from .estimators.loading import load
    from .estimators.operator import PuncturedKernel, leading_eigenpairs
    from .estimators.pca import PCA
    from .estimators.spectral_clustering import SpectralClustering

__all__ = [
    "PCA",
    "BudgetError",
    "InputError",
    "KernelPCA",
    "PuncturedKernel",
    "SpectralClustering",
    "leading_eigenpairs",
    "load",
    "theory",
]

# Imported on first use, so that the command line starts at once.
_MODULES = {
    "KernelPCA": "kernel_pca",
    "PCA": "pca",
    "SpectralClustering": "spectral_clustering",
    "PuncturedKernel": "operator",
    "leading_eigenpairs": "operator",
    "load": "loading",
}


def __getattr__(name: str) -> Any:
    if name == "theory":
        return importlib.import_module(".theory", __name__)
    if name in _MODULES:
        return getattr(importlib.import_module(f".estimators.{_MODULES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

"""What puncturing costs in accuracy, predicted from plain numbers.

The results are from Zarrouk, Couillet, Chatelain and Le Bihan, "Performance-complexity trade-off in large
dimensional statistics". docs/theory.md states the model and where we depart from the paper.
"""

from .baselines import (
    PartialVector,
    reduced_pca,
    subsampled_clustering,
    subsampled_eigenvector,
)
from .correction import MIN_DEGREE, FiniteDegree, finite_degree
from .inference import Signal, infer_signal, infer_snr
from .marchenko_pastur import (
    marchenko_pastur_density,
    marchenko_pastur_edges,
    marchenko_pastur_stieltjes,
)
from .model import Atom, SpikedModel
from .pca import pca_model, pca_squared_distance, pca_threshold
from .planner import smallest_eps
from .rivals import (
    reduction_alignment,
    reduction_squared_distance,
    reduction_threshold,
    subsampling_model,
)
from .semicircle import (
    semicircle_density,
    semicircle_stieltjes,
    small_eps_edges,
    small_eps_threshold,
)

__all__ = [
    "MIN_DEGREE",
    "Atom",
    "FiniteDegree",
    "PartialVector",
    "Signal",
    "SpikedModel",
    "finite_degree",
    "infer_signal",
    "infer_snr",
    "marchenko_pastur_density",
    "marchenko_pastur_edges",
    "marchenko_pastur_stieltjes",
    "pca_model",
    "pca_squared_distance",
    "pca_threshold",
    "reduced_pca",
    "reduction_alignment",
    "reduction_squared_distance",
    "reduction_threshold",
    "semicircle_density",
    "semicircle_stieltjes",
    "small_eps_edges",
    "small_eps_threshold",
    "smallest_eps",
    "subsampled_clustering",
    "subsampled_eigenvector",
    "subsampling_model",
]

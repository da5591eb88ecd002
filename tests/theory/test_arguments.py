"""Broadcasting, return types and refusals."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streampunct import theory
from streampunct.errors import InputError
from streampunct.theory import SpikedModel

MODEL = SpikedModel(2, 0.5, 3)
PROPERTIES = ["threshold", "isolated", "spike", "alignment", "misalignment", "clustering_error"]
OF_C_EPS_X = {
    **{name: lambda c, eps, x, name=name: getattr(SpikedModel(c, eps, x), name) for name in PROPERTIES},
    "atom": lambda c, eps, x: SpikedModel(c, eps, x).atom.mass,
    "density": lambda c, eps, x: SpikedModel(c, eps, 1).density(x),
    "stieltjes": lambda c, eps, x: SpikedModel(c, eps, 1).stieltjes(x + 1j),
    "finite_degree": lambda c, eps, x: theory.finite_degree(SpikedModel(c, eps, 4), 100 * x).alignment,
    "infer_snr": lambda c, eps, x: theory.infer_snr(x, c, eps),
    "infer_signal": lambda c, eps, x: theory.infer_signal(x, 1, n=1000, p=1000 * c, eps=eps).snr,
    "smallest_eps": lambda c, eps, x: theory.smallest_eps(c, 3 + x, target_alignment=eps / 2, n=1000),
    "pca": theory.pca_squared_distance,
    "reduction": theory.reduction_squared_distance,
    "subsampling": lambda c, eps, x: theory.subsampling_model(c, eps, x).alignment,
    "semicircle": lambda c, eps, x: theory.semicircle_density(x, c, eps),
    "marchenko_pastur": lambda c, eps, x: theory.marchenko_pastur_density(x * eps, c),
}


@pytest.mark.parametrize("function", OF_C_EPS_X.values(), ids=OF_C_EPS_X)
def test_arrays_give_what_numbers_give(function):
    axes = [0.1, 2.0], [0.02, 0.6, 1.0], [0.5, 14.0]
    numbers = [[[function(c, eps, x) for x in axes[2]] for eps in axes[1]] for c in axes[0]]
    assert type(numbers[0][0][0]) in (bool, float, complex)
    assert_allclose(function(*np.ix_(*axes)), numbers, rtol=1e-12, strict=True)
    assert function(np.empty(0), 0.5, 1).shape == (0,)


def test_resolvent_puts_the_models_axes_first():
    v, vectors = [0.6, 0.8], np.arange(10).reshape(2, 5)
    result = SpikedModel(2, [0.5, 1], 3).resolvent([[1j], [2j], [3j]], v, vectors)
    assert result.shape == (3, 2, 2, 5)
    assert_allclose(result[2, 0, :, 4], MODEL.resolvent(3j, v, vectors[:, 4]))


def test_model_shares_no_array_with_its_caller():
    snr = np.array([3.0])
    model = SpikedModel(2, 0.5, snr)
    snr[:] = 0
    model.threshold[:] = 9
    assert model.alignment.tolist() == [MODEL.alignment]


def test_single_precision_arguments_are_widened():
    assert SpikedModel(*np.float32([2, 0.5, 3])).threshold == MODEL.threshold


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(SpikedModel, 0, 0.5, 3), "c must be a finite number above 0; got 0"),
        (partial(SpikedModel, np.inf, 0.5, 3), "c must"),
        (partial(SpikedModel, "2", 0.5, 3), "c must .* got '2'"),
        (partial(SpikedModel, 2j, 0.5, 3), "c must"),
        (partial(SpikedModel, [[1], [1, 2]], 0.5, 3), "c must"),
        (partial(SpikedModel, 2, 0, 3), "eps must"),
        (partial(SpikedModel, 2, [0.5, 1.5], 3), r"eps must .* got 1\.5"),
        (partial(SpikedModel, 2, None, 3), "eps must .* got None"),
        (partial(SpikedModel, 2, 0.5, -1), "snr must"),
        (partial(SpikedModel, 2, 0.5, np.nan), "snr must .* got nan"),
        (partial(SpikedModel, 2, 0.5, 3, 0.5), "diagonal must be 0 or 1"),
        (partial(SpikedModel, [1, 2], 0.5, [1, 2, 3]), r"broadcast.* c \(2,\).* snr \(3,\)"),
        (partial(MODEL.density, 1j), "points must"),
        (partial(MODEL.stieltjes, np.nan), "z must"),
        (partial(MODEL.resolvent, 1j, [1, 1], [1, 1]), "v must be a unit vector"),
        (partial(MODEL.resolvent, 1j, [1, 0], [1, 1, 1]), r"vectors must have shape \(2,\)"),
        (partial(theory.finite_degree, MODEL, 0), "n must"),
        (partial(theory.finite_degree, MODEL, 100, 0.5), "kurtosis must"),
        (partial(theory.smallest_eps, 2, 3), "got neither"),
        (partial(theory.smallest_eps, 2, 3, target_error=0.2, target_alignment=0.2), "got both"),
        (partial(theory.smallest_eps, 2, 3, target_error=0), "target_error must"),
        (partial(theory.smallest_eps, 2, 3, target_error=0.6), "target_error must"),
        (partial(theory.smallest_eps, 2, 3, target_alignment=1), "target_alignment must"),
        (partial(theory.infer_snr, np.inf, 2, 0.5), "eigenvalue must"),
        (partial(theory.infer_signal, 1, 0, n=9, p=9, eps=1), "mean_square must"),
        (partial(theory.infer_signal, [1, 2], [1, 2], n=9, p=9, eps=1, joint=True), "only eigenvalue may"),
        (partial(theory.infer_signal, [], 1, n=9, p=9, eps=1, joint=True), "at least one eigenvalue"),
        (partial(theory.pca_model, 2, 0.5, -1), "strength must"),
        (partial(theory.subsampling_model, 2, 2, 1), "eps must"),
        (partial(theory.reduction_alignment, 2, 2, 1), "eps must"),
        (partial(theory.subsampled_clustering, [1, 2], 0.5), "X must be a matrix"),
        (partial(theory.subsampled_eigenvector, [[np.nan]], 0.5), "X must be real and finite"),
        (partial(theory.reduced_pca, np.eye(2), [0.5, 1]), "eps must be a single number"),
        (partial(theory.reduced_pca, np.eye(2), 1, -1), "random_state must"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()

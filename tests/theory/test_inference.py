"""From eigenvalues back to the snr and the noise variance."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from streampunct.errors import InputError
from streampunct.theory import SpikedModel, infer_signal, infer_snr

from . import reference

repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=50)


def decades(low, high):
    return st.floats(low, high).map(lambda exponent: 10**exponent)


@repeatable
@given(c=decades(-7, 3), eps=decades(-7, 0), excess=decades(0.01, 5), diagonal=st.sampled_from([0, 1]))
def test_snr_is_recovered(c, eps, excess, diagonal):
    snr = excess * SpikedModel(c, eps, 0).threshold
    eigenvalue = diagonal + reference.spiked(c, eps, snr)["spike"]
    assert infer_snr(eigenvalue, c, eps, diagonal) == pytest.approx(snr, rel=1e-7)


@repeatable
@given(
    p=decades(1.7, 4),
    eps=decades(-2, 0),
    excess=decades(0.3, 3),
    variance=decades(-12, 12),
    diagonal=st.sampled_from([0, 1]),
)
def test_snr_and_noise_variance_are_recovered(p, eps, excess, variance, diagonal):
    n = 20_000
    snr = excess * SpikedModel(p / n, eps, 0).threshold
    eigenvalue = variance * SpikedModel(p / n, eps, snr, diagonal).spike
    signal = infer_signal(eigenvalue, variance * (1 + snr / p), n=n, p=p, eps=eps, diagonal=diagonal)
    assert_allclose(signal[:2], [snr, variance], rtol=1e-7)
    assert signal.isolated is True


@pytest.mark.parametrize("eps", [0.5, 1])
def test_nothing_is_inferred_up_to_the_edge(eps):
    noise = SpikedModel(0.1, eps, 0)
    assert infer_snr([-50, -1, 0, noise.spike], 0.1, eps).tolist() == [0, 0, 0, 0]
    assert infer_snr(noise.spike * (1 + 1e-14), 0.1, eps) == pytest.approx(noise.threshold, rel=1e-5)
    assert infer_signal(noise.spike, 2, n=1000, p=100, eps=eps) == (0, 2, False)


def test_a_strong_spike_uncovers_a_weak_one():
    snr, sizes = np.array([40, 0.8]), {"n": 5000, "p": 50, "eps": 0.1}
    eigenvalues, mean_square = 9 * SpikedModel(0.01, 0.1, snr).spike, 9 * (1 + snr.sum() / 50)
    assert infer_signal(eigenvalues, mean_square, **sizes).isolated.tolist() == [True, False]
    signal = infer_signal(
        np.outer([1, 4], eigenvalues), [[mean_square], [4 * mean_square]], **sizes, joint=True
    )
    assert_allclose(signal.snr, [snr, snr])
    assert_allclose(signal.noise_variance, [9, 36])


def test_eigenvalue_beyond_the_datas_energy_is_refused():
    with pytest.raises(InputError, match="divided by eps"):
        infer_signal(600, 1, n=5000, p=50, eps=0.1)

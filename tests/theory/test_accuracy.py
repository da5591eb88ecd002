"""Where the formulas cancel in double precision, the package keeps its digits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streampunct.theory import SpikedModel, pca_squared_distance

from . import reference

RATIOS = [1e-10, 1e-4, 0.1, 1, 1.001, 7, 1e6]
SHARES = [1, 1 - 1e-15, 1 - 1e-8, 0.5, 1e-4, 1e-12]


@pytest.mark.parametrize("eps", SHARES)
@pytest.mark.parametrize("c", RATIOS)
def test_spike(c, eps):
    threshold = reference.spiked(c, eps, 0)["threshold"]
    for snr in threshold * np.array([0.5, 1.01, 3, 1e9]):
        model = SpikedModel(c, eps, snr)
        for name, expected in reference.spiked(c, eps, snr).items():
            assert getattr(model, name) == pytest.approx(expected, rel=1e-10, abs=0), (name, snr)


@pytest.mark.parametrize("eps", SHARES)
@pytest.mark.parametrize("c", RATIOS)
def test_spectrum(c, eps):
    model, edges = SpikedModel(c, eps, 0), np.array(reference.edges(c, eps))
    assert_allclose(model.edges, edges, rtol=1e-11)
    width = edges[1] - edges[0]
    between = edges[:-1] + np.multiply.outer([0.01, 0.6], np.diff(edges))
    points = np.append(between, [edges[0] - 0.3 * width, edges[-1] + 1e6 * width])
    on_axis, above = (np.array([reference.stieltjes(c, eps, t, h) for t in points]) for h in (0, width / 7))
    assert_allclose(model.stieltjes(points), on_axis, rtol=1e-9)
    assert_allclose(model.stieltjes(points + 1j * width / 7), above, rtol=1e-9)
    assert_allclose(
        model.density(between[:, ::2]), on_axis[:-2].reshape(2, -1)[:, ::2].imag / np.pi, rtol=1e-8
    )


def test_pca_distance_of_a_strong_signal():
    misalignment = reference.spiked(0.5, 0.1, 1e14)["misalignment"]
    assert pca_squared_distance(2, 0.1, 2e14) == pytest.approx(misalignment, rel=1e-10, abs=0)

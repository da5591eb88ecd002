"""The noise spectrum as a measure, and its two limits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streampunct import theory
from streampunct.theory import SpikedModel

from . import reference

CASES = [(2, 0.5), (0.1, 0.9), (0.1, 0.1), (0.5, 0.99), (1e-5, 0.01), (1, 1e-6), (2, 1), (1, 1), (0.25, 1)]


def quadrature(edges):
    """Points and weights for each component. The cosine absorbs the square roots at the edges."""
    angles = (np.arange(1500) + 0.5) * np.pi / 1500
    low, high = edges[::2, None], edges[1::2, None]
    return low + (high - low) * np.sin(angles / 2) ** 2, (high - low) / 2 * np.sin(angles) * np.pi / 1500


@pytest.mark.parametrize("diagonal", [0, 1])
@pytest.mark.parametrize(("c", "eps"), CASES)
def test_density_and_atom_form_the_measure(c, eps, diagonal):
    model = SpikedModel(c, eps, 1, diagonal)
    points, weights = quadrature(model.edges)
    masses = weights * model.density(points)
    position, mass = model.atom

    def mean(function):
        return np.sum(masses * function(points)) + mass * function(position)

    assert masses.sum() + mass == pytest.approx(1, abs=1e-8)
    # Moments of S itself: the diagonal, and eps * n entries of variance 1 / p in a row.
    assert mean(lambda t: t) == pytest.approx(diagonal, abs=1e-7)
    assert mean(lambda t: (t - diagonal) ** 2) == pytest.approx(eps / c, rel=1e-7)
    z = diagonal + (0.3 - 1j) * np.sqrt(eps / c)
    assert mean(lambda t: 1 / (t - z)) == pytest.approx(model.stieltjes(z), rel=1e-7)
    if len(masses) == 2:
        assert_allclose(masses.sum(axis=1), [1 - c, c], rtol=1e-7)


@pytest.mark.parametrize("c", [1e-6, 0.1, 0.7])
def test_where_the_gap_opens(c):
    opening = c / (c + (1 - np.cbrt(c)) ** 3)
    counts = [len(SpikedModel(c, eps, 0).edges) for eps in (opening * (1 - 1e-9), opening * (1 + 1e-9), 1)]
    assert counts == [2, 4, 2]


def test_transform_is_infinite_at_the_atom():
    model = SpikedModel(0.25, 1, 0)
    assert model.stieltjes(-1) == np.inf
    assert model.density(-1) == 0
    assert -1e-12j * model.stieltjes(-1 + 1e-12j) == pytest.approx(0.75)


@pytest.mark.parametrize("diagonal", [0, 1])
@pytest.mark.parametrize("c", [0.25, 3])
def test_marchenko_pastur_limit(c, diagonal):
    model = SpikedModel(c, 1 - 1e-10, 0, diagonal)
    edges = theory.marchenko_pastur_edges(c, diagonal)
    points = np.linspace(edges[0] - 0.1, edges[1] + 1, 9)
    assert_allclose(model.edges[-2:], edges, rtol=1e-7, atol=1e-7)
    assert_allclose(model.density(points), theory.marchenko_pastur_density(points, c, diagonal), atol=1e-7)
    z = np.add.outer(points, [0, 0.5j, -0.5j])
    assert_allclose(model.stieltjes(z), theory.marchenko_pastur_stieltjes(z, c, diagonal), rtol=1e-6)


@pytest.mark.parametrize("diagonal", [0, 1])
@pytest.mark.parametrize("eps", [1e-3, 1e-5])
def test_semicircle_limit_is_reached_at_the_stated_rate(eps, diagonal):
    c = 2
    model, radius = SpikedModel(c, eps, 0, diagonal), 2 * np.sqrt(eps / c)
    assert_allclose(theory.small_eps_threshold(c, eps), model.threshold, rtol=0, atol=2 * eps**1.5)
    assert_allclose(theory.small_eps_edges(c, eps, diagonal), model.edges, rtol=0, atol=2 * eps**2.5)
    points = diagonal + radius * np.array([-2, -0.7, 0, 0.4, 1.5])
    assert_allclose(theory.semicircle_density(points, c, eps, diagonal), model.density(points), 2 * eps**1.5)
    z = np.add.outer(points, radius * np.array([0, 1j, -1j]))
    assert_allclose(theory.semicircle_stieltjes(z, c, eps, diagonal), model.stieltjes(z), 2 * eps**1.5)


def test_resolvent_is_the_papers_inverse():
    rng = np.random.default_rng(0)
    v, vectors = np.array([0.6, 0, -0.8]), rng.standard_normal((3, 2)) + 1j
    m = reference.stieltjes(2, 0.5, 0.3, 0.2)
    expected = m * np.linalg.solve(np.eye(3) + 3 * 0.5 * m / (2 + 0.5 * m) * np.outer(v, v), vectors)
    assert_allclose(SpikedModel(2, 0.5, 3).resolvent(0.3 + 0.2j, v, vectors), expected, rtol=1e-12)


def test_resolvent_has_the_alignment_as_residue_at_the_spike():
    model, v = SpikedModel(2, 0.5, 3), np.full(10**6, 1e-3)  # An n x n matrix would take terabytes.
    assert -1e-8j * (v @ model.resolvent(model.spike + 1e-8j, v, v)) == pytest.approx(model.alignment)

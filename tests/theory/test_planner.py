"""The planner and the finite-degree correction."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streampunct.errors import InputError
from streampunct.theory import MIN_DEGREE, SpikedModel, finite_degree, smallest_eps

repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def decades(low, high):
    return st.floats(low, high).map(lambda exponent: 10**exponent)


@repeatable
@given(c=decades(-6, 1), eps=decades(-4, 0), excess=st.floats(1.01, 2))
def test_planner_inverts_the_model(c, eps, excess):
    snr = excess * SpikedModel(c, eps, 0).threshold
    model = SpikedModel(c, eps, snr)
    assert smallest_eps(c, snr, target_alignment=model.alignment) == pytest.approx(eps, rel=1e-7)
    assert smallest_eps(c, snr, target_error=model.clustering_error) == pytest.approx(eps, rel=1e-7)


@repeatable
@given(n=decades(3, 9), p=decades(1, 3), snr=decades(0.1, 2), share=st.floats(0.05, 0.999), k=st.floats(1, 9))
def test_corrected_plan_is_valid_and_the_smallest(n, p, snr, share, k):
    c = p / n
    target = share * SpikedModel(c, 1, snr).alignment
    eps = smallest_eps(c, snr, target_alignment=target, n=n, kurtosis=k)
    plan = finite_degree(SpikedModel(c, eps, snr), n, k)
    assert plan.valid
    assert plan.alignment >= target - 1e-12
    fewer = finite_degree(SpikedModel(c, eps * np.geomspace(0.01, 0.9999, 30), snr), n, k)
    assert not np.any(fewer.valid & (fewer.alignment >= target))


def test_planner_follows_the_expanded_formula():
    c, x, y, target = 0.4, 3, 4, 0.65
    expected = c * x**2 / (x**2 * y**2 - c * (2 * x + 1) - target * x * y**3)
    assert smallest_eps(c, x, target_alignment=target) == pytest.approx(expected, rel=1e-12)


def test_weakest_and_strongest_targets():
    for target in ({"target_error": 0.5}, {"target_alignment": 0}):
        assert SpikedModel(2, smallest_eps(2, 3, **target), 0).threshold == pytest.approx(3)
    best = SpikedModel(2, 1, 3).clustering_error
    assert smallest_eps(2, 3, target_error=best) == pytest.approx(1)
    assert smallest_eps(2, 3, target_error=best, n=500) == pytest.approx(1)


def test_plan_keeps_the_least_valid_degree():
    assert smallest_eps(50 / 1e6, 100, target_error=0.05, n=1e6) * 1e6 == pytest.approx(MIN_DEGREE)
    assert smallest_eps(1, 100, target_error=0.05, n=MIN_DEGREE / 2) == 1


@pytest.mark.parametrize(
    ("c", "snr", "target", "message"),
    [
        (2, 3, {"target_error": 0.05}, r"too strong.*is 0\.118362\. Relax the target or add samples"),
        (2, 3, {"target_error": 0.01}, "No number of samples is enough"),
        (2, 3, {"target_alignment": 0.6}, r"is 0\.583333\. Relax"),
        (2, 3, {"target_alignment": 0.75}, "No number of samples is enough"),
        (4, 2, {"target_alignment": 0}, "not above the threshold 2 "),
        (4, 0, {"target_error": 0.4}, "not above the threshold.*No number of samples"),
        ([0.01, 2], 3, {"target_error": 0.05}, "at c=2 and snr=3"),
    ],
)
def test_unreachable_targets_say_why(c, snr, target, message):
    with pytest.raises(InputError, match=message):
        smallest_eps(c, snr, **target)


@pytest.mark.parametrize(
    ("p", "d", "x", "kurtosis"), [(50, 100, 50, 1), (50, 100, 50, 3), (400, 100, 3, 1), (50, 20, 3, 1)]
)
def test_correction_at_small_eps(p, d, x, kurtosis):
    n, y = 1e12, 1 + x
    corrected = finite_degree(SpikedModel(p / n, d / n, x), n, kurtosis)
    r, k = p / (d * y**2), (kurtosis * x**2 + 6 * x + 3) / y**2
    loss = k + 9 * r - 3 * r**2 - 3 * k * r + (12 * r - 1) / y**2 - 2 * (1 - r) * ((kurtosis * x + 3) / y - k)
    shift = k * (1 - r) + 4 * r + (4 * r - 1) / y**2
    assert corrected.alignment == pytest.approx(x / y * (1 - r - loss / d))
    assert corrected.spike == pytest.approx(d * y / p + 1 / y + y / p * shift)


@pytest.mark.parametrize(("eps", "snr"), [(1, 3), (0.05, 0.1)])
def test_whole_kernels_and_hidden_spikes_are_not_corrected(eps, snr):
    model = SpikedModel(0.5, eps, snr)
    assert finite_degree(model, 1000)[:3] == (model.alignment, model.spike, model.clustering_error)


@pytest.mark.parametrize(
    ("eps", "snr", "diagonal", "kurtosis", "valid"),
    [
        (0.04, 9, 0, 1, True),
        (0.039, 9, 0, 1, False),
        (0.04, 9, 0, 3, True),
        (0.07, 9, 0, 6, False),
        (0.5, 9, 1, 1, False),
        (1, 9, 1, 1, True),
        (1, 0.1, 0, 1, False),
    ],
)
def test_validity(eps, snr, diagonal, kurtosis, valid):
    assert finite_degree(SpikedModel(0.1, eps, snr, diagonal), 1000, kurtosis).valid is valid

"""On white noise in many dimensions, a smooth kernel is nearly a linear one."""

import math
from typing import NamedTuple

# With fewer features, shapes that have a round covariance, such as rings, would pass for noise.
LEAST_FEATURES = 8


class Linearised(NamedTuple):
    """The kernel is about ``constant + slope * (x @ y)``, and ``ridge`` more on the diagonal."""

    constant: float
    slope: float
    ridge: float


def linearised_rbf(gamma: float, variance: float, p: int, normalised: bool) -> Linearised | None:
    """From the kernel's spectrum under Gaussian noise of this variance per feature.

    ``normalised`` divides each entry by the root of its two row means. Returns None for a gamma so large
    that the rows' lengths cast an eigenvalue of their own.
    """
    g = gamma * variance
    if g * p > 1:
        return None
    if normalised:
        return Linearised(1.0, 2 * gamma / (1 + 2 * g), 0.0)
    ratio = 4 * g / (1 + 4 * g + math.sqrt(1 + 8 * g))  # of each Hermite order's eigenvalue to the last's
    constant = math.exp(p * math.log1p(-ratio))
    return Linearised(constant, constant * ratio / variance, 1 - constant * (1 + p * ratio))


def linearised_poly(
    gamma: float, coef0: float, degree: int, variance: float, p: int, normalised: bool
) -> Linearised | None:
    """The same for ``(gamma * x @ y + coef0) ** degree``. None where higher orders are not small."""
    square = gamma * variance * p
    if coef0 <= 0 or ((degree - 1) * square / coef0) ** 2 > p / 4 or (1 + square / coef0) ** degree > p:
        return None
    constant, slope = coef0**degree, degree * gamma * coef0 ** (degree - 1)
    if normalised:
        return Linearised(1.0, slope / constant, 0.0)
    longest = square * (1 + 2 * math.sqrt(2 / p))  # the diagonal varies with the rows' lengths
    return Linearised(constant, slope, (longest + coef0) ** degree - constant - slope * longest / gamma)

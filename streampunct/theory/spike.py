"""The isolated eigenvalue and its eigenvector (Zarrouk et al., Theorems 3.2 and 4.1).

With x the snr and y = 1 + x, the paper's quartic is F = x^2 y^2 (1 - c/x^2 - h/y^2), where
h = c (1 - eps) / eps. Its expanded form cancels at small c or eps; the two positive terms in the bracket
do not.
"""

import numpy as np

from .arguments import Array
from .bisection import bisect


def mask_noise(c: Array, eps: Array) -> Array:
    """h: the noise that the mask adds, as c is the noise that the data bring."""
    return c * (1 - eps) / eps


def outer_root(near: Array, far: Array) -> Array:
    """The positive t with near/t^2 + far/(1 + t)^2 = 1."""
    return bisect(lambda t: near / t / t + far / (1 + t) ** 2 <= 1, np.sqrt(near), np.sqrt(near + far))


def threshold(c: Array, eps: Array) -> Array:
    """The paper's Gamma, the positive root of F."""
    return outer_root(c, mask_noise(c, eps))


def position(c: Array, eps: Array, x: Array, y: Array) -> Array:
    """The paper's G with a zero diagonal. Both x and y = 1 + x are passed, as either may be tiny."""
    return eps * y / c + (1 - eps) / y + eps / x


def overlap(c: Array, eps: Array, snr: Array, gamma: Array) -> tuple[Array, Array]:
    """The alignment and 1 minus it, each accurate when it is small."""
    x = np.maximum(snr, gamma)
    y = 1 + x
    noise = np.minimum(c / x / x + mask_noise(c, eps) / y / y, 1)
    noise = np.where(snr > gamma, noise, 1)
    return x / y * (1 - noise), (1 + x * noise) / y


def misclassified(alignment: Array, misalignment: Array) -> Array:
    """The share of wrong signs in a Gaussian vector with this alignment to the classes."""
    from scipy.special import ndtr  # slow to import, and most fits never get here

    return ndtr(-np.sqrt(alignment / misalignment))

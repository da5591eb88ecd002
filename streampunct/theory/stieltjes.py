"""The Stieltjes transform of the noise spectrum (Zarrouk et al., Theorem 3.1).

With m = -c / (eps y), the paper's equation 3 reads z = G(y - 1), a cubic in y. Solving it directly works
on the real line too, where a fixed-point iteration stalls.
"""

import numpy as np

from .arguments import Array
from .marchenko_pastur import marchenko_pastur_stieltjes
from .spike import mask_noise


def stieltjes(z: Array, c: Array, eps: Array, diagonal: Array) -> Array:
    """m(z) for arguments of one shape. Real z gives the limit from above."""
    m = np.empty(z.shape, dtype=complex)
    full = eps == 1  # There the cubic gains a false root at y = 0.
    m[full] = marchenko_pastur_stieltjes(z[full], c[full], diagonal[full])
    z, c, eps, diagonal = z[~full], c[~full], eps[~full], diagonal[~full]
    root = -c / (eps * _solve(z - diagonal, c, eps))
    m[~full] = root.real + 1j * np.where(z.imag < 0, -1, 1) * np.abs(root.imag)
    return m


def _solve(w: Array, c: Array, eps: Array) -> Array:
    """The y, up to conjugation, with slope y + (1 - eps)/y + eps/(y - 1) = w that gives a transform."""
    slope = eps / c
    # Two roots crowd around y = 0 or y = 1, depending on w. Measured from that pole, they keep their digits.
    near = (w.real > (slope + 1) / 2 - eps).astype(float)
    far = 1 - 2 * near
    weight = np.where(near, eps, 1 - eps)
    w = w - slope * near
    offsets = _cubic_roots(-far - w / slope, (1 + w * far) / slope, -weight * far / slope)
    y, x = offsets + near, offsets + (near - 1)
    # Im w = slope (1 - noise) Im y, so only a root with noise <= 1 lies on the same side of the axis as w.
    with np.errstate(divide="ignore", over="ignore"):
        noise = c / np.abs(x) ** 2 + mask_noise(c, eps) / np.abs(y) ** 2
    return np.choose(noise.argmin(axis=0), y)


def _cubic_roots(second: Array, linear: Array, constant: Array) -> Array:
    """The roots of u^3 + second u^2 + linear u + constant, with shape (3, len(second))."""
    companion = np.zeros((len(second), 3, 3), dtype=second.dtype)
    companion[:, 0] = -np.stack([second, linear, constant], axis=-1)
    companion[:, 1, 0] = companion[:, 2, 1] = 1
    roots = np.linalg.eigvals(companion).astype(complex).T
    # An eigenvalue is accurate only relative to the largest, so the other two come from dividing that out.
    largest = np.choose(np.abs(roots).argmax(axis=0), roots)
    product = -constant / largest
    half_sum = (linear - product) / largest / 2
    spread = np.sqrt(half_sum**2 - product)
    middle = half_sum + np.where((half_sum.conj() * spread).real < 0, -spread, spread)
    return np.stack([largest, middle, product / middle])

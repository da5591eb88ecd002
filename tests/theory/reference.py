"""The paper's formulas as they are written, in 120 digits. Slow, and independent of the package."""

import math
from decimal import Context, Decimal, localcontext
from functools import wraps
from itertools import pairwise

import numpy as np


def in_decimals(function):
    @wraps(function)
    def wrapper(*numbers):
        with localcontext(Context(prec=120)):
            return function(*(Decimal(float(number)) for number in numbers))

    return wrapper


def evaluate(polynomial, x):
    value = polynomial[0]
    for coefficient in polynomial[1:]:
        value = value * x + coefficient
    return value


def sign_changes(polynomial):
    """The ascending real roots, each bracketed by two roots of the derivative."""
    degree = len(polynomial) - 1
    if degree == 0:
        return []
    derivative = [a * (degree - i) for i, a in enumerate(polynomial[:-1])]
    bound = 1 + max(abs(a / polynomial[0]) for a in polynomial)
    roots = []
    for low, high in pairwise([-bound, *sign_changes(derivative), bound]):
        rising = evaluate(polynomial, high) > 0
        if (evaluate(polynomial, low) > 0) == rising:
            continue
        while high - low > Decimal("1e-50"):
            middle = (low + high) / 2
            low, high = (low, middle) if (evaluate(polynomial, middle) > 0) == rising else (middle, high)
        roots.append(low)
    return roots


def quartic(c, eps):
    return [Decimal(1), Decimal(2), 1 - c / eps, -2 * c, -c]


def eigenvalue(c, eps, x):
    return eps * (1 + x) / c + 1 / (1 + x) + eps / (x * (1 + x))


@in_decimals
def spiked(c, eps, x):
    """Theorems 3.2 and 4.1 with a zero diagonal, by the name of the model's property."""
    gamma = sign_changes(quartic(c, eps))[-1]
    zeta = evaluate(quartic(c, eps), x) / (x * (1 + x) ** 3) if x > gamma else Decimal(0)
    return {
        "threshold": float(gamma),
        "spike": float(eigenvalue(c, eps, max(x, gamma))),
        "alignment": float(zeta),
        "misalignment": float(1 - zeta),
        "clustering_error": math.erfc((zeta / (1 - zeta) / 2).sqrt()) / 2,
    }


@in_decimals
def edges(c, eps):
    if eps == 1:
        return [float((1 + sign / c.sqrt()) ** 2 - 1) for sign in (-1, 1)]
    return sorted(float(eigenvalue(c, eps, x)) for x in sign_changes(quartic(c, eps)))


class Complex:
    """As much complex arithmetic on decimals as a root finder needs."""

    def __init__(self, real, imag=0):
        self.real, self.imag = Decimal(real), Decimal(imag)

    def __add__(self, other):
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other):
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other):
        return Complex(
            self.real * other.real - self.imag * other.imag, self.real * other.imag + self.imag * other.real
        )

    def __truediv__(self, other):
        norm = other.real**2 + other.imag**2
        return self * Complex(other.real / norm, -other.imag / norm)

    def size(self):
        return abs(self.real) + abs(self.imag)


def complex_roots(polynomial):
    """All roots, by the Durand-Kerner iteration."""
    roots = [Complex("0.4", "0.9"), Complex("-0.65", "0.72"), Complex("-0.9", "-0.3")][: len(polynomial) - 1]
    for _ in range(2000):
        settled = True
        for i, root in enumerate(roots):
            step = evaluate(polynomial, root) / polynomial[0]
            for other in roots[:i] + roots[i + 1 :]:
                step = step / (root - other)
            roots[i] = root - step
            settled &= step.size() < Decimal("1e-90") * root.size()
        if settled:
            return roots
    raise ArithmeticError("The roots did not settle.")


@in_decimals
def stieltjes(c, eps, real, imag):
    """The root in the upper half plane of equation 3, cleared of fractions, for a zero diagonal."""
    z = Complex(real, max(imag, Decimal("1e-40")))
    cubic = [Complex(eps**2 * (1 - eps) / c), (z + 1) * eps, z * c + eps, Complex(c)]
    (m,) = (root for root in complex_roots(cubic[1:] if eps == 1 else cubic) if root.imag > 0)
    return complex(m.real, m.imag)


def planted(rng, n, p, snr):
    """Rows of two equal classes with means +-mu, and the unit vector of their signs."""
    signs = rng.permutation(np.resize([1.0, -1.0], n))
    mu = rng.standard_normal(p)
    mu *= np.sqrt(snr) / np.linalg.norm(mu)
    return rng.standard_normal((n, p)) + np.outer(signs, mu), signs / np.sqrt(n)


def punctured(rng, X, eps, diagonal=0):
    """The dense punctured kernel of the rows of X."""
    n, p = X.shape
    upper = np.triu(rng.random((n, n)) < eps, 1)
    return X @ X.T / p * (upper + upper.T + diagonal * np.eye(n))

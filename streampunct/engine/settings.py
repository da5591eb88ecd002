"""Everything that decides what a fit computes, checked once."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import InputError

MOST_COMPONENTS = 1000
# As k: as many components as the data has.
ALL: Any = ...


def _whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _finite(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _one_of(*allowed: str) -> tuple[str, Callable[[Any], bool]]:
    return "one of " + ", ".join(allowed), lambda value: isinstance(value, str) and value in allowed


_POSITIVE = ("a positive number", lambda value: _finite(value) and value > 0)
_FLAG = ("True or False", lambda value: isinstance(value, bool))
_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "k": (
        f"a whole number from 1 to {MOST_COMPONENTS}",
        lambda k: k is ALL or (_whole(k) and 1 <= k <= MOST_COMPONENTS),
    ),
    "method": _one_of("auto", "punctured", "exact"),
    "kernel": _one_of("rbf", "linear", "poly", "cosine", "inner"),
    "gamma": _POSITIVE,
    "degree": ("a whole number from 1 to 32", lambda d: _finite(d) and d == int(d) and 1 <= d <= 32),
    "coef0": ("a finite number", _finite),
    "eps": ("above 0 and at most 1", lambda eps: _finite(eps) and 0 < eps <= 1),
    "entries_per_row": _POSITIVE,
    "target_error": ("above 0 and below 0.5", lambda error: _finite(error) and 0 < error < 0.5),
    "mask": _one_of("bernoulli", "tiled"),
    "diagonal": ("0 or 1", lambda b: isinstance(b, Real) and b in (0, 1)),
    "center": _FLAG,
    "whiten": _FLAG,
    "tol": ("above 0 and below 1", lambda tol: _finite(tol) and 0 < tol < 1),
    "sample_axis": ("a whole number", _whole),
    "missing": ("a number", lambda value: isinstance(value, Real)),
    "standardize": _FLAG,
    "log1p": _FLAG,
    "seed": ("a whole number, 0 or more", lambda seed: _whole(seed) and seed >= 0),
}
_PUBLIC_NAMES = {"k": "k (n_components or n_clusters)", "seed": "seed (random_state)"}


@dataclass(frozen=True)
class Settings:
    """``task`` is "embed", "cluster" or "pca". The reference page describes the other fields."""

    task: str
    k: int
    method: str = "auto"
    kernel: str = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    eps: float | None = None
    entries_per_row: float | None = None
    target_error: float | None = None
    mask: str | None = None
    diagonal: int = 0
    center: bool = True
    whiten: bool = False
    tol: float | None = None
    array: str | None = None
    sample_axis: int = 0
    missing: float | None = None
    standardize: bool = False
    normalize_rows: float | None = None
    log1p: bool = False
    feature_weights: Any = None
    seed: int = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.generic):
                object.__setattr__(self, field.name, value := value.item())
            allowed, holds = _RULES.get(field.name, ("", lambda _: True))
            if not (value is None and field.default is None) and not holds(value):
                raise InputError(
                    f"{_PUBLIC_NAMES.get(field.name, field.name)} must be {allowed}; got {value!r}."
                )
        given = [
            name for name in ("eps", "entries_per_row", "target_error") if getattr(self, name) is not None
        ]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} each set the mask's density. Give only one of them.")
        if self.target_error is not None and self.method != "punctured":
            raise InputError(
                "target_error plans the paper's method: add --method punctured, or set tol instead."
            )

    @property
    def tolerance(self) -> float:
        return self.tol or (0.01 if self.task == "pca" else 0.05)

    @property
    def linear(self) -> bool:
        return self.kernel in ("linear", "inner", "cosine")

    @property
    def centring(self) -> str:
        """How the solver adjusts the kernel. Linear kernels are centred earlier, by centring the rows."""
        if self.task == "cluster" and (
            self.kernel == "rbf" or (self.kernel == "poly" and self.degree % 2 == 0)
        ):
            return "degree"
        return "mean" if self.center and not self.linear else "none"

    def for_shape(self, n: int, p: int) -> Settings:
        """Refuse a k that the data cannot give, and resolve `ALL`."""
        if n < 2:
            raise InputError("The data has 1 sample, and a fit needs at least 2. Is --sample-axis right?")
        if self.k is ALL and min(n, p) > MOST_COMPONENTS:
            raise InputError(
                f"n_components=None asks for all {min(n, p)} components, and the limit is {MOST_COMPONENTS}. "
                "Set n_components."
            )
        if self.k is ALL:
            return replace(self, k=min(n, p))
        if self.k > n:
            raise InputError(
                f"k={self.k} exceeds the number of samples, {n}. Lower k, or check --sample-axis."
            )
        if self.task == "pca" and self.k > p:
            raise InputError(
                f"k={self.k} exceeds the number of features: the data has {p} feature(s). Lower k."
            )
        return self

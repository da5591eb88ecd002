"""The fewest entries that reach a target."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .arguments import Array, Values, at_least, checked, first, plain, positive, together
from .bisection import bisect
from .correction import checked_kurtosis, first_order, smallest_valid_eps
from .model import SpikedModel
from .spike import overlap

# A target copied from the model at eps = 1 must stay reachable after rounding.
_ROUNDING = 1e-13


def smallest_eps(
    c: ArrayLike,
    snr: ArrayLike,
    *,
    target_error: ArrayLike | None = None,
    target_alignment: ArrayLike | None = None,
    n: ArrayLike | None = None,
    kurtosis: ArrayLike = 1,
) -> Values:
    """The smallest share of entries whose prediction meets a target. All arguments broadcast.

    Parameters
    ----------
    c, snr : array_like
        As in `SpikedModel`.
    target_error : array_like, optional
        The largest clustering error allowed, in (0, 0.5].
    target_alignment : array_like, optional
        The smallest alignment allowed, in [0, 1). Give exactly one target. An alignment of 0, like an error
        of 0.5, asks for the eps at which the spike appears.
    n : array_like, optional
        The side of the matrix. If given, the target applies to `finite_degree`'s prediction, and the answer
        stays where that is valid: 40 entries per row or more. Without it, the answer can be far too small
        when n is much larger than p.
    kurtosis : array_like, default 1
        As in `finite_degree`; used with `n`.

    Raises
    ------
    InputError
        If even eps = 1 misses the target. The message gives the reason and the best reachable value.

    Examples
    --------
    >>> n, p = 1_000_000, 400
    >>> round(n * smallest_eps(p / n, snr=4, target_error=0.05))
    183
    >>> round(n * smallest_eps(p / n, snr=4, target_error=0.05, n=n))
    213
    """
    name, target = _one_target(target_error, target_alignment)
    c, snr, target, size, kurtosis = together(
        c=positive("c", c),
        snr=at_least("snr", snr, 0),
        **{name: target},
        n=at_least("n", 1 if n is None else n, 1),
        kurtosis=checked_kurtosis(kurtosis),
    )
    allowed = 1 / (1 + _least_snr(target)) if name == "target_error" else 1 - target
    best = SpikedModel(c, 1, snr)
    room = np.asarray(allowed - best.misalignment)
    missed = (room < -_ROUNDING) | np.logical_not(best.isolated)
    if missed.any():
        raise _unreachable(name, first(target, missed), first(c, missed), first(snr, missed))
    # The mask adds h snr / (1 + snr)^3 to the misalignment, where h = c (1 - eps) / eps.
    eps = c / (c + np.maximum(room, 0) * (1 + snr) ** 3 / snr)
    if n is None:
        return plain(eps)

    def reached(trial: Array) -> Array:
        # Every trial is at least the eps above, so the spike is isolated and no threshold is needed.
        misalignment = overlap(c, trial, snr, np.zeros(()))[1]
        return misalignment + first_order(c, trial, snr, size, kurtosis)[0] <= allowed

    return plain(bisect(reached, np.maximum(eps, smallest_valid_eps(size, kurtosis)), np.ones(eps.shape)))


def _least_snr(error: ArrayLike) -> Array:
    """The snr at which the true class means would give this error."""
    from scipy.special import ndtri  # slow to import, and most fits never get here

    return ndtri(error) ** 2


def _one_target(error: ArrayLike | None, alignment: ArrayLike | None) -> tuple[str, Array]:
    if error is not None and alignment is None:
        name = "target_error"
        return name, checked(name, error, "above 0 and at most 0.5", lambda e: (e > 0) & (e <= 0.5))
    if alignment is not None and error is None:
        name = "target_alignment"
        return name, checked(name, alignment, "at least 0 and below 1", lambda a: (a >= 0) & (a < 1))
    given = "neither" if error is None else "both"
    raise InputError(f"Give exactly one of target_error and target_alignment; got {given}.")


def _unreachable(name: str, target: float, c: float, snr: float) -> InputError:
    best, endless = SpikedModel(c, 1, snr), snr / (1 + snr)
    if name == "target_error":
        value, more_samples_help = best.clustering_error, bool(_least_snr(target) < snr)
    else:
        value, more_samples_help = best.alignment, target < endless
    reason = (
        f"the noise at c={c:g} and snr={snr:g} is too strong"
        if best.isolated
        else f"snr={snr:g} is not above the threshold {best.threshold:.4g} of the whole kernel at c={c:g}"
    )
    remedy = "Relax the target or add samples" if more_samples_help else "No number of samples is enough"
    return InputError(
        f"No eps reaches {name}={target:g}: {reason}. "
        f"The best {name.removeprefix('target_')}, at eps=1, is {value:.6g}. {remedy}."
    )

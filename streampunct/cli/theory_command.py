"""`streampunct theory`: what puncturing achieves on the paper's model, before any data is read."""

import json
from typing import Any

import click

from ..errors import InputError

_ROWS = {
    "threshold": "threshold (snr)",
    "eigenvalue": "eigenvalue",
    "alignment": "alignment",
    "clustering_error": "clustering error",
}
_COLUMNS = {"punctured": "punctured", "finite_degree": "corrected", "subsampling": "subsampling"}


@click.command()
@click.option("--n", type=int, required=True, help="The number of samples.")
@click.option("--p", type=int, required=True, help="The number of features.")
@click.option("--snr", type=float, required=True, help="A class mean's squared norm over the noise variance.")
@click.option("--eps", type=float, help="The share of kernel entries kept.")
@click.option("--entries-per-row", type=float, help="The entries kept in each row: eps * n.")
@click.option("--target-error", type=float, help="Find the smallest eps with this clustering error.")
@click.option("--diagonal", type=int, default=0, metavar="0|1", help="1 keeps the diagonal. Default: 0.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def theory(
    n: int,
    p: int,
    snr: float,
    eps: float | None,
    entries_per_row: float | None,
    target_error: float | None,
    diagonal: int,
    as_json: bool,
) -> None:
    """Predict the accuracy of puncturing, beside subsampling.

    The model is two equal classes in white noise, with the inner-product kernel and the Bernoulli mask.
    Give exactly one of --eps, --entries-per-row and --target-error.
    """
    import numpy as np

    for name, size in {"--n": n, "--p": p}.items():
        if size < 1:
            raise InputError(f"{name} must be at least 1; got {size}.")
    try:
        with np.errstate(over="raise", invalid="raise"):
            eps = _chosen_eps(n, p, snr, eps, entries_per_row, target_error)
            report = _predict(n, p, snr, eps, diagonal, target_error)
    except ArithmeticError:
        raise InputError(
            "The prediction overflows. Give a smaller --n, --p or --snr, or a larger eps."
        ) from None
    click.echo(json.dumps(report, allow_nan=False) if as_json else _describe(report))


def _chosen_eps(
    n: int, p: int, snr: float, eps: float | None, entries_per_row: float | None, target_error: float | None
) -> float:
    from ..theory import smallest_eps

    options = {"--eps": eps, "--entries-per-row": entries_per_row, "--target-error": target_error}
    given = [name for name, value in options.items() if value is not None]
    if len(given) != 1:
        raise InputError(f"Give exactly one of {', '.join(options)}; got {' and '.join(given) or 'none'}.")
    if eps is not None:
        return eps
    if entries_per_row is None:
        return smallest_eps(p / n, snr, target_error=target_error, n=float(n))
    if not 0 < entries_per_row <= n:
        raise InputError(f"--entries-per-row must be above 0 and at most --n ({n}); got {entries_per_row:g}.")
    return entries_per_row / n


def _predict(
    n: int, p: int, snr: float, eps: float, diagonal: int, target_error: float | None
) -> dict[str, Any]:
    from ..theory import SpikedModel, finite_degree, smallest_eps, subsampling_model

    def summary(model: SpikedModel) -> dict[str, Any]:
        return {
            "threshold": model.threshold,
            "isolated": model.isolated,
            "eigenvalue": model.spike,
            "alignment": model.alignment,
            "clustering_error": model.clustering_error,
        }

    c = p / n
    model = SpikedModel(c, eps, snr, diagonal)
    corrected = finite_degree(model, float(n))
    return {
        "n": n,
        "p": p,
        "c": c,
        "snr": snr,
        "eps": eps,
        "entries_per_row": eps * n,
        "diagonal": diagonal,
        "target_error": target_error,
        "uncorrected_eps": None if target_error is None else smallest_eps(c, snr, target_error=target_error),
        "punctured": summary(model),
        "finite_degree": {
            "eigenvalue": corrected.spike,
            "alignment": corrected.alignment,
            "clustering_error": corrected.clustering_error,
            "valid": corrected.valid,
        },
        "subsampling": summary(subsampling_model(c, eps, snr, diagonal)),
    }


def _describe(report: dict[str, Any]) -> str:
    lines = [
        "Two equal classes in white noise: n = {n:,}, p = {p:,}, snr = {snr:g}, diagonal = {diagonal}.",
        "eps = {eps:.4g} keeps {entries_per_row:,.1f} entries per row.",
    ]
    if report["target_error"] is not None:
        lines.append(
            "That is the fewest for an error of {target_error:g}; "
            "the uncorrected limit asks for eps = {uncorrected_eps:.4g}."
        )
    return "\n\n".join(["\n".join(lines).format(**report), _table(report), "\n".join(_notes(report))])


def _table(report: dict[str, Any]) -> str:
    rows = [["", *_COLUMNS.values()]]
    for key, label in _ROWS.items():
        values = (report[column].get(key) for column in _COLUMNS)
        rows.append([label, *("-" if value is None else f"{value:.4g}" for value in values)])
    return "\n".join(label.ljust(16) + "".join(cell.rjust(13) for cell in cells) for label, *cells in rows)


def _notes(report: dict[str, Any]) -> list[str]:
    notes = [
        "punctured:   the limit of large n and p. The eigenvalue is not divided by eps.",
        f"corrected:   for the finite number of entries per row. {_validity(report)}",
        "subsampling: whole kernels of batches of eps * n samples, at equal cost.",
    ]
    if not report["punctured"]["isolated"]:
        notes.append("The snr is not above either threshold: both methods see only noise.")
    elif not report["subsampling"]["isolated"]:
        notes.append("In the limit, only puncturing finds the classes: subsampling needs a higher snr.")
    return notes


def _validity(report: dict[str, Any]) -> str:
    from ..theory import MIN_DEGREE

    if report["finite_degree"]["valid"]:
        return "It is valid here."
    if not report["punctured"]["isolated"]:
        reason = "it needs an snr above the threshold"
    elif report["diagonal"]:
        reason = "it needs --diagonal 0, so expect worse"
    else:
        reason = f"it needs {MIN_DEGREE} entries per row or eps = 1, so expect worse"
    return f"It is not valid here:\n{'':13}{reason}."

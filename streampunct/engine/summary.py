"""A report in words."""

from typing import Any

from dask.utils import format_bytes

_ROUTES = {
    "exact": "every entry of the kernel",
    "refined": "a landmark kernel, refined and checked against exact rows",
    "punctured": "the punctured matrix, unrefined",
    "gram": "the samples' Gram matrix",
    "covariance": "the covariance matrix",
    "krylov": "block iteration over the data",
}
_LISTED = 10


def _listed(values: list, form: str = "{:.4g}") -> str:
    return ", ".join(form.format(value) for value in values[:_LISTED]) + (
        ", ..." if len(values) > _LISTED else ""
    )


def _numbers(flags: list[bool]) -> str:
    numbers = [at + 1 for at, flag in enumerate(flags) if flag]
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"components {numbers[0]} to {numbers[-1]}"
    return f"component{'s' * (len(numbers) > 1)} {_listed(numbers, '{}')}"


def shortfall(report: dict[str, Any]) -> str:
    """Why a run did not converge, and what to try."""
    errors = report.get("punctured_residuals") or [
        0 if bulk else max(pair)
        for bulk, *pair in zip(
            report["bulk"], report["residuals"], report.get("map_errors", report["residuals"]), strict=True
        )
    ]
    remedy = {
        "refined": "Raise --memory, lower --gamma or k, or use --method exact",
        "exact": "Lower --gamma or k; on large data it is the map for new rows that may fall short",
    }.get(report["route"], "Lower k")
    tol = report["settings"]["tol"]
    return f"Did not converge: the largest residual is {max(errors):.2g}, above tol={tol:g}. {remedy}."


def cost(report: dict[str, Any]) -> str:
    return (
        f"{report['seconds']:.1f} s, {report['passes']:.1f} passes over the data, "
        f"{report['entries']:,} entries, peak memory {format_bytes(report['peak_memory'])}"
    )


def _pilot(report: dict[str, Any]) -> list[tuple[str, str]]:
    if not (pilot := report.get("pilot")):
        return []
    found = f"snr {pilot['snr']:.3g} in {pilot['rows']:,} rows"
    chosen = f"{pilot['eps'] * report['samples']:,.0f} entries per row"
    return [("Pilot", f"{found}, so {chosen} for an error of {pilot['target_error']:g}")]


def _noise(report: dict[str, Any]) -> list[tuple[str, str]]:
    """The theory's verdicts; where it has none, the solver's flat bulk."""
    noise = report["noise"]
    verdicts = noise["stands_out"]
    clear, lost = ([verdict is wanted for verdict in verdicts] for wanted in (True, False))
    edge = "" if noise["edge"] is None else f" (edge {noise['edge']:.4g})"
    parts = []
    if any(clear):
        parts.append(f"above white noise{edge}: {_numbers(clear)}")
        parts += [f"within it: {_numbers(lost)}"] if any(lost) else []
    elif any(lost):
        parts.append(f"{noise['verdict']} of white noise{edge}")
        parts += ["more entries per row may show one"] if report.get("mask", {}).get("eps", 1) < 1 else []
    flat = [bulk and not gone for bulk, gone in zip(report["bulk"], lost, strict=True)]
    if any(flat):
        parts.append(f"in a flat bulk, where single vectors say nothing: {_numbers(flat)}")
    if noise["reason"] and report["route"] == "punctured":
        parts.append(f"no prediction, as {noise['reason']}")
    return [("Noise", "; ".join(parts))] if parts else []


def _prediction(report: dict[str, Any]) -> list[tuple[str, str]]:
    alignments, errors = (
        [value for value in report["noise"][name] or [] if value is not None]
        for name in ("alignment", "clustering_error")
    )
    if not alignments:
        return []
    error = f"; error {errors[0]:.2g} if there are two equal classes" if len(errors) == 1 else ""
    return [("Predicted", f"alignment {_listed(alignments, '{:.3f}')}{error}")]


def summary(report: dict[str, Any]) -> list[tuple[str, str]]:
    """What was found, how accurate it is and what it cost, as headings and their text."""
    settings, values, bulk = report["settings"], report["eigenvalues"], report["bulk"]
    gamma = f", gamma {settings['gamma']:.4g}" if settings["gamma"] else ""
    kernel = "" if settings["task"] == "pca" else f"; {settings['kernel']} kernel{gamma}"
    lines = [("Data", f"{report['samples']:,} samples x {report['features']:,} features{kernel}")]
    counted = {
        "imputed": "values imputed",
        "dropped_features": "features wholly missing",
        "absent_chunks": "chunks absent",
    }
    if gaps := [f"{report[name]:,} {text}" for name, text in counted.items() if report[name]]:
        lines.append(("Gaps", ", ".join(gaps)))
    lines.append(
        (
            "Method",
            _ROUTES[report["route"]] + (f" (eps {report['mask']['eps']:.3g})" if "mask" in report else ""),
        )
    )
    if settings["task"] == "pca":
        share = sum(values) / (report["total_variance"] or 1)
        lines.append(("Variances", f"{_listed(values)} ({share:.1%} of the total)"))
    else:
        lines.append(("Eigenvalues", _listed(values)))
    if "cluster_sizes" in report:
        lines.append(("Cluster sizes", _listed(report["cluster_sizes"], "{:,}").replace(", ", "; ")))
    lines += _pilot(report) + _noise(report) + _prediction(report)
    worst = max(
        (residual for residual, flat in zip(report["residuals"], bulk, strict=True) if not flat), default=0
    )
    verdict = f"converged at tol {settings['tol']:g}" if report["converged"] else shortfall(report)
    if report["route"] == "punctured" and report["converged"]:
        verdict = "the punctured matrix itself converged; --method auto refines it"
    lines.append(("Accuracy", f"residuals against the full matrix are at most {worst:.2g}; {verdict}"))
    return [*lines, ("Cost", cost(report))]

"""Options that several commands share. Those left unset take the engine's defaults."""

from collections.abc import Callable
from typing import Any

import click


def bundle(*options: Callable) -> Callable:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def choice(*names: str) -> click.Choice:
    return click.Choice(names, case_sensitive=False)


reading = bundle(
    click.option("--array", metavar="PATH", help="The array inside a group. Default: X, or the only matrix."),
    click.option("--sample-axis", type=int, help="The axis that holds the samples. Default: 0."),
    click.option("--missing", type=float, help="A value (nan too) to replace by the feature's mean."),
)
preparing = bundle(
    click.option("--standardize", is_flag=True, help="Give each feature mean 0 and variance 1."),
    click.option("--normalize-rows", type=float, metavar="TOTAL", help="Scale each row to this total."),
    click.option("--log1p", is_flag=True, help="Take log(1 + x), after --normalize-rows."),
    click.option(
        "--feature-weights",
        metavar="ARRAY",
        help="A file, or an array in DATA, that multiplies the features.",
    ),
)
kernel = bundle(
    click.option("--kernel", type=choice("rbf", "linear", "poly", "cosine", "inner"), help="Default: rbf."),
    click.option(
        "--gamma", type=float, help="Default: 1 / the median squared distance (rbf); 1 / features (poly)."
    ),
    click.option("--degree", type=int, help="Of poly. Default: 3."),
    click.option("--coef0", type=float, help="Of poly. Default: 1."),
    click.option("--center/--no-center", default=True, help="Centre the kernel (the default), or leave it."),
    click.option(
        "--target-error", type=float, help="With --method punctured: choose eps for this clustering error."
    ),
)
solving = bundle(
    click.option(
        "--method",
        type=choice("auto", "punctured", "exact"),
        help="auto (the default) refines to --tol; punctured is the paper's estimate; exact takes every entry.",
    ),
    click.option("--tol", type=float, help="The relative residual to reach. Default: 0.05, or 0.01 for pca."),
    click.option("--eps", type=float, help="The share of entries kept."),
    click.option("--entries-per-row", type=float, help="The same, as eps x n."),
    click.option("--mask", type=choice("bernoulli", "tiled"), help="Default: bernoulli for punctured."),
    click.option(
        "--diagonal", type=int, metavar="[0|1]", help="Whether the mask keeps the diagonal. Default: 0."
    ),
    click.option("--seed", type=int, help="Default: 0."),
)
running = bundle(
    click.option(
        "--memory", metavar="SIZE", help="A cap on peak memory, such as 2GiB. Default: half of the machine."
    ),
    click.option("--threads", type=int, help="Default: all cores."),
    click.option("--scratch", metavar="DIR", help="Where to spill. Default: the temporary folder."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on a dask cluster. Default: local threads."),
    click.option("--json", "as_json", is_flag=True, help="Print the report as JSON."),
)
writing = bundle(
    click.option("--overwrite", is_flag=True, help="Replace an earlier result, once the new one is whole."),
    click.option("--dry-run", is_flag=True, help="Print the plan and stop."),
)


def resources(options: dict[str, Any]) -> Any:
    """Take the running options out of a command's."""
    from ..engine.session import Resources

    given = {name: options.pop(name) for name in ("memory", "threads", "scratch")}
    return Resources(**given, progress=True, whole_process=True, client=options.pop("scheduler") or False)

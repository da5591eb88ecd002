"""``embed``, ``cluster`` and ``pca``."""

import os
from typing import Any

import click

from . import options
from .printing import show, show_plan

_stores = options.bundle(click.argument("data"), click.argument("out"))
_rest = options.bundle(options.solving, options.reading, options.preparing, options.running, options.writing)
_components = click.option("-k", type=int, default=10, show_default=True, help="The number of components.")


# A job that is planned to take less than this many seconds keeps no checkpoints.
_WORTH_RESUMING = 1.0


def _prepared(
    data: str, out: str, settings: Any, resources: Any, overwrite: bool, dry_run: bool = False
) -> tuple[Any, Any, Any]:
    """The job, its plan and its output, or a refusal."""
    from ..engine.fit import Job
    from ..store.publish import Output

    job = Job(data, settings, resources)
    weights = settings.feature_weights
    inputs = [data, *([weights] if weights and ("://" in weights or os.path.exists(weights)) else [])]
    output, plan = Output(out, "result", overwrite, inputs, resources.scratch), job.plan()
    output.check(0 if dry_run else plan.output)
    return job, plan, output


def fit_store(data: str, out: str, settings: Any, resources: Any, overwrite: bool = False) -> dict[str, Any]:
    """Fit, write the result, and return its report."""
    from ..store.checkpoints import open_journal
    from ..store.results import write_result

    job, plan, output = _prepared(data, out, settings, resources, overwrite)
    runtime = job.runtime
    with output.publishing() as group:
        if plan.seconds >= _WORTH_RESUMING:
            run = (settings, runtime.budget, runtime.sites, runtime.remote)
            runtime.journal = open_journal(output.checkpoints, output.inputs, run, plan.output + plan.scratch)
        return write_result(runtime, group, job.run(), job.data.source.annotations(), job.costs)


def _fit(task: str, data: str, out: str, as_json: bool, overwrite: bool, dry_run: bool, **given: Any) -> None:
    from ..engine.settings import Settings
    from ..engine.summary import shortfall, summary
    from ..runtime.scratch import tidy

    resources = options.resources(given)
    settings = Settings(task, **{name: value for name, value in given.items() if value is not None})
    if dry_run:
        show_plan(_prepared(data, out, settings, resources, overwrite, dry_run)[1], as_json)
        return
    with tidy():
        report = fit_store(data, out, settings, resources, overwrite)
    show(report, [*summary(report), ("Result", out)], as_json)
    if not report["converged"]:
        click.echo(f"Warning: {shortfall(report)}", err=True)
        raise click.exceptions.Exit(3)


@click.command()
@_stores
@_components
@options.kernel
@_rest
def embed(**given: Any) -> None:
    """Kernel PCA of DATA, written to OUT."""
    _fit("embed", **given)


@click.command()
@_stores
@click.option("-k", type=int, required=True, help="The number of clusters.")
@options.kernel
@_rest
def cluster(**given: Any) -> None:
    """Spectral clustering of DATA, written to OUT."""
    _fit("cluster", **given)


@click.command()
@_stores
@_components
@click.option("--whiten", is_flag=True, help="Scale the scores to variance 1.")
@_rest
def pca(**given: Any) -> None:
    """Principal components of DATA, written to OUT."""
    _fit("pca", kernel="linear", **given)

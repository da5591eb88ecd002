"""``apply``."""

import time
from typing import Any

import click

from . import options
from .printing import show, show_plan


@click.command()
@click.argument("result")
@click.argument("data")
@click.argument("out")
@options.reading
@options.running
@options.writing
def apply(
    result: str, data: str, out: str, as_json: bool, overwrite: bool, dry_run: bool, **given: Any
) -> None:
    """Embed or label the rows of DATA with a finished RESULT.

    They are prepared as the training rows were. --array, --sample-axis and --missing default to the fit's.
    """
    from ..data.opening import open_dataset
    from ..engine.fit import FORMAT, costs, plain
    from ..engine.outputs import output_dtype
    from ..engine.plan import plan_applying
    from ..engine.session import start
    from ..engine.summary import cost
    from ..store.publish import ATTRIBUTE, Output
    from ..store.results import read_result, write_arrays

    started, resources, fitted = time.perf_counter(), options.resources(given), read_result(result)
    model, report = fitted.model, fitted.report
    inherits = given["array"] is None
    reading = {name: report["settings"][name] if value is None else value for name, value in given.items()}
    if reading["missing"] is not None:
        reading["missing"] = float(reading["missing"])
    rows = model.attach(open_dataset(data, **reading, array_if_group=inherits), "the model")
    runtime = start(rows, resources)
    plan = plan_applying(runtime, rows, model)
    output = Output(out, "result", overwrite, [data, result], resources.scratch)
    output.check(0 if dry_run else plan.output)
    if dry_run:
        show_plan(plan, as_json)
        return
    runtime.require_scratch(plan.scratch)
    with output.publishing() as group:
        values = model.apply(runtime, rows, output_dtype(rows.source, model.factors))
        arrays = {model.output: values, "eigenvalues": fitted.arrays["eigenvalues"][...]}
        write_arrays(runtime, group, arrays, rows.source.annotations())
        inherited = {
            name: report[name] for name in ("converged", "eigenvalues", "residuals", "bulk", "noise")
        }
        report = {"format": FORMAT, "settings": report["settings"] | reading, **inherited}
        group.attrs[ATTRIBUTE] = report = plain(report | costs(runtime, rows, started))
    found = f"{model.output} of {rows.rows:,} samples"
    show(report, [("Found", found), ("Cost", cost(report)), ("Result", out)], as_json)

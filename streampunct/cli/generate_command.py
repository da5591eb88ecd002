"""``generate``."""

from dataclasses import asdict
from typing import Any

import click

from . import options
from .printing import show


def generate_store(mixture: Any, out: str, resources: Any, overwrite: bool = False) -> None:
    from ..engine.session import runtime_for
    from ..store.publish import ATTRIBUTE, Output

    row_bytes = 4 * mixture.p
    runtime = runtime_for(resources, row_bytes, (6 * mixture.chunk_rows + 6 * mixture.classes) * row_bytes)
    output = Output(out, "generated data", overwrite, scratch=resources.scratch)
    output.check(mixture.n * row_bytes)
    with output.publishing() as group:
        mixture.write(runtime, group)
        group.attrs[ATTRIBUTE] = {"mixture": asdict(mixture)}


@click.command()
@click.argument("out")
@click.option("--n", type=click.IntRange(2), required=True, help="Samples.")
@click.option("--p", type=click.IntRange(1), required=True, help="Features.")
@click.option("--snr", type=float, required=True, help="The strength of each spike.")
@click.option("--classes", type=int, default=2, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--sorted", is_flag=True, help="Sort the rows by class.")
@options.running
@options.writing
def generate(out: str, as_json: bool, overwrite: bool, dry_run: bool, **given: Any) -> None:
    """Write the paper's Gaussian mixture to OUT, as the arrays X and labels."""
    from dask.utils import format_bytes

    from ..store.planted import Mixture

    resources = options.resources(given)
    mixture = Mixture(**given)
    if not dry_run:
        generate_store(mixture, out, resources, overwrite)
    size = 4 * mixture.n * mixture.p
    found = (
        f"{mixture.n:,} samples x {mixture.p:,} features ({format_bytes(size)}), {mixture.classes} classes"
    )
    show(
        asdict(mixture) | {"bytes": size},
        [("Data", found), ("Would write" if dry_run else "Written to", out)],
        as_json,
    )

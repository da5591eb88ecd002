"""``streampunct convert``."""

from typing import Any

import click

from .printing import say


def _separator(_context: click.Context, _parameter: click.Parameter, value: str | None) -> str | None:
    value = "\t" if value in ("tab", "\\t") else value
    if value is not None and (len(value) != 1 or value in '"\r\n'):
        raise click.BadParameter(f"must be one character other than a quote, or 'tab'; got {value!r}.")
    return value


@click.command()
@click.argument("file")
@click.argument("out")
@click.option("--id-column", metavar="NAME", help="The column of sample names. Default: found by its name.")
@click.option("--label", "labels", metavar="NAME", multiple=True, help="Keep a column as text, beside X.")
@click.option(
    "--feature", "features", metavar="NAME", multiple=True, help="Keep a column named like an id in X."
)
@click.option("--drop", metavar="NAME", multiple=True, help="Leave a column out.")
@click.option("--delimiter", callback=_separator, help="The separator of cells. Default: found in the file.")
@click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark. Default: found in the file."
)
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns.")
@click.option("--skip-lines", type=click.IntRange(0), default=0, metavar="N", help="Lines above the table.")
@click.option("--encoding", default="utf-8-sig", help="The encoding of text. Default: UTF-8.")
@click.option("--array", metavar="PATH", help="The array inside a group. Default: X, or the only matrix.")
@click.option("--sample-axis", type=int, default=0, help="The array's axis that holds samples.")
@click.option(
    "--dtype", type=click.Choice(["float32", "float64"]), help="Round to this. Default: no rounding."
)
@click.option("--memory", metavar="SIZE", help="A cap on the process's peak memory, such as 1GiB.")
@click.option("--scratch", metavar="DIR", help="A folder for temporary copies.")
@click.option("--overwrite", is_flag=True, help="Replace OUT, if streampunct wrote it.")
def convert(file: str, out: str, **options: Any) -> None:
    """Stream a table or an array file into zarr.

    FILE is CSV, TSV, Parquet, or anything that the other commands read. A table's numbers become the
    array X of OUT, its id column the sample names, and its other text the samples' labels.
    """
    from dataclasses import fields

    from .. import convert as conversion

    table = conversion.TableOptions(
        **{each.name: options.pop(each.name) for each in fields(conversion.TableOptions)}
    )
    summary = conversion.convert(file, out, table=table, progress=True, **options)
    say(f"Wrote {out}: " + "\n".join(summary))

"""``plot``."""

import click


@click.command()
@click.argument("result")
@click.argument("picture")
@click.option("--overwrite", is_flag=True, help="Replace PICTURE if it exists.")
def plot(result: str, picture: str, overwrite: bool) -> None:
    """Draw RESULT into PICTURE, a .png, .pdf or .svg file.

    It shows the samples coloured by cluster, the eigenvalues with their residuals, and the edge of the noise
    where the theory gives one. Needs matplotlib.
    """
    from ..plots import plot_result

    plot_result(result, picture, overwrite)
    click.echo(f"Picture  {click.format_filename(picture)}")

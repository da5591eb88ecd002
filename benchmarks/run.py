"""Run the benchmarks, and rewrite their tables and pictures in docs/performance.md.

pip install -e '.[benchmark]'
env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python benchmarks/run.py FOLDER [SECTION ...]

FOLDER keeps the data, about 30 GB, for the next run. Scratch files take as much again.
"""

import warnings

import click
import faults
import loops
import page
import peers
import scaling
from stores import Stores

SECTIONS = {
    section.__name__: section
    for section in [
        *(peers.planted_clusters, peers.planted_pca, peers.fashion, peers.sparse),
        *(loops.entries, loops.tiles, loops.products, loops.small_jobs),
        *(scaling.budgets, scaling.growth, scaling.many_rows, faults.cluster, faults.kills),
    ]
}


@click.command(help=__doc__)
@click.argument("folder")
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(folder, sections):
    warnings.filterwarnings("ignore", "Sparse (CSR tensor|invariant)")
    for name in sections or SECTIONS:
        click.echo(text := SECTIONS[name](Stores(folder)))
        page.write(name, text)


if __name__ == "__main__":
    main()

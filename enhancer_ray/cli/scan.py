from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import progress_if_long, say


def _contigs(context: click.Context, option: object, given: tuple[str, ...]) -> list[str]:
    """Commas separate names, except in a range, where they separate thousands."""
    return [name for entry in given for name in ([entry] if ":" in entry else entry.split(","))]


@click.command()
@click.argument("genome")
@click.option(
    "-o", "--output", "prefix", metavar="PREFIX", required=True, help="Writes PREFIX.bw and .bed."
)
@options.model
@click.option("--step", type=int, help="Bases from one window to the next.  [default: 50]")
@click.option(
    "--contig",
    "contigs",
    metavar="NAME",
    multiple=True,
    callback=_contigs,
    help="Scan only chr1, or chr1,chr2, or a range such as chr1:5,001-9,000. May be repeated.",
)
@click.option("--regions", metavar="BED", help="Scan only these intervals.")
@click.option(
    "--specificity",
    type=float,
    help="Call windows that beat this share of the model's held-out negatives.  [default: 0.99]",
)
@click.option(
    "--top",
    metavar="FRACTION",
    type=float,
    help="Call this share of the windows instead.  [default for an activity model: 0.01]",
)
@options.scoring
def command(genome: str, prefix: str, model: str, **settings: Any) -> None:
    """Scan a genome, to a bigWig of scores and a BED of calls.

    GENOME is FASTA, plain or compressed, and needs no index; - is standard input.
    """
    from enhancer_ray.workflows.scan import scan

    with progress_if_long() as progress:
        result = scan(genome, prefix, model, progress=progress, **settings)
    say(str(result))

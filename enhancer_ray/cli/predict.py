from pathlib import Path
from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import progress_if_long


@click.command()
@click.argument("source", metavar="INPUT")
@options.model
@options.genome
@options.table
@options.columns
@options.scoring
def command(source: str, model: str, genome: str | None, output: str, **settings: Any) -> None:
    """Score each sequence of a file.

    INPUT is FASTA, FASTQ, a table with a sequence column, or one sequence a line; with -g, it is
    BED, narrowPeak or a table of coordinates. It may be compressed; - is standard input.
    """
    from enhancer_ray.io.output import write_tables
    from enhancer_ray.workflows.predict import stream_predictions

    options.protect_inputs(output, source, model, genome)
    inputs = source if source == "-" else Path(source)
    with progress_if_long(output) as progress:
        tables = stream_predictions(inputs, model, genome=genome, progress=progress, **settings)
        write_tables(tables, output)

from pathlib import Path

import click

from enhancer_ray.cli import options


@click.command()
@click.argument("source", metavar="INPUT")
@options.model
@click.option("-o", "--output", default="-", help="A .tsv, .csv, .jsonl or .parquet file.")
@options.device
@options.threads
def command(source: str, model: str, output: str, device: str, threads: int | None) -> None:
    """Score each sequence of a file.

    INPUT is FASTA, FASTQ, a table with a sequence column, or one sequence a line, plain or
    compressed; - is standard input.
    """
    from threadpoolctl import threadpool_limits

    from enhancer_ray.io.output import write_tables
    from enhancer_ray.predictor.load import load

    options.protect_inputs(output, source, model)
    predictor = load(model, device)
    with threadpool_limits(threads):
        write_tables(predictor.stream(source if source == "-" else Path(source)), output)

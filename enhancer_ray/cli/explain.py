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
@options.stage
@click.option("--plot", metavar="DIR", help="Draw each sequence's logo and heat map there, as SVG.")
@click.option("--motifs", metavar="FILE.meme", help="Name the motifs that the score rests on.")
@click.option("--sites", is_flag=True, help="With --motifs, give a row a site, not a row a base.")
@options.columns
@options.scoring
def command(source: str, model: str, output: str, **settings: Any) -> None:
    """Give the effect of every substitution in each sequence.

    INPUT is anything that predict reads. Effects are in log-odds, or activity.
    """
    from enhancer_ray.io.output import write_tables
    from enhancer_ray.workflows.explain import stream_explanations

    options.protect_inputs(output, source, model, settings["genome"], settings["motifs"])
    inputs = source if source == "-" else Path(source)
    with progress_if_long(output) as progress:
        write_tables(stream_explanations(inputs, model, progress=progress, **settings), output)

from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import progress_if_long


@click.command()
@click.argument("vcf")
@click.option("-g", "--genome", metavar="FASTA", required=True, help="The genome of the variants.")
@options.model
@options.table
@options.stage
@options.scoring
def command(vcf: str, genome: str, model: str, output: str, **settings: Any) -> None:
    """Score each ALT allele of a VCF file against REF.

    VCF is plain or compressed, in any order; - is standard input. Scores are log-odds, or activity.
    """
    from enhancer_ray.io.output import write_tables
    from enhancer_ray.workflows.variants import stream_variants

    options.protect_inputs(output, vcf, genome, model)
    with progress_if_long(output) as progress:
        write_tables(stream_variants(vcf, genome, model, progress=progress, **settings), output)

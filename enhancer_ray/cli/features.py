import click

from enhancer_ray.cli import options

_ROW_GROUP_VALUES = 1 << 25


def _list_properties(context: click.Context, option: object, is_asked: bool) -> None:
    if not is_asked:
        return
    from enhancer_ray.features.screening import screened
    from enhancer_ray.io.output import write_tables
    from enhancer_ray.settings.properties import catalogue

    names = list(catalogue())
    marks = ["yes" if name in screened() else "no" for name in names]
    write_tables([{"property": names, "screened": marks}])
    context.exit()


@click.command()
@click.argument("source", metavar="INPUT")
@options.table
@click.option(
    "--properties",
    default="screened",
    show_default=True,
    help="screened (47), all (148), or names such as Shift,Slide.",
)
@click.option("--lag", default=5, show_default=True, help="Compute lags from 1 to this.")
@click.option("--both-strands", is_flag=True, help="Average the two strands, as dacc-forest does.")
@click.option(
    "--list",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_properties,
    help="List the properties, and stop.",
)
def command(source: str, output: str, properties: str, lag: int, both_strands: bool) -> None:
    """Compute DACC features, with iLearn's column names and order.

    DACC is the auto- and cross-covariance of dinucleotide properties along a sequence. INPUT is
    FASTA, FASTQ or a table. Parquet is the fastest output for thousands of columns.
    """
    from enhancer_ray.io.output import write_tables
    from enhancer_ray.io.records import read_records
    from enhancer_ray.workflows.features import stream_dacc

    options.protect_inputs(output, source)
    # Parquet keeps an entry for each column of each batch, so it needs few, large batches.
    size = {"batch_values": _ROW_GROUP_VALUES} if output.lower().endswith(".parquet") else {}
    tables = stream_dacc(read_records(source), properties, lag, both_strands=both_strands, **size)
    write_tables(tables, output)

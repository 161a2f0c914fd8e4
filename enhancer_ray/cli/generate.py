import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import print_json, print_table, progress_bar
from enhancer_ray.cli.submit import is_remote


@click.command(epilog=options.DATA_HELP)
@click.argument("data", nargs=-1)
@click.option(
    "--class", "label", metavar="CLASS", help="strong, weak, enhancer or non, if DATA has several."
)
@click.option("-n", type=click.IntRange(1), default=1000, show_default=True, help="How many.")
@click.option("-o", "--output", metavar="OUT.fa", default="-", help="[default: standard output]")
@click.option("-m", "--model", metavar="FILE", help="Load this generator instead of training one.")
@click.option("--save", metavar="FILE", help="Save the generator.")
@click.option("--plot", metavar="FILE", help="Draw its fidelity, as .png, .svg or .pdf.")
@options.as_json
@options.labels
@options.columns
@options.genome
@options.window
@options.keep_adapters
@options.overrides
@options.seed
@options.compute
@click.option(
    "--checkpoints",
    metavar="FOLDER",
    help="On a cluster, a shared mount or an S3 URI.  [default: OUT.fa.checkpoints]",
)
def command(
    data: tuple[str, ...],
    output: str,
    save: str | None,
    plot: str | None,
    as_json: bool,
    checkpoints: str | None,
    overrides: dict[str, Any],
    **given: Any,
) -> None:
    """Generate sequences like those of one class, as FASTA.

    It trains a WGAN-GP, or loads one, and reports how much its sequences are like DATA's. The
    same command resumes an interrupted run. For the paper's network, add --set preset=paper.
    """
    model = given["model"]
    if (plot or as_json) and not data:
        raise click.UsageError("--plot and --json compare with real sequences; give DATA too")
    if as_json and output == "-":
        raise click.UsageError("--json takes standard output; name a FASTA file with -o")
    if not model and is_remote(given):
        raise click.UsageError("generate cannot be submitted; run it on the cluster, or --local")
    _check_outputs(output, save, plot, inputs=[*data, model, given["genome"]])

    from enhancer_ray.settings.gan import GanRecipe
    from enhancer_ray.workflows.generate import generate

    GanRecipe.parse(overrides, "--set")  # A stray key could pass for an argument of `generate`.
    # A device or a pipe, such as /dev/null, has no folder beside it to write in.
    is_stream = output == "-" or (Path(output).exists() and not Path(output).is_file())
    beside_output = None if is_stream else f"{output}.checkpoints"
    with options.removed_if_empty(beside_output), progress_bar() as progress:
        folder, settings = checkpoints or beside_output, options.settings(overrides, **given)
        generated = generate(data or None, checkpoints=folder, progress=progress, **settings)
    if save:
        generated.generator.save(save)
    generated.write_fasta(output)
    if plot:
        generated.plot(plot)
    if as_json:
        print_json(generated.fidelity.summary())
    elif data:
        with redirect_stdout(sys.stderr if is_stream else sys.stdout):
            print_table(generated.fidelity.table())


def _check_outputs(
    output: str, save: str | None, plot: str | None, inputs: list[str | None]
) -> None:
    """Refuse now what would otherwise fail after training."""
    from enhancer_ray.io.atomic import check_writable

    if save == "-":
        raise click.UsageError("a generator cannot go to standard output; name a file")
    if plot:
        from enhancer_ray.evaluation.fidelity_plots import figure_format

        figure_format(plot)
    files = [path for path in (output, save, plot) if path and path != "-"]
    if len({Path(path).resolve() for path in files}) < len(files):
        raise click.UsageError("-o, --save and --plot need different files")
    for path in files:
        options.protect_inputs(path, *inputs)
        check_writable(path)

from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import progress_bar
from enhancer_ray.cli.submit import is_remote, run_remotely
from enhancer_ray.cli.tune import print_run


@click.command(cls=options.DataCommand, epilog=options.DATA_HELP)
@click.argument("data", nargs=-1)
@click.option("-o", "--output", metavar="RUN", required=True, help="A folder, or an S3 URI.")
@options.folds
@click.option(
    "--split",
    type=click.Choice(["groups", "chromosomes"]),
    help="Hold out groups of related rows, or whole chromosomes.  [default: groups]",
)
@options.test
@options.reading
@options.recipe
@options.seed
@options.compute
def command(output: str, job: str | None, **given: Any) -> None:
    """Cross-validate one recipe, with the folds in parallel.

    The same command resumes an interrupted run.
    """
    from enhancer_ray.workflows.search import cross_validate

    settings = options.settings(**given)
    if is_remote(given):
        run_remotely("cv", job, output, settings)
        return
    data = settings.pop("data", None)
    with progress_bar() as progress:
        run = cross_validate(data, output, job=job, progress=progress, **settings)
    print_run(run)

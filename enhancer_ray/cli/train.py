import tempfile
from typing import TYPE_CHECKING, Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import print_results, progress_bar, say
from enhancer_ray.cli.submit import follow, is_remote

if TYPE_CHECKING:
    from enhancer_ray.settings.job import Job


@click.command(cls=options.DataCommand, epilog=options.DATA_HELP)
@click.argument("data", nargs=-1)
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@options.test
@options.reading
@options.recipe
@options.seed
@options.compute
@click.option(
    "--checkpoints",
    metavar="FOLDER",
    help="On a cluster, a shared mount or an S3 URI.  [default: MODEL.checkpoints]",
)
def command(output: str, job: str | None, checkpoints: str | None, **given: Any) -> None:
    """Train a model on labelled sequences, peaks or measured activity.

    It fits every stage that the labels allow. The same command resumes an interrupted run.
    """
    from enhancer_ray.io.atomic import check_writable
    from enhancer_ray.workflows.train import configure

    if output == "-":
        raise click.UsageError("a model cannot go to standard output; name a file")
    parsed, compute = configure(job, options.settings(**given))
    options.protect_inputs(output, *parsed.data, *parsed.test, parsed.genome, job)
    if "://" not in output:
        check_writable(output)
    train = _train_remotely if is_remote(given) else _train
    train(output, parsed, checkpoints, compute.model_dump())
    say(f"Model: {output}")
    if not parsed.test and not parsed.hold_out:
        say("It is untested. To measure it, add --hold-out or --test, or run `cv`.")


def _train(output: str, job: "Job", checkpoints: str | None, compute: dict[str, Any]) -> None:
    from enhancer_ray.io.folder import save_to, split_query
    from enhancer_ray.workflows.train import train

    beside_model = ".checkpoints".join(split_query(output))
    with options.removed_if_empty(beside_model), progress_bar() as progress:
        folder = checkpoints or beside_model
        predictor = train(job=job, checkpoints=folder, progress=progress, **compute)
    save_to(output, predictor.save)
    print_results(predictor.card.metrics)


def _train_remotely(
    output: str, job: "Job", checkpoints: str | None, compute: dict[str, Any]
) -> None:
    from enhancer_ray.io.atomic import write_atomic
    from enhancer_ray.io.folder import save_to
    from enhancer_ray.workflows.submit import submit

    submission = submit(job, command="train", storage=checkpoints, **compute)
    with tempfile.TemporaryDirectory() as scratch:
        (model,) = follow(submission, scratch)
        save_to(output, lambda path: write_atomic(path, model.read_bytes()))

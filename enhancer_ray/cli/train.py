import tempfile
from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import print_results, progress_bar, say
from enhancer_ray.cli.submit import follow, is_remote


@click.command(cls=options.DataCommand, epilog=options.DATA_HELP)
@click.argument("data", nargs=-1)
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@options.test
@options.labels
@options.recipe
@options.seed
@options.compute
@click.option(
    "--checkpoints",
    metavar="FOLDER",
    help="On a cluster, a shared mount or an S3 URI.  [default: MODEL.checkpoints]",
)
def command(output: str, job: str | None, checkpoints: str | None, **given: Any) -> None:
    """Train a model on labelled sequences.

    It fits every stage that the labels allow. The same command resumes an interrupted run.
    """
    from enhancer_ray.io.atomic import check_writable
    from enhancer_ray.settings.job_files import load_job

    if output == "-":
        raise click.UsageError("a model cannot go to standard output; name a file")
    named = load_job(job, options.settings(given["overrides"], kind=given["kind"]))
    inputs = [*given["data"], *given["test"], *named.data, *named.test, job or ""]
    options.protect_inputs(output, *inputs)
    if "://" not in output:
        check_writable(output)
    train = _train_remotely if is_remote(given) else _train
    train(output, job, checkpoints, options.settings(**given))
    say(f"Model: {output}")


def _train(output: str, job: str | None, checkpoints: str | None, settings: dict[str, Any]) -> None:
    from enhancer_ray.io.folder import save_to
    from enhancer_ray.workflows.train import train

    place, mark, query = output.partition("?") if "://" in output else (output, "", "")
    beside_model = f"{place}.checkpoints{mark}{query}"
    with options.removed_if_empty(beside_model), progress_bar() as progress:
        folder = checkpoints or beside_model
        predictor = train(job=job, checkpoints=folder, progress=progress, **settings)
    save_to(output, predictor.save)
    print_results(predictor.card.metrics)


def _train_remotely(
    output: str, job: str | None, checkpoints: str | None, settings: dict[str, Any]
) -> None:
    from enhancer_ray.io.atomic import write_atomic
    from enhancer_ray.io.folder import save_to
    from enhancer_ray.workflows.submit import submit

    submission = submit(job, command="train", storage=checkpoints, **settings)
    with tempfile.TemporaryDirectory() as scratch:
        (model,) = follow(submission, scratch)
        save_to(output, lambda path: write_atomic(path, model.read_bytes()))

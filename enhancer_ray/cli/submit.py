import os
import sys
from typing import TYPE_CHECKING, Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import say

if TYPE_CHECKING:
    from pathlib import Path

    from enhancer_ray.workflows.submit import Submission


@click.command(cls=options.DataCommand, epilog=options.DATA_HELP)
@click.argument("job")
@click.option("--address", envvar="RAY_ADDRESS", required=True, help="The dashboard's URL.")
@click.option("-o", "--output", metavar="DIR", help="For the results.  [default: runs/ID]")
@click.option(
    "--storage",
    help="Where the cluster keeps runs: a shared mount or an S3 URI.  [default: "
    "ENHANCER_RAY_STORAGE on the cluster, or ~/enhancer-ray-runs there]",
)
@click.option("--detach", "action", flag_value="detach", help="Print the job's ID and return.")
@click.option("--follow", "action", flag_value="follow", help="Follow job ID; fetch its results.")
@click.option("--status", "action", flag_value="status", help="Show the status of job ID.")
@click.option("--stop", "action", flag_value="stop", help="Stop job ID. Finished trials are kept.")
@options.job_data
@options.test
@options.reading
@options.folds
@options.exhaustive
@options.overrides
@options.seed
@options.workers
@options.device
def command(job: str, output: str | None, action: str | None, **given: Any) -> None:
    """Run `tune` on a cluster, and bring back its results.

    JOB is a TOML file or a bundled job; with --follow, --status or --stop, it is a job's ID. Code
    and local data travel with the job. Submitting the same job again resumes it.
    """
    from enhancer_ray.workflows.submit import Submission, submit

    if action in (None, "detach"):
        submission = submit(job, **options.settings(**given))
    else:
        submission = Submission.find(given["address"], job)
    if action == "detach":
        print(submission.id)
    elif action == "stop":
        submission.stop()
    elif action == "status":
        state = submission.state()
        print(f"{state.status}\t{state.message}")
    else:
        _announce(follow(submission, output or f"runs/{submission.id}"))


def is_remote(given: dict[str, Any]) -> bool:
    """Whether a command's options name a dashboard's URL, and so ask for a submitted job."""
    address = given["address"] or os.environ.get("RAY_ADDRESS", "")
    return not given["local"] and address.startswith(("http://", "https://"))


def run_remotely(name: Any, job: str | None, output: str, settings: dict[str, Any]) -> None:
    """Do on a cluster what `cv` or `tune` would do here. An S3 `output` is used as storage."""
    from enhancer_ray.workflows.submit import submit

    storage = output if "://" in output else None
    submission = submit(job, command=name, storage=storage, **settings)
    _announce(follow(submission, f"runs/{submission.id}" if storage else output))


def follow(submission: "Submission", output: str) -> list["Path"]:
    """Show the job's log, and fetch its results or exit with its status."""
    from enhancer_ray.io.atomic import check_writable

    check_writable(f"{output}/metrics.json")
    try:
        state = submission.follow(sys.stderr.write)
    except KeyboardInterrupt:
        place = f"{submission.id} --address {submission.jobs.address}"
        say(f"The job runs on. Use `enhancer-ray submit {place}` with --follow or --stop.")
        raise
    if state.exit_status != 0:
        say(f"error: job {submission.id}: {state.status.lower()}: {state.message}")
        raise click.exceptions.Exit(state.exit_status or 1)
    return submission.fetch(output)


def _announce(paths: list["Path"]) -> None:
    say("\n".join(f"Fetched {path}" for path in paths))

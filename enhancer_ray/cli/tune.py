from typing import TYPE_CHECKING, Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import print_results, progress_bar, say
from enhancer_ray.cli.submit import is_remote, run_remotely

if TYPE_CHECKING:
    from enhancer_ray.evaluation.run_folder import Run
    from enhancer_ray.workflows.search import Plan


@click.command(cls=options.DataCommand, epilog=options.DATA_HELP)
@click.argument("job")
@click.option("-o", "--output", metavar="RUN", help="A folder, or an S3 URI.  [required]")
@options.job_data
@options.test
@options.reading
@options.folds
@options.exhaustive
@click.option("--dry-run", is_flag=True, help="Print the trials and their resources, and stop.")
@options.overrides
@options.seed
@options.compute
def command(job: str, output: str | None, dry_run: bool, **given: Any) -> None:
    """Search settings over folds, refit the winner, and report.

    JOB is a TOML file, or a bundled job (see `info`). The same command resumes an interrupted run.
    """
    from enhancer_ray.workflows.search import plan, tune

    if dry_run:
        _print_plan(plan(job, **options.settings(**given)))
        return
    if output is None:
        raise click.UsageError("Missing option '-o' / '--output'.")
    if is_remote(given):
        run_remotely("tune", job, output, options.settings(**given))
        return
    with progress_bar() as progress:
        run = tune(job, output, progress=progress, **options.settings(**given))
    print_run(run)


def print_run(run: "Run") -> None:
    from enhancer_ray.evaluation.display import describe_choice

    for stage, ranking in run.metrics["search"].items():
        if len(ranking) > 1:
            print(f"Best {stage} stage: {describe_choice(ranking[0]['settings'])}")
    print_results(run.metrics)
    if run.model:
        say(f"Model: {run.model}")
    say(f"Report: {run.report}")


def _print_plan(plan: "Plan") -> None:
    from enhancer_ray.evaluation.display import describe_choice

    job, search = plan.job, plan.job.search
    for stage, choices in plan.settings.items():
        for choice in choices:
            print(f"{stage}\t{describe_choice(choice)}\t{job.folds} folds")
    if search.method == "optuna":
        print("Optuna chooses the other settings from the scores of these.")
    racing = ", or fewer with racing" if search.racing and job.grid else ""
    print(f"{plan.trials:,} trials{racing}.")
    if not plan.uses_torch:
        print("Each takes 1 core.")
    elif search.workers == 1:
        print(f"Each takes 1 core, and {search.gpus:g} GPU where there are GPUs.")
    else:
        print(f"Each takes {search.workers} workers, of 1 core, and 1 GPU where there are GPUs.")

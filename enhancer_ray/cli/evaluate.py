from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import print_json, print_summary


@click.command(epilog=options.DATA_HELP)
@options.data
@options.model
@options.labels
@options.columns
@options.genome
@options.negatives
@options.as_json
@options.seed
@options.device
@options.threads
def command(
    data: tuple[str, ...],
    model: str,
    as_json: bool,
    device: str,
    threads: int | None,
    **given: Any,
) -> None:
    """Measure a saved model on labelled or measured sequences.

    Rows that the model trained on are left out, and so are their relatives.
    """
    from threadpoolctl import threadpool_limits

    from enhancer_ray.predictor.load import load
    from enhancer_ray.workflows.evaluate import evaluate

    predictor = load(model, device)
    with threadpool_limits(threads):
        summary = evaluate(data, predictor, **options.settings({}, **given))
    if as_json:
        print_json(summary)
    else:
        print_summary(f"{model} on {summary['data']}", summary)

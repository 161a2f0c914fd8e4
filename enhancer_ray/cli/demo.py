from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import print_results, print_table, progress_bar, say


@click.command()
@click.option("-o", "--output", metavar="DIR", help="The run's folder.  [default: runs/demo]")
@click.option("--data", help="A named set such as liu, or a table.  [default: simulated DNA]")
@options.overrides
@options.seed
@options.device
@options.threads
def command(output: str | None, data: str | None, **given: Any) -> None:
    """Tune, train, serve and query a small model, on this machine."""
    from pathlib import Path

    from enhancer_ray.workflows.demo import demo

    folder = output or ("runs/demo" if data is None else f"runs/demo-{Path(data).stem}")
    with progress_bar() as progress:
        shown = demo(folder, data, progress, **options.settings(**given))
    print_results(shown.run.metrics)
    _print_rows("POST /v1/predict answered", shown.served, "Each id gives the true class.")
    note = "" if data else "It learnt from human DNA, so it knows nothing of the planted motifs."
    _print_rows("The bundled model, liu, on the same sequences", shown.bundled, note)
    say(f"Model: {shown.run.model}\nReport: {shown.run.report}")


def _print_rows(title: str, rows: list[dict[str, Any]], caption: str) -> None:
    from enhancer_ray.evaluation.display import TextTable

    print(title)
    cells = [["NA" if value is None else str(value) for value in row.values()] for row in rows]
    print_table(TextTable(list(rows[0]), cells, caption))

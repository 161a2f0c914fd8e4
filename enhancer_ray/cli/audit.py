from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import print_json


@click.command(cls=options.DataCommand, epilog=options.DATA_HELP)
@options.data
@click.option("--test", metavar="DATA", multiple=True, help="A test set to compare with.")
@options.reading
@options.as_json
@options.seed
def command(data: tuple[str, ...], test: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Find leaks and shortcuts in a data set.

    It looks for copies, near copies, genomic neighbours and label conflicts, and for labels or
    activities that GC content, letter case or length give away.
    """
    from enhancer_ray.workflows.evaluate import audit

    result = audit(data, test or None, **options.settings({}, **given))
    if as_json:
        print_json(result)
        return
    print(
        f"{result['data']}: {sum(result['rows'].values()):,} rows in {result['groups']:,} "
        f"unrelated groups, the largest of {result['largest_group']:,}; "
        f"{result['rows_with_coordinates']:,} rows have coordinates."
    )
    for finding in result["findings"] or ["No leaks or shortcuts found."]:
        print(f"- {finding}")

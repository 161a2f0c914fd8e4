import re
import textwrap
from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import print_json, print_results

_FULL_STOP = re.compile(r"\.(?= [A-Z]|$)")


@click.command()
@click.argument("model", required=False)
@options.as_json
def command(model: str | None, as_json: bool) -> None:
    """Show a model's card, or list what is bundled."""
    from enhancer_ray.predictor.load import describe

    content = _catalogue() if model is None else describe(model)
    if as_json:
        print_json(content)
    elif model is None:
        for title, entries in content.items():
            print(f"{title.capitalize()}:")
            for name, description in entries.items():
                print(f"  {name:<24}{_FULL_STOP.split(description)[0]}")
    else:
        _print_card(content)


def _catalogue() -> dict[str, Any]:
    from enhancer_ray.datasets.named import NAMED_SETS
    from enhancer_ray.predictor.load import bundled_models, describe
    from enhancer_ray.settings.job_files import bundled_jobs, load_job

    return {
        "models": {name: describe(name)["description"] for name in bundled_models()},
        "data": {name: named.description for name, named in NAMED_SETS.items()},
        "jobs": {name: load_job(path).description for name, path in bundled_jobs().items()},
    }


def _print_card(card: dict[str, Any]) -> None:
    from enhancer_ray.evaluation.display import describe_recipe

    data = card["data"]
    rows = ", ".join(f"{count:,} {label}" for label, count in data["rows"].items())
    dropped = f"; {data['dropped']:,} rows related to the test set were dropped"
    lines = [
        f"{card['name']} (enhancer-ray {card['version']}, seed {card['seed']})",
        card["description"],
        f"Trained on {data['name']}: {rows}{dropped if data['dropped'] else ''}.",
        *data["notes"],
        f"Window: {card['window']} bases.",
        *(f"{name} stage: {describe_recipe(s['settings'])}" for name, s in card["stages"].items()),
    ]
    print(*(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines if line), sep="\n")
    print("" if card["metrics"] else "No held-out metrics: it was trained without a test set.")
    print_results(card["metrics"])

"""A run's report: one HTML file that needs nothing else."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from enhancer_ray.evaluation.display import (
    STAGE_TITLES,
    comparison_table,
    describe_recipe,
    search_table,
    tables_of,
)
from enhancer_ray.evaluation.held_out import HeldOut
from enhancer_ray.evaluation.plots import search_figure, stage_figures


def render_report(metrics: dict[str, Any], held_out: HeldOut, test: HeldOut | None) -> str:
    stages = [
        {
            "title": STAGE_TITLES[stage],
            "figures": stage_figures(stage, held_out, test),
            "recipe": describe_recipe(metrics["recipes"][stage]),
            "kinds": stage in metrics["kinds"] and comparison_table(metrics["kinds"][stage]),
            "search": len(ranking) > 1 and search_table(ranking),
            "search_figure": len(ranking) > 1 and search_figure(ranking),
        }
        for stage, ranking in metrics["search"].items()
    ]
    loader = PackageLoader("enhancer_ray.evaluation", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    template = environment.get_template("report.html")
    return template.render(run=metrics, stages=stages, tables_of=tables_of)

"""Write what a finished search leaves in its folder."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from enhancer_ray.evaluation import run_folder as files
from enhancer_ray.evaluation.held_out import HeldOut, compare_kinds
from enhancer_ray.evaluation.search import StageSearch
from enhancer_ray.evaluation.trials import Folds
from enhancer_ray.io.output import write_tables
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.settings.job import Job
from enhancer_ray.version import __version__
from enhancer_ray.workflows.material import Material
from enhancer_ray.workflows.train import with_metrics


def write_results(
    job: Job,
    material: Material,
    searches: Sequence[StageSearch],
    folds: Folds,
    predictor: Predictor | None,
) -> None:
    """Score the test set, and write `metrics.json` last, since it marks the run as finished."""
    from enhancer_ray.evaluation.report import render_report

    folder, held_out = folds.folder, HeldOut.collect(folds, {s.stage: s.winner() for s in searches})
    tried = max(len(search.candidates) for search in searches)
    results = {"cross_validation": {**held_out.summary(), "settings_tried": tried}}
    folder.receive(files.SCORES, partial(write_tables, held_out.tables()))
    test = None
    if predictor is not None and material.test is not None:
        test = HeldOut(material.test, predictor.logits(material.test.sequences))
        results["test"] = test.summary()
        folder.receive(files.TEST_SCORES, partial(write_tables, test.tables()))
    # A model from the published protocol would carry inflated figures on its card.
    if predictor is not None and job.protocol == "leak-free":
        folder.receive(files.MODEL, with_metrics(predictor, results).save)

    metrics: dict[str, Any] = {
        "version": __version__,
        "description": job.description,
        "protocol": job.protocol,
        "data": {
            "name": material.data.name,
            "rows": material.data.counts(),
            "dropped": material.dropped,
            "notes": material.data.notes,
        },
        **results,
        "recipes": {s.stage: s.winner().recipe.model_dump(mode="json") for s in searches},
        "search": {s.stage: s.summary() for s in searches},
        "kinds": {
            s.stage: compare_kinds(folds, s) for s in searches if len(s.best_of_each_kind()) > 1
        },
    }
    folder.write(files.REPORT, render_report(metrics, held_out, test).encode())
    files.write_json(folder, files.METRICS, metrics)

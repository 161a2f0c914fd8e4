"""Which settings a search tries: a whole grid, a random sample, or Optuna's choices."""

from collections.abc import Generator
from typing import Any

from enhancer_ray.settings.job import Job, Range
from enhancer_ray.settings.keys import Values, dotted

Proposals = Generator[list[Values], list[float | None], None]
"""Yields batches of settings, and is sent each batch's scores; `None` for one that failed."""


def propose(job: Job, stage: str) -> Proposals:
    """The same job and scores always give the same settings, so a resumed search retraces them."""
    space, search = job.space(stage), job.search
    if search.method == "grid" or not space:
        yield job.grid_points(stage)
        return

    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if search.method == "random":
        sampler: Any = optuna.samplers.RandomSampler(job.seed)
    else:
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=search.batch, constant_liar=True, seed=job.seed
        )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    example = dict(dotted(job.first_recipe(stage).model_dump()))
    batch = search.samples if search.method == "random" else search.batch
    for start in range(0, search.samples, batch):
        trials = [study.ask() for _ in range(min(batch, search.samples - start))]
        scores = yield [
            {key: _draw(t, key, space[key], example.get(key)) for key in space} for t in trials
        ]
        for trial, score in zip(trials, scores, strict=True):
            study.tell(trial, score, optuna.trial.TrialState.FAIL if score is None else None)


def _draw(trial: Any, key: str, values: list[Any] | Range, example: object) -> Any:
    if isinstance(values, list):
        return values[trial.suggest_categorical(key, range(len(values)))]
    suggest = trial.suggest_int if isinstance(example, int) else trial.suggest_float
    return suggest(key, values.low, values.high, log=values.log)

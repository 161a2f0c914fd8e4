"""A search's scores as TensorBoard events, in one file however many trials there are."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from enhancer_ray.evaluation.display import describe_choice
from enhancer_ray.evaluation.metrics import merit_name
from enhancer_ray.evaluation.search import Assignment
from enhancer_ray.evaluation.trials import Scores
from enhancer_ray.io.folder import Folder

EVENTS = "tensorboard"


class TensorBoard:
    def __init__(self, writer: Any, folder: Folder) -> None:
        self._writer, self._folder = writer, folder

    def add(self, task: Assignment) -> None:
        """Log a finished trial's merit by fold, and the learning curves of the first fold."""
        trial = task.trial
        setting = describe_choice(task.candidate.choice).replace("=", "-").replace(" ", "_")
        tag = f"{trial.stage}_{merit_name(trial.stage)}_by_fold/{setting}"
        self._writer.add_scalar(tag, task.candidate.outcomes[trial.fold].merit, trial.fold)
        if trial.fold == 0 and trial.recipe.neural:
            for epoch, losses in enumerate(Scores.read(self._folder, trial).history, 1):
                for name, loss in zip(("training", "validation"), losses, strict=True):
                    self._writer.add_scalar(f"{trial.stage}_{name}_loss/{setting}", loss, epoch)


@contextmanager
def tensorboard(folder: Folder) -> Iterator[TensorBoard]:
    """Log into `folder` as trials finish, or at the end if it is on S3, which cannot append."""
    from tensorboardX import SummaryWriter

    with tempfile.TemporaryDirectory() as scratch:
        events = Path(scratch if folder.is_remote else folder.location, EVENTS)
        writer = SummaryWriter(str(events), flush_secs=5, max_queue=1000)
        try:
            yield TensorBoard(writer, folder)
        finally:
            writer.close()
            for file in events.iterdir() if folder.is_remote else []:
                folder.write(f"{EVENTS}/{file.name}", file.read_bytes())

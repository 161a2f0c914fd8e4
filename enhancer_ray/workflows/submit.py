"""Send a job to a cluster with its code and data, and bring its results back."""

import hashlib
import json
import logging
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from enhancer_ray.cluster.jobs import Jobs, JobState
from enhancer_ray.datasets.named import NAMED_SETS
from enhancer_ray.datasets.sources import split_class
from enhancer_ray.errors import UsageError
from enhancer_ray.evaluation.run_folder import MODEL
from enhancer_ray.io.folder import Folder
from enhancer_ray.io.text import Source
from enhancer_ray.settings.base import digest
from enhancer_ray.settings.job import Job
from enhancer_ray.settings.job_files import JobLike
from enhancer_ray.workflows.train import configure

log = logging.getLogger(__name__)

MAX_UPLOAD_BYTES = 500 * 2**20
_DEFAULT_STORAGE = '"${ENHANCER_RAY_STORAGE:-$HOME/enhancer-ray-runs}"'


@dataclass(frozen=True)
class Submission:
    """A job on a cluster. It runs on whether or not anyone follows it."""

    jobs: Jobs
    id: str

    @classmethod
    def find(cls, address: str, job_id: str) -> "Submission":
        return cls(Jobs(address), job_id)

    def state(self) -> JobState:
        return self.jobs.state(self.id)

    def stop(self) -> None:
        self.jobs.stop(self.id)

    def follow(self, show: Callable[[str], object] = lambda text: None) -> JobState:
        """Wait for the job to end, passing its log to `show`."""
        return self.jobs.follow(self.id, show)

    def fetch(self, folder: Source) -> list[Path]:
        """Copy the model, the report, the scores and the metrics into `folder`."""
        return [Path(folder, name) for name in self.jobs.fetch(self.id, Path(folder))]


def submit(
    job: JobLike,
    *,
    storage: str | None = None,
    command: Literal["tune", "cv", "train"] = "tune",
    **settings: Any,
) -> Submission:
    """Start `command` on the cluster at `address`, a setting as for `train`.

    The run's folder is named after the job and its data, so submitting it again resumes it. It
    lies under `storage`; by default, `ENHANCER_RAY_STORAGE` on the cluster.
    """
    job, compute = configure(job, settings)
    if not compute.cluster:
        raise UsageError("give the cluster's URL with --address, such as http://127.0.0.1:8265")
    if not job.data:
        raise UsageError("no data was given, and the job names none")
    jobs = Jobs(compute.cluster)
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch)
        name = _pack(job, command, files)
        run = _on_cluster(storage, name)
        target = _on_cluster(storage, f"{name}/{MODEL}") if command == "train" else run
        arguments = f"{'job.json' if command == 'tune' else '-c job.json'} -o {target}"
        arguments += f" --device {compute.device} --address auto"
        arguments += f" --workers {compute.workers}" if compute.workers else ""
        environment = {"ENHANCER_RAY_DATA": "named"}
        job_id = jobs.start(f"enhancer_ray {command} {arguments}", run, files, environment)
    log.info("Submitted %s", job_id)
    return Submission(jobs, job_id)


def _on_cluster(storage: str | None, name: str) -> str:
    """A place in the cluster's storage, quoted for its shell. Paths are not resolved here."""
    if storage is None:
        return f"{_DEFAULT_STORAGE}/{name}"
    return shlex.quote(str(Folder(storage) / name))


def _pack(job: Job, command: str, folder: Path) -> str:
    """Fill `folder` with the job and its local files, and return a name for the run."""
    copies: dict[Path, Path] = {}

    def shipped(entry: str) -> str:
        if entry in NAMED_SETS:
            named = NAMED_SETS[entry]
            copies.update({Path("named", named.folder, p.name): p for _, p in named.fetch()})
            return entry
        label, text = split_class(entry)
        if not (path := Path(text).expanduser()).is_file():
            if not path.is_absolute():
                raise UsageError(
                    f"{text}: no such file; for one on the cluster, give its full path"
                )
            return entry
        if path.is_absolute() and path.stat().st_size > MAX_UPLOAD_BYTES:
            log.info("%s is too large to send, so the cluster must have it at that path", path)
            return entry
        copies[copy := Path("data", str(len(copies)), path.name)] = path
        return f"{label}={copy}" if label else str(copy)

    values = job.model_dump(mode="json", exclude_unset=True)
    values |= {"data": list(map(shipped, job.data)), "test": list(map(shipped, job.test))}
    if job.genome:
        values["genome"] = shipped(job.genome)
    if sum(path.stat().st_size for path in copies.values()) > MAX_UPLOAD_BYTES:
        raise UsageError("the data are over 500 MB; put them on the cluster and give full paths")
    hashes = []
    for copy, path in copies.items():
        (folder / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / copy)
        with path.open("rb") as stream:
            hashes.append(hashlib.file_digest(stream, "sha256").hexdigest())
    (folder / "job.json").write_text(json.dumps(values))
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', job.name or command)}-{digest(command, values, hashes)}"

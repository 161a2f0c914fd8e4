"""Running a command of this package on a cluster, through the Ray Jobs API."""

import asyncio
import base64
import io
import logging
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

import enhancer_ray
from enhancer_ray.errors import EnhancerRayError, UsageError, quote
from enhancer_ray.io.atomic import write_atomic
from enhancer_ray.io.parcel import PREFIX, RESULTS

_INTERRUPTED = 130


@dataclass(frozen=True)
class JobState:
    status: str
    """`PENDING`, `RUNNING`, `SUCCEEDED`, `FAILED` or `STOPPED`."""
    message: str
    exit_status: int | None
    """`None` until the job ends."""


class Jobs:
    """The jobs of the cluster whose dashboard is at `address`."""

    def __init__(self, address: str) -> None:
        self.address = address if "://" in address else f"http://{address}"
        for name in (JobSubmissionClient.__module__, "ray.dashboard.modules.dashboard_sdk", "ray"):
            logging.getLogger(name).setLevel(logging.WARNING)
        with self._explained():
            self._client = JobSubmissionClient(self.address)

    def start(
        self, arguments: str, run: str, files: Path | None = None, env: Mapping[str, str] = {}
    ) -> str:
        """Run `python -m ARGUMENTS` beside `files`, with this copy of the package.

        `arguments` and `run`, the place of its results, are already quoted for the cluster's shell.
        """
        runtime = {
            "py_modules": [str(Path(enhancer_ray.__file__).parent)],
            "excludes": ["__pycache__"],
            "env_vars": {**env, "PYTHONUNBUFFERED": "1"},
            **({"working_dir": str(files)} if files else {}),
        }
        with self._explained():
            return self._client.submit_job(
                entrypoint=f"python -m {arguments}",
                submission_id=f"enhancer-ray-{uuid4().hex[:10]}",
                runtime_env=runtime,
                metadata={"run": run},
            )

    def state(self, job_id: str) -> JobState:
        with self._explained(job_id):
            job = self._client.get_job_info(job_id)
        code = job.driver_exit_code
        exits = {
            JobStatus.SUCCEEDED: 0,
            JobStatus.STOPPED: _INTERRUPTED,
            JobStatus.FAILED: 128 - code if code and code < 0 else code or 1,
        }
        message = (job.message or "").partition("\n")[0].partition(", last available logs")[0]
        return JobState(job.status.value, message, exits.get(job.status))

    def stop(self, job_id: str) -> None:
        with self._explained(job_id):
            self._client.stop_job(job_id)

    def follow(self, job_id: str, show: Callable[[str], object]) -> JobState:
        """Pass the job's log to `show` until the job ends."""

        async def tail() -> None:
            async for text in self._client.tail_job_logs(job_id):
                show(text)

        self.state(job_id)
        with self._explained(job_id):
            asyncio.run(tail())
        return self.state(job_id)

    def fetch(self, job_id: str, folder: Path) -> list[str]:
        """Copy a finished job's results into `folder`, and name them.

        The Jobs API has no downloads, and the run may lie where only the cluster can read. So a
        second job prints the results to its log.
        """
        with self._explained(job_id):
            run = self._client.get_job_info(job_id).metadata["run"]
        courier = self.start(f"enhancer_ray.io.parcel {run}", run)
        state = self.follow(courier, lambda text: None)
        with self._explained():
            lines = self._client.get_job_logs(courier).splitlines()
            self._client.delete_job(courier)
        if state.exit_status != 0:
            raise EnhancerRayError(f"could not fetch the results of {job_id}: {state.message}")
        encoded = "".join(line.removeprefix(PREFIX) for line in lines if line.startswith(PREFIX))
        with zipfile.ZipFile(io.BytesIO(base64.b64decode(encoded))) as parcel:
            names = [name for name in RESULTS if name in parcel.namelist()]
            for name in names:
                write_atomic(folder / name, parcel.read(name))
        return names

    @contextmanager
    def _explained(self, job_id: str = "") -> Iterator[None]:
        try:
            yield
        except AuthenticationError:
            cure = "set RAY_AUTH_TOKEN to the cluster's token"
            raise UsageError(f"{self.address} refused the request; {cure}") from None
        except OSError:
            cure = "give the dashboard's URL, such as http://127.0.0.1:8265, and open any tunnel"
            raise UsageError(f"no Ray cluster answers at {self.address}; {cure}") from None
        except RuntimeError as error:
            if job_id and "does not exist" in str(error):
                raise UsageError(f"{self.address} has no job {quote(job_id)}") from None
            cause = str(error).strip().splitlines()[-1]
            raise EnhancerRayError(f"{self.address}: {cause}") from error

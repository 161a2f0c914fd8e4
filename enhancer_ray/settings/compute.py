"""Where work runs. None of this changes what a job asks for."""

import os
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, PositiveInt, model_validator

from enhancer_ray.settings.base import Settings


class Compute(Settings):
    address: str | None = None
    """A Ray cluster. By default `RAY_ADDRESS`, or else an embedded Ray on this machine."""
    local: bool = False
    """Run in this process, without Ray."""
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    threads: PositiveInt | None = None
    """Processor cores to use on this machine; by default all."""
    workers: PositiveInt | None = None
    """Ray Train workers for one model; by default one a GPU, or one."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.local and (self.address or (self.workers or 1) > 1):
            raise ValueError("--local runs in one process; drop it to use --workers or --address")
        if ":" in self.device and not self.local:
            raise ValueError("Ray assigns the GPUs; choose them with CUDA_VISIBLE_DEVICES")
        return self

    @property
    def cluster(self) -> str | None:
        return None if self.local else self.address or os.environ.get("RAY_ADDRESS") or None

    @property
    def own_device(self) -> str:
        """The device for a fitted model in this process, which may lack the workers' GPUs."""
        return self.device if self.local or self.device == "cpu" else "auto"


def separate(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Keyword settings as what to do, and `Compute`'s where to do it. `None` is left out."""
    given = {key: value for key, value in settings.items() if value is not None}
    where = {key: given.pop(key) for key in Compute.model_fields if key in given}
    return given, where

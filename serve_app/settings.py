"""What can be set about the service, and who may reach it."""

import os
from ipaddress import ip_address
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from enhancer_ray import UsageError
from enhancer_ray.settings.base import Settings

API_KEY = "ENHANCER_RAY_API_KEY"


class Limits(Settings):
    """What one request may ask for."""

    max_body_bytes: PositiveInt = 4 << 20
    max_sequences: PositiveInt = 10_000
    max_bases: PositiveInt = 2_000_000
    max_explain_bases: PositiveInt | None = None
    """Each costs three mutants. By default 10,000 for a `kmer` model, and otherwise 1,000."""
    timeout_s: PositiveFloat = 30
    """For the upload and the scoring together."""


class ServeSettings(Limits):
    """The `args` of the Serve config file, and the keys of `enhancer-ray serve --set`."""

    max_pending: PositiveInt = 128
    """Requests that one API replica works on at once. Further ones get 429."""
    replicas: PositiveInt = 1
    """Of the API deployment."""
    layout: Literal["auto", "single", "split"] = "auto"
    """`split` gives each stage a deployment of its own; `auto` does so for neural models."""
    batch_windows: PositiveInt = 256
    """The most windows in one call to a stage's deployment; 1 turns batching off."""
    max_stage_replicas: PositiveInt | None = None
    """Where a stage's autoscaling stops. By default, one for two cores, or for four GPU shares."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    gpu_share: float = Field(0.25, gt=0, le=1)
    """Of a GPU, for each replica of a stage. An update needs room for as many again."""
    allow_anonymous: bool = False
    """Serve beyond loopback without an API key."""


def api_key_for(host: str, settings: ServeSettings) -> str | None:
    """The key that callers must send, if any. Refuses to leave a `host` beyond loopback open."""
    key = os.environ.get(API_KEY, "").strip() or None
    if not (key or settings.allow_anonymous or _is_loopback(host)):
        raise UsageError(
            f"{host} can be reached from other machines; "
            f"set {API_KEY}, or pass --allow-anonymous (allow_anonymous in a Serve config)"
        )
    return key


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False

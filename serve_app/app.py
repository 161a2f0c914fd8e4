"""The Ray Serve application: one deployment, and for a neural model one more for each stage."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from fastapi import FastAPI
from prometheus_client.core import Metric
from ray import serve
from ray.serve.config import BackpressureConfig
from ray.serve.handle import DeploymentHandle

from enhancer_ray import Predictor, UsageError, load
from enhancer_ray.cluster.internals import listening_on
from enhancer_ray.cluster.resources import Capacity
from enhancer_ray.predictor.load import DEFAULT_MODEL
from serve_app.api import create_api
from serve_app.guard import hash_key
from serve_app.release import Release
from serve_app.scoring import local_scorers
from serve_app.settings import ServeSettings, api_key_for
from serve_app.stages import CALLS_PER_REPLICA, StageReplica, remote_scorer

API = "api"

# Small enough for three deployments and their replacements to fit on two cores.
_CPU_SHARE = 0.25
# HAProxy's limit on connections. `Guard` refuses long before, so nothing waits in Serve's queue.
_NO_QUEUE = 4096


def build(args: Mapping[str, Any]) -> serve.Application:
    """The `import_path` of the config file. `args` is `model` and any of `ServeSettings`."""
    values = dict(args)
    model = values.pop("model", DEFAULT_MODEL)
    settings = ServeSettings.parse(values, "args")
    return application(load(model, "cpu", fingerprints=False), settings)


def application(predictor: Predictor, settings: ServeSettings) -> serve.Application:
    """Bind `predictor` for the Serve instance that is running, or for one at Serve's defaults."""
    host, _ = listening_on() or ("127.0.0.1", 0)
    key = api_key_for(host, settings)
    release = Release.of(predictor)
    # Old replicas stop only when new ones have loaded the model and scored with it.
    common = {"max_surge_percent": 100, "graceful_shutdown_timeout_s": settings.timeout_s + 5}
    is_split = settings.layout == "split" or (settings.layout == "auto" and release.neural)
    files = release.files if is_split else {}
    settings = _sized(settings, len(files))
    stage = serve.deployment(StageReplica, **common, **_stage_options(settings))
    stages = {
        name: stage.options(name=name).bind(file, settings.device, settings.batch_windows)
        for name, file in files.items()
    }
    api = serve.deployment(
        ApiReplica,
        name=API,
        num_replicas=settings.replicas,
        max_ongoing_requests=_NO_QUEUE,
        max_queued_requests=_NO_QUEUE,
        backpressure_config=BackpressureConfig(status_code=429, retry_after_s=1),
        ray_actor_options={"num_cpus": _CPU_SHARE},
        **common,
    )
    return api.bind(release, stages, settings, hash_key(key) if key else None)


def _sized(settings: ServeSettings, stages: int) -> ServeSettings:
    """Fill in what depends on the cluster. Serve would wait forever for room that it lacks."""
    capacity = Capacity.of_cluster()
    on_gpu = bool(stages) and capacity.uses_gpu(settings.device)
    cpu_slots = capacity.slots(_CPU_SHARE)
    if settings.replicas + stages >= cpu_slots:
        raise UsageError(
            f"Ray has cores for {cpu_slots} replicas, which leaves no room for an update; "
            "ask for fewer replicas"
        )
    room = cpu_slots // 8
    if on_gpu:
        gpu_slots = capacity.slots(_CPU_SHARE, settings.gpu_share)
        if stages >= gpu_slots:
            raise UsageError("the GPUs have no room for every stage and an update; lower gpu_share")
        room = gpu_slots // 4  # Two stages, and as many replacements.
    most = settings.max_stage_replicas or max(1, room)
    device = "cuda" if on_gpu else "cpu"
    return settings.model_copy(update={"device": device, "max_stage_replicas": most})


def _stage_options(settings: ServeSettings) -> dict[str, Any]:
    return {
        "max_ongoing_requests": settings.max_pending,
        "ray_actor_options": {
            "num_cpus": _CPU_SHARE,
            "num_gpus": settings.gpu_share if settings.device == "cuda" else 0,
        },
        "autoscaling_config": {
            "min_replicas": 1,
            "max_replicas": settings.max_stage_replicas,
            "target_ongoing_requests": CALLS_PER_REPLICA - 0.5,
            "upscale_delay_s": 10,
        },
    }


@serve.ingress()
class ApiReplica:
    async def __init__(  # type: ignore[misc]  # Serve awaits it.
        self,
        release: Release,
        stages: Mapping[str, DeploymentHandle],
        settings: ServeSettings,
        key_hash: bytes | None,
    ) -> None:
        at_once = CALLS_PER_REPLICA * (settings.max_stage_replicas or 1)
        scorers = {
            name: remote_scorer(handle, release.files[name], settings.batch_windows, at_once)
            for name, handle in stages.items()
        } or local_scorers(release, settings.batch_windows)
        for scorer in scorers.values():
            await scorer.score(np.zeros((1, release.readout.window), np.uint8))
        gather = self._gather_metrics if settings.replicas > 1 else None
        self._api = create_api(release, scorers, settings, key_hash, gather)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api

    async def drain(self) -> None:
        await self._api.state.admissions.drain()

    async def own_metrics(self) -> tuple[str, list[Metric]]:
        return serve.get_replica_context().replica_id.unique_id, self._api.state.metrics.collect()

    async def _gather_metrics(self) -> dict[str, list[Metric]]:
        replies = serve.get_deployment_handle(API).broadcast("own_metrics")
        found = await replies.results_async(return_exceptions=True)
        return dict(reply for reply in found if not isinstance(reply, BaseException))

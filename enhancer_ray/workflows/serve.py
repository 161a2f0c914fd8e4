"""Answering predictions over HTTP."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from enhancer_ray.cluster.session import session
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.load import DEFAULT_MODEL, load
from enhancer_ray.predictor.predictor import Predictor
from serve_app.settings import ServeSettings, api_key_for


@contextmanager
def serving(
    model: Source | Predictor = DEFAULT_MODEL,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    address: str | None = None,
    **settings: Any,
) -> Iterator[str]:
    """Serve `model` and give the base URL. On exit, requests in progress are answered first.

    Port 0 picks a free one. `address` is a Ray cluster, and `settings` are `ServeSettings`.
    """
    from enhancer_ray.cluster.serve import claim, deploy, instance

    # Whatever can be refused is refused before Ray spends seconds starting.
    checked, predictor = ServeSettings.parse(settings, "serve"), _open(model)
    api_key_for(host, checked)
    claim(host, port)
    with session(address), instance(host, port) as url:
        deploy(predictor, checked)
        yield url


def update(model: Source | Predictor, **settings: Any) -> None:
    """Inside `serving`, change the model without dropping a request. A failure changes nothing."""
    from enhancer_ray.cluster.serve import deploy

    deploy(_open(model), ServeSettings.parse(settings, "serve"))


def _open(model: Source | Predictor) -> Predictor:
    return model if isinstance(model, Predictor) else load(model, "cpu", fingerprints=False)

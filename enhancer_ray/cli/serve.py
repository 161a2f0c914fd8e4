"""`enhancer-ray serve`."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue
from typing import Any

import click

from enhancer_ray.cli import options
from enhancer_ray.cli.console import say
from enhancer_ray.errors import EnhancerRayError


@click.command("serve")
@options.model
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks one."
)
@click.option("--allow-anonymous", is_flag=True, help="Serve beyond loopback without an API key.")
@click.option(
    "--set",
    "overrides",
    metavar="KEY=VALUE",
    multiple=True,
    help="Override a setting, such as replicas=4 or max_sequences=100.",
)
@options.device
@options.address
def command(
    model: str, host: str, port: int, address: str | None, overrides: tuple[str, ...], **named: Any
) -> None:
    """Serve a model: an HTTP API and a web page.

    Callers must send the key in ENHANCER_RAY_API_KEY, if that is set; any host but loopback needs
    one. SIGHUP reloads the model file without dropping a request. SIGTERM or Ctrl-C stops the
    server once it has answered the requests in progress.
    """
    from enhancer_ray.settings.job_files import parse_assignments
    from enhancer_ray.workflows.serve import serving, update
    from serve_app.settings import ServeSettings

    settings = named | parse_assignments(overrides)
    ServeSettings.parse(settings, "--set")
    with ExitStack() as signals, serving(model, host, port, address=address, **settings) as url:
        # Caught until the server is down, so that a second Ctrl-C cannot leave half of it running.
        received = signals.enter_context(_catching(signal.SIGHUP, signal.SIGINT, signal.SIGTERM))
        say(f"Serving {model} at {url} (API documentation: {url}/docs). Ctrl-C stops it.")
        while (number := received.get()) == signal.SIGHUP:
            try:
                update(model, **settings)
                say(f"Reloaded {model}.")
            except (EnhancerRayError, OSError) as error:
                say(f"error: {error}. The old model is still being served.")
        say("Stopping, once the requests in progress are answered.")
    if number == signal.SIGINT:
        raise KeyboardInterrupt


@contextmanager
def _catching(*numbers: int) -> Iterator[SimpleQueue[int]]:
    received: SimpleQueue[int] = SimpleQueue()
    before = {n: signal.signal(n, lambda number, frame: received.put(number)) for n in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

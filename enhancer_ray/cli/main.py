"""The `enhancer-ray` command."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from enhancer_ray.cli.console import messages, say
from enhancer_ray.errors import EnhancerRayError
from enhancer_ray.version import __version__

COMMANDS = [
    "demo",
    "predict",
    "scan",
    "variants",
    "explain",
    "train",
    "evaluate",
    "cv",
    "tune",
    "submit",
    "serve",
    "audit",
    "generate",
    "features",
    "info",
]
INTERRUPTED = 130


class _Commands(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"enhancer_ray.cli.{cmd_name}").command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="enhancer-ray %(version)s")
def _group() -> None:
    """Tell DNA enhancers from other sequence, then strong from weak.

    It also learns and predicts measured activity. Add --debug to any command to see the
    traceback of an error.
    """


def main(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        given = [argument for argument in arguments if argument != "--debug"]
        with messages(), _group.make_context("enhancer-ray", given) as context:
            _group.invoke(context)
    except click.exceptions.Exit as request:
        return request.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        say(error.format_message())
        return error.exit_code
    except click.ClickException as error:
        say(f"error: {error.format_message()}")
        return error.exit_code
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        # Python would otherwise complain once more as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (EnhancerRayError, OSError) as error:
        if "--debug" in arguments:
            raise
        say(f"error: {error}")
        return getattr(error, "exit_status", 1)
    return 0


def run() -> None:
    # A scheduler's SIGTERM must clean up half-written files just as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    status = main(sys.argv[1:])
    gc.freeze()  # Collecting at exit would take a second once torch is loaded.
    sys.exit(status)

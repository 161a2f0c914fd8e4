"""Messages, progress and tables for a person at a terminal."""

import json
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from enhancer_ray.progress import Progress, silent

if TYPE_CHECKING:
    from enhancer_ray.evaluation.display import TextTable

_LOG_SECONDS = 10
_BRIEF_SECONDS = 2


def say(message: str) -> None:
    """Print to standard error, which leaves standard output to data."""
    print(message, file=sys.stderr, flush=True)


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def messages() -> Iterator[None]:
    """Show the library's log within the block."""
    logger, handler = logging.getLogger("enhancer_ray"), _Say()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Bars on a terminal; elsewhere, such as in a job's log, a line every few seconds."""
    if not sys.stderr.isatty():
        yield _ProgressLines()
        return
    from rich import progress as rich
    from rich.console import Console

    columns = [
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(elapsed_when_finished=True),
    ]
    bars: dict[str, rich.TaskID] = {}
    with rich.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as display:
        waiting = display.add_task("Starting", total=None)

        def update(task: str, done: int, total: int) -> None:
            name = task.partition("\n")[0]
            if name not in bars:
                display.update(waiting, visible=False)
                bars[name] = display.add_task(name, total=total or None, completed=done)
            display.update(bars[name], description=task, completed=done, total=total or None)

        try:
            yield update
        finally:
            display.update(waiting, visible=False)


@contextmanager
def progress_if_long(output: str = "") -> Iterator[Progress]:
    """For commands that are often over at once. No bar shares a terminal with the `output`."""
    start, shown = time.monotonic(), None
    with ExitStack() as stack:

        def update(task: str, done: int, total: int) -> None:
            nonlocal shown
            if shown is None and time.monotonic() - start >= _BRIEF_SECONDS:
                shown = stack.enter_context(progress_bar())
            if shown:
                shown(task, done, total)

        yield silent if output == "-" and sys.stdout.isatty() else update


class _ProgressLines:
    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}
        self._last = time.monotonic(), ""

    def __call__(self, task: str, done: int, total: int) -> None:
        name, *notes = task.split("\n")
        now = time.monotonic()
        start, done_at_start = self._starts.setdefault(name, (now, done))
        line = f"{name}: {done}/{total}" if total else f"{name}: {done:,}"
        is_over = done == total > 0
        if line == self._last[1] or (not is_over and now - self._last[0] < _LOG_SECONDS):
            return
        self._last = now, line
        if done_at_start < done < total:
            left = (now - start) * (total - done) / (done - done_at_start)
            line += f", at most {timedelta(seconds=round(left))} left"
        say("; ".join([line, *notes]))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(table: "TextTable") -> None:
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("   ".join(map(str.ljust, row, widths)).rstrip())
    print(table.caption, end="\n\n", flush=True)


def print_results(results: dict[str, Any]) -> None:
    """The held-out metrics of a run, or of a model's card."""
    if results.get("protocol") == "published":
        print("Published protocol: these figures are inflated by leaks, on purpose.\n")
    for stage, kinds in results.get("kinds", {}).items():
        from enhancer_ray.evaluation.display import comparison_table

        print(f"Kinds compared, for the {stage} stage")
        print_table(comparison_table(kinds))
    if folds := results.get("cross_validation"):
        tried = folds["settings_tried"]
        caveat = f" (optimistic: these folds chose among {tried} settings)" if tried > 1 else ""
        print_summary(f"Cross-validation over {folds['folds']} folds{caveat}", folds)
    if test := results.get("test"):
        print_summary(f"Test set: {test['data']}", test)


def print_summary(title: str, summary: dict[str, Any]) -> None:
    from enhancer_ray.evaluation.display import tables_of

    print(title)
    for table in tables_of(summary):
        print_table(table)

"""How long jobs tell their caller how far they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a task, the steps done and the steps in all, or 0 if not known."""


def silent(task: str, done: int, total: int) -> None:
    """Show no progress."""

"""How a user's files become a data set."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from enhancer_ray.settings.base import Settings


class Reading(Settings):
    labels: dict[Annotated[str, BeforeValidator(str)], str] = Field({})
    """From a table's own labels to `strong`, `weak`, `enhancer`, `non` or `drop`."""

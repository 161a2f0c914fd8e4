"""What all settings share: strict keys, presets, a stable digest and one-line errors."""

import hashlib
import json
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from enhancer_ray.errors import UsageError, listing, quote

Share = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    """An immutable group of settings, in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Named sets of values, chosen with the key `preset`. Other keys override them."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        values = dict(values)
        if cls.presets and "preset" in values:
            name = str(values.pop("preset"))
            if name not in cls.presets:
                raise ValueError(f"no preset {quote(name)}; there are {listing(cls.presets)}")
            values = {**cls.presets[name], **values}
        for key in values:
            if key not in cls.model_fields:
                close = get_close_matches(str(key), cls.model_fields, n=1)
                hint = f"did you mean '{close[0]}'?" if close else "there are "
                known = "" if close else ", ".join(cls.model_fields)
                raise ValueError(f"no setting {quote(str(key))}; {hint}{known}")
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], context: str) -> Self:
        """Validate `values`, or raise a `UsageError` that starts with `context`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UsageError(f"{context}: {describe(error)}") from None


def describe(error: ValidationError) -> str:
    """The first fault that pydantic found, on one line."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "is required"
    else:
        cause = f"{fault['msg']}, not {quote(str(fault['input']))}"
    return f"{place}: {cause}" if place else cause


def digest(*parts: object) -> str:
    """A short name that changes whenever `parts` do. They are settings or JSON values."""
    text = json.dumps(parts, sort_keys=True, default=lambda part: part.model_dump(mode="json"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]

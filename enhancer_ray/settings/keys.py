"""Nested settings, addressed by dotted keys such as `augment.gan.width`."""

from collections.abc import Iterable, Mapping
from typing import Any

Values = dict[str, Any]


def assign(values: Values, key: str, value: Any) -> Values:
    """A copy of `values` with the dotted `key` set."""
    head, _, rest = key.partition(".")
    if rest:
        inner = values.get(head)
        value = assign(inner if isinstance(inner, dict) else {}, rest, value)
    return {**values, head: value}


def dotted(values: Mapping[str, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    """Undo the nesting that TOML gives dotted keys. A range stays whole."""
    for key, value in values.items():
        if isinstance(value, Mapping) and value and "low" not in value:
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value

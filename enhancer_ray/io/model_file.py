"""Arrays and versioned JSON in one safetensors file. Nothing in it can run code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from enhancer_ray.errors import DataError, EnhancerRayError
from enhancer_ray.io.atomic import write_atomic
from enhancer_ray.io.text import Source

FORMAT_VERSION = 1
_KEY = "enhancer-ray"

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Stored:
    metadata: dict[str, Any]
    arrays: Arrays


def nest(groups: Mapping[str, Mapping[str, np.ndarray]]) -> Arrays:
    return {
        f"{prefix}/{name}": array
        for prefix, arrays in groups.items()
        for name, array in arrays.items()
    }


def under(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays that `nest` put under `prefix`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def write_stored(target: Source, content: str, stored: Stored) -> None:
    """Save atomically. `content` says what the file is, such as "model" or "trial"."""
    header = {"format": FORMAT_VERSION, "content": content, **stored.metadata}
    arrays = {name: np.asarray(array, order="C") for name, array in stored.arrays.items()}
    write_atomic(target, save(arrays, {_KEY: json.dumps(header)}))


@contextmanager
def read_stored(source: Source, content: str, skip: tuple[str, ...] = ()) -> Iterator[Stored]:
    """Open a file that `write_stored` saved, less the arrays whose names start with a `skip`.

    A failure to make sense of it within the block blames the file.
    """
    if not Path(source).is_file():
        raise DataError(f"{source}: no such {content} file")
    try:
        with safe_open(Path(source), "numpy") as file:
            if _KEY not in (file.metadata() or {}):
                raise DataError(f"{source}: this safetensors file is not from enhancer-ray")
            header = json.loads(file.metadata()[_KEY])
            if (version := header.pop("format")) > FORMAT_VERSION:
                raise DataError(f"{source}: format {version} is too new; upgrade enhancer-ray")
            if (found := header.pop("content")) != content:
                raise DataError(f"{source}: this is a {found} file, not a {content} file")
            names = [name for name in file.keys() if not name.startswith(skip)]  # noqa: SIM118
            arrays = {name: file.get_tensor(name) for name in names}
        yield Stored(header, arrays)
    except EnhancerRayError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise DataError(f"{source}: not a whole {content} file; copy it again ({cause})") from None

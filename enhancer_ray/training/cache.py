"""Work that several fits share, done once."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from enhancer_ray.io.model_file import Arrays
from enhancer_ray.settings.base import digest
from enhancer_ray.training.worker import Worker


def cached(worker: Worker, key: Sequence[object], compute: Callable[[], Arrays]) -> Arrays:
    """The result of `compute`, from the worker's cache if an earlier fit had the same `key`.

    `key` holds arrays, settings and JSON values. It must cover every row that `compute` sees, so
    that what one fold learnt can never reach another.
    """
    if worker.cache is None:
        return compute()
    name = digest(*map(_summary, key)) + ".safetensors"
    if worker.all_agree(worker.cache.exists(name)):
        return worker.cache.read_arrays(name)
    arrays = compute()
    if worker.rank == 0:
        worker.cache.write_arrays(name, arrays)
    return arrays


def _summary(part: object) -> object:
    if not isinstance(part, np.ndarray):
        return part
    return [part.dtype.str, part.shape, hashlib.sha256(part.tobytes()).hexdigest()]

"""Tell DNA enhancers from other sequence, then strong from weak.

>>> import enhancer_ray as er
>>> er.load("liu").predict(["ACGT" * 50]).columns.tolist()
['id', 'length', 'p_enhancer', 'p_strong', 'label', 'status']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from enhancer_ray.errors import DataError, EnhancerRayError, TrainingError, UsageError
from enhancer_ray.version import __version__

# Each name is imported on first use, so that predicting never waits for Ray or torch.
_HOMES = {
    "Dataset": "datasets.dataset",
    "Predictor": "predictor.predictor",
    "load": "predictor.load",
    "load_dataset": "datasets.load",
    "simulate": "datasets.simulate",
}

if TYPE_CHECKING:
    from enhancer_ray.datasets.dataset import Dataset as Dataset
    from enhancer_ray.datasets.load import load_dataset as load_dataset
    from enhancer_ray.datasets.simulate import simulate as simulate
    from enhancer_ray.predictor.load import load as load
    from enhancer_ray.predictor.predictor import Predictor as Predictor

__all__ = ["DataError", "EnhancerRayError", "TrainingError", "UsageError", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
